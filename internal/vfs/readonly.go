package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

var errReadOnly = errors.New("the directory is open for reading only")

// ReadOnlyDir is a directory that is only looked at. No server can start in it
// while it is open, unless none ever has.
type ReadOnlyDir struct{ *Dir }

// OpenReadOnly opens a directory that must exist, and changes nothing in it.
func OpenReadOnly(path string) (ReadOnlyDir, error) {
	d := ReadOnlyDir{&Dir{path: path, lock: flock.New(filepath.Join(path, LockName), flock.SetFlag(os.O_RDONLY))}}
	if _, err := d.List(); err != nil {
		return d, err
	}
	switch locked, err := d.lock.TryRLock(); {
	case locked, errors.Is(err, fs.ErrNotExist):
		return d, nil
	case err != nil:
		return d, fmt.Errorf("lock data directory: %w", err)
	}
	return d, fmt.Errorf("data directory %s is in use by another process: stop it first", path)
}

// Open implements FS. The file refuses writes.
func (d ReadOnlyDir) Open(name string) (File, error) {
	f, err := os.Open(filepath.Join(d.path, name))
	if err != nil {
		return nil, err
	}
	return readOnlyFile{&osFile{File: f}}, nil
}

// Create fails.
func (ReadOnlyDir) Create(string) (File, error) { return nil, errReadOnly }

// CreateUnnamed fails.
func (ReadOnlyDir) CreateUnnamed() (File, error) { return nil, errReadOnly }

// Remove fails.
func (ReadOnlyDir) Remove(string) error { return errReadOnly }

// Rename fails.
func (ReadOnlyDir) Rename(_, _ string) error { return errReadOnly }

// SyncDir has nothing to do.
func (ReadOnlyDir) SyncDir() error { return nil }

type readOnlyFile struct{ File }

func (readOnlyFile) WriteDirect([]byte, int64) error { return errReadOnly }
