package stream

import "github.com/weir/weir/internal/codec"

// DedupSettings says for how long, and how many of each producer's, message
// identities a stream remembers. Zero means not yet chosen.
type DedupSettings struct{ Seconds, MaxSize int64 }

// DedupStats describes what a stream remembers.
type DedupStats struct {
	Producers, Tracked int
	Added, Duplicates  int64
}

type identity struct{ producer, message string }

type remembered struct {
	identity
	entry ID
}

type dedup struct {
	settings          DedupSettings
	added, duplicates int64
	bytes             int // of the identities

	records   idMap[remembered] // keyed by time of arrival
	entries   map[identity]ID
	producers map[string][]ID // each one's keys in records, oldest first
}

// DedupSettings returns the stream's own settings.
func (s *Stream) DedupSettings() DedupSettings { return s.dedup.settings }

// DedupStats describes what the stream remembers.
func (s *Stream) DedupStats() DedupStats {
	d := &s.dedup
	return DedupStats{len(d.producers), d.records.size, d.added, d.duplicates}
}

// Remembered returns the entry already added for a producer's message, if any.
func (s *Stream) Remembered(producer, message []byte) (ID, bool) {
	id, found := s.dedup.entries[identity{string(producer), string(message)}]
	return id, found
}

// Duplicate is Remembered for a message that has come again, and counts it.
// The count is not logged.
func (s *Stream) Duplicate(producer, message []byte) (ID, bool) {
	id, found := s.Remembered(producer, message)
	if found {
		s.dedup.duplicates++
	}
	return id, found
}

// PlanForget returns the change that forgets expired identities, if there are any.
func (s *Stream) PlanForget(nowMs int64) (Forget, bool) {
	d := &s.dedup
	c := Forget{nowMs - d.settings.Seconds*1000}
	return c, d.records.size > 0 && int64(d.records.first().Ms) < c.BeforeMs
}

// dueMs is late by a second, so that identities are forgotten in batches.
func (d *dedup) dueMs() int64 {
	if d.records.size == 0 {
		return Never
	}
	return int64(d.records.first().Ms) + (d.settings.Seconds+1)*1000
}

func (d *dedup) forgetOldest(producer string) {
	keys := d.producers[producer]
	record, _ := d.records.remove(keys[0])
	delete(d.entries, record.identity)
	d.bytes -= len(record.producer) + len(record.message)
	if d.producers[producer] = keys[1:]; len(keys) == 1 {
		delete(d.producers, producer)
	}
}

// Remember records the identity of an entry. The settings must have been chosen.
type Remember struct {
	Producer, Message string
	Entry             ID
	NowMs             int64
}

func (c Remember) encode(w *codec.Writer) {
	c.Entry.encode(w.Uint(tagRemember).String(c.Producer).String(c.Message), ID{})
	w.Int(c.NowMs)
}

func decodeRemember(r *codec.Reader) Change {
	return Remember{r.Text(), r.Text(), decodeID(r, ID{}), r.Int()}
}

func (c Remember) apply(s *Stream) {
	d := &s.extend().dedup
	if d.entries == nil {
		d.entries, d.producers = map[identity]ID{}, map[string][]ID{}
	}
	key, who := ID{Ms: uint64(c.NowMs)}, identity{c.Producer, c.Message}
	if d.records.size > 0 && !d.records.last().Less(key) {
		key, _ = d.records.last().Next()
	}
	d.records.set(key, remembered{who, c.Entry})
	d.entries[who] = c.Entry
	d.producers[c.Producer] = append(d.producers[c.Producer], key)
	d.added++
	d.bytes += len(c.Producer) + len(c.Message)
	if int64(len(d.producers[c.Producer])) > d.settings.MaxSize {
		d.forgetOldest(c.Producer)
	}
}

// Forget drops the identities recorded before a time.
type Forget struct{ BeforeMs int64 }

func (c Forget) encode(w *codec.Writer) { w.Uint(tagForget).Int(c.BeforeMs) }

func decodeForget(r *codec.Reader) Change { return Forget{r.Int()} }

func (c Forget) apply(s *Stream) {
	d := &s.extend().dedup
	for d.records.size > 0 && int64(d.records.first().Ms) < c.BeforeMs {
		record, _ := d.records.get(d.records.first())
		d.forgetOldest(record.producer)
	}
}

// SetDedup replaces the settings and forgets every identity.
type SetDedup DedupSettings

func (c SetDedup) encode(w *codec.Writer) { w.Uint(tagSetDedup).Int(c.Seconds).Int(c.MaxSize) }

func decodeSetDedup(r *codec.Reader) Change { return SetDedup{r.Int(), r.Int()} }

func (c SetDedup) apply(s *Stream) {
	d := &s.extend().dedup
	*d = dedup{settings: DedupSettings(c), added: d.added, duplicates: d.duplicates}
}
