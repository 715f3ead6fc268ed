// Package vfs is the file system as storage sees it: one flat directory. Tests
// swap in one that loses power. Every method is safe for concurrent use.
package vfs

import (
	"io"
	"unsafe"
)

// PageBytes is the alignment that lets a write bypass the page cache.
const PageBytes = 4096

// FS is a directory. A change to its names is durable only after SyncDir.
type FS interface {
	// Create makes an empty file, replacing any of that name.
	Create(name string) (File, error)
	// CreateUnnamed makes a file that goes when it is closed. Not every system can.
	CreateUnnamed() (File, error)
	// Open opens an existing file for reading and writing.
	Open(name string) (File, error)
	Remove(name string) error
	Rename(from, to string) error
	// Hold goes before a large file loses its name. Free then gives the space back
	// in steps, since all at once can stall every sync on the device. It may empty
	// the file, so the loss of the name must be durable, or not matter.
	Hold(name string) (free func(nameIsGone bool))
	List() ([]string, error)
	SyncDir() error
	// FreeBytes returns the space left on the device.
	FreeBytes() (int64, error)
}

// File is an open file. Its contents and size are durable only after Sync.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// WriteDirect is a WriteAt for bytes that will not be read soon. It skips
	// the page cache if p comes from Aligned and covers whole pages.
	WriteDirect(p []byte, offset int64) error
	// ReadDirect is a ReadAt for bytes that are wanted once, on the same terms.
	ReadDirect(p []byte, offset int64) (int, error)
	// ReadCached fills p if that takes no wait for the disk, and reports whether it did.
	ReadCached(p []byte, offset int64) bool
	Truncate(size int64) error
	Size() (int64, error)
	Sync() error
}

// Aligned returns a zeroed buffer that begins on a page boundary.
func Aligned(size int) []byte {
	buf := make([]byte, size+PageBytes)
	skip := -address(buf) & (PageBytes - 1)
	return buf[skip:][:size:size]
}

// RoundUp returns the first multiple of unit that is not below n.
func RoundUp[T int | int64](n, unit T) T { return (n + unit - 1) / unit * unit }

func address(p []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }
