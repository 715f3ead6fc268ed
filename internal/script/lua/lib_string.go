package lua

import (
	"fmt"
	"math"
	"slices"
	"strconv"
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

// directive is one % item of string.format.
type directive struct {
	flags            string
	width, precision int // precision is -1 when absent
	verb             byte
}

func stringFormat(s *State, args Args) Value {
	var small [128]byte
	buf, format := small[:0], s.StringArg(args, 1)
	for n := 1; ; {
		literal, rest, found := strings.Cut(format, "%")
		buf = s.AppendText(buf, literal)
		if !found {
			return s.NewString(buf)
		}
		if strings.HasPrefix(rest, "%") {
			buf, format = append(buf, '%'), rest[1:]
			continue
		}
		if n++; n > len(args) {
			s.ArgError(n, "no value")
		}
		var d directive
		d, format = s.parseDirective(rest)
		buf = s.AppendText(buf, s.formatArg(d, args, n))
	}
}

func (s *State) parseDirective(format string) (directive, string) {
	rest := strings.TrimLeft(format, "-+ #0")
	d := directive{flags: format[:len(format)-len(rest)], precision: -1}
	if len(d.flags) > 5 {
		s.Fail("invalid format (repeated flags)")
	}
	number := func() (n int) {
		for digits := 0; rest != "" && isDigit(rest[0]); digits++ {
			if digits == 2 {
				s.Fail("invalid format (width or precision too long)")
			}
			n, rest = n*10+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	d.width = number()
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = number()
	}
	if rest == "" {
		s.Fail("invalid option '%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

var quoter = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`)

func (s *State) formatArg(d directive, args Args, n int) string {
	switch d.verb {
	case 'd', 'i':
		whole := Truncate(s.NumberArg(args, n))
		if d == (directive{precision: -1, verb: d.verb}) {
			return strconv.FormatInt(whole, 10)
		}
		return fmt.Sprintf(d.goFormat('d'), whole)
	case 'u':
		return fmt.Sprintf(d.goFormat('d'), Unsigned(s.NumberArg(args, n)))
	case 'o', 'x', 'X':
		return fmt.Sprintf(d.goFormat(d.verb), Unsigned(s.NumberArg(args, n)))
	case 'e', 'E', 'f', 'g', 'G':
		return d.float(s.NumberArg(args, n))
	case 'c':
		return d.pad(string([]byte{byte(s.IntArg(args, n))}))
	case 'q':
		text := s.StringArg(args, n)
		s.Charge(4 * len(text))
		return `"` + quoter.Replace(text) + `"`
	case 's':
		text := s.StringArg(args, n)
		if d.precision >= 0 {
			text = text[:min(len(text), d.precision)]
		}
		return d.pad(text)
	}
	s.Failf("invalid option '%%%c' to 'format'", d.verb)
	return ""
}

func (d directive) float(f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return d.pad(Number(f).String())
	}
	if d.precision < 0 {
		d.precision = 6
	}
	return fmt.Sprintf(d.goFormat(d.verb), f)
}

func (d directive) goFormat(verb byte) string {
	format := "%" + d.flags
	if d.width > 0 {
		format += strconv.Itoa(d.width)
	}
	if d.precision >= 0 {
		format += "." + strconv.Itoa(d.precision)
	}
	return format + string(rune(verb))
}

// pad counts bytes, where fmt would count characters.
func (d directive) pad(text string) string {
	padding := strings.Repeat(" ", max(0, d.width-len(text)))
	if strings.Contains(d.flags, "-") {
		return text + padding
	}
	return padding + text
}
