// Package follow reads streams and channels of any Redis-protocol server, and
// says so whenever a follower may have missed something. A Reader never passes
// over trimmed entries or a recreated stream in silence; a Subscriber reports
// each time it had to subscribe again.
//
// Both are safe for concurrent use. Streams need Redis 7 or later.
package follow

import (
	"strconv"
	"strings"
)

// Position is a follower's place in a stream: it has seen everything up to ID.
// The zero value is the place before the first entry the stream ever had.
type Position struct {
	ID ID

	// A loose position is only a lower bound: nothing was promised about what
	// follows it, so nothing can be missing.
	loose bool
	// Lower bounds on the stream's entries-added counter, as of ID and as of
	// the last look. They settle cases that IDs alone leave in doubt.
	ordinal, added int64
}

// After returns the position of a follower whose last entry was id.
func After(id ID) Position { return Position{ID: id} }

// Since returns a position that starts with whatever the stream still holds
// after id, which may be a mere time. Since(ID{}) is the oldest entry kept.
func Since(id ID) Position { return Position{ID: id, loose: true} }

// ParseCursor reads "ms-seq" as After, and a bare number, such as 0, as Since.
func ParseCursor(s string) (Position, error) {
	id, err := ParseID(s)
	return Position{ID: id, loose: !strings.Contains(s, "-")}, err
}

// Cursor returns text from which ParseCursor resumes.
func (p Position) Cursor() string {
	if p.loose && p.ID.Seq == 0 {
		return strconv.FormatUint(p.ID.Ms, 10)
	}
	return p.ID.String()
}

// State is what the server said about a stream at one moment. The zero value
// is a stream that does not exist.
type State struct {
	added, length int64
	oldest        ID // the first entry kept
	newest        ID // the last entry kept
	last          ID // the last ID given out, perhaps deleted since
	maxDeleted    ID
}

// End returns the position after everything that the stream has had.
func (s State) End() Position { return Position{ID: s.last, ordinal: s.added, added: s.added} }

// Replaced reports whether p belongs to an earlier stream under the same key.
// The state must have been read after p was.
func (s State) Replaced(p Position) bool {
	switch {
	case p.loose || p.ID == ID{}:
		return false
	case s.last.Less(p.ID) || s.added < p.added:
		return true
	}
	// If nothing up to p is left, at least that much must have been removed.
	return s.last != p.ID && s.keepsNothingUpTo(p.ID) && s.removed() < max(p.ordinal, 1)
}

func (s State) removed() int64 { return s.added - s.length }

func (s State) keepsNothingUpTo(id ID) bool { return s.length == 0 || id.Less(s.oldest) }

// advance returns the position after the entries that a read from p returned.
func (s State) advance(p Position, entries []Entry) Position {
	id := p.ID
	switch {
	case len(entries) > 0:
		id = entries[len(entries)-1].ID
	case !p.ID.Less(s.newest) && !s.last.Less(p.ID):
		id = s.last // whatever lay between has gone
	case p.loose:
		return p
	}
	if id == s.last {
		return s.End()
	}
	return Position{ID: id, ordinal: p.ordinal + int64(len(entries)), added: s.added}
}

// complete reports whether the counters prove that a read of n entries from p
// to next skipped nothing.
func (s State) complete(p, next Position, n int) bool {
	return p.loose || next.ID == p.ID || s.removed() == 0 ||
		next.ID == s.last && s.added == p.ordinal+int64(n) ||
		s.keepsNothingUpTo(p.ID) && s.removed() == p.ordinal
}
