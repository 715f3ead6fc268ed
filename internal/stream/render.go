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
	ms      uint64
	msText  [24]byte // the digits of ms, and a dash
	msBytes int

	// The shared names of the page last rendered, and the reply text that goes
	// before each of their values.
	names    []byte
	template []byte
	cuts     []int

	// Readers that follow a stream together ask for the same runs, one after another.
	recent [4]rendering
	oldest int
}

type rendering struct {
	page     *Page
	run      Run
	backward bool
	text     []byte // empty until the run is asked for a second time
}

// maxIDBytes is room for any ID as a string.
const maxIDBytes = 48

// AppendID appends an ID as a string.
func (r *Renderer) AppendID(buf []byte, id ID) []byte {
	buf = slices.Grow(buf, maxIDBytes)
	return buf[:r.putID(buf[:cap(buf)], len(buf), id)]
}

// putID writes at a place with maxIDBytes of room, and returns where it ends.
func (r *Renderer) putID(buf []byte, at int, id ID) int {
	if id.Ms != r.ms || r.msBytes == 0 {
		r.ms, r.msBytes = id.Ms, len(append(strconv.AppendUint(r.msText[:0], id.Ms, 10), '-'))
	}
	size := r.msBytes + 1
	for n := id.Seq; n >= 10; n /= 10 {
		size++
	}
	at = putLength(buf, at, size)
	*(*[len(r.msText)]byte)(buf[at:]) = r.msText
	end := at + size
	for i, n := end-1, id.Seq; i >= at+r.msBytes; i, n = i-1, n/10 {
		buf[i] = '0' + byte(n%10)
	}
	buf[end], buf[end+1] = '\r', '\n'
	return end + 2
}

// putLength writes the header of a string.
func putLength(buf []byte, at, n int) int { return len(resp.AppendHeader(buf[:at], '$', n)) }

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
	const worthKeeping = 8
	if run.Len() < worthKeeping || p.excerpt || int(p.Bytes)+run.Len()*len(p.sharedNames()) > 4*PageBytes {
		return r.appendRun(buf, p, run, backward)
	}
	for i := range r.recent {
		if same := &r.recent[i]; same.page == p && same.run == run && same.backward == backward {
			if len(same.text) == 0 {
				same.text = r.appendRun(same.text, p, run, backward)
			}
			return append(buf, same.text...)
		}
	}
	r.oldest = (r.oldest + 1) % len(r.recent)
	r.recent[r.oldest] = rendering{p, run, backward, r.recent[r.oldest].text[:0]}
	return r.appendRun(buf, p, run, backward)
}

func (r *Renderer) appendRun(buf []byte, p *Page, run Run, backward bool) []byte {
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
		const maxFramingBytes = 16
		at := len(buf)
		buf = slices.Grow(buf, 4+maxIDBytes+len(r.template)+len(e.values)+maxFramingBytes*len(r.cuts))
		buf = buf[:cap(buf)]
		at = r.putID(buf, at+copy(buf[at:at+4], "*2\r\n"), e.ID)
		from, values := 0, e.values
		for _, to := range r.cuts {
			var value []byte
			value, values = cutString(values)
			at = putLength(buf, at+copy(buf[at:], r.template[from:to]), len(value))
			at += copy(buf[at:], value)
			buf[at], buf[at+1], at, from = '\r', '\n', at+2, to
		}
		buf = buf[:at]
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
