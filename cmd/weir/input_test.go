package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/admin"
)

func readAllLines(r io.Reader) string {
	var entries [][]string
	err := readJSONLines(r, func(b lineBatch) { entries = append(entries, b.entries...) })
	return fmt.Sprint(entries, err)
}

func TestReadJSONLines(t *testing.T) {
	for input, want := range map[string]string{
		"\ufeff{\"a\":1}\r\n\r\n  {\"b\":\"x\"}": "[[a 1] [b x]] <nil>",
		`{"a":1,"a":[2]}`:                        "[[a 1 a [2]]] <nil>",
		"{\"a\":1}\n[1]":                         "[[a 1]] line 2 starts with \"[1]\"",
		`{"a":1,}`:                               "[] line 1 is not one whole JSON object: invalid character '}'",
		`{"a":1}{"a":2}`:                         "[] line 1 is not one whole JSON object",
		`{"a":"\ud83d"}`:                         `[] line 1 is not one whole JSON object: \ud83d is half`,
		"{}":                                     "[] line 1 is an empty object",
		"{\"a\":\"\xe9\"}":                       "[] line 1 is not UTF-8",
		`{"a":` + strings.Repeat("[", 1<<20):     "[] line 1 is not one whole JSON object",
	} {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.HalfReader(strings.NewReader(input))} {
			if got := readAllLines(r); !strings.HasPrefix(got, want) {
				t.Errorf("%.40q gave %s; want %s", input, got, want)
			}
		}
	}
	cut := io.MultiReader(strings.NewReader("{\"a\":1}\n{\"a\""), iotest.ErrReader(errors.New("cut")))
	if got := readAllLines(cut); got != "[[a 1]] cut" {
		t.Errorf("a failed read gave %s", got)
	}
}

func FuzzParseObject(f *testing.F) {
	f.Add(`{"a":"\ud83d\ude00\n", "b": {"c": [1e3, null]}}`)
	f.Fuzz(func(t *testing.T, line string) {
		if line == "" {
			return
		}
		if flat, err := parseObject([]byte(line)); err == nil && (len(flat)%2 != 0 || !json.Valid([]byte(line))) {
			t.Fatalf("accepted as %q", flat)
		}
	})
}

// FuzzOutput checks that any content prints safely, and survives JSON unchanged.
func FuzzOutput(f *testing.F) {
	for _, seed := range []string{"", "a b", "\x1b[2J", "\u009b2J\x7f", "\u202etxt", "\xff", `"\`, "😀\U000e0001\ufffd", "{\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		fields := admin.Fields{{Name: "v", Value: value}, {Name: value + "x", Value: "1"}}
		asJSON := appendFieldsJSON(nil, fields)
		for _, out := range []string{printable(value), string(appendFieldsText(nil, fields)), string(asJSON)} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("printed %q", out)
			}
		}
		flat, err := parseObject(asJSON)
		if err != nil {
			t.Fatalf("%s: %v", asJSON, err)
		}
		got := flat[1]
		if !utf8.ValidString(value) {
			var binary struct{ Base64 []byte }
			err = json.Unmarshal([]byte(got), &binary)
			got = string(binary.Base64)
		}
		if err != nil || got != value {
			t.Fatalf("%s came back as %q, %v", asJSON, got, err)
		}
	})
}
