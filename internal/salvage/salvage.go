// Package salvage checks a data directory, and saves what a damaged one still
// holds into a new one. It never writes to the directory that it reads.
//
// Effects are replayed only as far as the first that is lost, since later ones
// may rest on it. Entries are different: each stands alone, so those found
// beyond that point are appended to their streams. Whatever is left out, or may
// be, is in the report.
//
// Everything runs on the caller's goroutine. Only a Progress may be read from another.
package salvage

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
)

// Report is what a check or a repair found.
type Report struct {
	Damage []Damage
	Losses []Loss // only a repair lists them
	Member bool   // the directory belongs to a member of a cluster

	Keys, Entries int64 // in the directory that was checked, or written
}

// Damage is a place where a file is not as it was written.
type Damage struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Reason string `json:"reason"`
}

// Kind says how a repaired directory differs from the original.
type Kind string

// The kinds of loss.
const (
	Entries Kind = "entries" // so many entries, from one ID to another
	Gap     Kind = "gap"     // any entries that lay between two IDs
	Key     Kind = "key"     // all of a key
	Changes Kind = "changes" // changes to a key, other than new entries
	Rebuilt Kind = "rebuilt" // all of a stream but its entries
	Unknown Kind = "unknown" // something that cannot be named
)

// Loss is one thing that a repair could not save.
type Loss struct {
	Kind    Kind   `json:"kind"`
	DB      int    `json:"db"`
	Key     string `json:"key"`
	First   string `json:"first,omitempty"`
	Last    string `json:"last,omitempty"`
	Entries int    `json:"entries,omitempty"`
	Detail  string `json:"detail"`
}

func (r *Report) lose(kind Kind, at keyspace.Place, format string, args ...any) {
	r.Losses = append(r.Losses, Loss{Kind: kind, DB: at.DB, Key: at.Name, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) loseUnknown(format string, args ...any) {
	r.lose(Unknown, keyspace.Place{}, format, args...)
}

// span is a number of entries, and the IDs that they lie within.
type span struct {
	first, last stream.ID
	entries     int
}

func (s *span) extend(first, last stream.ID, entries int) {
	if s.entries == 0 || first.Less(s.first) {
		s.first = first
	}
	if s.entries == 0 || s.last.Less(last) {
		s.last = last
	}
	s.entries += entries
}

func (r *Report) loseEntries(at keyspace.Place, s span, why string) {
	if s.entries > 0 {
		detail := fmt.Sprintf("%d of its entries, from %v to %v: %s", s.entries, s.first, s.last, why)
		r.Losses = append(r.Losses, Loss{Entries, at.DB, at.Name, s.first.String(), s.last.String(), s.entries, detail})
	}
}

func (r *Report) loseGap(at keyspace.Place, after, before stream.ID) {
	detail := fmt.Sprintf("any entries after %v and before %v", after, before)
	r.Losses = append(r.Losses, Loss{Gap, at.DB, at.Name, after.String(), before.String(), 0, detail})
}

// Progress tells another goroutine how far the work has come.
type Progress struct {
	// ReadBytes counts each read, so it passes the directory's size in a repair.
	ReadBytes atomic.Int64
	// Writing is set once a repair has looked at everything.
	Writing atomic.Bool
}

// Check reads everything that a server would. Damage is in the report; an error
// means that the check could not be made.
func Check(ctx context.Context, dir vfs.FS, progress *Progress) (Report, error) {
	s, err := newSurvey(ctx, dir, progress)
	if err != nil {
		return Report{}, err
	}
	s.Losses = nil
	s.count()
	return s.Report, nil
}

// Repair writes what dir still holds into an empty directory, for a single
// node. Until it has succeeded, a server refuses that directory.
func Repair(ctx context.Context, dir, into vfs.FS, progress *Progress) (Report, error) {
	s, err := newSurvey(ctx, dir, progress)
	if err != nil {
		return Report{}, err
	}
	progress.Writing.Store(true)
	if err := s.rebuild(into); err != nil {
		return Report{}, err
	}
	s.count()
	return s.Report, nil
}
