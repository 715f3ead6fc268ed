package script

import (
	"fmt"
	"math"

	"github.com/weir/weir/internal/script/lua"
)

// The cjson library is written here, not on encoding/json, because scripts
// rely on its particulars: strings are bytes, not UTF-8; numbers have 14
// digits; the slash is escaped; and errors have set texts.

const (
	// maxDataDepth is the most nesting that a script can ask cjson or cmsgpack for.
	maxDataDepth = 10_000
	arrayMark    = "__is_cjson_array"
)

// jsonSettings are cjson's options. A switch is 0 or 1.
type jsonSettings struct {
	encodeDepth, decodeDepth int
	precision                int
	sparseToObject           int
	sparseRatio, sparseSafe  int
	encodeInvalid            int // or invalidAsNull
	decodeInvalid            int
	keepBuffer               int
	markArrays               int
}

const invalidAsNull = 2

var defaultJSON = jsonSettings{
	encodeDepth: 1000, decodeDepth: 1000, precision: lua.Precision,
	sparseRatio: 2, sparseSafe: 10, decodeInvalid: 1, keepBuffer: 1,
}

// jsonCodec is one cjson table.
type jsonCodec struct {
	jsonSettings
	state     *lua.State
	arrayMeta *lua.Table
	buf       []byte
}

func newJSONCodec(s *lua.State) *jsonCodec {
	return &jsonCodec{jsonSettings: defaultJSON, state: s, arrayMeta: tagged(s, arrayMark, lua.Bool(true)).Table().Freeze()}
}

func (j *jsonCodec) reset() {
	j.jsonSettings = defaultJSON
	if cap(j.buf) > maxIdleBytes {
		j.buf = nil
	}
}

func (j *jsonCodec) library(s *lua.State) *lua.Table {
	const libraryBytes = 2048
	s.Charge(libraryBytes)
	t := s.NewLibrary(lua.Library{
		"encode": j.encode, "decode": j.decode,
		"new":                        func(s *lua.State, _ lua.Args) lua.Value { return newJSONCodec(s).library(s).Value() },
		"encode_max_depth":           options(integer(&j.encodeDepth, 1, maxDataDepth)),
		"decode_max_depth":           options(integer(&j.decodeDepth, 1, maxDataDepth)),
		"encode_number_precision":    options(integer(&j.precision, 1, lua.Precision)),
		"encode_keep_buffer":         options(choice(&j.keepBuffer, "off", "on")),
		"encode_invalid_numbers":     options(choice(&j.encodeInvalid, "off", "on", "null")),
		"decode_invalid_numbers":     options(choice(&j.decodeInvalid, "off", "on")),
		"decode_array_with_array_mt": options(choice(&j.markArrays, "off", "on")),
		"encode_sparse_array": options(choice(&j.sparseToObject, "off", "on"),
			integer(&j.sparseRatio, 0, math.MaxInt32), integer(&j.sparseSafe, 0, math.MaxInt32)),
	})
	s.SetField(t, "null", lua.Null)
	return t
}

// option sets a setting from argument n, unless that is nil, and returns its value.
type option func(s *lua.State, args lua.Args, n int) lua.Value

func options(all ...option) lua.Builtin {
	return func(s *lua.State, args lua.Args) lua.Value {
		if len(args) > len(all) {
			s.ArgError(len(all)+1, "found too many arguments")
		}
		for i, apply := range all {
			s.Push(apply(s, args, i+1))
		}
		return s.Pushed(len(all))
	}
}

func integer(setting *int, low, high int) option {
	return func(s *lua.State, args lua.Args, n int) lua.Value {
		value := s.OptionalInt(args, n, *setting)
		if value < low || value > high {
			s.ArgError(n, fmt.Sprintf("expected integer between %d and %d", low, high))
		}
		*setting = value
		return lua.Int(value)
	}
}

func choice(setting *int, names ...string) option {
	return func(s *lua.State, args lua.Args, n int) lua.Value {
		if v := args.At(n); !v.IsNil() {
			chosen := -1
			for i, name := range names {
				if v.Str() == name || i < 2 && v == lua.Bool(i == 1) {
					chosen = i
				}
			}
			if chosen < 0 {
				s.ArgError(n, "invalid option '"+s.StringArg(args, n)+"'")
			}
			*setting = chosen
		}
		if *setting < 2 {
			return lua.Bool(*setting == 1)
		}
		return lua.String(names[*setting])
	}
}

