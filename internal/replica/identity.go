package replica

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

// IdentityName is the file that makes a data directory a member's.
var IdentityName = format.Member.Name(0)

// identity is what a member must remember besides its log.
type identity struct {
	cluster, raftID uint64
	term, vote      uint64

	// commit is saved with each change of membership, so that a restart cannot
	// fall back to an older one.
	commit uint64

	swap swapStep
}

// IsMember reports whether a directory belongs to a member of a cluster.
func IsMember(dir vfs.FS) (bool, error) {
	names, err := dir.List()
	return slices.Contains(names, IdentityName), err
}

func loadIdentity(dir vfs.FS) (identity, error) {
	f, err := format.Member.Open(dir, 0)
	if err != nil {
		return identity{}, err
	}
	defer f.Close()
	frame, err := f.ReadFrame(format.HeaderBytes, 0)
	if err != nil {
		return identity{}, err
	}
	r := codec.Reader{Buf: frame}
	id := identity{r.Uint(), r.Uint(), r.Uint(), r.Uint(), r.Uint(), swapStep(r.Uint())}
	if r.Err != nil {
		return identity{}, f.Damage(format.HeaderBytes, r.Err.Error())
	}
	// The process may have died between the file's rename and its sync.
	return id, dir.SyncDir()
}

func (id identity) save(dir vfs.FS) error {
	draft := IdentityName + ".new"
	w, err := format.Member.Create(dir, draft, 0, vfs.Aligned(vfs.PageBytes))
	if err != nil {
		return err
	}
	var frame codec.Writer
	frame.Uint(id.cluster).Uint(id.raftID).Uint(id.term).Uint(id.vote).Uint(id.commit).Uint(uint64(id.swap))
	if err := errors.Join(w.Write(nil, frame.Buf), w.Finish()); err != nil {
		return err
	}
	if err := dir.Rename(draft, IdentityName); err != nil {
		return err
	}
	return dir.SyncDir()
}
