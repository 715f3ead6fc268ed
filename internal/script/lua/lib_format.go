package lua

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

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
		buf = s.appendArg(buf, d, args, n)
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

func (s *State) appendArg(buf []byte, d directive, args Args, n int) []byte {
	start := len(buf)
	switch d.verb {
	case 'd', 'i', 'u', 'o', 'x', 'X', 'e', 'E', 'f', 'g', 'G':
		buf = d.appendNumber(buf, s.NumberArg(args, n))
		s.Charge(len(buf) - start)
		return buf
	case 'q':
		text := s.StringArg(args, n)
		s.Charge(4 * len(text))
		return append(s.AppendText(append(buf, '"'), quoter.Replace(text)), '"')
	case 'c':
		buf = append(buf, byte(s.IntArg(args, n)))
	case 's':
		text := s.StringArg(args, n)
		if d.precision >= 0 {
			text = text[:min(len(text), d.precision)]
		}
		buf = s.AppendText(buf, text)
	default:
		s.Failf("invalid option '%%%c' to 'format'", d.verb)
	}
	s.Charge(d.width + 1)
	return d.pad(buf, start, ' ')
}

// appendNumber leaves only the rare forms to fmt, which is several times slower than strconv.
func (d directive) appendNumber(buf []byte, f float64) []byte {
	start, fill := len(buf), byte(' ')
	if d.flags == "0" {
		fill = '0'
	}
	plain := d.flags == "" || d.flags == "0" || d.flags == "-"
	switch d.verb {
	case 'd', 'i':
		if !plain || d.precision >= 0 {
			return append(buf, fmt.Sprintf(d.goFormat('d'), Truncate(f))...)
		}
		buf = strconv.AppendInt(buf, Truncate(f), 10)
	case 'u':
		return append(buf, fmt.Sprintf(d.goFormat('d'), Unsigned(f))...)
	case 'o', 'x', 'X':
		if !plain || d.precision >= 0 || d.verb != 'x' {
			return append(buf, fmt.Sprintf(d.goFormat(d.verb), Unsigned(f))...)
		}
		buf = strconv.AppendUint(buf, Unsigned(f), 16)
	default:
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return d.pad(AppendNumber(buf, f, Precision), start, ' ')
		}
		if d.precision < 0 {
			d.precision = 6
		}
		if !plain {
			return append(buf, fmt.Sprintf(d.goFormat(d.verb), f)...)
		}
		buf = strconv.AppendFloat(buf, f, d.verb, d.precision, 64)
	}
	return d.pad(buf, start, fill)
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

// pad brings what follows start up to the width. It counts bytes, where fmt would count characters.
func (d directive) pad(buf []byte, start int, fill byte) []byte {
	missing := d.width - (len(buf) - start)
	switch {
	case missing <= 0:
		return buf
	case strings.Contains(d.flags, "-"):
		start = len(buf)
	case fill == '0' && buf[start] == '-':
		start++
	}
	buf = slices.Grow(buf, missing)[:len(buf)+missing]
	copy(buf[start+missing:], buf[start:])
	for i := range missing {
		buf[start+i] = fill
	}
	return buf
}
