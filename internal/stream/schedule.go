package stream

import (
	"iter"

	"github.com/weir/weir/internal/codec"
)

// A scheduled entry's token has the form of an ID: when it is due, and a
// number that the stream never gives out twice.

// NextToken returns the token for an entry due at the given time.
func (s *Stream) NextToken(dueMs int64) ID { return ID{uint64(dueMs), s.tokens + 1} }

// ScheduledLen returns the number of scheduled entries.
func (s *Stream) ScheduledLen() int { return s.schedule.size }

// IsScheduled reports whether a token names a scheduled entry.
func (s *Stream) IsScheduled(token ID) bool {
	_, ok := s.schedule.get(token)
	return ok
}

// Scheduled iterates over the scheduled entries from a token on, soonest first.
func (s *Stream) Scheduled(from ID) iter.Seq2[ID, Entry] { return s.schedule.from(from) }

// PostponeSchedule notes that due entries cannot be appended for now.
func (s *Stream) PostponeSchedule(untilMs int64) { s.extend().scheduleAtMs = untilMs }

// Schedule keeps an entry to be appended later.
type Schedule struct {
	Token  ID
	Fields [][]byte
}

func (c Schedule) encode(w *codec.Writer) {
	c.Token.encode(w.Uint(tagSchedule), ID{})
	w.List(c.Fields)
}

func decodeSchedule(r *codec.Reader) Change { return Schedule{decodeID(r, ID{}), decodeFields(r, nil)} }

func (c Schedule) apply(s *Stream) {
	x := s.extend()
	e := pack(c.Token, c.Fields)
	x.schedule.set(c.Token, e)
	x.scheduledBytes += e.Bytes()
	x.tokens = max(x.tokens, c.Token.Seq)
}

// Unschedule forgets a scheduled entry.
type Unschedule struct{ Token ID }

func (c Unschedule) encode(w *codec.Writer) { c.Token.encode(w.Uint(tagUnschedule), ID{}) }

func decodeUnschedule(r *codec.Reader) Change { return Unschedule{decodeID(r, ID{})} }

func (c Unschedule) apply(s *Stream) {
	x := s.extend()
	e, _ := x.schedule.remove(c.Token)
	x.scheduledBytes -= e.Bytes()
}

// NextScheduled returns the first scheduled entry, if it is due.
func (s *Stream) NextScheduled(nowMs int64) (token ID, e Entry, due bool) {
	for token, e := range s.Scheduled(ID{}) {
		return token, e, int64(token.Ms) <= nowMs
	}
	return token, e, false
}
