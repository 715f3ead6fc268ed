package admin

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ID names an entry within its stream. It is text in JSON.
type ID struct{ Ms, Seq uint64 }

// MaxID is the highest ID that a stream can hold.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// ParseID reads "ms-seq", or "ms" for the first ID of that millisecond.
func ParseID(s string) (id ID, err error) {
	ms, seq, hasSeq := strings.Cut(s, "-")
	if id.Ms, err = strconv.ParseUint(ms, 10, 64); err == nil && hasSeq {
		id.Seq, err = strconv.ParseUint(seq, 10, 64)
	}
	if err != nil {
		return ID{}, fmt.Errorf("%q is not an entry ID, such as 1700000000000-0", s)
	}
	return id, nil
}

// ParsePosition reads a place in a stream as people write it: an entry ID, an
// age such as 90m or 7d, an RFC 3339 time, or a date or time in now's zone.
func ParsePosition(s string, now time.Time) (ID, error) {
	s = strings.TrimSpace(s)
	if id, err := ParseID(s); err == nil {
		return id, nil
	}
	if age, err := ParseMillis(s); err == nil {
		return ID{Ms: uint64(max(0, now.UnixMilli()-int64(age)))}, nil
	}
	stamp := strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return ID{Ms: uint64(max(0, t.UnixMilli()))}, nil
		}
	}
	return ID{}, fmt.Errorf("%q is not an entry ID, an age such as 90m or a time such as 2030-01-31T09:00:00Z", s)
}

// ParseMillis reads a duration such as 500ms, 1h30m or 7d12h.
func ParseMillis(s string) (Millis, error) {
	bad := fmt.Errorf("%q is not a duration such as 500ms, 30s, 1h30m or 7d", s)
	var total Millis
	if days, rest, ok := strings.Cut(s, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		if err != nil {
			return 0, bad
		}
		total, s = Millis(n)*86_400_000, cmp.Or(rest, "0")
	}
	d, err := time.ParseDuration(s)
	// Rounding 500us down would turn a setting into 0, which switches it off.
	if err != nil || d < 0 || d%time.Millisecond != 0 {
		return 0, bad
	}
	return total + Millis(d.Milliseconds()), nil
}

func (id ID) String() string {
	var buf [41]byte
	return string(id.Append(buf[:0]))
}

// Append appends the ID's text to b.
func (id ID) Append(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, id.Ms, 10), '-'), id.Seq, 10)
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return id.Append(nil), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// IsZero reports whether id is 0-0, which no entry has.
func (id ID) IsZero() bool { return id == ID{} }

// Compare orders IDs as a stream does.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// Next returns the following ID. MaxID has none, and returns itself.
func (id ID) Next() ID {
	switch {
	case id == MaxID:
		return id
	case id.Seq == math.MaxUint64:
		return ID{Ms: id.Ms + 1}
	}
	return ID{id.Ms, id.Seq + 1}
}

// Prev returns the preceding ID. 0-0 has none, and returns itself.
func (id ID) Prev() ID {
	switch {
	case id.IsZero():
		return id
	case id.Seq == 0:
		return ID{id.Ms - 1, math.MaxUint64}
	}
	return ID{id.Ms, id.Seq - 1}
}

// Time returns when the entry was added. It reports false for an ID that a
// producer chose and that is plainly no clock reading, such as 42-0.
func (id ID) Time() (time.Time, bool) {
	const year2000, year2200 = 946_684_800_000, 7_258_118_400_000
	if id.Ms < year2000 || id.Ms >= year2200 {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(id.Ms)), true
}

func idStrings(ids []ID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return texts
}
