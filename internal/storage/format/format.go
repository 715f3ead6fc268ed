// Package format holds what every data file shares: its name, its header, the
// checksum, and the error that reports damage.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/vfs"
)

// Version is the format this build writes, and the newest it reads.
const Version = 1

// Kind is a type of file, and its extension.
type Kind string

// The kinds of file in a data directory.
const (
	Log        Kind = "wlog"
	Segment    Kind = "wseg"
	Checkpoint Kind = "wchk"
	Member     Kind = "wmem"
)

// Name returns the name of a file of this kind.
func (k Kind) Name(number uint32) string {
	if number == 0 {
		return "weir." + string(k)
	}
	return fmt.Sprintf("%08d.%s", number, k)
}

// Numbers lists the numbered files of this kind.
func (k Kind) Numbers(dir vfs.FS) ([]uint32, error) {
	names, err := dir.List()
	var numbers []uint32
	for _, name := range names {
		digits, _, _ := strings.Cut(name, ".")
		if n, err := strconv.ParseUint(digits, 10, 32); err == nil && k.Name(uint32(n)) == name {
			numbers = append(numbers, uint32(n))
		}
	}
	return numbers, err
}

// Damage reports bytes that are not what was written.
type Damage struct {
	File   string
	Offset int64
	Reason string
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s; restore a backup, or run `weir check --repair`", d.File, d.Offset, d.Reason)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is CRC-32C, seeded with where the bytes belong so that good bytes
// in the wrong place do not pass.
func Checksum(place uint32, p []byte) uint32 { return crc32.Update(place, castagnoli, p) }

// HeaderBytes is the size of the header that opens every file. Its layout is
// the same in every version, so that any build can name a newer format.
//
//	0       4      8         12       16          24
//	"WEIR"  kind   version   number   file size   checksum
const HeaderBytes = 28

// Header encodes the header of a file whose final size is given.
func (k Kind) Header(number uint32, size int64) []byte {
	b := binary.LittleEndian.AppendUint32([]byte("WEIR"+k), Version)
	b = binary.LittleEndian.AppendUint32(b, number)
	b = binary.LittleEndian.AppendUint64(b, uint64(size))
	return binary.LittleEndian.AppendUint32(b, Checksum(0, b))
}

// File is an open data file.
type File struct {
	vfs.File
	Name   string
	Number uint32
	Bytes  int64
}

// Open opens a file that must exist, and checks its header and its size.
func (k Kind) Open(dir vfs.FS, number uint32) (*File, error) {
	f, err := k.OpenUnchecked(dir, number)
	if err != nil {
		return nil, err
	}
	if err := f.checkHeader(k); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// OpenUnchecked is Open for salvage. It takes the file at the size that it has.
func (k Kind) OpenUnchecked(dir vfs.FS, number uint32) (*File, error) {
	f := &File{Name: k.Name(number), Number: number}
	var err error
	if f.File, err = dir.Open(f.Name); errors.Is(err, fs.ErrNotExist) {
		return nil, f.Damage(0, "the file is missing")
	} else if err != nil {
		return nil, err
	}
	if f.Bytes, err = f.Size(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Header is what a file says of itself.
type Header struct {
	Kind   Kind
	Number uint32
	Bytes  int64
}

// ParseHeader checks and reads the header of the file with the given name.
func ParseHeader(name string, h []byte) (Header, error) {
	if string(h[:4]) != "WEIR" || Checksum(0, h[:24]) != binary.LittleEndian.Uint32(h[24:]) {
		return Header{}, &Damage{File: name, Reason: "bad header checksum"}
	}
	if v := binary.LittleEndian.Uint32(h[8:]); v > Version {
		return Header{}, fmt.Errorf("%s has format version %d, but this Weir reads up to version %d: upgrade Weir", name, v, Version)
	}
	return Header{Kind(h[4:8]), binary.LittleEndian.Uint32(h[12:]), int64(binary.LittleEndian.Uint64(h[16:]))}, nil
}

func (f *File) checkHeader(kind Kind) error {
	var raw [HeaderBytes]byte
	if err := f.Read(raw[:], 0); err != nil {
		return err
	}
	h, err := ParseHeader(f.Name, raw[:])
	if err != nil {
		return err
	}
	if h.Kind != kind || h.Number != f.Number {
		return f.Damage(0, "the header belongs to another file")
	}
	if f.Bytes != h.Bytes {
		return f.Damage(min(f.Bytes, h.Bytes), fmt.Sprintf("the file has %d bytes, not %d", f.Bytes, h.Bytes))
	}
	return nil
}

// Read fills p. Running into the end of the file is damage.
func (f *File) Read(p []byte, offset int64) error {
	n, err := f.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return f.Damage(offset+int64(n), "the file ends early")
	}
	return fmt.Errorf("read %s at offset %d: %w", f.Name, offset, err)
}

// Damage returns the error for damage in this file.
func (f *File) Damage(offset int64, reason string) error {
	return &Damage{File: f.Name, Offset: offset, Reason: reason}
}
