//go:build !linux

package vfs

import (
	"errors"
	"os"
)

func openFile(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, 0o600) }

func openDirect(string) *os.File { return nil }

// CreateUnnamed fails. Without ReadCached there is no use for it.
func (*Dir) CreateUnnamed() (File, error) { return nil, errors.ErrUnsupported }

func (*osFile) ReadCached([]byte, int64) bool { return false }

func syncData(f *os.File) error { return f.Sync() }
