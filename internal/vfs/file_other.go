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

// Hold does nothing.
func (*Dir) Hold(string) (free func(nameIsGone bool)) { return func(bool) {} }

func (*osFile) ReadCached([]byte, int64) bool { return false }

func syncData(f *os.File) error { return f.Sync() }
