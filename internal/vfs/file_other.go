//go:build !linux

package vfs

import "os"

func openFile(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, 0o600) }

func openDirect(string) *os.File { return nil }

func (*osFile) ReadCached([]byte, int64) bool { return false }

func syncData(f *os.File) error { return f.Sync() }
