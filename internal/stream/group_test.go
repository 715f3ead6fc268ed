package stream

import (
	"testing"

	"github.com/weir/weir/internal/codec"
)

// BenchmarkDeliverAndAck keeps eight batches of 100 in flight.
func BenchmarkDeliverAndAck(b *testing.B) {
	const batch, inFlight = 100, 8
	s, log := New(), new(codec.Writer)
	Apply(s, log, SetCursor{Group: "g"})
	Apply(s, log, SetConsumer{Group: "g", Consumer: "c"})
	refs, ids := make([]Ref, batch), make([]ID, batch)
	for next := uint64(batch * inFlight); b.Loop(); next += batch {
		for i := range uint64(batch) {
			refs[i], ids[i] = Ref{ID: ID{1, next + i}, Ordinal: next + i}, ID{1, next + i - batch*inFlight}
		}
		log.Buf = log.Buf[:0]
		Apply(s, log, Deliver{Group: "g", Consumer: "c", Refs: refs})
		Apply(s, log, Settle{Group: "g", IDs: ids})
	}
}
