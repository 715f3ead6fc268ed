package lua

import (
	"math"
	"slices"
	"strings"
)

func (s *State) openString() {
	t := s.NewLibrary(Library{
		"byte": stringByte, "char": stringChar, "format": stringFormat, "rep": stringRep, "sub": stringSub,
		"find": stringFind, "match": stringMatch, "gmatch": stringGmatch, "gfind": stringGmatch, "gsub": stringGsub,
		"len":     func(s *State, args Args) Value { return Int(len(s.StringArg(args, 1))) },
		"lower":   rewrite(func(b []byte) { flipCase(b, isUpper) }),
		"upper":   rewrite(func(b []byte) { flipCase(b, isLower) }),
		"reverse": rewrite(slices.Reverse[[]byte]),
	})
	s.Publish("string", t)
	s.stringMeta = s.NewTable(0, 1)
	s.SetField(s.stringMeta, "__index", t.Value())
	s.stringMeta.Freeze()
}

func rewrite(change func([]byte)) Builtin {
	return func(s *State, args Args) Value {
		text := s.StringArg(args, 1)
		b := s.newBytes(len(text))
		copy(b, text)
		change(b)
		return ownString(b)
	}
}

func flipCase(b []byte, flips func(byte) bool) {
	for i, c := range b {
		if flips(c) {
			b[i] ^= 'a' - 'A'
		}
	}
}

// fromStart turns a position that may count from the end into one that does not.
func fromStart(position, length int) int {
	if position < 0 {
		return max(0, position+length+1)
	}
	return position
}

func substring(text string, from, to int) string {
	from, to = max(1, fromStart(from, len(text))), min(fromStart(to, len(text)), len(text))
	if from > to {
		return ""
	}
	return text[from-1 : to]
}

func stringSub(s *State, args Args) Value {
	return String(substring(s.StringArg(args, 1), s.IntArg(args, 2), s.OptionalInt(args, 3, -1)))
}

func stringByte(s *State, args Args) Value {
	from := s.OptionalInt(args, 2, 1)
	text := substring(s.StringArg(args, 1), from, s.OptionalInt(args, 3, from))
	if len(text) == 1 {
		return Int(int(text[0]))
	}
	if len(text) > MaxResults {
		s.Fail("stack overflow (string slice too long)")
	}
	for i := range len(text) {
		s.Push(Int(int(text[i])))
	}
	return results(len(text))
}

func stringChar(s *State, args Args) Value {
	b := s.newBytes(len(args))
	for i := range b {
		code := s.IntArg(args, i+1)
		if code < 0 || code > math.MaxUint8 {
			s.ArgError(i+1, "invalid value")
		}
		b[i] = byte(code)
	}
	return ownString(b)
}

func stringRep(s *State, args Args) Value {
	text, count := s.StringArg(args, 1), s.IntArg(args, 2)
	if text == "" || count <= 0 {
		return String("")
	}
	const beyondAnyLimit = 1 << 60
	s.Charge(int(min(float64(len(text))*float64(count), beyondAnyLimit)))
	return String(strings.Repeat(text, count))
}
