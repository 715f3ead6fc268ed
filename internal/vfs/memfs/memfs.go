// Package memfs is a directory in memory that can lose power, for tests. It
// promises no more than POSIX and a disk do: what was synced stays, and any of
// the rest may be there or not, sector by sector and name by name.
package memfs

import (
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"

	"github.com/weir/weir/internal/vfs"
)

const sectorBytes = 512

// Op is a kind of step.
type Op string

// The steps.
const (
	Read    Op = "read"
	Write   Op = "write"
	Sync    Op = "sync"
	Name    Op = "name" // a file is created or renamed
	Remove  Op = "remove"
	SyncDir Op = "sync-dir"
)

// Unnamed is the name that a hook gets for a file without one.
const Unnamed = ""

// Skip, returned by a hook for a sync, makes it succeed and do nothing.
const Skip = skip("skip the sync")

type skip string

func (s skip) Error() string { return string(s) }

// FS implements vfs.FS.
type FS struct {
	// Before, if set, is called before each step, with no lock held. An error
	// fails the step.
	Before func(op Op, name string) error

	mu            sync.Mutex
	capacityBytes int64
	names         map[string]*inode
	durable       map[string]*inode
	renames       []rename // since the last SyncDir
}

// rename covers creation, which has no from, and removal, which has no to.
type rename struct {
	from, to string
	file     *inode
}

type inode struct {
	data    []byte
	durable []byte // never changed in place
	sizes   []int  // each since the last sync
	sectors []sector
	opens   int
}

// sector is one version of a sector that has not been synced.
type sector struct {
	offset int
	data   []byte
}

// New returns an empty directory on a device of ample size.
func New() *FS {
	return &FS{capacityBytes: 1 << 50, names: map[string]*inode{}, durable: map[string]*inode{}}
}

// SetCapacity sets the size of the device.
func (d *FS) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacityBytes = bytes
}

// Kill returns the directory as a new process would find it if this one died
// now: nothing is lost, and nothing more is synced.
func (d *FS) Kill() *FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	copies := map[*inode]*inode{}
	clone := func(f *inode) *inode {
		if f != nil && copies[f] == nil {
			copies[f] = &inode{slices.Clone(f.data), f.durable, slices.Clone(f.sizes), slices.Clone(f.sectors), 0}
		}
		return copies[f]
	}
	next := New()
	next.capacityBytes = d.capacityBytes
	for name, f := range d.names {
		next.names[name] = clone(f)
	}
	for name, f := range d.durable {
		next.durable[name] = clone(f)
	}
	for _, r := range d.renames {
		next.renames = append(next.renames, rename{r.from, r.to, clone(r.file)})
	}
	return next
}

// CutPower returns one way that the directory could be after a power cut now.
func (d *FS) CutPower(random *rand.Rand) *FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	coin := func() func() bool {
		chance := []float64{0, 0.5, 0.5, 0.9, 1}[random.IntN(5)]
		return func() bool { return random.Float64() < chance }
	}
	names, survives := maps.Clone(d.durable), coin()
	for _, r := range d.renames {
		if survives() {
			r.apply(names)
		}
	}
	next := New()
	next.capacityBytes = d.capacityBytes
	for _, name := range slices.Sorted(maps.Keys(names)) {
		f, survives := names[name], coin()
		size := len(f.durable)
		for _, later := range f.sizes {
			if survives() {
				size = later
			}
		}
		data := resize(slices.Clone(f.durable), size)
		for _, s := range f.sectors {
			if s.offset < size && survives() {
				copy(data[s.offset:], s.data)
			}
		}
		next.names[name] = &inode{data: data, durable: slices.Clone(data)}
	}
	next.durable = maps.Clone(next.names)
	return next
}

func (r rename) apply(names map[string]*inode) {
	if delete(names, r.from); r.to != "" {
		names[r.to] = r.file
	}
}

func resize(data []byte, size int) []byte {
	if size <= len(data) {
		return data[:size]
	}
	return append(data, make([]byte, size-len(data))...)
}

// step runs the hook and then, under the lock, the step.
func (d *FS) step(op Op, name string, do func() error) error {
	var err error
	if d.Before != nil {
		err = d.Before(op, name)
	}
	if _, skipped := err.(skip); skipped { //nolint:errorlint // it is never wrapped
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		err = do()
	}
	if err != nil && err != io.EOF { //nolint:errorlint // io.EOF is never wrapped
		return &fs.PathError{Op: string(op), Path: name, Err: err}
	}
	return err
}

