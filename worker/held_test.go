package worker

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestHoldingIsAMapByID(t *testing.T) {
	ids := rapid.SampledFrom([]string{"0-1", "9-0", "9-9", "9-10", "10-0", "10-2", "11-100", "100-0"})
	rapid.Check(t, func(t *rapid.T) {
		held, model := holding{indexed: map[string]*entry{}}, map[string]*entry{}
		made := []*entry{{id: "9-0"}}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				e := &entry{id: ids.Draw(t, "id"), sizeBytes: 1}
				made = append(made, e)
				if added := held.add(e); added != (model[e.id] == nil) {
					t.Fatalf("add returned %v", added)
				} else if added {
					model[e.id] = e
				}
			},
			"remove": func(t *rapid.T) {
				e := made[rapid.IntRange(0, len(made)-1).Draw(t, "entry")]
				if held.remove(e); model[e.id] == e {
					delete(model, e.id)
				}
			},
			"index": func(t *rapid.T) {
				if !maps.Equal(held.byID(), model) {
					t.Fatalf("holds %v, want %v", held.byID(), model)
				}
			},
			"": func(t *rapid.T) {
				if held.len() != len(model) || held.sizeBytes != len(model) {
					t.Fatalf("counts %d entries and %d bytes, want %d", held.len(), held.sizeBytes, len(model))
				}
			},
		})
	})
}
