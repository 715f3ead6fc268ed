package replica

import (
	"errors"
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/vfs"
)

// recentBytes is how much of the newest log stays in memory.
const recentBytes = 8 << 20

// raftLog is raft.Storage over Weir's own log: a batch is an entry.
type raftLog struct {
	dir   vfs.FS
	store *storage.Store

	base     uint64 // the index before the first slot
	baseTerm uint64
	slots    []slot

	recent     []*pb.Entry // the newest entries
	recentSize int

	hard *pb.HardState
	conf *pb.ConfState
}

type slot struct {
	at      wal.Position
	term    uint64
	control bool
	endsAt  int64 // the log's size up to and including it, from some origin
}

// unreadable is what raftLog panics with. Raft has no way to hear of a failed
// read, so the node catches this and starts over.
type unreadable struct{ err error }

func (l *raftLog) add(b wal.Batch) {
	size := vfs.RoundUp(int64(len(b.Data))+1, vfs.PageBytes)
	if n := len(l.slots); n > 0 {
		size += l.slots[n-1].endsAt
	}
	l.slots = append(l.slots, slot{b.Position, b.Term, b.Control, size})
}

func (l *raftLog) last() uint64 { return l.base + uint64(len(l.slots)) }

func (l *raftLog) slot(index uint64) *slot { return &l.slots[index-l.base-1] }

// after returns the position that follows an entry.
func (l *raftLog) after(index uint64) wal.Position {
	if index == l.last() {
		return l.store.Log().End()
	}
	return l.slot(index + 1).at
}

// has reports whether the log holds that very entry.
func (l *raftLog) has(index, term uint64) bool {
	own, err := l.Term(index)
	return err == nil && own == term
}

// append writes entries, in place of any with the same indexes, and syncs them.
func (l *raftLog) append(entries []*pb.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	log := l.store.Log()
	if first := entries[0].GetIndex(); first <= l.last() {
		if err := log.Cut(l.slot(first).at); err != nil {
			return err
		}
		l.slots, l.recent, l.recentSize = l.slots[:first-l.base-1], nil, 0
	}
	for i, e := range entries {
		b := wal.Batch{Position: log.End(), Term: e.GetTerm(), Control: e.GetType() == pb.EntryConfChange, Data: e.GetData()}
		if err := log.Append(b, i == len(entries)-1); err != nil {
			return err
		}
		l.add(b)
		l.recent, l.recentSize = append(l.recent, e), l.recentSize+weight(e)
	}
	for l.recentSize > recentBytes && len(l.recent) > 1 {
		l.recent, l.recentSize = l.recent[1:], l.recentSize-weight(l.recent[0])
	}
	return nil
}

func weight(e *pb.Entry) int { return len(e.GetData()) + 1024 }

// behind returns the index that lies about so many bytes before another.
func (l *raftLog) behind(index uint64, bytes int64) uint64 {
	if index <= l.base {
		return l.base
	}
	floor := l.slot(index).endsAt - bytes
	return l.base + uint64(sort.Search(len(l.slots), func(i int) bool { return l.slots[i].endsAt > floor }))
}

// compact lets go of the entries up to an index, which a checkpoint must cover.
func (l *raftLog) compact(index uint64) {
	if index > l.base {
		l.baseTerm, l.slots, l.base = l.slot(index).term, l.slots[index-l.base:], index
	}
	l.store.Retain(l.after(l.base))
}

// impliedCommit returns an index that the log itself shows to be committed: a
// leader appends a change of membership only once the one before is applied.
func (l *raftLog) impliedCommit() uint64 {
	seen := false
	for i, s := range slices.Backward(l.slots) {
		if s.control && seen {
			return l.base + uint64(i) + 1
		}
		seen = seen || s.control
	}
	return l.base
}

func (l *raftLog) InitialState() (*pb.HardState, *pb.ConfState, error) { return l.hard, l.conf, nil }
func (l *raftLog) FirstIndex() (uint64, error)                         { return l.base + 1, nil }
func (l *raftLog) LastIndex() (uint64, error)                          { return l.last(), nil }

func (l *raftLog) Term(index uint64) (uint64, error) {
	switch {
	case index < l.base:
		return 0, raft.ErrCompacted
	case index == l.base:
		return l.baseTerm, nil
	case index > l.last():
		return 0, raft.ErrUnavailable
	}
	return l.slot(index).term, nil
}

// Snapshot carries no data. It tells a follower where the log begins, and one
// that is further behind fetches a checkpoint for itself.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(l.base), Term: new(l.baseTerm), ConfState: &pb.ConfState{}}}, nil
}

func (l *raftLog) Entries(lo, hi, maxBytes uint64) ([]*pb.Entry, error) {
	if lo <= l.base {
		return nil, raft.ErrCompacted
	}
	if hi > l.last()+1 {
		return nil, raft.ErrUnavailable
	}
	var entries []*pb.Entry
	var reader *wal.Reader
	var size uint64
	for index := lo; index < hi; index++ {
		var e *pb.Entry
		if fromEnd := int(l.last() - index); fromEnd < len(l.recent) {
			e = l.recent[len(l.recent)-1-fromEnd]
		} else {
			if reader == nil {
				reader = must(wal.NewReader(l.dir, l.slot(index).at))
				defer reader.Close()
			}
			e = must(readEntry(reader))
		}
		// Raft takes a list that is short of the limit to be complete.
		if size += uint64(len(e.GetData())); size > maxBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func readEntry(r *wal.Reader) (*pb.Entry, error) {
	b, ok, err := r.Next()
	if !ok {
		at := r.Position()
		return nil, errors.Join(err, &format.Damage{File: format.Log.Name(at.File), Offset: at.Offset, Reason: "a batch cannot be read back"})
	}
	kind := pb.EntryNormal
	if b.Control {
		kind = pb.EntryConfChange
	}
	return &pb.Entry{Index: new(b.Index), Term: new(b.Term), Type: new(kind), Data: slices.Clone(b.Data)}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(unreadable{err})
	}
	return value
}
