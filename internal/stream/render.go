package stream

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/resp"
)

// Renderer writes IDs and entries as replies, which are the same in both
// protocol versions. It remembers the parts that neighbours have in common.
// The zero value is ready to use.
type Renderer struct {
	ms     uint64
	msText []byte // the digits of ms, and a dash

	// The shared names of the page last rendered, and the reply text that goes
	// before each of their values.
	names    []byte
	template []byte
	cuts     []int
}

// AppendID appends an ID as a string.
func (r *Renderer) AppendID(buf []byte, id ID) []byte {
	if id.Ms != r.ms || r.msText == nil {
		r.ms, r.msText = id.Ms, append(strconv.AppendUint(r.msText[:0], id.Ms, 10), '-')
	}
	size := len(r.msText) + 1
	for n := id.Seq; n >= 10; n /= 10 {
		size++
	}
	buf = slices.Grow(resp.AppendHeader(buf, '$', size), size+2)
	text := buf[len(buf):][:size+2]
	digits := text[copy(text, r.msText):size]
	for i, n := len(digits)-1, id.Seq; i >= 0; i, n = i-1, n/10 {
		digits[i] = '0' + byte(n%10)
	}
	text[size], text[size+1] = '\r', '\n'
	return buf[:len(buf)+size+2]
}

// AppendFields appends an entry's names and values as an array.
func (e Entry) AppendFields(buf []byte) []byte {
	buf = resp.AppendHeader(buf, '*', 2*e.Pairs)
	for name, value := range e.Fields() {
		buf = resp.AppendBulk(resp.AppendBulk(buf, name), value)
	}
	return buf
}

// AppendEntry appends an entry as a pair of its ID and its fields.
func (r *Renderer) AppendEntry(buf []byte, e Entry) []byte {
	return e.AppendFields(r.AppendID(append(buf, "*2\r\n"...), e.ID))
}

// AppendRun appends the entries of a page that have the given ordinals.
func (r *Renderer) AppendRun(buf []byte, p *Page, run Run, backward bool) []byte {
	r.prepare(p.sharedNames())
	var data []byte
	for i := range run.Len() {
		if backward {
			data = p.at(int(run.To-p.Start) - 1 - i)
		} else if i == 0 {
			data = p.at(int(run.From - p.Start))
		}
		var e Entry
		if e, data = p.decode(data); len(e.names) > 0 {
			buf = r.AppendEntry(buf, e)
			continue
		}
		buf = r.AppendID(append(buf, "*2\r\n"...), e.ID)
		from := 0
		for _, to := range r.cuts {
			var value []byte
			value, e.values = cutString(e.values)
			buf = resp.AppendHeader(append(buf, r.template[from:to]...), '$', len(value))
			buf, from = append(append(buf, value...), '\r', '\n'), to
		}
	}
	return buf
}

func (r *Renderer) prepare(names []byte) {
	if string(names) == string(r.names) {
		return
	}
	pairs := 0
	for rest := names; len(rest) > 0; pairs++ {
		_, rest = cutString(rest)
	}
	r.names, r.cuts = append(r.names[:0], names...), r.cuts[:0]
	r.template = resp.AppendHeader(r.template[:0], '*', 2*pairs)
	for len(names) > 0 {
		var name []byte
		name, names = cutString(names)
		r.template = resp.AppendBulk(r.template, name)
		r.cuts = append(r.cuts, len(r.template))
	}
}
