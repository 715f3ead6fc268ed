package lua

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxStackValues = 1 << 18
	// The stack's length marks how much of it has to be cleared after a run.
	initialStackValues = 128
	// MaxResults is how many values one library call may return.
	MaxResults = 7999
)

// State is an interpreter with its globals.
type State struct {
	// Globals must be frozen, with every library in it, before the first Compile.
	Globals *Table

	thread
	root      frame
	coroutine *coroutine // nil for the main thread
	// nativeDepth counts calls from Go back into Lua, which bounds the Go stack.
	nativeDepth int
	kept        []Value // see allResults
	thrown      *Error  // on its way to catch

	limits   Limits
	started  time.Time
	watchdog watchdog
	meter    meter
	arenas   arenas

	indexMember      member
	stringMeta       *Table
	next, ipairsStep Value // loops over these two need not call them
	random           random
	growing          []byte // the last long string that was joined
	patterns         map[string]*pattern
}

// thread is the part of a State that each coroutine has for itself.
type thread struct {
	// Growing the stack may move it. A call that has begun keeps its slice of
	// the old one, and is the only reader of those slots.
	stack []Value
	top   int
	frame *frame
}

// NewState returns an interpreter with the parts of the standard library that
// reach nothing outside it.
func NewState() *State {
	s := &State{meter: meter{credit: math.MaxInt}, watchdog: watchdog{rang: new(atomic.Bool)}}
	s.frame, s.indexMember.key = &s.root, String(indexEvent)
	s.Globals = s.NewTable(0, 0)
	s.openBase()
	s.openString()
	s.openTable()
	s.openMath()
	s.openCoroutine()
	return s
}

// Error is a Lua error in flight.
type Error struct {
	Value Value
	// Source and Line say where the innermost Lua function was.
	Source string
	Line   int

	fatal bool
}

// Run calls body, which may use the State, within limits. If that raises an
// error, Run passes it to failed. No Value may be kept after Run returns.
func (s *State) Run(limits Limits, body func(), failed func(*Error)) {
	if s.stack == nil {
		s.stack = make([]Value, initialStackValues)
	}
	s.arenas.open = true
	s.startLimits(limits)
	defer s.reset()
	if err := s.catch(body); err != nil {
		failed(err)
	}
}

func (s *State) reset() {
	clear(s.stack)
	s.stack, s.top = s.stack[:initialStackValues], 0
	s.arenas.reset()
	s.random, s.growing = random{}, nil
	if clear(s.kept[:cap(s.kept)]); cap(s.kept) > initialStackValues {
		s.kept = nil
	}
	const keptFrames = 32
	for f, n := s.root.callee, 0; f != nil && f.state != nil; f, n = f.callee, n+1 {
		*f = frame{caller: f.caller, callee: f.callee, depth: f.depth}
		if n == keptFrames {
			f.callee = nil
		}
	}
}

// catch calls body and returns the error that it raised or threw.
func (s *State) catch(body func()) (err *Error) {
	top, current, nativeDepth, returned := s.top, s.frame, s.nativeDepth, false
	defer func() {
		if !returned {
			r := recover()
			if s.thrown, _ = r.(*Error); s.thrown == nil {
				panic(r)
			}
		}
		if s.thrown != nil {
			err, s.thrown = s.thrown, nil
			s.top, s.frame, s.nativeDepth = top, current, nativeDepth
		}
	}()
	body()
	returned = true
	return nil
}

// protect calls body and returns the error it raised, if a script may catch it.
func (s *State) protect(body func()) *Error {
	err := s.catch(body)
	if err != nil && err.fatal {
		panic(err)
	}
	return err
}

func (s *State) newError(v Value) *Error {
	for f := s.frame; f != nil; f = f.caller {
		if f.site != nil {
			return &Error{Value: v, Source: f.fn.proto.chunk.source, Line: f.site.line}
		}
	}
	return &Error{Value: v}
}

// Raise raises v as an error.
func (s *State) Raise(v Value) { panic(s.newError(v)) }

// Throw is what a Builtin returns to raise v. It is much quicker than Raise,
// for errors that scripts often catch.
func (s *State) Throw(v Value) Value {
	s.thrown = s.newError(v)
	return interrupted
}

// throwAt is Throw, with the line of the level-th innermost function before a message.
func (s *State) throwAt(level int, v Value) Value {
	if isText(v) && level > 0 {
		v = s.join([]Value{String(s.where(level)), v}, "")
	}
	return s.Throw(v)
}

// Fail raises a message that begins with the current line.
func (s *State) Fail(message string) {
	s.Charge(len(message))
	s.Raise(String(s.where(1) + message))
}

// Failf is Fail with formatting.
func (s *State) Failf(format string, args ...any) { s.Fail(fmt.Sprintf(format, args...)) }

// where names the line that the level-th innermost function is at.
func (s *State) where(level int) string {
	f := s.frame
	for ; f != nil && level > 1; level-- {
		f = f.caller
	}
	if level < 1 || f == nil || f.site == nil {
		return ""
	}
	if f.site.prefix == "" {
		f.site.prefix = f.fn.proto.chunk.label + ":" + strconv.Itoa(f.site.line) + ": "
	}
	return f.site.prefix
}

// chunk names compiled source in error messages.
type chunk struct{ source, label string }

func newChunk(name string) *chunk {
	const maxLabelBytes = 43
	label, _, cut := strings.Cut(name, "\n")
	if len(label) > maxLabelBytes {
		label, cut = label[:maxLabelBytes], true
	}
	if cut {
		label += "..."
	}
	if strings.HasPrefix(label, "@") || strings.HasPrefix(label, "=") {
		return &chunk{label, label[1:]}
	}
	return &chunk{label, `[string "` + label + `"]`}
}

// Push adds one of a Builtin's results.
func (s *State) Push(v Value) {
	s.reserve(1)
	s.put(v)
}

// reserve makes room to put count values. The stack never shrinks during a run.
func (s *State) reserve(count int) {
	if s.top+count > len(s.stack) {
		s.grow(count)
	}
}

func (s *State) put(v Value) {
	s.stack[s.top] = v
	s.top++
}

func (s *State) grow(count int) {
	size := s.top + count
	if size > maxStackValues {
		s.Fail("stack overflow")
	}
	if size = min(2*size, maxStackValues); size > cap(s.stack) {
		s.Charge(size * valueBytes)
		s.stack = append(make([]Value, 0, size), s.stack...)
	}
	s.stack = s.stack[:size]
}

// Pushed is what a Builtin returns to give the last count values it pushed.
func (s *State) Pushed(count int) Value { return results(count) }

// Results is what a Builtin returns to give several values.
func (s *State) Results(values ...Value) Value {
	s.reserve(len(values))
	for _, v := range values {
		s.put(v)
	}
	return results(len(values))
}
