package admin

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/weir/weir/internal/fields"
)

// Field is one name and value of an entry.
type Field fields.Field

// Fields are the content of an entry, in order. A name can repeat.
type Fields []Field

// Entry is one message in a stream.
type Entry struct {
	ID     ID     `json:"id"`
	Fields Fields `json:"fields"`
}

// Entries returns up to count entries from first to last inclusive, oldest
// first. Use ID{} and MaxID for the ends of the stream.
func (c *Client) Entries(ctx context.Context, key string, first, last ID, count int) ([]Entry, error) {
	return c.readRange(ctx, "XRANGE", key, first, last, count)
}

// EntriesBefore returns up to count entries at or before last, newest first.
func (c *Client) EntriesBefore(ctx context.Context, key string, last ID, count int) ([]Entry, error) {
	return c.readRange(ctx, "XREVRANGE", key, last, ID{}, count)
}

func (c *Client) readRange(ctx context.Context, name, key string, from, to ID, count int) ([]Entry, error) {
	if count < 1 {
		return nil, nil
	}
	replies, err := c.do(ctx, name, key, from.String(), to.String(), "COUNT", itoa(count)).ToArray()
	if err != nil {
		return nil, explain(err, key)
	}
	entries := make([]Entry, len(replies))
	for i, reply := range replies {
		entries[i] = asEntry(reply)
	}
	return entries, nil
}

// Pages yields the entries from first to last inclusive, oldest first. It reads
// one page ahead of its caller, and sizes each page by the one before, so that
// a page holds about a megabyte.
func (c *Client) Pages(ctx context.Context, key string, first, last ID) iter.Seq2[[]Entry, error] {
	return func(yield func([]Entry, error) bool) {
		count := firstPageCount
		ahead, err := c.Entries(ctx, key, first, last, count)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var reading sync.WaitGroup
		for ; err == nil && len(ahead) > 0; reading.Wait() {
			page, end := ahead, ahead[len(ahead)-1].ID
			if ahead = nil; len(page) == count && end != last {
				count = nextPageCount(page)
				reading.Go(func() { ahead, err = c.Entries(ctx, key, end.Next(), last, count) })
			}
			if !yield(page, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

const firstPageCount = 16

func nextPageCount(page []Entry) int {
	const pageBytes, maxCount = 1 << 20, 2000
	size := 1
	for _, e := range page {
		size += fields.Bytes(e.Fields)
	}
	return max(1, min(pageBytes*len(page)/size, 4*len(page), maxCount))
}

// StartOfLast returns the ID from which the last n entries up to last begin.
func (c *Client) StartOfLast(ctx context.Context, key string, last ID, n int) (ID, error) {
	for count := firstPageCount; n > 0; {
		count = min(count, n)
		page, err := c.EntriesBefore(ctx, key, last, count)
		if err != nil || len(page) < count {
			return ID{}, err
		}
		last, n, count = page[count-1].ID.Prev(), n-count, nextPageCount(page)
	}
	return last.Next(), nil
}

// Add appends an entry, and creates the stream if need be.
func (c *Client) Add(ctx context.Context, key string, entry Fields) (ID, error) {
	if len(entry) == 0 {
		return ID{}, errors.New("an entry needs at least one field")
	}
	reply, err := c.do(ctx, "XADD", key, fields.Append([]string{"*"}, entry)...).ToMessage()
	return asID(reply), explain(err, key)
}

// DeleteEntries removes entries, and returns how many existed.
func (c *Client) DeleteEntries(ctx context.Context, key string, ids ...ID) (int64, error) {
	n, err := c.do(ctx, "XDEL", key, idStrings(ids)...).AsInt64()
	return n, explain(err, key)
}

// Scheduled is an entry that Weir will append when it is due.
type Scheduled struct {
	Token  string    `json:"token"`
	Due    time.Time `json:"due"`
	Fields Fields    `json:"fields"`
}

// Scheduled lists up to count scheduled entries that follow the token after,
// or the first ones if after is empty.
func (c *Client) Scheduled(ctx context.Context, key, after string, count int) ([]Scheduled, error) {
	args := []string{"COUNT", itoa(count)}
	if after != "" {
		args = append([]string{"AFTER", after}, args...)
	}
	reply, err := c.doWeir(ctx, "WEIR.SCHEDULED", key, args...)
	var entries []Scheduled
	for _, item := range asList(reply) {
		t := asTuple(item, 3)
		entries = append(entries, Scheduled{asText(t[0]), time.UnixMilli(asNumber(t[1])), asFields(t[2])})
	}
	return entries, err
}

// Schedule has Weir append an entry after a delay, and returns its token.
func (c *Client) Schedule(ctx context.Context, key string, delay Millis, entry Fields) (string, error) {
	reply, err := c.doWeir(ctx, "WEIR.SCHEDULE", key, fields.Append([]string{"IN", itoa(delay)}, entry)...)
	return asText(reply), err
}

// Unschedule cancels a scheduled entry, and reports whether it still waited.
func (c *Client) Unschedule(ctx context.Context, key, token string) (bool, error) {
	reply, err := c.doWeir(ctx, "WEIR.UNSCHEDULE", key, token)
	return asNumber(reply) == 1, err
}
