package follow

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ID names an entry within its stream.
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
		return ID{}, fmt.Errorf("%.50q is not an entry ID, such as 1700000000000-0", s)
	}
	return id, nil
}

// Append appends the ID's text to b.
func (id ID) Append(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, id.Ms, 10), '-'), id.Seq, 10)
}

func (id ID) String() string { return string(id.Append(make([]byte, 0, 41))) }

// Less reports whether id comes before other in a stream.
func (id ID) Less(other ID) bool { return id.Compare(other) < 0 }

// Compare orders IDs as a stream does.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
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
