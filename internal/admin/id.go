package admin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/follow"
)

// ID names an entry within its stream. It is text in JSON.
type ID = follow.ID

// MaxID is the highest ID that a stream can hold.
var MaxID = follow.MaxID

// ParseID reads "ms-seq", or "ms" for the first ID of that millisecond.
func ParseID(s string) (ID, error) { return follow.ParseID(s) }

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

func idStrings(ids []ID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return texts
}