func (j *jsonCodec) encode(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 {
		s.ArgError(1, "expected 1 argument")
	}
	j.buf = j.buf[:0]
	j.appendValue(args[0], 1)
	text := s.NewString(j.buf)
	if j.keepBuffer == 0 {
		j.buf = nil
	}
	return text
}

func (j *jsonCodec) refuse(v lua.Value, reason string) {
	j.state.Failf("Cannot serialise %v: %s", v.Kind(), reason)
}

func (j *jsonCodec) appendValue(v lua.Value, depth int) {
	const scalarBytes = 16
	j.state.Charge(scalarBytes)
	switch v.Kind() {
	case lua.KindString:
		j.appendString(v.Str())
	case lua.KindNumber:
		j.appendNumber(v)
	case lua.KindBool:
		j.buf = append(j.buf, v.String()...)
	case lua.KindNil, lua.KindUserdata:
		j.buf = append(j.buf, "null"...)
	case lua.KindTable:
		if depth > j.encodeDepth {
			j.state.Failf("Cannot serialise, excessive nesting (%d)", depth)
		}
		if length, isArray := j.arrayLength(v.Table()); isArray {
			j.appendArray(v.Table(), length, depth+1)
		} else {
			j.appendObject(v.Table(), depth+1)
		}
	default:
		j.refuse(v, "type not supported")
	}
}

func (j *jsonCodec) appendNumber(v lua.Value) {
	f := v.Float()
	switch finite := !math.IsNaN(f) && !math.IsInf(f, 0); {
	case !finite && j.encodeInvalid == 0:
		j.refuse(v, "must not be NaN or Inf")
	case !finite && j.encodeInvalid == invalidAsNull:
		j.buf = append(j.buf, "null"...)
	case math.IsNaN(f):
		j.buf = append(j.buf, "nan"...)
	default:
		j.buf = lua.AppendNumber(j.buf, f, j.precision)
	}
}

// jsonEscapes has the text for each byte that cannot stand for itself.
var jsonEscapes = func() (escapes [256]string) {
	for c := range ' ' {
		escapes[c] = fmt.Sprintf(`\u%04x`, c)
	}
	escapes[0x7f] = `\u007f`
	for i := range len(jsonEscaped) {
		escapes[jsonEscaped[i]] = `\` + jsonEscapeLetters[i:i+1]
	}
	return escapes
}()

const (
	jsonEscaped       = "\"\\/\b\f\n\r\t"
	jsonEscapeLetters = `"\/bfnrt`
)

func (j *jsonCodec) appendString(text string) {
	s, buf, copied := j.state, append(j.buf, '"'), 0
	for i := range len(text) {
		if escape := jsonEscapes[text[i]]; escape != "" {
			buf, copied = s.AppendText(s.AppendText(buf, text[copied:i]), escape), i+1
		}
	}
	j.buf = append(s.AppendText(buf, text[copied:]), '"')
}

func (j *jsonCodec) arrayLength(t *lua.Table) (length int, isArray bool) {
	if t.Metatable().Field(arrayMark).Truthy() {
		return t.Len(), true
	}
	highest, count, isList := listShape(t)
	if isList && j.sparseRatio > 0 && highest > count*j.sparseRatio && highest > j.sparseSafe {
		if j.sparseToObject == 0 {
			j.refuse(t.Value(), "excessively sparse array")
		}
		return 0, false
	}
	return highest, highest > 0
}

func (j *jsonCodec) appendArray(t *lua.Table, length, depth int) {
	j.buf = append(j.buf, '[')
	for i := range length {
		if i > 0 {
			j.buf = append(j.buf, ',')
		}
		j.appendValue(t.At(i+1), depth)
	}
	j.buf = append(j.buf, ']')
}

func (j *jsonCodec) appendObject(t *lua.Table, depth int) {
	j.buf = append(j.buf, '{')
	start := len(j.buf)
	for key, value := range t.All() {
		if len(j.buf) > start {
			j.buf = append(j.buf, ',')
		}
		switch key.Kind() {
		case lua.KindString:
			j.appendString(key.Str())
		case lua.KindNumber:
			j.buf = append(j.buf, '"')
			j.appendNumber(key)
			j.buf = append(j.buf, '"')
		default:
			j.refuse(key, "table key must be a number or string")
		}
		j.buf = append(j.buf, ':')
		j.appendValue(value, depth)
	}
	j.buf = append(j.buf, '}')
}
