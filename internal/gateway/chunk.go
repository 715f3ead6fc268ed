package gateway

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/weir/weir/internal/follow"
)

// Reasons for a gap on a channel. Those for a stream come from package follow.
const (
	gapSlow         follow.Gap = "slow"
	gapDisconnected follow.Gap = "disconnected"
)

// chunk is a run of entries, or one channel message, encoded once and shared
// by every follower. It never changes.
type chunk struct {
	gap    follow.Gap // comes before the items
	events items      // as server-sent events
	// list returns the items as JSON array elements, each after a comma.
	list func() items

	// Streams only.
	ids  []follow.ID
	prev follow.ID // the chunk holds everything after prev, up to next
	next follow.Position
}

// items is the text of several items, back to back.
type items struct {
	text []byte
	ends []int
}

func (it *items) end() { it.ends = append(it.ends, len(it.text)) }

func (it items) slice(from, to int) []byte {
	if from == to {
		return nil
	}
	start := 0
	if from > 0 {
		start = it.ends[from-1]
	}
	return it.text[start:it.ends[to-1]]
}

func (c *chunk) len() int { return len(c.events.ends) }

// sizeBytes estimates the memory that the chunk holds, with its list.
func (c *chunk) sizeBytes() int { return 256 + 2*len(c.events.text) + 32*c.len() }

func encodeBatch(prev follow.ID, b follow.Batch) *chunk {
	c := &chunk{gap: b.Gap, prev: prev, next: b.Next, ids: make([]follow.ID, len(b.Entries))}
	size := 0
	for _, e := range b.Entries {
		size += 32
		for _, f := range e.Fields {
			size += len(f.Field) + len(f.Value) + 8
		}
	}
	c.events = items{make([]byte, 0, size), make([]int, 0, len(b.Entries))}
	for i, e := range b.Entries {
		c.ids[i] = e.ID
		text := e.ID.Append(append(c.events.text, "id: "...))
		c.events.text = append(appendFields(append(text, "\ndata: "...), e.Fields), "\n\n"...)
		c.events.end()
	}
	c.list = sync.OnceValue(c.listEntries)
	return c
}

// listEntries reframes the events, without encoding their fields again.
func (c *chunk) listEntries() items {
	list := items{make([]byte, 0, len(c.events.text)+8*c.len()), make([]int, 0, c.len())}
	for i, id := range c.ids {
		list.text = append(id.Append(append(list.text, `,{"id":"`...)), `","fields":`...)
		list.text = append(append(list.text, eventData(c.events.slice(i, i+1))...), '}')
		list.end()
	}
	return list
}

func eventData(event []byte) []byte {
	_, data, _ := bytes.Cut(event, []byte("data: "))
	return data[:len(data)-len("\n\n")]
}

func encodeMessage(channel, message string) *chunk {
	text := make([]byte, 0, len(channel)+len(message)+48)
	text = appendText(append(text, `data: {"channel":`...), channel)
	text = append(appendText(append(text, `,"message":`...), message), "}\n\n"...)
	return &chunk{events: items{text, []int{len(text)}}, list: sync.OnceValue(func() items {
		element := append([]byte{','}, eventData(text)...)
		return items{element, []int{len(element)}}
	})}
}

// span is some of a chunk's items.
type span struct {
	chunk    *chunk
	from, to int
}

func (s span) events() []byte { return s.chunk.events.slice(s.from, s.to) }

// delivery is what a follower is sent in one write: perhaps a gap, then items.
type delivery struct {
	gap       follow.Gap
	missed    int    // how many messages the gap stands for, if that is known
	gapCursor string // where a stream's follower stands once told of the gap
	spans     []span
	count     int
	sizeBytes int
}

// maxDeliveryBytes bounds what a stalled follower keeps in memory. A delivery
// passes it by at most one chunk.
const maxDeliveryBytes = 256 << 10

func (d *delivery) reset() {
	clear(d.spans)
	*d = delivery{spans: d.spans[:0]}
}

func (d *delivery) empty() bool { return d.gap == "" && d.count == 0 }

func (d *delivery) full(limit int) bool { return d.count >= limit || d.sizeBytes >= maxDeliveryBytes }

func (d *delivery) add(s span) {
	if s.from < s.to {
		d.spans = append(d.spans, s)
		d.count += s.to - s.from
		d.sizeBytes += len(s.events())
	}
}

// appendList appends the items as a JSON array.
func (d *delivery) appendList(b []byte) []byte {
	b = append(b, '[')
	for i, s := range d.spans {
		text := s.chunk.list().slice(s.from, s.to)
		if i == 0 {
			text = text[len(","):]
		}
		b = append(b, text...)
	}
	return append(b, ']')
}

// appendGap appends the gap as a JSON object.
func (d *delivery) appendGap(b []byte) []byte {
	b = appendText(append(b, `{"reason":`...), string(d.gap))
	if d.missed > 0 {
		b = strconv.AppendInt(append(b, `,"missed":`...), int64(d.missed), 10)
	}
	return append(b, '}')
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// withBuffer lends fill an empty buffer, and passes what it returns to write.
func withBuffer(fill func([]byte) []byte, write func([]byte) error) error {
	buf := buffers.Get().(*[]byte)
	*buf = fill((*buf)[:0])
	err := write(*buf)
	if cap(*buf) <= 4*maxDeliveryBytes {
		buffers.Put(buf)
	}
	return err
}
