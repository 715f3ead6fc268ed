package script

import (
	"bytes"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/script/lua"
)

// maxReplyDepth bounds the nesting of a result, and so catches one that contains itself.
const maxReplyDepth = 1000

// readReply converts the first reply in b and returns the bytes after it. The
// server itself wrote them, so they are well formed.
func readReply(s *lua.State, b []byte) (lua.Value, []byte) {
	end := bytes.IndexByte(b, '\r')
	if end < 0 {
		return lua.Nil, nil
	}
	kind, line, rest := b[0], b[1:end], b[end+2:]
	switch kind {
	case '+':
		return tagged(s, "ok", s.NewString(line)), rest
	case '-':
		return tagged(s, "err", s.NewString(line)), rest
	case '(':
		return tagged(s, "big_number", s.NewString(line)), rest
	case ',':
		f, _ := lua.ParseNumber(string(line))
		return tagged(s, "double", lua.Number(f)), rest
	case '#':
		return lua.Bool(line[0] == 't'), rest
	case '_':
		return lua.Nil, rest
	}
	n, _ := resp.ParseInt(line)
	switch {
	case kind == ':':
		return lua.Number(float64(n)), rest
	case n < 0:
		return lua.Bool(false), rest
	case kind == '$':
		return s.NewString(rest[:n]), rest[n+2:]
	case kind == '=':
		t := s.NewTable(0, 2)
		s.SetField(t, "string", s.NewString(rest[4:n]))
		s.SetField(t, "format", s.NewString(rest[:3]))
		return tagged(s, "verbatim_string", t.Value()), rest[n+2:]
	}
	return readAggregate(s, kind, int(n), rest)
}

func readAggregate(s *lua.State, kind byte, count int, b []byte) (lua.Value, []byte) {
	var key, value lua.Value
	if kind != '%' && kind != '~' {
		t := s.NewTable(count, 0)
		for range count {
			value, b = readReply(s, b)
			s.Append(t, value)
		}
		return t.Value(), b
	}
	t, tag := s.NewTable(0, count), "set"
	if kind == '%' {
		tag = "map"
	}
	for range count {
		key, b = readReply(s, b)
		if value = lua.Bool(true); kind == '%' {
			value, b = readReply(s, b)
		}
		s.Set(t, key, value)
	}
	return tagged(s, tag, t.Value()), b
}

// writeReply writes a script's result. Each value is charged for, because a
// few tables that share their parts can stand for a reply of any size.
func (r *Runner) writeReply(w *resp.Writer, v lua.Value, depth int) {
	const framingBytes = 16
	r.state.Charge(len(v.Str()) + framingBytes)
	switch v.Kind() {
	case lua.KindString:
		w.String(v.Str())
	case lua.KindNumber:
		w.Int64(lua.Truncate(v.Float()))
	case lua.KindBool:
		r.writeBool(w, v.Truthy())
	case lua.KindTable:
		if depth == maxReplyDepth {
			raise(r.state, "ERR reached lua stack limit: the script's result is nested too deeply, or contains itself")
		}
		r.writeTable(w, v.Table(), depth+1)
	default:
		w.Null()
	}
}

func (r *Runner) writeBool(w *resp.Writer, b bool) {
	switch {
	case r.proto == 2 && !b:
		w.Null()
	case r.proto == 2 || w.Proto != 3:
		w.Flag(b)
	case b:
		w.Buf = append(w.Buf, "#t\r\n"...)
	default:
		w.Buf = append(w.Buf, "#f\r\n"...)
	}
}

func (r *Runner) stringField(t *lua.Table, name string) (string, bool) {
	v := t.Field(name)
	r.state.Charge(len(v.Str()))
	return v.Str(), v.Kind() == lua.KindString
}

func (r *Runner) writeTable(w *resp.Writer, t *lua.Table, depth int) {
	if r.writeTaggedScalar(w, t) {
		return
	}
	if pairs := t.Field("map").Table(); pairs != nil {
		w.Map(countKeys(pairs))
		for key, value := range pairs.All() {
			r.writeReply(w, key, depth)
			r.writeReply(w, value, depth)
		}
		return
	}
	if members := t.Field("set").Table(); members != nil {
		w.Set(countKeys(members))
		for key := range members.All() {
			r.writeReply(w, key, depth)
		}
		return
	}
	count := 0
	for !t.At(count + 1).IsNil() {
		count++
	}
	w.Array(count)
	for i := range count {
		r.writeReply(w, t.At(i+1), depth)
	}
}

// writeTaggedScalar writes t if it stands for a reply that is not an aggregate.
func (r *Runner) writeTaggedScalar(w *resp.Writer, t *lua.Table) bool {
	if text, ok := r.stringField(t, "err"); ok {
		w.Error(text)
	} else if text, ok := r.stringField(t, "ok"); ok {
		w.Status(text)
	} else if f := t.Field("double"); f.Kind() == lua.KindNumber {
		w.Double(f.Float())
	} else if digits, ok := r.stringField(t, "big_number"); ok {
		writeBigNumber(w, digits)
	} else {
		return r.writeVerbatim(w, t.Field("verbatim_string").Table())
	}
	return true
}

func writeBigNumber(w *resp.Writer, digits string) {
	line := resp.Writer{}
	line.Status(digits) // for its handling of line breaks
	if w.Proto == 3 {
		w.Buf = append(append(w.Buf, '('), line.Buf[1:]...)
	} else {
		w.Bulk(line.Buf[1 : 1+len(digits)])
	}
}

func (r *Runner) writeVerbatim(w *resp.Writer, t *lua.Table) bool {
	format, hasFormat := r.stringField(t, "format")
	text, hasText := r.stringField(t, "string")
	if !hasFormat || !hasText {
		return false
	}
	if w.Proto != 3 {
		w.String(text)
		return true
	}
	prefix := []byte("   :")
	copy(prefix[:3], format)
	w.Buf = append(resp.AppendHeader(w.Buf, '=', len(prefix)+len(text)), prefix...)
	w.Buf = append(append(w.Buf, text...), '\r', '\n')
	return true
}

func countKeys(t *lua.Table) (count int) {
	for range t.All() {
		count++
	}
	return count
}

// listShape reports whether every key of t is a whole number from 1 up, and if
// so the highest of them and how many there are.
func listShape(t *lua.Table) (highest, count int, isList bool) {
	for key := range t.All() {
		n := lua.Truncate(key.Float())
		if key.Kind() != lua.KindNumber || n < 1 || float64(n) != key.Float() {
			return 0, 0, false
		}
		highest, count = max(highest, int(n)), count+1
	}
	return highest, count, true
}
