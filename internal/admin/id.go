package admin

import (
	"fmt"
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

func idStrings(ids []ID) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	return texts
}
