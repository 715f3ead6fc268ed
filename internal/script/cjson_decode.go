package script

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/script/lua"
)

// A token's kind is its name in cjson's error messages. Text that is no token
// has the reason for a kind.
const (
	tokenObjectBegin = "T_OBJ_BEGIN"
	tokenObjectEnd   = "T_OBJ_END"
	tokenArrayBegin  = "T_ARR_BEGIN"
	tokenArrayEnd    = "T_ARR_END"
	tokenColon       = "T_COLON"
	tokenComma       = "T_COMMA"
	tokenString      = "T_STRING"
	tokenNumber      = "T_NUMBER"
	tokenBoolean     = "T_BOOLEAN"
	tokenNull        = "T_NULL"
	tokenEnd         = "T_END"
)

var jsonPunctuation = [256]string{
	'{': tokenObjectBegin, '}': tokenObjectEnd, '[': tokenArrayBegin, ']': tokenArrayEnd, ':': tokenColon, ',': tokenComma,
}

type jsonDecoder struct {
	*jsonCodec
	text string
	next int

	// The current token.
	kind  string
	start int
	value lua.Value
}

func (j *jsonCodec) decode(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 {
		s.ArgError(1, "expected 1 argument")
	}
	d := jsonDecoder{jsonCodec: j, text: s.StringArg(args, 1)}
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		s.Fail("JSON parser does not support UTF-16 or UTF-32")
	}
	d.advance()
	v := d.parseValue(1)
	d.advance()
	d.expect(tokenEnd, "the end")
	return v
}

func (d *jsonDecoder) expect(kind, description string) {
	if d.kind != kind {
		d.unexpected(description)
	}
}

func (d *jsonDecoder) unexpected(description string) {
	d.state.Failf("Expected %s but found %s at character %d", description, d.kind, d.start+1)
}

// parseValue starts at the value's first token and stops at its last.
func (d *jsonDecoder) parseValue(depth int) lua.Value {
	switch d.kind {
	case tokenString, tokenNumber, tokenBoolean, tokenNull:
		return d.value
	case tokenObjectBegin, tokenArrayBegin:
	default:
		d.unexpected("value")
	}
	if depth > d.decodeDepth {
		d.state.Failf("Found too many nested data structures (%d) at character %d", depth, d.next)
	}
	t, isObject := d.state.NewTable(0, 0), d.kind == tokenObjectBegin
	closer, expected := tokenArrayEnd, "comma or array end"
	if isObject {
		closer, expected = tokenObjectEnd, "comma or object end"
	} else if d.markArrays == 1 {
		t.SetMetatable(d.arrayMeta)
	}
	if d.advance(); d.kind == closer {
		return t.Value()
	}
	for {
		if isObject {
			d.parseMember(t, depth+1)
		} else {
			d.state.Append(t, d.parseValue(depth+1))
		}
		if d.advance(); d.kind == closer {
			return t.Value()
		}
		d.expect(tokenComma, expected)
		d.advance()
	}
}

func (d *jsonDecoder) parseMember(t *lua.Table, depth int) {
	d.expect(tokenString, "object key string")
	key := d.value
	d.advance()
	d.expect(tokenColon, "colon")
	d.advance()
	d.state.Set(t, key, d.parseValue(depth))
}

func (d *jsonDecoder) advance() {
	d.state.Poll()
	for d.next < len(d.text) && isJSONSpace(d.text[d.next]) {
		d.next++
	}
	d.start = d.next
	switch rest := d.text[d.next:]; {
	case rest == "" || rest[0] == 0:
		d.kind = tokenEnd
	case jsonPunctuation[rest[0]] != "":
		d.token(jsonPunctuation[rest[0]], lua.Nil, 1)
	case rest[0] == '"':
		d.scanString()
	case strings.HasPrefix(rest, "true"):
		d.token(tokenBoolean, lua.Bool(true), len("true"))
	case strings.HasPrefix(rest, "false"):
		d.token(tokenBoolean, lua.Bool(false), len("false"))
	case strings.HasPrefix(rest, "null"):
		d.token(tokenNull, lua.Null, len("null"))
	default:
		d.scanNumber(rest)
	}
}

func isJSONSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func (d *jsonDecoder) token(kind string, value lua.Value, length int) {
	d.kind, d.value = kind, value
	d.next += length
}

func (d *jsonDecoder) scanNumber(rest string) {
	for end := range len(rest) {
		if c := rest[end]; c == '"' || isJSONSpace(c) || jsonPunctuation[c] != "" {
			rest = rest[:end]
			break
		}
	}
	f, ok := lua.ParseNumber(rest)
	switch {
	case ok && (d.decodeInvalid == 1 || isStrictJSONNumber(rest, f)):
		d.token(tokenNumber, lua.Number(f), len(rest))
	case strings.ContainsAny(rest[:1], "-0123456789"):
		d.kind = "invalid number"
	default:
		d.kind = "invalid token"
	}
}

// isStrictJSONNumber rules out what C reads as a number and JSON does not.
func isStrictJSONNumber(text string, f float64) bool {
	text = strings.TrimPrefix(text, "-")
	leadingZero := len(text) > 1 && text[0] == '0' && !strings.ContainsAny(text[1:2], ".eE")
	return text[0] != '+' && !leadingZero && !math.IsNaN(f) && !strings.ContainsAny(text, "iI")
}

// scanString shares the input's bytes when the string has no escapes.
func (d *jsonDecoder) scanString() {
	buf, copied := d.buf[:0], d.start+1
	i := copied
	for i < len(d.text) && d.text[i] != 0 {
		switch d.text[i] {
		case '"':
			v := lua.String(d.text[copied:i])
			if len(buf) > 0 {
				d.buf = d.state.AppendText(buf, d.text[copied:i])
				v = d.state.NewString(d.buf)
			}
			d.token(tokenString, v, i+1-d.start)
			return
		case '\\':
			r, length := unescapeJSON(d.text[i:])
			if length == 0 {
				d.kind, d.start = "invalid escape code", i
				if strings.HasPrefix(d.text[i:], `\u`) {
					d.kind = "invalid unicode escape code"
				}
				return
			}
			buf = utf8.AppendRune(d.state.AppendText(buf, d.text[copied:i]), r)
			i += length
			copied = i
		default:
			i++
		}
	}
	d.kind, d.start = "unexpected end of string", i
}

// unescapeJSON reads the escape that text begins with. Its length is 0 if it is not valid.
func unescapeJSON(text string) (r rune, length int) {
	if len(text) >= 2 {
		if i := strings.IndexByte(jsonEscapeLetters, text[1]); i >= 0 {
			return rune(jsonEscaped[i]), 2
		}
	}
	const unitLength = len(`\u0000`)
	unit := func(text string) (rune, bool) {
		if len(text) < unitLength || !strings.HasPrefix(text, `\u`) {
			return 0, false
		}
		code, err := strconv.ParseUint(text[2:unitLength], 16, 16)
		return rune(code), err == nil
	}
	high, ok := unit(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(high) {
		return high, unitLength
	}
	low, _ := unit(text[unitLength:])
	if r = utf16.DecodeRune(high, low); r == utf8.RuneError {
		return 0, 0
	}
	return r, 2 * unitLength
}
