package lua

import "unsafe"

// coroutine is a thread that is not the main one. It needs no goroutine: while
// it is suspended, its frames say where to go on.
type coroutine struct {
	thread
	root   frame
	status string
	body   Value // until it starts
	// floor is the State's nativeDepth when the coroutine is not inside a Go function.
	floor int
	// yielded is how many values on top of its stack the last yield passed.
	yielded int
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
	if fn := args.At(1).function(); fn == nil || fn.proto == nil {
		s.ArgError(1, "Lua function expected")
	}
	s.Charge(int(unsafe.Sizeof(coroutine{})))
	co := &coroutine{status: suspended, body: args[0]}
	co.frame = &co.root
	return co
}

// switchTo runs co until it yields or ends. It returns the values that co
// passed back, or else its error.
func (s *State) switchTo(co *coroutine, args []Value) (passed []Value, err *Error) {
	switch {
	case co.status != suspended:
		return nil, &Error{Value: String("cannot resume " + co.status + " coroutine")}
	case s.nativeDepth >= maxNativeDepth:
		return nil, &Error{Value: String("C stack overflow")}
	}
	resumer, saved := s.coroutine, s.thread
	if resumer != nil {
		resumer.status = resuming
	}
	s.nativeDepth++
	s.coroutine, s.thread, co.status, co.floor = co, co.thread, running, s.nativeDepth
	err = s.catch(func() { passed = s.advance(co, args) })
	if co.status == suspended {
		co.thread = s.thread
	} else {
		*co = coroutine{status: dead}
	}
	s.nativeDepth--
	if s.coroutine, s.thread = resumer, saved; resumer != nil {
		resumer.status = running
	}
	if err != nil && err.fatal {
		panic(err)
	}
	return passed, err
}

// advance starts co, which is the current thread, or returns from its yield.
func (s *State) advance(co *coroutine, args []Value) (passed []Value) {
	base := s.top
	result := s.Results(args...)
	if f := s.frame; f == &co.root {
		result = s.invoke(co.body, base)
	} else {
		f.step.call.receive(f, result, base)
		result = s.run(f.step.next, &co.root)
	}
	switch {
	case result != interrupted:
		s.spread(result, 0)
		return s.stack[:s.top]
	case co.status == suspended:
		s.top -= co.yielded
		return s.stack[s.top:][:co.yielded]
	}
	return nil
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
		switch {
		case err != nil:
			return s.throwAt(1, err.Value)
		case len(values) == 1:
			return values[0]
		}
		return s.Results(values...)
	}).Value()
}

func coroutineYield(s *State, args Args) Value {
	co := s.coroutine
	if co == nil || s.nativeDepth != co.floor {
		return s.Throw(String("attempt to yield across metamethod/C-call boundary"))
	}
	co.status, co.yielded = suspended, len(args)
	return interrupted
}
