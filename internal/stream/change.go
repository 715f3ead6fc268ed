package stream

import (
	"github.com/weir/weir/internal/codec"
)

// Change is a change to a stream with nothing left to decide.
type Change interface {
	encode(w *codec.Writer)
	apply(s *Stream)
}

// Each change is logged as one of these tags, then its fields. The numbers
// are part of the on-disk format.
const (
	tagAppend = iota + 1
	tagRemove
	tagSetInfo
	tagSetCursor
	tagDestroyGroup
	tagSetConsumer
	tagDeleteConsumer
	tagDeliver
	tagAssign
	tagSettle
	tagSetPolicy
	tagRelane
	tagRedrive
	tagSetRetention
	tagSchedule
	tagUnschedule
	tagRemember
	tagForget
	tagSetDedup
	tagRestoreHead
	tagRestoreHoles
	tagRestoreBlocks
	tagRestoreCounters
	tagRestoreWaiting
	tagRestoreBody
	tagRestorePage
	tagRestorePacked
)

var decoders = [...]func(*codec.Reader) Change{
	tagRemove:          decodeRemove,
	tagSetInfo:         decodeSetInfo,
	tagSetCursor:       decodeSetCursor,
	tagDestroyGroup:    decodeDestroyGroup,
	tagSetConsumer:     decodeSetConsumer,
	tagDeleteConsumer:  decodeDeleteConsumer,
	tagDeliver:         decodeDeliver,
	tagAssign:          decodeAssign,
	tagSettle:          decodeSettle,
	tagSetPolicy:       decodeSetPolicy,
	tagRelane:          decodeRelane,
	tagRedrive:         decodeRedrive,
	tagSetRetention:    decodeSetRetention,
	tagSchedule:        decodeSchedule,
	tagUnschedule:      decodeUnschedule,
	tagRemember:        decodeRemember,
	tagForget:          decodeForget,
	tagSetDedup:        decodeSetDedup,
	tagRestoreHead:     decodeRestoreHead,
	tagRestoreHoles:    decodeRestoreHoles,
	tagRestoreBlocks:   decodeRestoreBlocks,
	tagRestoreCounters: decodeRestoreCounters,
	tagRestoreWaiting:  decodeRestoreWaiting,
	tagRestoreBody:     decodeRestoreBody,
	tagRestorePage:     decodeRestorePage,
	tagRestorePacked:   decodeRestorePacked,
}

// Apply writes a change to the log and makes it.
func Apply[C Change](s *Stream, log *codec.Writer, change C) {
	change.encode(log)
	change.apply(s)
	s.noteChange()
}

// Replay reads one change and makes it.
func Replay(s *Stream, r *codec.Reader) {
	switch tag := r.Uint(); {
	case tag == tagAppend: // by far the commonest, so it allocates nothing
		var fields [16][]byte
		if c := (Append{decodeID(r, ID{}), decodeFields(r, fields[:0])}); r.Err == nil {
			c.apply(s)
		}
	case tag >= uint64(len(decoders)) || decoders[tag] == nil:
		r.Fail()
	default:
		if c := decoders[tag](r); r.Err == nil {
			c.apply(s)
		}
	}
	s.noteChange()
}

// Skim reads one change without making it, and returns it if it adds an entry.
func Skim(r *codec.Reader) (entry Append, ok bool) {
	switch tag := r.Uint(); {
	case tag == tagAppend:
		entry = Append{decodeID(r, ID{}), decodeFields(r, nil)}
		return entry, r.Err == nil
	case tag >= uint64(len(decoders)) || decoders[tag] == nil:
		r.Fail()
	default:
		decoders[tag](r)
	}
	return entry, false
}

func (s *Stream) noteChange() {
	if s.retention.Retention != (Retention{}) {
		s.retention.stale = true
	}
}

func decodeFields(r *codec.Reader, into [][]byte) [][]byte {
	fields := r.List(into)
	if len(fields) == 0 || len(fields)%2 != 0 {
		r.Fail()
	}
	return fields
}

// Append adds an entry whose ID is above the stream's last.
type Append struct {
	ID     ID
	Fields [][]byte // names and values, alternating
}

func (c Append) encode(w *codec.Writer) {
	c.ID.encode(w.Uint(tagAppend), ID{})
	w.List(c.Fields)
}

func (c Append) apply(s *Stream) { s.append(c.ID, c.Fields) }

// Remove takes live entries out of the stream.
type Remove struct {
	Runs     []Run // in order
	Last     ID    // of the last entry removed
	Deleted  bool  // named by ID, and not trimmed
	DropRefs bool  // also take them off every pending list
}

// Len returns the number of entries removed.
func (c Remove) Len() (n int) {
	for _, run := range c.Runs {
		n += run.Len()
	}
	return n
}

func (c Remove) encode(w *codec.Writer) {
	encodeRuns(w.Uint(tagRemove), c.Runs)
	c.Last.encode(w, ID{})
	w.Bool(c.Deleted).Bool(c.DropRefs)
}

func decodeRemove(r *codec.Reader) Change {
	return Remove{decodeRuns(r), decodeID(r, ID{}), r.Bool(), r.Bool()}
}

func (c Remove) apply(s *Stream) {
	for _, run := range c.Runs {
		s.countLosses(run, c.DropRefs)
		s.remove(run)
	}
	s.dropDeadEnds()
	if s.length == 0 {
		s.origin, s.open = s.end, nil
	}
	highest := &s.maxTrimmed
	if c.Deleted {
		highest = &s.info.MaxDeleted
	}
	if highest.Less(c.Last) {
		*highest = c.Last
	}
}

func encodeRuns(w *codec.Writer, runs []Run) {
	w.Len(len(runs))
	var prev uint64
	for _, run := range runs {
		w.Uint(run.From - prev).Len(run.Len())
		prev = run.To
	}
}

func decodeRuns(r *codec.Reader) []Run {
	runs := make([]Run, r.Len())
	var prev uint64
	for i := range runs {
		from := prev + r.Uint()
		prev = from + r.Uint()
		runs[i] = Run{from, prev}
	}
	return runs
}

// SetInfo rewrites the stream's last ID, which must not be below a live
// entry's, and its counters.
type SetInfo Info

func (c SetInfo) encode(w *codec.Writer) {
	c.LastID.encode(w.Uint(tagSetInfo), ID{})
	c.MaxDeleted.encode(w, ID{})
	w.Int(c.Added)
}

func decodeSetInfo(r *codec.Reader) Change {
	return SetInfo{decodeID(r, ID{}), decodeID(r, ID{}), r.Int()}
}

func (c SetInfo) apply(s *Stream) {
	if c.LastID.Less(s.info.LastID) {
		s.rewind(c.LastID)
	}
	s.info = Info(c)
}
