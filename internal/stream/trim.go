package stream

import (
	"iter"
	"math"
	"slices"

	"github.com/weir/weir/internal/codec"
)

// maxHeldPerTrim bounds the pending entries that a limited trim steps over.
const maxHeldPerTrim = 10_000

// Trim asks for the oldest entries to go.
type Trim struct {
	Cut         uint64 // only entries before this ordinal
	Limit       int    // at most this many; zero for no limit
	NodeEntries int    // only whole nodes of this many ordinals; zero for an exact trim
	Protect     bool   // keep what a group has not read or not acknowledged
	Bounded     bool   // stop early rather than step over very many kept entries
}

// sweep spares protected trims from examining held entries again and again.
// Every live entry before resume was found to be held, and only those in freed
// have been let go since.
type sweep struct {
	resume uint64
	freed  Run
}

func (w *sweep) free(ordinal uint64) {
	switch {
	case ordinal >= w.resume:
	case w.freed.Len() == 0:
		w.freed = Run{ordinal, ordinal + 1}
	default:
		w.freed = Run{min(w.freed.From, ordinal), max(w.freed.To, ordinal+1)}
	}
}

// PlanTrim works out what a trim removes, in the memory of runs. The caller
// must apply the result unless it is empty.
func (s *Stream) PlanTrim(l Loader, t Trim, runs []Run) (Remove, error) {
	if t.Limit == 0 {
		t.Limit = math.MaxInt
	}
	c := Remove{Runs: runs[:0]}
	protect, swept := t.Protect && len(s.groups) > 0, s.sweep
	if protect {
		c.Runs = s.unheld(t, &swept, c.Runs)
	} else {
		if part, n := s.Take(Run{s.head, t.Cut}, t.Limit, false); n == t.Limit {
			t.Cut = part.To
		}
		c.Runs = slices.AppendSeq(c.Runs, s.Runs(Run{s.head, s.nodeStart(t.Cut, t.NodeEntries)}, false))
	}
	if n := len(c.Runs); n > 0 {
		var err error
		if c.Last, err = s.IDAt(l, c.Runs[n-1].To-1); err != nil {
			return Remove{}, err
		}
	}
	if protect {
		s.sweep = swept
	}
	return c, nil
}

// nodeStart moves a cut back to the start of the node of the first entry kept.
func (s *Stream) nodeStart(cut uint64, nodeEntries int) uint64 {
	if nodeEntries <= 1 {
		return cut
	}
	kept, _ := s.nextRun(Run{cut, s.end}, false)
	if kept.Len() == 0 {
		return s.end
	}
	return kept.From - (kept.From-s.origin)%uint64(nodeEntries)
}

// unheld appends the runs that a protected trim may remove, and advances w.
func (s *Stream) unheld(t Trim, w *sweep, runs []Run) []Run {
	bounds := Run{s.head, s.nodeStart(t.Cut, t.NodeEntries)}
	for _, g := range s.groups {
		if bounds.To = min(bounds.To, g.cursor.Next); bounds.Len() == 0 {
			return runs
		}
	}
	if freed := w.freed.within(bounds); freed.Len() > 0 {
		runs, w.freed.From = s.sift(freed, &t, runs)
	}
	if unseen := (Run{w.resume, s.end}).within(bounds); unseen.Len() > 0 && t.Limit > 0 {
		runs, w.resume = s.sift(unseen, &t, runs)
	}
	return runs
}

// sift appends the live runs of r that no group holds, counting them off
// t.Limit. It returns the ordinal where it stopped.
func (s *Stream) sift(r Run, t *Trim, runs []Run) ([]Run, uint64) {
	var held []uint64
	collect := func(ordinals iter.Seq2[ID, uint64]) {
		n := 0
		for _, ordinal := range ordinals {
			if n++; t.Bounded && n > maxHeldPerTrim && !s.reordered && ordinal > r.From {
				r.To = ordinal
				return
			}
			held = append(held, ordinal)
		}
	}
	for _, g := range s.groups {
		collect(inRun(&g.pending, r, s.reordered))
		collect(inRun(&g.waiting, r, s.reordered))
	}
	slices.Sort(held)
	from := r.From
	for _, ordinal := range append(held, r.To) {
		for run := range s.Runs(Run{from, min(ordinal, r.To)}, false) {
			if run.Len() >= t.Limit {
				run.To, t.Limit = run.From+uint64(t.Limit), 0
				return append(runs, run), run.To
			}
			runs, t.Limit = append(runs, run), t.Limit-run.Len()
		}
		from = ordinal + 1
	}
	return runs, r.To
}

type placed interface{ place() uint64 }

