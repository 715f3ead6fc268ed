// Package tracking remembers which clients may have cached which keys, so
// that they can be told when one changes.
//
// A reader that was recorded for a key is always told before the record goes,
// unless the reader itself leaves. Nothing here is safe for concurrent use.
package tracking

import (
	"slices"

	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/pubsub"
)

// bytesPerUnit makes a long key count as several against the table's limit.
const bytesPerUnit = 256

// Table holds the interests of readers of type R.
type Table[R comparable] struct {
	keys     map[string]*entry[R]
	prefixes pubsub.Patterns[*entry[R]]
	readers  map[R]*interests[R]
	items    int // pairs of a key and a reader
	units    int // the same, weighted by the key's length
	matched  []*entry[R]
}

// entry is a key or a prefix.
type entry[R comparable] struct {
	name    string
	readers []R
}

type interests[R comparable] struct {
	keys     map[*entry[R]]int // the reader's place in each entry
	prefixes []string
}

// New returns an empty table.
func New[R comparable]() *Table[R] {
	return &Table[R]{keys: map[string]*entry[R]{}, readers: map[R]*interests[R]{}}
}

// Empty reports whether no change to any key would be of interest.
func (t *Table[R]) Empty() bool { return len(t.keys)+t.prefixes.Len() == 0 }

// Counts returns the number of keys, of pairs of a key and a reader, and of prefixes.
func (t *Table[R]) Counts() (keys, items, prefixes int) {
	return len(t.keys), t.items, t.prefixes.Len()
}

func (t *Table[R]) interestsOf(r R) *interests[R] {
	in := t.readers[r]
	if in == nil {
		in = &interests[R]{keys: map[*entry[R]]int{}}
		t.readers[r] = in
	}
	return in
}

// Read records that r has read key.
func (t *Table[R]) Read(r R, key []byte) {
	e := t.keys[string(key)]
	if e == nil {
		e = &entry[R]{name: string(key)}
		t.keys[e.name] = e
	}
	in := t.interestsOf(r)
	if _, known := in.keys[e]; !known {
		in.keys[e] = len(e.readers)
		e.readers = append(e.readers, r)
		t.count(e, 1)
	}
}

func (t *Table[R]) count(e *entry[R], readers int) {
	t.items += readers
	t.units += readers * (1 + len(e.name)/bytesPerUnit)
}

func prefixPattern(prefix string) string { return glob.Quote(prefix) + "*" }

// Follow has r told of every change to a key with this prefix, which must not
// overlap another of r's.
func (t *Table[R]) Follow(r R, prefix string) {
	e, ok := t.prefixes.Get(prefixPattern(prefix))
	if !ok {
		e = &entry[R]{name: prefix}
		t.prefixes.Set(prefixPattern(prefix), e)
	}
	e.readers = append(e.readers, r)
	in := t.interestsOf(r)
	in.prefixes = append(in.prefixes, prefix)
}

// Prefixes returns the prefixes that r follows.
func (t *Table[R]) Prefixes(r R) []string {
	if in := t.readers[r]; in != nil {
		return in.prefixes
	}
	return nil
}

// Changed calls tell for each reader with an interest in key, and forgets
// those that had read it. tell must not use the table.
func (t *Table[R]) Changed(key []byte, tell func(r R)) {
	if e := t.keys[string(key)]; e != nil {
		t.drop(e, tell)
	}
	t.matched = t.prefixes.Match(key, t.matched[:0])
	if len(key) == 0 { // no pattern matches the empty name
		if e, ok := t.prefixes.Get(prefixPattern("")); ok {
			t.matched = append(t.matched, e)
		}
	}
	for _, e := range t.matched {
		for _, r := range e.readers {
			tell(r)
		}
	}
}

func (t *Table[R]) drop(e *entry[R], tell func(r R)) {
	delete(t.keys, e.name)
	t.count(e, -len(e.readers))
	for _, r := range e.readers {
		delete(t.readers[r].keys, e)
		tell(r)
	}
}

// Shrink forgets keys at random until no more than limit pairs of a key and a
// reader remain, and tells their readers. tell must not use the table.
func (t *Table[R]) Shrink(limit int, tell func(r R, key string)) {
	if t.units <= limit {
		return
	}
	for _, e := range t.keys {
		if t.drop(e, func(r R) { tell(r, e.name) }); t.units <= limit {
			return
		}
	}
}

// ForgetKeys forgets every read, for when all readers have been told to drop
// their caches. Prefixes stay.
func (t *Table[R]) ForgetKeys() {
	t.keys, t.items, t.units = map[string]*entry[R]{}, 0, 0
	for _, in := range t.readers {
		in.keys = map[*entry[R]]int{}
	}
}

// Remove forgets a reader.
func (t *Table[R]) Remove(r R) {
	in := t.readers[r]
	if in == nil {
		return
	}
	for e, place := range in.keys {
		last := len(e.readers) - 1
		t.readers[e.readers[last]].keys[e] = place
		e.readers[place] = e.readers[last]
		e.readers = slices.Delete(e.readers, last, last+1)
		if t.count(e, -1); last == 0 {
			delete(t.keys, e.name)
		}
	}
	for _, prefix := range in.prefixes {
		e, _ := t.prefixes.Get(prefixPattern(prefix))
		if e.readers = slices.DeleteFunc(e.readers, func(other R) bool { return other == r }); len(e.readers) == 0 {
			t.prefixes.Delete(prefixPattern(prefix))
		}
	}
	delete(t.readers, r)
}
