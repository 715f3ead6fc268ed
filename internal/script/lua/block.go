package lua

import (
	"math"
	"slices"
)

// step is part of a function's body. Branches, loops, calls and the commonest
// statements are steps that run takes itself: a Go call for each would cost
// more than they do. A body ends with a return.
type step struct {
	kind stepKind
	// A conditional jump is taken if its test gives when, or its formula has one of these signs.
	when  bool
	signs signs
	to    int32 // the position of jump, until collect links the steps
	slot  int

	next, jump *step

	formula   formula // a shortcut for value or test, or nil
	value     *expression
	test      condition
	statement statement
	call      *call
	at        *site
}

type stepKind uint8

const (
	stepStatement stepKind = iota
	stepSetLocal
	stepCall
	stepReturn
	stepJump // forward
	stepJumpIf
	stepJumpBack
	// A numeric for has four slots: its counter, limit and step, and the script's variable.
	stepForNext
)

type statement func(f *frame)

// run takes steps from st, which belongs to the current frame, until a function
// returns to floor or a Builtin interrupts. It returns as a Builtin does.
func (s *State) run(st *step, floor *frame) Value {
	for f := s.frame; ; {
		switch kind := st.kind; { //nolint:staticcheck // a tagged switch's jump table is slower than these few tests
		case kind == stepJumpIf:
			if st.formula != nil {
				if n := st.formula(f); !math.IsNaN(n) {
					st = st.branch(st.signs&signOf(n) != 0)
					continue
				}
			}
			st = st.branch(st.test(f) == st.when)
			continue
		case kind == stepSetLocal:
			if st.formula != nil {
				if n := st.formula(f); !math.IsNaN(n) {
					f.locals[st.slot] = Number(n)
					break
				}
			}
			v := st.value.get(f)
			f.locals[st.slot] = v
		case kind == stepForNext:
			counter, by := f.locals[st.slot].float(), *f.locals[st.slot+2].float()
			n, limit := *counter+by, *f.locals[st.slot+1].float()
			if by > 0 && n <= limit || by <= 0 && n >= limit {
				*counter, f.locals[st.slot+3] = n, Number(n)
				f.poll(st.at)
				st = st.jump
				continue
			}
		case kind == stepCall:
			if st = st.call.start(f, st); st == nil {
				return interrupted
			}
			f = s.frame
			continue
		case kind == stepStatement:
			st.statement(f)
		case kind == stepReturn:
			result, base := st.value.get(f), f.base
			if f = f.caller; f == floor {
				s.frame = f
				return result
			}
			s.frame, st = f, f.step
			st.call.receive(f, result, base)
		case kind == stepJumpBack:
			f.poll(st.at)
			st = st.jump
			continue
		}
		st = st.next
	}
}

func (st *step) branch(jumps bool) *step {
	if jumps {
		return st.jump
	}
	return st.next
}

func (f *frame) poll(where *site) {
	if f.state.watchdog.rang.Load() {
		f.checkClock(where)
	}
}

//go:noinline
func (f *frame) checkClock(where *site) { f.at(where).checkClock() }

func signOf(n float64) signs {
	if n > 0 {
		return positive
	}
	if n < 0 {
		return negative
	}
	return zero
}

// collect links the steps that compile emits, and returns the first. It leaves
// out each plain jump, by linking to where that leads.
func (c *compiler) collect(compile func()) *step {
	outer := c.steps
	c.steps = nil
	compile()
	steps := slices.Clone(c.steps)
	c.steps = outer
	entry := make([]*step, len(steps)+1)
	for i := len(steps) - 1; i >= 0; i-- {
		if entry[i] = &steps[i]; steps[i].kind == stepJump {
			entry[i] = entry[steps[i].to]
		}
	}
	for i := range steps {
		steps[i].next, steps[i].jump = entry[i+1], entry[steps[i].to]
	}
	return entry[0]
}

// emit adds a step to the block being compiled, and returns its position.
func (c *compiler) emit(st step) int {
	c.steps = append(c.steps, st)
	return len(c.steps) - 1
}

func (c *compiler) emitStatement(run statement) { c.emit(step{statement: run}) }

// next returns the position that the next step will have.
func (c *compiler) next() int32 { return int32(len(c.steps)) }

// land makes jumps go to the next step.
func (c *compiler) land(jumps ...int) {
	for _, jump := range jumps {
		c.steps[jump].to = c.next()
	}
}
