package lua

import (
	"strconv"
	"strings"
	"time"
)

func (s *State) openBase() {
	g := s.Install(s.Globals, Library{
		"assert": baseAssert, "error": baseError, "pcall": basePcall, "xpcall": baseXpcall,
		"getmetatable": baseGetmetatable, "setmetatable": baseSetmetatable,
		"next": baseNext, "select": baseSelect, "unpack": baseUnpack,
		"tonumber": baseTonumber, "tostring": baseTostring,
		"load": baseLoad, "loadstring": baseLoadstring, "collectgarbage": baseCollectgarbage,
		"gcinfo": func(s *State, _ Args) Value { return Int(s.allocated()/1024 + 1) },
		"type":   func(s *State, args Args) Value { return String(s.anyArg(args, 1).Kind().String()) },
		"pairs":  func(s *State, args Args) Value { return s.Results(s.next, s.tableArg(args, 1).Value(), Nil) },
		"ipairs": func(s *State, args Args) Value {
			return s.Results(s.ipairsStep, s.tableArg(args, 1).Value(), Int(0))
		},
		"rawequal": func(s *State, args Args) Value { return Bool(rawEqual(s.anyArg(args, 1), s.anyArg(args, 2))) },
		"rawget":   func(s *State, args Args) Value { return s.tableArg(args, 1).Get(s.anyArg(args, 2)) },
		"rawset": func(s *State, args Args) Value {
			s.Set(s.tableArg(args, 1), s.anyArg(args, 2), s.anyArg(args, 3))
			return args[0]
		},
	})
	s.next, s.ipairsStep = g.Field("next"), Builtin(ipairsStep).Value()
	s.SetField(g, "_G", g.Value())
	s.SetField(g, "_VERSION", String("Lua 5.1"))
	s.Publish("os", s.NewLibrary(Library{
		"clock": func(s *State, _ Args) Value { return Number(time.Since(s.started).Seconds()) },
	}))
	g.meta = s.NewLibrary(Library{"__index": func(s *State, args Args) Value {
		s.Failf("Script attempted to access nonexistent global variable '%s'", s.StringArg(args, 2))
		return None
	}}).Freeze()
}

func baseAssert(s *State, args Args) Value {
	switch {
	case s.anyArg(args, 1).Truthy():
		return s.Results(args...)
	case args.At(2).IsNil():
		return s.throwAt(1, String("assertion failed!"))
	}
	return s.throwAt(1, String(s.StringArg(args, 2)))
}

func baseError(s *State, args Args) Value { return s.throwAt(s.OptionalInt(args, 2, 1), args.At(1)) }

// try calls the first of args, which are on top of the stack, with the rest.
// If it succeeds, true and its results take their place.
func (s *State) try(args Args) (Value, *Error) {
	base, callee := s.top-len(args), args[0]
	args[0] = Bool(true)
	err := s.protect(func() {
		f := s.enter()
		if result := s.reenter(callee, base+1); result != interrupted {
			s.spread(result, base+1)
			s.frame = f.caller
		}
	})
	return results(s.top - base), err
}

// basePcall gives the text of an error table {err = text}, as Redis's does.
func basePcall(s *State, args Args) Value {
	s.anyArg(args, 1)
	result, err := s.try(args)
	if err == nil {
		return result
	}
	if text := err.Value.Table().Field("err"); isText(text) {
		return s.Results(Bool(false), text)
	}
	return s.Results(Bool(false), err.Value)
}

func baseXpcall(s *State, args Args) Value {
	handler := s.anyArg(args, 2)
	s.top -= len(args) - 1
	result, err := s.try(args[:1])
	if err == nil {
		return result
	}
	handled := String("error in error handling")
	s.protect(func() { handled = s.Call(handler, err.Value) })
	return s.Results(Bool(false), handled)
}

func baseGetmetatable(s *State, args Args) Value {
	meta := s.metatable(s.anyArg(args, 1))
	if meta == nil {
		return Nil
	}
	if mask := meta.Field("__metatable"); !mask.IsNil() {
		return mask
	}
	return meta.Value()
}

