// Package rawjson reads and writes JSON for stream entries, where package json
// would lose something: members keep their order, names may repeat, and numbers
// keep their digits. It refuses what it could read only by changing it. It keeps
// no state.
package rawjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// maxDepth is how deeply package json lets values nest.
const maxDepth = 10_000

var (
	// ErrEmpty means that the text is only white space.
	ErrEmpty = errors.New("no value")
	// ErrTrailing means that the text goes on after one whole value.
	ErrTrailing = errors.New("more text follows the value")
)

// Parse checks that text is one JSON value, and returns it. Its ForEach method
// then gives the members of an object or the elements of an array.
func Parse(text string) (gjson.Result, error) {
	switch {
	case !utf8.ValidString(text):
		return gjson.Result{}, errors.New("invalid UTF-8")
	case !valid(text):
		return gjson.Result{}, syntaxError(text)
	}
	if escape := loneSurrogate(text); escape != "" {
		return gjson.Result{}, fmt.Errorf("%s is half of a surrogate pair", escape)
	}
	if text = strings.TrimSpace(text); text[0] == '{' || text[0] == '[' {
		// gjson.Parse would scan the text once more, only to find its end.
		return gjson.Result{Type: gjson.JSON, Raw: text}, nil
	}
	return gjson.Parse(text), nil
}

// Text returns what a string stands for, and any other value as it was written.
func Text(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// valid takes the faster check where the text cannot nest deeply, because that
// one recurses without limit.
func valid(text string) bool {
	if len(text) <= maxDepth || strings.Count(text, "[")+strings.Count(text, "{") <= maxDepth {
		return gjson.Valid(text)
	}
	return json.Valid([]byte(text))
}

func syntaxError(text string) error {
	if strings.HasPrefix(text, "\ufeff") {
		return errors.New(`it starts with a byte order mark, \ufeff`)
	}
	err := json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w, at byte %d", err, syntax.Offset)
	}
	switch {
	case err == nil:
		return ErrTrailing
	case errors.Is(err, io.EOF):
		return ErrEmpty
	}
	return err
}

// loneSurrogate returns the first escape in valid JSON that stands for no character.
func loneSurrogate(text string) (escape string) {
	const size = len(`\uXXXX`)
	for {
		at := strings.Index(text, `\u`)
		if at < 0 {
			return ""
		}
		backslashes := at - len(strings.TrimRight(text[:at], `\`))
		switch text = text[at:]; {
		case backslashes%2 == 1: // this one is itself escaped
			text = text[len(`\u`):]
		case !utf16.IsSurrogate(codeUnit(text)):
			text = text[size:]
		case utf16.DecodeRune(codeUnit(text), codeUnit(text[size:])) == unicode.ReplacementChar:
			return text[:size]
		default:
			text = text[2*size:]
		}
	}
}

// codeUnit returns the value of the \u escape that valid JSON starts with, or 0.
func codeUnit(text string) rune {
	digits, ok := strings.CutPrefix(text, `\u`)
	if !ok {
		return 0
	}
	unit, _ := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit)
}

// escapes holds the shortest escape of each byte that must have one.
var escapes = func() (table [256]string) {
	for c := range ' ' {
		table[c] = fmt.Sprintf(`\u%04x`, c)
	}
	for i, c := range "\"\\\b\f\n\r\t" {
		table[c] = `\` + `"\bfnrt`[i:i+1]
	}
	return table
}()

// AppendString appends s, which must be UTF-8, as a JSON string on one line. Unlike
// package json and gjson, it escapes only what it must and allocates nothing.
func AppendString(b []byte, s string) []byte {
	b = append(b, '"')
	copied := 0
	for i := range len(s) {
		if escape := escapes[s[i]]; escape != "" {
			b, copied = append(append(b, s[copied:i]...), escape...), i+1
		}
	}
	return append(append(b, s[copied:]...), '"')
}
