package lua

import "unsafe"

// arena hands out zeroed memory that is taken back at the end of the run. A
// typical script fits in the arenas and gives the garbage collector no work.
type arena[T any] struct {
	slots []T
	used  int
}

func (a *arena[T]) take(s *State, n int) []T {
	if end := a.used + n; end <= len(a.slots) {
		taken := a.slots[a.used:end:end]
		a.used = end
		return taken
	}
	var one T
	s.Charge(n * int(unsafe.Sizeof(one)))
	return make([]T, n)
}

func (a *arena[T]) reset() {
	clear(a.slots[:a.used])
	a.used = 0
}

// arenas are empty until the first run, so what is made before it lasts.
type arenas struct {
	bytes     arena[byte]
	values    arena[Value]
	entries   arena[entry]
	tables    arena[Table]
	functions arena[function]
}

func (a *arenas) allocate() {
	a.bytes.slots = make([]byte, 64<<10)
	a.values.slots = make([]Value, 4096)
	a.entries.slots = make([]entry, 1024)
	a.tables.slots = make([]Table, 256)
	a.functions.slots = make([]function, 256)
}

func (a *arenas) reset() {
	a.bytes.reset()
	a.values.reset()
	a.entries.reset()
	a.tables.reset()
	a.functions.reset()
}

func (s *State) newBytes(n int) []byte    { return s.arenas.bytes.take(s, n) }
func (s *State) newValues(n int) []Value  { return s.arenas.values.take(s, n) }
func (s *State) newEntries(n int) []entry { return s.arenas.entries.take(s, n) }

func (s *State) newCell(v Value) Value {
	cell := &s.newValues(1)[0]
	*cell = v
	return object(kindCell, cell)
}

// NewString returns a copy of b as a string.
func (s *State) NewString(b []byte) Value {
	own := s.newBytes(len(b))
	copy(own, b)
	return ownString(own)
}

// NewTable returns an empty table with room for so many list items and other keys.
func (s *State) NewTable(items, entries int) *Table {
	t := &s.arenas.tables.take(s, 1)[0]
	s.Reserve(t, items)
	if entries > 0 {
		s.resize(t, entries)
	}
	return t
}

// Reserve gives an empty table room for so many list items.
func (s *State) Reserve(t *Table, items int) {
	if items > 0 {
		t.items = s.newValues(items)[:0]
	}
}

// AppendText appends text to a string being built, and charges for it.
func (s *State) AppendText(buf []byte, text string) []byte {
	s.Charge(len(text))
	return append(buf, text...)
}