func (p Pending) place() uint64 { return p.Ordinal }
func (w waiter) place() uint64  { return w.ordinal }

// inRun iterates over the IDs and ordinals of m that lie in r.
func inRun[V placed](m *idMap[V], r Run, reordered bool) iter.Seq2[ID, uint64] {
	return func(yield func(ID, uint64) bool) {
		if m.size == 0 || !reordered && m.chunks[0].items[0].value.place() >= r.To {
			return
		}
		for id, v := range m.fromFirst(func(v V) bool { return reordered || v.place() >= r.From }) {
			ordinal := v.place()
			if ordinal >= r.To && !reordered || r.From <= ordinal && ordinal < r.To && !yield(id, ordinal) {
				return
			}
		}
	}
}

// HeldBy returns a group that still needs the stream's oldest entry, or nil.
func (s *Stream) HeldBy() *Group {
	if s.length == 0 {
		return nil
	}
	for _, g := range s.groups {
		if g.cursor.Next <= s.head || s.holds(g, Run{s.head, s.head + 1}) {
			return g
		}
	}
	return nil
}

// Retention is what a stream keeps without being told to trim. Zero turns a
// limit off.
type Retention struct{ MaxAgeMs, MaxBytes, MaxLen int64 }

// retentionStepMs is the least time between two trims for retention.
const retentionStepMs = 100

type retention struct {
	Retention
	checkedMs int64
	agesAtMs  int64 // when the next entry comes of age
	stale     bool  // the stream has changed since it was checked
}

func (r *retention) dueMs() int64 {
	switch {
	case r.Retention == Retention{}:
		return Never
	case r.stale:
		return r.checkedMs + retentionStepMs
	}
	return max(r.agesAtMs, r.checkedMs+retentionStepMs)
}

// Retention returns the stream's retention.
func (s *Stream) Retention() Retention { return s.retention.Retention }

// PlanRetention works out what retention removes now. The caller must apply
// the result unless it is empty.
func (s *Stream) PlanRetention(l Loader, nowMs int64) (Remove, error) {
	r := &s.retention
	if nowMs < r.dueMs() {
		return Remove{}, nil
	}
	cut, agesAtMs, err := s.ageCut(l, nowMs)
	if err != nil {
		return Remove{}, err
	}
	if r.MaxLen > 0 {
		cut = max(cut, s.Newest(int(r.MaxLen)))
	}
	if r.MaxBytes > 0 {
		cut = max(cut, s.sizeCut(r.MaxBytes))
	}
	before := s.sweep
	c, err := s.PlanTrim(l, Trim{Cut: cut, Protect: true, Bounded: true}, nil)
	if err == nil {
		r.checkedMs, r.agesAtMs, r.stale = nowMs, agesAtMs, s.sweep != before
		if r.MaxBytes > 0 {
			r.checkedMs += pauseMs(s.BlockCount())
		}
	}
	return c, err
}

// ageCut returns the first ordinal that is young enough, and when it no longer will be.
func (s *Stream) ageCut(l Loader, nowMs int64) (cut uint64, agesAtMs int64, err error) {
	maxAge := s.retention.MaxAgeMs
	if maxAge == 0 {
		return 0, Never, nil
	}
	if cut, err = s.Seek(l, ID{Ms: uint64(max(0, nowMs-maxAge+1))}); err != nil {
		return 0, 0, err
	}
	young, _ := s.nextRun(Run{cut, s.end}, false)
	if young.Len() == 0 {
		return cut, Never, nil
	}
	id, err := s.IDAt(l, young.From)
	return cut, int64(min(id.Ms, uint64(Never-maxAge))) + maxAge, err
}

// sizeCut returns the ordinal from which the entries fit in maxBytes. Within a
// block it takes entries to be of one size.
func (s *Stream) sizeCut(maxBytes int64) uint64 {
	for i := s.BlockCount() - 1; i >= 0; i-- {
		b := s.block(i)
		share := s.liveShare(b, b.Bytes)
		if share > maxBytes {
			if kept, n := s.Take(b.Run(), int(maxBytes*int64(b.Bodies)/int64(b.Bytes)), true); n > 0 {
				return kept.From
			}
			return b.Run().To
		}
		maxBytes -= share
	}
	return 0
}

// SetRetention replaces a stream's retention.
type SetRetention Retention

func (c SetRetention) encode(w *codec.Writer) {
	w.Uint(tagSetRetention).Int(c.MaxAgeMs).Int(c.MaxBytes).Int(c.MaxLen)
}

func decodeSetRetention(r *codec.Reader) Change { return SetRetention{r.Int(), r.Int(), r.Int()} }

func (c SetRetention) apply(s *Stream) { s.extend().retention = retention{Retention: Retention(c)} }
