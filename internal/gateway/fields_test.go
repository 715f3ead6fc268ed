package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/follow"
)

func TestParseEntries(t *testing.T) {
	for body, want := range map[string][]string{
		`{"b":"1","a":"2","b":"3"}`:                             {"b", "1", "a", "2", "b", "3"},
		"\r\n{ \"a\" :\t\"x\\ny\" }\r\n":                        {"a", "x\ny"},
		`{"n":12345678901234567890123,"f":1.10}`:                {"n", "12345678901234567890123", "f", "1.10"},
		`{"t":true,"z":null,"o":{"a": [1e400]}}`:                {"t", "true", "z", "null", "o", `{"a": [1e400]}`},
		`{"":{"$base64":"/wA="}}`:                               {"", "\xff\x00"},
		`{"o":{"a":{"$base64":"/w=="}}}`:                        {"o", `{"a":{"$base64":"/w=="}}`},
		`{"$pairs":[[{"$base64":"/w=="},"a"],["b",2]],"c":"d"}`: {"\xff", "a", "b", "2", "c", "d"},
		`{"$pairs":"plain"}`:                                    {"$pairs", "plain"},
	} {
		got, err := parseEntries(body)
		if err != nil || got.many || len(got.list) != 1 || !slices.Equal(got.list[0], want) {
			t.Errorf("%s: got %q, %v; want %q", body, got.list, err, want)
		}
	}
}

func TestParseEntriesRefuses(t *testing.T) {
	for body, want := range map[string]string{
		``:                                 "got nothing",
		`{}`:                               "at least one field",
		`[]`:                               "no entries",
		`"text"`:                           "want a JSON object",
		`[{"a":1},2]`:                      `object at "/1"`,
		`{"a":1`:                           "unexpected EOF",
		`{"a":1]`:                          "invalid JSON",
		"{\"a\":1}\n{\"a\":2}":             "in one array",
		"\ufeff{\"a\":1}":                  `\ufeff`,
		"{\"a\":\"\xff\"}":                 "invalid UTF-8",
		`{"a":"\ud800"}`:                   "surrogate",
		`{"a":{"$base64":"!"}}`:            "base64",
		`{"a":{"$base64":"","more":1}}`:    "stand alone",
		`{"a":{"$base64":{}}}`:             "base64",
		`{"$pairs":[["a"]]}`:               "[name, value]",
		`{"a":` + strings.Repeat("[", 1e5): "depth",
		`[` + strings.Repeat(`{"a":1},`, maxEntriesPerAppend) + `{"a":1}]`: "at most 1000 entries",
		`{` + strings.Repeat(`"a":1,`, maxFieldsPerEntry) + `"a":1}`:       "at most 1000 fields",
	} {
		if _, err := parseEntries(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %.200v, want an error with %q", body, err, want)
		}
	}
}

// checkRoundTrip encodes fields, and checks that they come back unchanged.
func checkRoundTrip(t interface{ Fatalf(string, ...any) }, flat []string) {
	var fields []follow.Field
	for pair := range slices.Chunk(flat, 2) {
		fields = append(fields, follow.Field{Field: pair[0], Value: pair[1]})
	}
	encoded := appendFields(nil, fields)
	if !json.Valid(encoded) || encoded[0] != '{' || bytes.ContainsAny(encoded, "\r\n") {
		t.Fatalf("%q is not a JSON object on one line", encoded)
	}
	if got, err := parseEntries(string(encoded)); err != nil || !slices.Equal(got.list[0], flat) {
		t.Fatalf("%q became %s, then %q, %v", flat, encoded, got.list, err)
	}
}

func TestFieldsSurviveBothWays(t *testing.T) {
	anyText := rapid.OneOf(
		rapid.String(),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
		rapid.SampledFrom([]string{"a", pairsName, base64Name, `{"$base64":"QQ=="}`, "\r\n\r\nevent: gap"}))
	rapid.Check(t, func(t *rapid.T) {
		n := 2 * rapid.IntRange(1, 20).Draw(t, "fields")
		checkRoundTrip(t, rapid.SliceOfN(anyText, n, n).Draw(t, "text"))
	})
}

func FuzzParseEntries(f *testing.F) {
	f.Add(`[{"a":"b","a":1e9},{"$pairs":[[{"$base64":"/w=="},{"x":[]}]]}]`)
	f.Fuzz(func(t *testing.T, body string) {
		entries, err := parseEntries(body)
		if err != nil {
			return
		}
		if !json.Valid([]byte(body)) {
			t.Fatalf("accepted %q", body)
		}
		for _, flat := range entries.list {
			checkRoundTrip(t, flat)
		}
	})
}

func TestParseSocketRequest(t *testing.T) {
	for message, want := range map[string]string{
		`{"op":"publish","ref":"r","channel":7,"message":"","after":null}`: "r|publish channel message|<nil>",
		`{"op":"x","op":"append","stream":"s","fields":null}`:              "|append stream fields|<nil>",
		`{"Op":"subscribe","ref":"r"}`:                                     `r||unknown member "Op"`,
		`{"after":5,"ref":"r"}`:                                            "r||after must be a string",
		`{"fields":{"a":"\ud83d"},"ref":"r"}`:                              `r||invalid JSON: \ud83d is half`,
		"{\"ref\":\"\xff\"}":                                               "||invalid JSON: invalid UTF-8",
		`{"ref":"` + strings.Repeat("r", maxRefBytes+1) + `"}`:             "||ref takes at most",
		`{"ref":"r","fields":` + strings.Repeat("[", 1<<20):                "r||invalid JSON",
		`[]`: "||want a JSON object",
	} {
		r, err := parseSocketRequest(message)
		if got := fmt.Sprintf("%s|%s|%v", r.ref, r.shape(), err); !strings.HasPrefix(got, want) {
			t.Errorf("%.60q gave %s; want %s", message, got, want)
		}
	}
}

func FuzzParseSocketRequest(f *testing.F) {
	f.Add(`{"op":"append","ref":"1","stream":{"$base64":"/w=="},"fields":[{"a":1}]}`)
	f.Fuzz(func(t *testing.T, message string) {
		if _, err := parseSocketRequest(message); err == nil && !json.Valid([]byte(message)) {
			t.Fatalf("accepted %q", message)
		}
	})
}
