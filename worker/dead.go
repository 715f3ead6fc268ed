package worker

import (
	"context"
	"fmt"
	"iter"
	"strconv"
)

const deadPage = 100

// DeadLetter is an entry that a group gave up on.
type DeadLetter struct {
	ID         string // in the dead-letter stream
	Source     string // the stream it came from
	SourceID   string // its ID there
	Group      string
	Deliveries int
	Reason     string
	Fields     Fields // the entry as it was
}

func (c *Client) deadKey(stream string) string { return c.beside(stream, "dead") }

// trailer returns the fields that follow the entry's own, as a Weir server writes them too.
func (d DeadLetter) trailer() Fields {
	return Fields{
		{"weir.source", d.Source},
		{"weir.id", d.SourceID},
		{"weir.group", d.Group},
		{"weir.deliveries", strconv.Itoa(d.Deliveries)},
		{"weir.reason", d.Reason},
	}
}

func parseDeadLetter(it item) (DeadLetter, bool) {
	names := DeadLetter{}.trailer()
	own := len(it.fields) - len(names)
	if own < 0 {
		return DeadLetter{}, false
	}
	t := it.fields[own:]
	for i := range names {
		if t[i].Name != names[i].Name {
			return DeadLetter{}, false
		}
	}
	deliveries, err := strconv.Atoi(t[3].Value)
	return DeadLetter{
		ID: it.id, Source: t[0].Value, SourceID: t[1].Value, Group: t[2].Value,
		Deliveries: deliveries, Reason: t[4].Value, Fields: it.fields[:own:own],
	}, err == nil
}

// DeadLetters lists a group's dead letters, or every group's if group is "":
// partition by partition, oldest first. Letters written meanwhile are left out,
// so a loop that redrives comes to an end. An error ends the list.
func (t Topic[T]) DeadLetters(ctx context.Context, c *Client, group string) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		if err := c.check(t.spec()); err != nil {
			yield(DeadLetter{}, err)
			return
		}
		for _, stream := range t.Streams() {
			for it, err := range c.scan(ctx, c.deadKey(stream)) {
				if err != nil {
					yield(DeadLetter{}, fmt.Errorf("dead letters of %s: %w", stream, err))
					return
				}
				letter, ok := parseDeadLetter(it)
				if ok && letter.Source == stream && (group == "" || letter.Group == group) && !yield(letter, nil) {
					return
				}
			}
		}
	}
}

// scan lists the entries that a stream has when it starts.
func (c *Client) scan(ctx context.Context, stream string) iter.Seq2[item, error] {
	return func(yield func(item, error) bool) {
		last, err := parseRange(c.do(ctx, c.conn.B().Xrevrange().Key(stream).End("+").Start("-").Count(1).Build()))
		for start := "-"; err == nil && len(last) > 0; {
			var page []item
			page, err = parseRange(c.do(ctx, c.conn.B().Xrange().Key(stream).Start(start).End(last[0].id).Count(deadPage).Build()))
			for _, it := range page {
				if !yield(it, nil) {
					return
				}
				start = "(" + it.id
			}
			if len(page) < deadPage {
				break
			}
		}
		if err != nil {
			yield(item{}, err)
		}
	}
}

// Redrive gives dead letters back to the group that failed them, with a fresh
// count of attempts, and returns how many it moved. A letter that is no longer
// in the dead-letter stream is skipped, so repeating a call is safe.
//
// An entry returns under its original ID, unseen by other groups. If it has been
// trimmed since, it is appended again with the field weir.only, which makes this
// package's other groups and followers pass over it.
func (c *Client) Redrive(ctx context.Context, letters ...DeadLetter) (int, error) {
	return c.eachRun(letters, "redrive", func(run []DeadLetter) (int64, error) {
		source, group := run[0].Source, run[0].Group
		args := []string{group}
		for _, letter := range run {
			args = append(args, letter.ID, letter.SourceID)
		}
		return c.eval(ctx, redriveScript, []string{source, c.deadKey(source), c.retriesKey(source, group)}, args...).ToInt64()
	})
}

// Discard deletes dead letters for good, and returns how many there were.
func (c *Client) Discard(ctx context.Context, letters ...DeadLetter) (int, error) {
	return c.eachRun(letters, "discard", func(run []DeadLetter) (int64, error) {
		ids := make([]string, len(run))
		for i, letter := range run {
			ids[i] = letter.ID
		}
		return c.do(ctx, c.conn.B().Xdel().Key(c.deadKey(run[0].Source)).Id(ids...).Build()).ToInt64()
	})
}

// eachRun calls do with short runs of letters that share a source and a group.
func (c *Client) eachRun(letters []DeadLetter, verb string, do func([]DeadLetter) (int64, error)) (total int, err error) {
	for len(letters) > 0 {
		first, n := letters[0], 1
		if err := c.check(Topic[Fields]{Name: first.Source}.spec()); err != nil {
			return total, fmt.Errorf("%s: %w", verb, err)
		}
		for n < min(len(letters), deadPage) && letters[n].Source == first.Source && letters[n].Group == first.Group {
			n++
		}
		done, err := do(letters[:n])
		if err != nil {
			return total, fmt.Errorf("%s dead letters of %s: %w", verb, first.Source, err)
		}
		total, letters = total+int(done), letters[n:]
	}
	return total, nil
}
