package lua

import (
	"math"
	"math/rand/v2"
)

func (s *State) openMath() {
	library := Library{
		"max":    extreme(func(a, b float64) bool { return a > b }),
		"min":    extreme(func(a, b float64) bool { return a < b }),
		"random": mathRandom,
		"randomseed": func(s *State, args Args) Value {
			s.random.seed(uint32(s.IntArg(args, 1)))
			return None
		},
		"frexp": func(s *State, args Args) Value {
			fraction, exponent := math.Frexp(s.NumberArg(args, 1))
			return s.Results(Number(fraction), Int(exponent))
		},
		"ldexp": func(s *State, args Args) Value { return Number(math.Ldexp(s.NumberArg(args, 1), s.IntArg(args, 2))) },
		"modf": func(s *State, args Args) Value {
			whole, fraction := math.Modf(s.NumberArg(args, 1))
			return s.Results(Number(whole), Number(fraction))
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / (math.Pi / 180) },
		"rad": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		library[name] = func(s *State, args Args) Value { return Number(f(s.NumberArg(args, 1))) }
	}
	for name, f := range map[string]func(a, b float64) float64{
		"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": power,
	} {
		library[name] = func(s *State, args Args) Value { return Number(f(s.NumberArg(args, 1), s.NumberArg(args, 2))) }
	}
	t := s.NewLibrary(library)
	s.SetField(t, "pi", Number(math.Pi))
	s.SetField(t, "huge", Number(math.Inf(1)))
	s.Publish("math", t)
}

// log10 is exact for powers of ten, since scripts count digits with it.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); power(10, whole) == x {
		return whole
	}
	return y
}

func extreme(beats func(a, b float64) bool) Builtin {
	return func(s *State, args Args) Value {
		best := s.NumberArg(args, 1)
		for n := 2; n <= len(args); n++ {
			if f := s.NumberArg(args, n); beats(f, best) {
				best = f
			}
		}
		return Number(best)
	}
}

// random is POSIX's lrand48, so a seed gives the same numbers as in Redis.
type random struct {
	state  uint64
	seeded bool
}

func (r *random) seed(seed uint32) { *r = random{uint64(seed)<<16 | 0x330E, true} }

func (r *random) fraction() float64 {
	if !r.seeded {
		r.seed(rand.Uint32())
	}
	r.state = (r.state*0x5DEECE66D + 0xB) & (1<<48 - 1)
	return float64(r.state>>17%math.MaxInt32) / math.MaxInt32
}

func mathRandom(s *State, args Args) Value {
	fraction, low := s.random.fraction(), 1
	switch len(args) {
	case 0:
		return Number(fraction)
	case 1:
	case 2:
		low = s.IntArg(args, 1)
	default:
		s.Fail("wrong number of arguments")
	}
	high := s.IntArg(args, len(args))
	if low > high {
		s.ArgError(len(args), "interval is empty")
	}
	return Number(math.Floor(fraction*float64(high-low+1)) + float64(low))
}
