package resp

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// parseAll feeds input to a parser step bytes at a time.
func parseAll(input string, step int) string {
	var p Parser
	var out []string
	for start, end := 0, 0; end < len(input); {
		end = min(end+step, len(input))
		for {
			args, size, err := p.Parse([]byte(input[start:end]), 100)
			if err != nil {
				return strings.Join(append(out, err.Error()), " ")
			}
			if size == 0 {
				break
			}
			start += size
			out = append(out, fmt.Sprintf("%q", args))
		}
	}
	return strings.Join(out, " ")
}

var parserCases = map[string]string{
	"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*1\r\n$1\r\na\r\n": `["ECHO" ""] ["a"]`,
	"*0\r\n*-1\r\n\r\nPING\n":                         `[] [] [] ["PING"]`,
	`a "b\x41\n" 'c\'d' ""` + "\r\n":                  `["a" "bA\n" "c'd" ""]`,
	"*1\r\n$3\r\nab":                                  ``,
	"a \"b\r\n":                                       `ERR Protocol error: unbalanced quotes in request`,
	"*x\r\n":                                          `ERR Protocol error: invalid multibulk length`,
	"*1\r\n:1\r\n":                                    `ERR Protocol error: expected '$', got ':'`,
	"*1\r\n$-1\r\n":                                   `ERR Protocol error: invalid bulk length`,
	"*1\r\n$1\r\nabc":                                 `ERR Protocol error: expected CRLF after bulk string`,
	"*1\r\n$999\r\n":                                  `ERR Protocol error: invalid bulk length: a request is limited to 100 bytes`,
	strings.Repeat("a", 101):                          `ERR Protocol error: too big inline request`,
}

func TestParseHoweverInputIsCut(t *testing.T) {
	for input, want := range parserCases {
		for step := 1; step <= len(input); step++ {
			if got := parseAll(input, step); got != want {
				t.Errorf("%q in steps of %d: got %s, want %s", input, step, got, want)
			}
		}
	}
}

func TestManyArgumentsAllArrive(t *testing.T) {
	const count = 3 * keptArgs
	for _, arg := range []string{"", "a somewhat longer argument"} {
		input := []byte(fmt.Sprintf("*%d\r\n", count) + strings.Repeat(fmt.Sprintf("$%d\r\n%s\r\n", len(arg), arg), count))
		for _, step := range []int{100, 30_000, 100_000, len(input)} {
			var p Parser
			for end := step; end < len(input); end += step {
				if _, size, err := p.Parse(input[:end], len(input)); size != 0 || err != nil || cap(p.args) > end {
					t.Fatalf("after %d bytes: size %d, room for %d arguments: %v", end, size, cap(p.args), err)
				}
				p.Release()
			}
			if args, size, err := p.Parse(input, len(input)); len(args) != count || size != len(input) || string(args[count-1]) != arg {
				t.Fatalf("in steps of %d: %d arguments: %v", step, len(args), err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for input := range parserCases {
		f.Add(input, uint8(1))
	}
	f.Fuzz(func(t *testing.T, input string, step uint8) {
		if whole, cut := parseAll(input, len(input)), parseAll(input, int(step)+1); whole != cut {
			t.Fatalf("whole: %s\ncut: %s", whole, cut)
		}
	})
}

func FuzzParseInt(f *testing.F) {
	for _, s := range []string{"0", "-0", "01", "+1", "-", "", "9223372036854775807", "9223372036854775808", "-9223372036854775808"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == s
		if got, ok := ParseInt([]byte(s)); ok != canonical || ok && got != want {
			t.Fatalf("ParseInt(%q) = %d, %v", s, got, ok)
		}
	})
}
