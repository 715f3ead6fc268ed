package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/vfs"
)

// Export is a checkpoint with its segments, held still so that it can be copied.
// As a stream it is the segment files one after another, and then the
// checkpoint file; each file's header says what it is and how long.
type Export struct {
	Manifest *Manifest

	dir        vfs.FS
	checkpoint *format.File
	unpin      func()
	left       []SegmentInfo
	file       *format.File
	offset     int64
	unread     []byte
}

// Export pins the checkpoint in force.
func (s *Store) Export() (*Export, error) {
	s.root.Lock()
	defer s.root.Unlock()
	f, err := format.Checkpoint.Open(s.dir, 0)
	if err != nil {
		return nil, err
	}
	m := s.Manifest()
	unpin := s.Pin(func(yield func(uint32) bool) {
		for i := 0; i < len(m.Segments) && yield(m.Segments[i].Number); i++ {
		}
	})
	return &Export{Manifest: m, dir: s.dir, checkpoint: f, unpin: unpin, left: m.Segments}, nil
}

// Bytes returns the length of the stream.
func (x *Export) Bytes() int64 {
	total := x.Manifest.Bytes
	for _, s := range x.Manifest.Segments {
		total += s.Bytes
	}
	return total
}

// Read checks each frame before it hands it out, so damage is never passed on.
func (x *Export) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if len(x.unread) == 0 {
			x.unread, err = x.next()
		}
		copied := copy(p[n:], x.unread)
		n, x.unread = n+copied, x.unread[copied:]
	}
	return n, err
}

func (x *Export) next() ([]byte, error) {
	if x.file != nil && x.offset < x.file.Bytes {
		frame, err := x.file.ReadWholeFrame(x.offset, 0, nil)
		x.offset += int64(len(frame))
		return frame, err
	}
	if x.file == x.checkpoint {
		return nil, io.EOF
	}
	x.closeSegment()
	if x.file = x.checkpoint; len(x.left) > 0 {
		var err error
		if x.file, err = format.Segment.Open(x.dir, x.left[0].Number); err != nil {
			return nil, err
		}
		x.left = x.left[1:]
	}
	x.offset = format.HeaderBytes
	header := make([]byte, format.HeaderBytes)
	return header, x.file.Read(header, 0)
}

func (x *Export) closeSegment() {
	if x.file != nil && x.file != x.checkpoint {
		_ = x.file.Close() // it was only read
	}
}

// Close lets the files go.
func (x *Export) Close() error {
	x.closeSegment()
	x.unpin()
	return x.checkpoint.Close()
}

// Import writes the stream of an Export into an empty directory, checks it, and
// adds an empty log. Until it has succeeded, Open refuses the directory.
func Import(dir vfs.FS, r io.Reader, logFileBytes int64) (Manifest, error) {
	buf := vfs.Aligned(format.WriteBufferBytes)
	for kind := format.Segment; kind != format.Checkpoint; {
		var err error
		if kind, err = importFile(dir, r, buf); err != nil {
			return Manifest{}, err
		}
	}
	m, err := readCheckpoint(dir, func([]byte) error { return nil })
	if err == nil {
		err = newSegments(dir).load(m)
	}
	if err == nil {
		err = dir.SyncDir()
	}
	if err == nil {
		err = wal.Create(dir, m.Log, logFileBytes)
	}
	return m, err
}

// VerifyExport reads the stream of an Export to its end, and checks that it is whole.
func VerifyExport(r io.Reader) error {
	sizes := map[uint32]int64{}
	var frame []byte
	for h := (format.Header{}); h.Kind != format.Checkpoint; sizes[h.Number] = h.Bytes {
		var err error
		h, err = readHeader(r)
		for offset := int64(format.HeaderBytes); err == nil && offset < h.Bytes; offset += int64(len(frame)) {
			frame, err = readFrame(r, h, offset, frame)
		}
		if err != nil {
			return err
		}
	}
	_, m, _ := DecodeCheckpointFrame(frame[min(len(frame), format.FrameBytes):])
	if m == nil {
		return &CopyError{"has no manifest"}
	}
	for _, s := range m.Segments {
		if sizes[s.Number] != s.Bytes {
			return &CopyError{"lacks " + format.Segment.Name(s.Number)}
		}
	}
	return ExpectEnd(r)
}

// ExpectEnd checks that nothing follows the stream of an Export.
func ExpectEnd(r io.Reader) error {
	switch _, err := io.ReadFull(r, make([]byte, 1)); {
	case err == nil:
		return &CopyError{"goes on past its end"}
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// CopyError says what is wrong with the stream of an Export. It is not a
// format.Damage, which speaks of the files in a directory.
type CopyError struct{ fault string }

func (e *CopyError) Error() string { return "the copy " + e.fault }

func readFull(r io.Reader, p []byte) error {
	_, err := io.ReadFull(r, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &CopyError{"ends early"}
	}
	return err
}

func readHeader(r io.Reader) (format.Header, error) {
	var raw [format.HeaderBytes]byte
	if err := readFull(r, raw[:]); err != nil {
		return format.Header{}, err
	}
	h, err := format.ParseHeader("the copy", raw[:])
	if _, damaged := errors.AsType[*format.Damage](err); damaged {
		return h, &CopyError{"has a damaged header, or is not one of Weir's"}
	}
	if err == nil && h.Kind != format.Segment && h.Kind != format.Checkpoint {
		return h, &CopyError{"holds a file that is neither a segment nor a checkpoint"}
	}
	return h, err
}

func importFile(dir vfs.FS, r io.Reader, buf []byte) (format.Kind, error) {
	h, err := readHeader(r)
	if err != nil {
		return "", err
	}
	w, err := h.Kind.Create(dir, h.Kind.Name(h.Number), h.Number, buf)
	if err != nil {
		return "", err
	}
	var frame []byte
	for w.Offset() < h.Bytes && err == nil {
		if frame, err = readFrame(r, h, w.Offset(), frame); err == nil {
			err = w.Write(nil, frame[format.FrameBytes:])
		}
	}
	if err != nil {
		return "", errors.Join(err, w.Close())
	}
	return h.Kind, w.Finish()
}

// readFrame reads a whole frame, in the memory of the last.
func readFrame(r io.Reader, h format.Header, offset int64, frame []byte) ([]byte, error) {
	frame = append(frame[:0], make([]byte, format.FrameBytes)...)
	if err := readFull(r, frame); err != nil {
		return nil, err
	}
	left := int64(binary.LittleEndian.Uint32(frame[4:]))
	fits := offset+format.FrameBytes+left <= h.Bytes
	// Memory grows with the bytes that arrive, and not on the length's word.
	for fits && left > 0 {
		n := min(left, format.WriteBufferBytes)
		frame, left = append(frame, make([]byte, n)...), left-n
		if err := readFull(r, frame[int64(len(frame))-n:]); err != nil {
			return nil, err
		}
	}
	if !fits || !format.ValidFrame(h.Number, offset, frame) {
		return nil, &CopyError{fmt.Sprintf("of %s is damaged at offset %d", h.Kind.Name(h.Number), offset)}
	}
	return frame, nil
}
