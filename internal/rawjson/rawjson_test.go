package rawjson

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		" {\"a\": 1}\r\n":      `{"a": 1} <nil>`,
		`1.10`:                 "1.10 <nil>",
		`"\ud83d\uDE00\u00e9"`: "😀é <nil>",
		`"\\ud800"`:            `\ud800 <nil>`,
		`"\\\ud800"`:           `\ud800 is half of a surrogate pair`,
		`"\ud800\u0041"`:       `\ud800 is half`,
		`"\ud800\\udc00"`:      `\ud800 is half`,
		`["\u0041\udc00"]`:     `\udc00 is half`,
		"\"\xff\"":             "invalid UTF-8",
		"\ufeff1":              "byte order mark",
		" \n":                  "no value",
		`{} {}`:                "more text follows",
		`[1,]`:                 "invalid character ']' looking for beginning of value, at byte 4",
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth):     "]]] <nil>",
		strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1): "max depth",
	} {
		value, err := Parse(text)
		if got := fmt.Sprint(Text(value), " ", err); !strings.Contains(got, want) {
			t.Errorf("%.40q gave %.80q; want %q", text, got, want)
		}
	}
}

// FuzzParse checks that Parse agrees with package json, except where that changes the text.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`"a\n\ud83d\ude00"`, `"\ud800"`, `{"a":[1e3,null]}`, `[01]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Parse(text)
		if valid := json.Valid([]byte(text)); valid != (err == nil) && (!valid || utf8.ValidString(text) && !strings.Contains(text, `\u`)) {
			t.Fatalf("valid is %v, but the error is %v", valid, err)
		}
		var want string
		if err == nil && json.Unmarshal([]byte(text), &want) == nil && value.Str != want {
			t.Fatalf("got %q, want %q", value.Str, want)
		}
	})
}

func FuzzAppendString(f *testing.F) {
	f.Add("\"\\\b\f\n\r\t\x00\x1f\x7f<é\u2028")
	f.Fuzz(func(t *testing.T, s string) {
		s = strings.ToValidUTF8(s, "")
		quoted := AppendString(nil, s)
		var got string
		if err := json.Unmarshal(quoted, &got); err != nil || got != s {
			t.Fatalf("%s came back as %q, %v", quoted, got, err)
		}
	})
}
