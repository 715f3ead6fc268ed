package lua

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

func TestTableBehavesAsAMap(t *testing.T) {
	s := NewState()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		table, model, keys := s.NewTable(0, 0), map[string]Value{}, 1+random.IntN(80)
		for step := range 400 {
			n, value := random.IntN(keys), Int(step)
			key := []Value{Int(n), Int(table.Len() + 1), Number(float64(n) + 0.5), String(fmt.Sprint("k", n))}[random.IntN(4)]
			if model[key.String()] = value; random.IntN(3) == 0 {
				value = Nil
				delete(model, key.String())
			}
			s.Set(table, key, value)
			if n := table.Len(); table.Get(key) != value || n > 0 && table.At(n).IsNil() || !table.At(n+1).IsNil() {
				t.Fatalf("seed %d: after t[%v] = %v it is %v, and the length is %d", seed, key, value, table.Get(key), n)
			}
		}
		if got := drain(s, table); !maps.Equal(got, model) {
			t.Fatalf("seed %d: traversal gave %v, want %v", seed, got, model)
		}
	}
}

// drain traverses as next does, and clears each key on the way.
func drain(s *State, t *Table) map[string]Value {
	seen := map[string]Value{}
	var key, value Value
	for {
		position, _ := t.after(key)
		if key, value, _ = t.from(position); key.IsNil() {
			return seen
		}
		seen[key.String()] = value
		s.Set(t, key, Nil)
	}
}