func (d *FS) rename(r rename) error {
	if r.file == nil {
		return fs.ErrNotExist
	}
	r.apply(d.names)
	d.renames = append(d.renames, r)
	return nil
}

// Create implements vfs.FS.
func (d *FS) Create(name string) (vfs.File, error) {
	f := &file{d, name, &inode{opens: 1}}
	if err := d.step(Name, name, func() error { return d.rename(rename{to: name, file: f.inode}) }); err != nil {
		return nil, err
	}
	return f, nil
}

// CreateUnnamed implements vfs.FS. The file takes no space.
func (d *FS) CreateUnnamed() (vfs.File, error) { return &file{d, Unnamed, &inode{}}, nil }

// Open implements vfs.FS.
func (d *FS) Open(name string) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	d.names[name].opens++
	return &file{d, name, d.names[name]}, nil
}

// Remove implements vfs.FS.
func (d *FS) Remove(name string) error {
	return d.step(Remove, name, func() error { return d.rename(rename{from: name, file: d.names[name]}) })
}

// Rename implements vfs.FS.
func (d *FS) Rename(from, to string) error {
	return d.step(Name, to, func() error { return d.rename(rename{from, to, d.names[from]}) })
}

// Hold implements vfs.FS. Free empties the file for good, unless it is open.
func (d *FS) Hold(name string) (free func(nameIsGone bool)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f := d.names[name]
	return func(nameIsGone bool) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if nameIsGone && f != nil && f.opens == 0 {
			*f = inode{}
		}
	}
}

// List implements vfs.FS.
func (d *FS) List() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.names)), nil
}

// SyncDir implements vfs.FS.
func (d *FS) SyncDir() error {
	return d.step(SyncDir, ".", func() error {
		d.durable, d.renames = maps.Clone(d.names), nil
		return nil
	})
}

// FreeBytes implements vfs.FS.
func (d *FS) FreeBytes() (int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.capacityBytes - d.usedBytes(), nil
}

// UsedBytes returns the total size of the files.
func (d *FS) UsedBytes() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.usedBytes()
}

func (d *FS) usedBytes() (total int64) {
	for _, f := range d.names {
		total += int64(len(f.data))
	}
	return total
}

type file struct {
	dir  *FS
	name string
	*inode
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.dir.step(Read, f.name, func() error {
		if n = copy(p, f.data[min(int(offset), len(f.data)):]); n < len(p) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.dir.step(Write, f.name, func() error {
		start, end := int(offset), int(offset)+len(p)
		if len(p) == 0 {
			return nil
		}
		if err := f.resize(max(end, len(f.data))); err != nil {
			return err
		}
		n = copy(f.data[start:], p)
		start -= start % sectorBytes
		written := slices.Clone(f.data[start:min(vfs.RoundUp(end, sectorBytes), len(f.data))])
		for data := range slices.Chunk(written, sectorBytes) {
			f.sectors, start = append(f.sectors, sector{start, data}), start+sectorBytes
		}
		return nil
	})
	return n, err
}

func (f *file) resize(size int) error {
	if size == len(f.data) {
		return nil
	}
	if f.dir.usedBytes()+int64(size-len(f.data)) > f.dir.capacityBytes {
		return syscall.ENOSPC
	}
	f.data, f.sizes = resize(f.data, size), append(f.sizes, size)
	return nil
}

func (f *file) WriteDirect(p []byte, offset int64) error {
	_, err := f.WriteAt(p, offset)
	return err
}

func (f *file) ReadDirect(p []byte, offset int64) (int, error) { return f.ReadAt(p, offset) }

// ReadCached misses one page in four.
func (f *file) ReadCached(p []byte, offset int64) bool {
	n, _ := f.ReadAt(p, offset)
	return n == len(p) && offset/vfs.PageBytes%4 != 3
}

func (f *file) Truncate(size int64) error {
	return f.dir.step(Write, f.name, func() error { return f.resize(int(size)) })
}

func (f *file) Size() (int64, error) {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	return int64(len(f.data)), nil
}

func (f *file) Sync() error {
	return f.dir.step(Sync, f.name, func() error {
		f.durable, f.sizes, f.sectors = slices.Clone(f.data), nil, nil
		return nil
	})
}

func (f *file) Close() error {
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	f.opens--
	return nil
}
