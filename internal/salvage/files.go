package salvage

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"syscall"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

const (
	sectorBytes = 512
	searchBytes = 64 << 10

	// No frame of a segment or a checkpoint begins with a higher byte.
	maxFirstByte = 2
)

// source is the directory being read. It counts bytes, fails once its context
// ends, and gives zeros for sectors that the disk cannot read.
type source struct {
	vfs.FS
	ctx        context.Context
	progress   *Progress
	unreadable map[string]int64 // the first such sector of each file
}

func (d *source) Open(name string) (vfs.File, error) {
	f, err := d.FS.Open(name)
	if err != nil {
		return nil, err
	}
	return sourceFile{f, d, name}, nil
}

type sourceFile struct {
	vfs.File
	dir  *source
	name string
}

func (f sourceFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.dir.ctx.Err(); err != nil {
		return 0, err
	}
	f.dir.progress.ReadBytes.Add(int64(len(p)))
	if n, err := f.File.ReadAt(p, offset); !errors.Is(err, syscall.EIO) {
		return n, err
	}
	for done := 0; done < len(p); {
		at := offset + int64(done)
		part := p[done:min(len(p), done+int(sectorBytes-at%sectorBytes))]
		if n, err := f.File.ReadAt(part, at); errors.Is(err, syscall.EIO) {
			clear(part)
			if _, noted := f.dir.unreadable[f.name]; !noted {
				f.dir.unreadable[f.name] = at
			}
		} else if err != nil {
			return done + n, err
		}
		done += len(part)
	}
	return len(p), nil
}

// note puts damage in the report. It returns any other error.
func (r *Report) note(err error) error {
	d, ok := errors.AsType[*format.Damage](err)
	if !ok {
		return err
	}
	if n := len(r.Damage); n == 0 || r.Damage[n-1] != Damage(*d) {
		r.Damage = append(r.Damage, Damage(*d))
	}
	return nil
}

// checkHeader notes a file that is missing, of the wrong size, or has a bad
// header. It fails on a newer format, which must not be taken for damage.
func (s *survey) checkHeader(kind format.Kind, number uint32) error {
	f, err := kind.Open(s.dir, number)
	if err != nil {
		return s.note(err)
	}
	return f.Close()
}

// frameVisitor gets a frame, and whether damage lies between it and the last.
type frameVisitor func(f *format.File, offset int64, frame []byte, afterDamage bool) error

// walk visits the intact frames of a file, and notes the damage between them.
func (s *survey) walk(kind format.Kind, number uint32, visit frameVisitor) error {
	if err := s.checkHeader(kind, number); err != nil {
		return err
	}
	f, err := kind.OpenUnchecked(s.dir, number)
	if err != nil {
		return s.note(err)
	}
	defer f.Close()
	for offset, afterDamage := int64(format.HeaderBytes), false; offset < f.Bytes; {
		frame, err := f.ReadFrame(offset, 0)
		if err == nil {
			err = visit(f, offset, frame, afterDamage)
			offset, afterDamage = offset+format.FrameBytes+int64(len(frame)), false
		} else if err = s.note(err); err == nil {
			offset, err = nextFrame(f, offset+1)
			afterDamage = true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nextFrame returns the offset of the first intact frame from an offset on, or
// the file's size. A checksum depends on its frame's place, so a frame inside a
// user's data does not pass.
func nextFrame(f *format.File, from int64) (int64, error) {
	var window []byte
	for ; from+format.FrameBytes < f.Bytes; from += searchBytes {
		size := int(min(searchBytes+format.FrameBytes, f.Bytes-from))
		window = slices.Grow(window[:0], size)[:size]
		if err := f.Read(window, from); err != nil {
			return 0, err
		}
		for i := range size - format.FrameBytes {
			offset, length := from+int64(i), int64(binary.LittleEndian.Uint32(window[i+4:]))
			if length == 0 || offset+format.FrameBytes+length > f.Bytes || window[i+format.FrameBytes] > maxFirstByte {
				continue
			}
			_, err := f.ReadFrame(offset, int(format.FrameBytes+length))
			if _, damaged := errors.AsType[*format.Damage](err); !damaged {
				return offset, err
			}
		}
	}
	return f.Bytes, nil
}
