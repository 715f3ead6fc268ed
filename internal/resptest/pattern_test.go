package resptest

import (
	"bufio"
	"reflect"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	const abc, pairs = "*3\r\n$1\r\na\r\n$1\r\nb\r\n:3\r\n", "*4\r\n+a\r\n:1\r\n+b\r\n:2\r\n"
	for _, c := range []struct {
		wire, pattern string
		want          bool
	}{
		{abc, `[a "b" :3]`, true},
		{abc, `[a b 3]`, false},
		{abc, `[a b]`, false},
		{abc, `[a ...]`, true},
		{abc, `[a b :3 ? ...]`, false},
		{abc, `[? /^b$/ :?]`, true},
		{abc, `[:? ? ?]`, false},
		{abc, `[${x} ${y} ?]`, true},
		{abc, `[${x} ${x} ?]`, false},
		{abc, `(unordered)[:3 b a]`, true},
		{abc, `(unordered)[a a b]`, false},
		{abc, `~[a b :3]`, false},
		{pairs, `(pairs)[+b :2 +a :1]`, true},
		{pairs, `(pairs)[+b :1 +a :2]`, false},
		{pairs, `(pairs)[+b :2 ...]`, true},
		{"%1\r\n+a\r\n_\r\n", `{+a (null)}`, true},
		{"*-1\r\n", `(nil)`, false},
		{"-ERR no [way]\r\n", `-ERR no [way]`, true},
		{"-ERR no\r\n", `/^-ERR/`, true},
		{"-ERR no\r\n", `?`, false},
	} {
		got, err := ReadValue(bufio.NewReader(strings.NewReader(c.wire)))
		if err != nil {
			t.Fatal(err)
		}
		pattern, err := Parse(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if pattern.Match(got, map[string]string{}) != c.want {
			t.Errorf("%s matching %s: want %v", c.pattern, got, c.want)
		}
	}
}

func FuzzNotationRoundTrips(f *testing.F) {
	for _, seed := range []string{`[a "b c" :-1 {k ~[,1.5 #t]} -"ERR x" (nil)]`, `-ERR x`, `(pairs)[${a} /\// ...]`, `[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(v.String()); err != nil || !reflect.DeepEqual(v, again) {
			t.Fatalf("%q is written as %q, which reads as %#v, %v", text, v, again, err)
		}
	})
}