func baseSetmetatable(s *State, args Args) Value {
	t, meta := s.tableArg(args, 1), args.At(2)
	switch {
	case len(args) < 2 || !meta.IsNil() && !meta.is(KindTable):
		s.ArgError(2, "nil or table expected")
	case !t.meta.Field("__metatable").IsNil():
		s.Fail("cannot change a protected metatable")
	case t.frozen:
		s.Raise(String(readOnlyMessage))
	}
	t.meta = meta.Table()
	return args[0]
}

func baseNext(s *State, args Args) Value {
	t := s.tableArg(args, 1)
	position, ok := t.after(args.At(2))
	if !ok {
		s.Raise(String("invalid key to 'next'"))
	}
	key, value, _ := t.from(position)
	if key.IsNil() {
		return Nil
	}
	return s.Results(key, value)
}

func ipairsStep(s *State, args Args) Value {
	i := s.IntArg(args, 2) + 1
	if v := s.tableArg(args, 1).At(i); !v.IsNil() {
		return s.Results(Int(i), v)
	}
	return None
}

func baseSelect(s *State, args Args) Value {
	if strings.HasPrefix(args.At(1).Str(), "#") {
		return Int(len(args) - 1)
	}
	n := s.IntArg(args, 1)
	if n < 0 {
		n += len(args)
	}
	if n < 1 {
		s.ArgError(1, "index out of range")
	}
	return s.Results(args[min(n, len(args)):]...)
}

func baseUnpack(s *State, args Args) Value {
	t := s.tableArg(args, 1)
	from, to := s.OptionalInt(args, 2, 1), s.OptionalInt(args, 3, t.border)
	count := max(0, to-from+1)
	if count > MaxResults {
		s.Fail("too many results to unpack")
	}
	for i := from; i <= to; i++ {
		s.Push(t.At(i))
	}
	return results(count)
}

func baseTonumber(s *State, args Args) Value {
	base := s.OptionalInt(args, 2, 10)
	if base == 10 {
		if f, ok := s.anyArg(args, 1).ToNumber(); ok {
			return Number(f)
		}
		return Nil
	}
	text := strings.ToLower(strings.Trim(s.StringArg(args, 1), spaces))
	if base < 2 || base > 36 {
		s.ArgError(2, "base out of range")
	}
	if base == 16 {
		text = strings.TrimPrefix(text, "0x")
	}
	if n, err := strconv.ParseUint(text, base, 64); err == nil {
		return Number(float64(n))
	}
	return Nil
}

func baseTostring(s *State, args Args) Value {
	v := s.anyArg(args, 1)
	if isText(v) {
		return s.join(args[:1], "")
	}
	if h := s.handler(v, "__tostring"); !h.IsNil() {
		return s.Call(h, v)
	}
	return s.NewString([]byte(v.String()))
}

func (s *State) load(source string, args Args, name string) Value {
	if !args.At(2).IsNil() {
		name = s.StringArg(args, 2)
	}
	program, err := s.Compile(source, name)
	if err != nil {
		return s.Results(Nil, s.NewString([]byte(err.Error())))
	}
	s.Charge(program.Bytes)
	return program.Main
}

func baseLoadstring(s *State, args Args) Value {
	source := s.StringArg(args, 1)
	return s.load(source, args, source)
}

func baseLoad(s *State, args Args) Value {
	reader := s.kindArg(args, 1, KindFunction)
	var source []byte
	for {
		piece := s.Call(reader)
		text, ok := piece.ToString()
		if !ok && !piece.IsNil() {
			return s.Results(Nil, String(s.where(1)+"reader function must return a string"))
		}
		if text == "" {
			return s.load(string(source), args, "=(load)")
		}
		source = s.AppendText(source, text)
	}
}

// baseCollectgarbage cannot steer Go's collector, which runs when it needs to.
func baseCollectgarbage(s *State, args Args) Value {
	option := "collect"
	if !args.At(1).IsNil() {
		option = s.StringArg(args, 1)
	}
	switch option {
	case "count":
		return Number(float64(s.allocated())/1024 + 1)
	case "step":
		return Bool(true)
	case "collect", "stop", "restart", "setpause", "setstepmul":
	default:
		s.ArgError(1, "invalid option '"+option+"'")
	}
	return Int(0)
}
