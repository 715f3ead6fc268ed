package format

import (
	"encoding/binary"
	"errors"

	"github.com/weir/weir/internal/vfs"
)

// FrameBytes is the size of a frame's prefix. Segments and checkpoints are
// written once, as a header followed by frames:
//
//	0          4        8
//	checksum   length   payload
//
// The checksum covers the rest, and is seeded with the file's number plus the
// frame's offset.
const FrameBytes = 8

// WriteBufferBytes is the size of the buffer that a FrameWriter needs.
const WriteBufferBytes = 1 << 20

// FrameWriter writes a new file of frames.
type FrameWriter struct {
	file    vfs.File
	kind    Kind
	number  uint32
	buf     []byte
	flushed int64
	err     error
}

// Create starts a file under the given name. The writer keeps buf, which comes
// from vfs.Aligned, until it is finished.
func (k Kind) Create(dir vfs.FS, name string, number uint32, buf []byte) (*FrameWriter, error) {
	f, err := dir.Create(name)
	if err != nil {
		return nil, err
	}
	return &FrameWriter{file: f, kind: k, number: number, buf: append(buf[:0], make([]byte, HeaderBytes)...)}, nil
}

// Offset returns where the next frame will begin.
func (w *FrameWriter) Offset() int64 { return w.flushed + int64(len(w.buf)) }

// Write adds a frame whose payload is head followed by body. After a failure,
// every later call returns the same error.
func (w *FrameWriter) Write(head, body []byte) error {
	var prefix [FrameBytes]byte
	binary.LittleEndian.PutUint32(prefix[4:], uint32(len(head)+len(body)))
	sum := Checksum(w.number+uint32(w.Offset()), prefix[4:])
	binary.LittleEndian.PutUint32(prefix[:], Checksum(Checksum(sum, head), body))
	w.append(prefix[:])
	w.append(head)
	w.append(body)
	return w.err
}

func (w *FrameWriter) append(p []byte) {
	for len(p) > 0 && w.err == nil {
		n := copy(w.buf[len(w.buf):cap(w.buf)], p)
		w.buf, p = w.buf[:len(w.buf)+n], p[n:]
		if len(w.buf) == cap(w.buf) {
			w.err = w.file.WriteDirect(w.buf, w.flushed)
			w.flushed, w.buf = w.Offset(), w.buf[:0]
		}
	}
}

// Finish completes the header, syncs the file and closes it.
func (w *FrameWriter) Finish() error {
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.buf, w.flushed)
	}
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.kind.Header(w.number, w.Offset()), 0)
	}
	if w.err == nil {
		w.err = w.file.Sync()
	}
	return errors.Join(w.err, w.Close())
}

// Close closes the file without finishing it.
func (w *FrameWriter) Close() error { return w.file.Close() }

// ReadFrame returns the payload of the frame at offset. A size of zero means
// that the caller does not know the frame's size, and costs one more read.
func (f *File) ReadFrame(offset int64, size int) ([]byte, error) {
	frame, err := f.ReadWholeFrame(offset, size, nil)
	if err != nil {
		return nil, err
	}
	return frame[FrameBytes:], nil
}

// ReadWholeFrame is ReadFrame with the prefix left on, in the memory of spare if that has room.
func (f *File) ReadWholeFrame(offset int64, size int, spare []byte) ([]byte, error) {
	if size == 0 {
		var prefix [FrameBytes]byte
		if err := f.Read(prefix[:], offset); err != nil {
			return nil, err
		}
		size = FrameBytes + int(binary.LittleEndian.Uint32(prefix[4:]))
	}
	if size < FrameBytes || offset+int64(size) > f.Bytes {
		return nil, f.Damage(offset, "a frame runs past the end of the file")
	}
	if cap(spare) < size {
		spare = make([]byte, size)
	}
	frame := spare[:size]
	if err := f.Read(frame, offset); err != nil {
		return nil, err
	}
	if !ValidFrame(f.Number, offset, frame) {
		return nil, f.Damage(offset, "bad checksum")
	}
	return frame, nil
}

// ValidFrame checks a whole frame against its place in a file.
func ValidFrame(number uint32, offset int64, frame []byte) bool {
	return Checksum(number+uint32(offset), frame[4:]) == binary.LittleEndian.Uint32(frame)
}
