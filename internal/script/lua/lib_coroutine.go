package lua

import "iter"

const (
	// What a coroutine costs before it does anything, and what each level of
	// nesting may add to its goroutine's stack.
	coroutineBytes = 8 << 10
	nestingBytes   = 128
)

// coroutine runs on a goroutine of its own, which iter.Pull keeps in strict
// alternation with the resumer's. None outlives the run.
type coroutine struct {
	saved  thread
	status string
	// floor is the State's nativeDepth when the coroutine is not inside a Go function.
	floor int

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool

	passed []Value // in whichever direction control is going
	err    *Error
}

const (
	suspended = "suspended"
	running   = "running"
	resuming  = "normal"
	dead      = "dead"
)

func (s *State) openCoroutine() {
	s.Publish("coroutine", s.NewLibrary(Library{
		"create": func(s *State, args Args) Value { return object(KindThread, s.newCoroutine(args)) },
		"status": func(s *State, args Args) Value { return String(s.coroutineArg(args).status) },
		"resume": coroutineResume, "wrap": coroutineWrap, "yield": coroutineYield,
		"running": func(s *State, _ Args) Value {
			if s.coroutine == nil {
				return Nil
			}
			return object(KindThread, s.coroutine)
		},
	}))
}

func (s *State) coroutineArg(args Args) *coroutine {
	if !args.At(1).is(KindThread) {
		s.ArgError(1, "coroutine expected")
	}
	return (*coroutine)(args[0].ptr)
}

func (s *State) newCoroutine(args Args) *coroutine {
	body := args.At(1)
	if fn := body.function(); fn == nil || fn.proto == nil {
		s.ArgError(1, "Lua function expected")
	}
	s.Charge(coroutineBytes)
	co := &coroutine{status: suspended}
	co.saved = thread{frame: &frame{}, coroutine: co}
	co.resume, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		co.yield = yield
		co.err = s.catch(func() {
			s.Results(co.passed...)
			s.spread(s.invoke(body, 0), 0)
			co.passed = s.stack[:s.top]
		})
	})
	if s.coroutines == nil {
		s.coroutines = map[*coroutine]struct{}{}
	}
	s.coroutines[co] = struct{}{}
	return co
}

// switchTo runs co until it yields or ends. It returns the values that co
// passed back, or else its error.
func (s *State) switchTo(co *coroutine, args []Value) ([]Value, *Error) {
	switch {
	case co.status != suspended:
		return nil, &Error{Value: String("cannot resume " + co.status + " coroutine")}
	case s.nativeDepth >= maxNativeDepth:
		return nil, &Error{Value: String("C stack overflow")}
	}
	s.Charge(s.depth * nestingBytes)
	resumer := s.thread
	if resumer.coroutine != nil {
		resumer.coroutine.status = resuming
	}
	co.status, co.passed, co.floor = running, args, s.nativeDepth+1
	s.thread = co.saved
	s.nativeDepth = co.floor
	_, yielded := co.resume()
	co.status, co.saved, s.thread = suspended, s.thread, resumer
	if resumer.coroutine != nil {
		resumer.coroutine.status = running
	}
	if !yielded {
		co.status, co.saved = dead, thread{}
		delete(s.coroutines, co)
	}
	if co.err != nil && co.err.fatal {
		panic(co.err)
	}
	return co.passed, co.err
}

func coroutineResume(s *State, args Args) Value {
	values, err := s.switchTo(s.coroutineArg(args), args[1:])
	if err != nil {
		return s.Results(Bool(false), err.Value)
	}
	s.Push(Bool(true))
	s.Results(values...)
	return results(1 + len(values))
}

func coroutineWrap(s *State, args Args) Value {
	co := s.newCoroutine(args)
	return Builtin(func(s *State, args Args) Value {
		values, err := s.switchTo(co, args)
		if err == nil {
			return s.Results(values...)
		}
		if isText(err.Value) {
			s.Fail(err.Value.String())
		}
		s.Raise(err.Value)
		return None
	}).Value()
}

func coroutineYield(s *State, args Args) Value {
	co := s.coroutine
	if co == nil || s.nativeDepth != co.floor {
		s.Raise(String("attempt to yield across metamethod/C-call boundary"))
	}
	s.Charge(s.depth * nestingBytes)
	co.passed = args
	if !co.yield(struct{}{}) {
		panic(&Error{fatal: true}) // the run is over
	}
	return s.Results(co.passed...)
}

// endCoroutines unwinds those that the run left suspended.
func (s *State) endCoroutines() {
	main := s.thread
	for co := range s.coroutines {
		co.stop()
	}
	s.thread, s.coroutines = main, nil
}
