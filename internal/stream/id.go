package stream

import (
	"cmp"
	"math"
	"strconv"

	"github.com/weir/weir/internal/codec"
)

// ID names an entry: a time in milliseconds and a sequence number.
type ID struct{ Ms, Seq uint64 }

// MaxID is the greatest ID.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool {
	return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq
}

// Compare orders two IDs, as cmp.Compare does.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// Next returns the following ID. It reports false for MaxID.
func (id ID) Next() (ID, bool) {
	if id.Seq < math.MaxUint64 {
		return ID{id.Ms, id.Seq + 1}, true
	}
	return ID{id.Ms + 1, 0}, id != MaxID
}

// Prev returns the preceding ID. It reports false for 0-0.
func (id ID) Prev() (ID, bool) {
	if id.Seq > 0 {
		return ID{id.Ms, id.Seq - 1}, true
	}
	return ID{id.Ms - 1, math.MaxUint64}, id.Ms > 0
}

func (id ID) String() string {
	return strconv.FormatUint(id.Ms, 10) + "-" + strconv.FormatUint(id.Seq, 10)
}

// ParseID reads "ms-seq", or "ms" alone, which takes the given sequence.
func ParseID(text []byte, missingSeq uint64) (ID, bool) {
	ms, rest, ok := parseUint(text)
	if !ok || len(rest) == 0 {
		return ID{ms, missingSeq}, ok
	}
	seq, tail, ok := parseUint(rest[1:])
	return ID{ms, seq}, ok && rest[0] == '-' && len(tail) == 0
}

func parseUint(text []byte) (n uint64, rest []byte, ok bool) {
	if len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digit := uint64(text[i] - '0')
		if i >= 19 && n > (math.MaxUint64-digit)/10 {
			return 0, nil, false
		}
		n = n*10 + digit
	}
	return n, text[i:], i > 0
}

// encode writes id as a step from prev, which keeps near IDs short.
func (id ID) encode(w *codec.Writer, prev ID) { w.Int(int64(id.Ms - prev.Ms)).Uint(id.Seq) }

func decodeID(r *codec.Reader, prev ID) ID { return ID{prev.Ms + uint64(r.Int()), r.Uint()} }
