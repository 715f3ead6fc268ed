package lua

import (
	"sync"
	"unsafe"
)

const (
	slabBytes = 64 << 10
	// A value comes from the heap if it takes more than this fraction of the memory limit.
	slabsPerLimit = 256
)

// arena hands out zeroed memory from slabs that are taken back at the end of
// the run, so a script that fits gives the garbage collector no work.
type arena[T any] struct {
	slab []T // its length is what has been handed out
	full []*[]T
	idle sync.Pool // of *[]T, which the collector frees if they stay unused
}

func (a *arena[T]) take(s *State, n int) []T {
	start := len(a.slab)
	if n > cap(a.slab)-start {
		return a.takeMore(s, n)
	}
	a.slab = a.slab[:start+n]
	return a.slab[start : start+n : start+n]
}

// takeMore starts another slab, and charges for the last.
func (a *arena[T]) takeMore(s *State, n int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	fits := s.arenas.open && n*size <= s.limits.MemoryBytes/slabsPerLimit
	if fits {
		s.Charge(len(a.slab) * size) // which may close the arenas
	}
	if !fits || !s.arenas.open {
		s.Charge(n * size)
		return make([]T, n)
	}
	next, _ := a.idle.Get().(*[]T)
	if next == nil || cap(*next) < n {
		next = new(make([]T, 0, max(slabBytes/size, n)))
	}
	if a.slab, *next = *next, a.slab; *next != nil {
		a.full = append(a.full, next)
	}
	return a.take(s, n)
}

// reset takes back every slab, and keeps one at hand.
func (a *arena[T]) reset() {
	for _, slab := range a.full {
		clear(*slab)
		*slab = (*slab)[:0]
		a.idle.Put(slab)
	}
	clear(a.slab)
	a.slab, a.full = a.slab[:0], nil
}

// abandon leaves the slabs to the collector.
func (a *arena[T]) abandon() { a.slab, a.full = nil, nil }

type arenas struct {
	// open is false before the first run, so that what is made then lasts.
	open bool

	bytes     arena[byte]
	values    arena[Value]
	entries   arena[entry]
	tables    arena[Table]
	functions arena[function]
}

// close sends the rest of a run's values to the heap. A slab's garbage stays as
// long as any value in it does, so a long run must not go on filling slabs.
func (a *arenas) close() {
	a.open = false
	a.bytes.abandon()
	a.values.abandon()
	a.entries.abandon()
	a.tables.abandon()
	a.functions.abandon()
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

// newOnHeap is for a value that is made once the arenas have closed.
func newOnHeap[T any](s *State) *T {
	s.Charge(int(unsafe.Sizeof(*new(T))))
	return new(T)
}

// withRoom is a table or a function and an array for its contents, in one allocation.
type withRoom[T, Array any] struct {
	object T
	room   Array
}

func (s *State) newFunction(p *proto, upvalues int) (fn *function) {
	switch {
	case s.arenas.open || upvalues > 3:
		fn = &s.arenas.functions.take(s, 1)[0]
		fn.upvalues = s.newValues(upvalues)
	case upvalues > 1:
		both := newOnHeap[withRoom[function, [3]Value]](s)
		fn, both.object.upvalues = &both.object, both.room[:upvalues]
	default:
		both := newOnHeap[withRoom[function, [1]Value]](s)
		fn, both.object.upvalues = &both.object, both.room[:upvalues]
	}
	fn.proto = p
	return fn
}

// NewTable returns an empty table with room for so many list items and other keys.
func (s *State) NewTable(items, entries int) (t *Table) {
	switch {
	case s.arenas.open:
		t = &s.arenas.tables.take(s, 1)[0]
	case 0 < entries && entries <= 3:
		both := newOnHeap[withRoom[Table, [3]entry]](s)
		t, both.object.entries = &both.object, both.room[:0]
	default:
		t = newOnHeap[Table](s)
	}
	s.Reserve(t, items)
	if entries > maxUnindexed {
		s.resize(t, entries)
	} else if entries > cap(t.entries) {
		t.entries = s.newEntries(entries)[:0]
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
