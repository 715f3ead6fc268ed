package lua

import (
	"iter"
	"math"
)

// Table is a Lua table. Keys 1 to len(items) live in items. Every other key
// lives in entries, in the order it was added, so traversal is repeatable.
// Neither shrinks when a key is set to nil, so a traversal can clear keys.
type Table struct {
	items   []Value
	border  int     // items[border-1] is the last one that is not nil
	entries []entry // no live key is len(items)+1
	index   *index  // nil while entries is short
	meta    *Table
	frozen  bool
}

type entry struct{ key, value Value }

const (
	valueBytes = 16
	// Searching this many entries in order is faster than hashing the key.
	maxUnindexed = 16
	// With so many slots free, the first that a key tries is nearly always its own.
	slotsPerEntry = 4
)

// Value returns t as a Value.
func (t *Table) Value() Value { return object(KindTable, t) }

// Len returns what the # operator does.
func (t *Table) Len() int { return t.border }

// Metatable returns t's metatable, or nil.
func (t *Table) Metatable() *Table { return t.meta }

// SetMetatable replaces t's metatable.
func (t *Table) SetMetatable(meta *Table) { t.meta = meta }

// Freeze makes every later write to t an error, and returns t.
func (t *Table) Freeze() *Table {
	t.frozen = true
	return t
}

// Clear makes t a new, empty table at the same address.
func (t *Table) Clear() { *t = Table{} }

// item returns the position in items that a number would have.
func item(key Value) (uint, bool) {
	if !key.isNumber() {
		return 0, false
	}
	n := int(key.Float())
	return uint(n - 1), float64(n) == key.Float()
}

// Get returns t[key], ignoring metatables.
func (t *Table) Get(key Value) Value {
	if i, whole := item(key); whole && i < uint(len(t.items)) {
		return t.items[i]
	}
	if i := t.find(key); i >= 0 {
		return t.entries[i].value
	}
	return Nil
}

// Field returns t[name], ignoring metatables. A nil table has no fields.
func (t *Table) Field(name string) Value {
	if t == nil || len(t.entries) == 0 {
		return Nil
	}
	return t.Get(String(name))
}

// At returns t[n], ignoring metatables.
func (t *Table) At(n int) Value {
	if uint(n-1) < uint(len(t.items)) {
		return t.items[n-1]
	}
	return t.Get(Int(n))
}

func normalKey(key Value) Value {
	if key.isNumber() && key.Float() == 0 {
		return Number(0)
	}
	return key
}

// find returns the key's position in entries, or -1.
func (t *Table) find(key Value) int {
	key = normalKey(key)
	x := t.index
	if x == nil {
		for i := range t.entries {
			if k := t.entries[i].key; k.bits == key.bits && (k.ptr == key.ptr || sameText(k, key)) {
				return i
			}
		}
		return -1
	}
	if x.recent < len(t.entries) && t.entries[x.recent].key == key {
		return x.recent
	}
	mask := uint64(len(x.slots) - 1)
	for slot := hash(key) & mask; x.slots[slot] != 0; slot = (slot + 1) & mask {
		i := int(x.slots[slot]) - 1
		if k := t.entries[i].key; k.bits == key.bits && (k.ptr == key.ptr || sameText(k, key)) {
			x.recent = i
			return i
		}
	}
	return -1
}

const readOnlyMessage = "Attempt to modify a readonly table"

// Set does t[key] = value, ignoring metatables.
func (s *State) Set(t *Table, key, value Value) {
	if problem := t.refuses(key); problem != "" {
		s.Raise(String(problem))
	}
	s.store(t, key, value)
}

// store is Set for a key that t does not refuse.
func (s *State) store(t *Table, key, value Value) {
	if i, whole := item(key); whole && i < uint(len(t.items)) {
		t.setItem(int(i), value)
	} else if whole && i == uint(len(t.items)) && !value.IsNil() {
		s.Append(t, value)
	} else if at := t.find(key); at >= 0 {
		t.entries[at].value = value
	} else if !value.IsNil() {
		s.addEntry(t, normalKey(key), value)
	}
}

// SetField does t[name] = value, ignoring metatables.
func (s *State) SetField(t *Table, name string, value Value) { s.Set(t, String(name), value) }

// refuses says why key cannot be written, or "".
func (t *Table) refuses(key Value) string {
	switch {
	case t.frozen:
		return readOnlyMessage
	case key.IsNil():
		return "table index is nil"
	case key.isNumber() && math.IsNaN(key.Float()):
		return "table index is NaN"
	}
	return ""
}

func (t *Table) setItem(i int, value Value) {
	t.items[i] = value
	if !value.IsNil() {
		t.border = max(t.border, i+1)
		return
	}
	for t.border > 0 && t.items[t.border-1].IsNil() {
		t.border--
	}
}

// Append adds the next item to a list being built. A nil takes a place too.
func (s *State) Append(t *Table, value Value) {
	for {
		if len(t.items) == cap(t.items) {
			t.items = append(s.newValues(max(4, 2*len(t.items)))[:0], t.items...)
		}
		t.items = append(t.items, value)
		if !value.IsNil() {
			t.border = len(t.items)
		}
		if len(t.entries) == 0 {
			return
		}
		at := t.find(Int(len(t.items) + 1))
		if at < 0 || t.entries[at].value.IsNil() {
			return
		}
		value, t.entries[at].value = t.entries[at].value, Nil
	}
}

func (s *State) addEntry(t *Table, key, value Value) {
	if len(t.entries) == cap(t.entries) {
		live := 0
		for _, e := range t.entries {
			if !e.value.IsNil() {
				live++
			}
		}
		s.resize(t, max(4, 2*live))
	}
	t.add(entry{key, value})
}

// resize moves t's live entries to a place with room for capacity.
func (s *State) resize(t *Table, capacity int) {
	old := t.entries
	t.entries, t.index = s.newEntries(capacity)[:0], nil
	if capacity > maxUnindexed {
		slots := maxUnindexed
		for slots < slotsPerEntry*capacity {
			slots *= 2
		}
		s.Charge(4 * slots)
		t.index = &index{slots: make([]int32, slots)}
	}
	for _, e := range old {
		if !e.value.IsNil() {
			s.Poll()
			t.add(e)
		}
	}
}

// add takes room that entries must have.
func (t *Table) add(e entry) {
	t.entries = t.entries[:len(t.entries)+1]
	t.entries[len(t.entries)-1] = e
	if t.index != nil {
		t.index.add(e.key, len(t.entries))
	}
}

// from returns the first pair at or after a position, and the position after
// that pair. The key is nil at the end.
func (t *Table) from(position int) (key, value Value, next int) {
	for ; position < t.border; position++ {
		if v := t.items[position]; !v.IsNil() {
			return Int(position + 1), v, position + 1
		}
	}
	for i := max(0, position-len(t.items)); i < len(t.entries); i++ {
		if e := t.entries[i]; !e.value.IsNil() {
			return e.key, e.value, len(t.items) + i + 1
		}
	}
	return Nil, Nil, 0
}

// after returns the position that follows key, or false if t never held it.
func (t *Table) after(key Value) (int, bool) {
	if key.IsNil() {
		return 0, true
	}
	if i, whole := item(key); whole && i < uint(len(t.items)) {
		return int(i) + 1, true
	}
	at := t.find(key)
	return len(t.items) + at + 1, at >= 0
}

// All yields t's keys and values in the order of pairs.
func (t *Table) All() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		key, value, next := t.from(0)
		for !key.IsNil() && yield(key, value) {
			key, value, next = t.from(next)
		}
	}
}
