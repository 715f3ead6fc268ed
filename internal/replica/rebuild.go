package replica

import (
	"errors"
	"io"
	"strings"

	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

// A checkpoint from another node is written beside the node's own files, under
// this prefix, and takes their place only when it is whole and checked.
const incomingPrefix = "incoming-"

// swapStep is how far that replacement has come. Each step can be repeated
// after a crash.
type swapStep uint8

const (
	swapNone swapStep = iota
	swapRemove
	swapRename
)

const refetchTicks = 20

// fetch copies a leader's checkpoint in the background. A node that is running
// goes on answering heartbeats meanwhile: its leader may need it for a majority.
func (n *Node) fetch(from *peer) {
	if n.fetching || n.ticks < n.fetchTick {
		return
	}
	n.fetching = true
	n.logger.Info("fetching a checkpoint from the leader", "from", from.hello.Addr)
	incoming, logFileBytes := prefixed{n.options.Engine.Dir}, n.logFileBytes()
	var m storage.Manifest
	n.host.Fetch(from.hello.Addr, func(r io.Reader) (err error) {
		if err = incoming.clear(); err == nil {
			m, err = storage.Import(incoming, r, logFileBytes)
		}
		return err
	}, func(err error) {
		n.Post(func() {
			n.fetching, n.fetchTick = false, n.ticks+refetchTicks
			var p point
			if err == nil {
				p, err = decodePoint(m.Cluster)
			}
			if err != nil {
				n.logger.Warn("could not fetch a checkpoint, and will try again", "error", err)
				n.failure = incoming.clear()
				return
			}
			n.failure = n.install(from.cluster, m.Log.Index-1, p)
		})
	})
}

// install replaces the node's data with the fetched checkpoint, which ends at
// the given index.
func (n *Node) install(cluster, index uint64, p point) error {
	dir := n.options.Engine.Dir
	id := n.identity
	if r := n.run; r == nil {
		id = identity{cluster: cluster, raftID: n.newRaftID()}
	} else if index <= r.committed || r.log.has(index, p.term) || r.isLeader {
		// The log has caught up meanwhile, and may hold entries that count on it.
		return prefixed{dir}.clear()
	}
	if err := n.Close(); err != nil {
		return err
	}
	if p.term > id.term {
		id.term, id.vote = p.term, 0
	}
	id.commit, id.swap = index, swapRemove
	if err := id.save(dir); err != nil {
		return err
	}
	n.logger.Info("installing the fetched checkpoint", "index", index)
	n.host.Wake()
	return n.open()
}

// finishSwap completes the replacement of the data, or clears away a fetch that
// never came that far.
func (n *Node) finishSwap() error {
	dir := n.options.Engine.Dir
	if n.identity.swap == swapNone && !n.fetching {
		return prefixed{dir}.clear()
	}
	for n.identity.swap != swapNone {
		names, err := dir.List()
		for _, name := range names {
			own, isIncoming := strings.CutPrefix(name, incomingPrefix)
			switch {
			case n.identity.swap == swapRemove && !isIncoming && isData(name):
				err = errors.Join(err, dir.Remove(name))
			case n.identity.swap == swapRename && isIncoming:
				err = errors.Join(err, dir.Rename(name, own))
			}
		}
		if err == nil {
			err = dir.SyncDir()
		}
		if n.identity.swap = (n.identity.swap + 1) % (swapRename + 1); err == nil {
			err = n.identity.save(dir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isData(name string) bool {
	_, kind, _ := strings.Cut(name, ".")
	return kind == string(format.Log) || kind == string(format.Segment) || kind == string(format.Checkpoint)
}

// Export pins the node's checkpoint for another node to fetch. The caller calls
// done, from any goroutine, once it has closed the export.
func (n *Node) Export() (x *storage.Export, done func(error), err error) {
	r := n.run
	if r == nil {
		return nil, nil, errors.New("this node has no data to give")
	}
	if x, err = r.log.store.Export(); err != nil {
		return nil, nil, err
	}
	h := &hold{index: x.Manifest.Log.Index - 1, untilTick: ^uint64(0)}
	r.holds = append(r.holds, h)
	return x, func(err error) {
		n.Post(func() {
			h.untilTick = n.ticks + holdTicks
			if _, damage := errors.AsType[*format.Damage](err); damage && n.run == r {
				n.logger.Error("this member's data is damaged: stop it, empty its directory and start it again", "error", err)
				if r.leadership != nil && r.successor() != 0 {
					r.beginHandover(0)
				}
			}
		})
	}, nil
}

// prefixed is the part of a directory whose names have incomingPrefix.
type prefixed struct{ vfs.FS }

func (p prefixed) Create(name string) (vfs.File, error) { return p.FS.Create(incomingPrefix + name) }
func (p prefixed) Open(name string) (vfs.File, error)   { return p.FS.Open(incomingPrefix + name) }
func (p prefixed) Remove(name string) error             { return p.FS.Remove(incomingPrefix + name) }

func (p prefixed) Rename(from, to string) error {
	return p.FS.Rename(incomingPrefix+from, incomingPrefix+to)
}

func (p prefixed) List() (own []string, err error) {
	names, err := p.FS.List()
	for _, name := range names {
		if name, ok := strings.CutPrefix(name, incomingPrefix); ok {
			own = append(own, name)
		}
	}
	return own, err
}

func (p prefixed) clear() error {
	names, err := p.List()
	for _, name := range names {
		err = errors.Join(err, p.Remove(name))
	}
	return err
}
