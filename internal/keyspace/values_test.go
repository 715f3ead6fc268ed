package keyspace

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/internal/collection"
)

// contents describes every key of the first database, whatever the order within a hash.
func contents(ks *Keyspace) map[string]string {
	all := map[string]string{}
	keys, _ := ks.DB(0).Scan(0, math.MaxInt)
	for k := range keys {
		text := fmt.Append(nil, k.Type())
		switch v := k.value.(type) {
		case *stringValue:
			text = append(text, v.data...)
		case listValue:
			for _, item := range v.Walk(collection.Front, 0) {
				text = append(append(text, item...), ',')
			}
		case hashValue:
			text = fmt.Append(text, maps.Collect(v.All))
		case setValue:
			text = fmt.Append(text, maps.Collect(v.All))
		case sortedSetValue:
			for it := range v.Range(0, v.Len(), false) {
				text = fmt.Append(text, it)
			}
		}
		all[k.Name] = string(text)
	}
	return all
}

// changeValue makes one random change to one of two keys of a random type.
func changeValue(r *rand.Rand, db *DB) {
	kind, which := TypeString+Type(r.IntN(5)), r.IntN(2)
	name := fmt.Append(nil, kind, which)
	k := db.Lookup(name)
	if k == nil {
		k = db.Create(name, kind)
	}
	word := bytes.Repeat(fmt.Append(nil, r.IntN(300)), 1+40*r.IntN(2))
	end, op := collection.End(r.IntN(2)), r.IntN(12)
	switch v := k.value.(type) {
	case *stringValue:
		if op == 0 {
			k.Text().Set(word)
		} else {
			k.Text().Write(r.IntN(len(v.data)+frameBytes/2), word)
		}
	case listValue:
		changeList(k.List(), op, end, word, r.IntN(v.Len()+1))
	case hashValue:
		if h := (Hash{v.Hash, k}); op > 2 || !h.Delete(word) {
			h.Set(word, fmt.Append(nil, op))
		}
	case setValue:
		if s := (Hash{v.Hash, k}); op > 2 || !s.Delete(word) {
			s.Add(word)
		}
	case sortedSetValue:
		if z := k.SortedSet(); op == 0 && z.Len() > 0 {
			z.DeleteAt(r.IntN(z.Len()))
		} else if start := r.IntN(z.Len() + 1); op == 1 && r.IntN(8) == 0 {
			z.DeleteRange(start, start+r.IntN(z.Len()+1-start))
		} else if op > 2 || !z.Delete(word) {
			z.Set(word, float64(r.IntN(50))/4)
		}
	}
	if r.IntN(100) == 0 {
		fill, _ := k.PlanCopy(nil)
		fill(db.Create(fmt.Append(nil, kind, 1-which), kind))
	}
}

func changeList(l List, op int, end collection.End, word []byte, i int) {
	switch {
	case op == 0:
		l.Insert(i, word)
	case op == 1:
		l.Remove(end, word, 2)
	case op > 4 || i == l.Len():
		l.Push(end, word)
	case op == 2:
		l.Set(i, word)
	case op == 3:
		l.Pop(end)
	default:
		l.Drop(end, min(i, 3))
	}
}

// A checkpoint, written while the values change, plus the log since it began, must give the same values.
func TestValuesSurviveCheckpointAndReplay(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	live := New()
	change := func(n int) {
		for range n {
			changeValue(r, live.DB(0))
		}
		live.Settle(func(*Key, bool) {}, func(int) {})
	}
	for round := range 5 {
		change(2000)
		live.TakeBatch(nil)
		before, snapshot, recovered := contents(live), live.Snapshot(), New()
		replay := func(batch []byte) {
			if err := recovered.Replay(batch); err != nil {
				t.Error(err)
			}
		}
		saver := snapshot.Saver(replay)
		for more := true; more; {
			var keys []Frozen
			keys, more = snapshot.Next(2)
			saved := make(chan struct{})
			go func() {
				for i := range keys {
					saver.Save(&keys[i])
				}
				close(saved)
			}()
			change(100)
			<-saved
		}
		saver.Flush()
		snapshot.Close()
		if !maps.Equal(contents(recovered), before) {
			t.Fatalf("round %d: the checkpoint differs from the moment that it began", round)
		}
		if replay(live.TakeBatch(nil)); !maps.Equal(contents(recovered), contents(live)) {
			t.Fatalf("round %d: replay differs from the live values", round)
		}
	}
}
