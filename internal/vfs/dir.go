package vfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// LockName is the file whose lock keeps two servers out of one directory.
const LockName = "weir.lock"

// Dir is a directory of the operating system, locked while it is open.
type Dir struct {
	path string
	lock *flock.Flock
}

// OpenDir creates the directory if it is missing, locks it, and makes it
// private to its owner.
func OpenDir(path string) (*Dir, error) {
	if err := makeDurably(filepath.Clean(path)); err != nil {
		return nil, fmt.Errorf("create data directory: %w", err)
	}
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, LockName))}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock data directory: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("data directory %s is in use by another process: stop it, or choose another directory", path)
	}
	if err := makePrivate(path); err != nil {
		return nil, errors.Join(fmt.Errorf("make data directory private: %w", err), d.Close())
	}
	return d, nil
}

// makeDurably creates path and its parents, and syncs each new name.
func makeDurably(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncDir(parent)
}

// makePrivate leaves alone a directory that is not ours to change: a shared
// one such as /tmp, or a volume with another owner. The files are private
// either way.
func makePrivate(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&fs.ModeSticky != 0 {
		return err
	}
	if err := os.Chmod(path, 0o700); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Close() }

// Create implements FS.
func (d *Dir) Create(name string) (File, error) { return d.open(name, os.O_CREATE|os.O_TRUNC) }

// Open implements FS.
func (d *Dir) Open(name string) (File, error) { return d.open(name, 0) }

func (d *Dir) open(name string, flags int) (File, error) {
	f, err := openFile(filepath.Join(d.path, name), os.O_RDWR|flags)
	if err != nil {
		return nil, err
	}
	return &osFile{File: f}, nil
}

// Remove implements FS.
func (d *Dir) Remove(name string) error { return os.Remove(filepath.Join(d.path, name)) }

// Rename implements FS.
func (d *Dir) Rename(from, to string) error {
	return os.Rename(filepath.Join(d.path, from), filepath.Join(d.path, to))
}

// List implements FS.
func (d *Dir) List() ([]string, error) {
	entries, err := os.ReadDir(d.path)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

// SyncDir implements FS.
func (d *Dir) SyncDir() error { return SyncDir(d.path) }

// FreeBytes implements FS.
func (d *Dir) FreeBytes() (int64, error) { return freeBytes(d.path) }

type osFile struct {
	*os.File
	openDirect sync.Once
	direct     *os.File // nil where the page cache cannot be bypassed
}

func (f *osFile) WriteDirect(p []byte, offset int64) error {
	_, err := f.directFor(p, offset).WriteAt(p, offset)
	return err
}

func (f *osFile) ReadDirect(p []byte, offset int64) (int, error) {
	return f.directFor(p, offset).ReadAt(p, offset)
}

func (f *osFile) directFor(p []byte, offset int64) *os.File {
	if (address(p)|uintptr(len(p))|uintptr(offset))%PageBytes != 0 {
		return f.File
	}
	f.openDirect.Do(func() { f.direct = openDirect(f.Name()) })
	return cmp.Or(f.direct, f.File)
}

func (f *osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *osFile) Sync() error { return syncData(f.File) }

func (f *osFile) Close() error {
	if f.direct != nil {
		return errors.Join(f.direct.Close(), f.File.Close())
	}
	return f.File.Close()
}
