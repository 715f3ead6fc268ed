//go:build !linux

package vfs

import "os"

func openDirect(string) *os.File { return nil }

func (*osFile) ReadCached([]byte, int64) bool { return false }

func syncData(f *os.File) error { return f.Sync() }
