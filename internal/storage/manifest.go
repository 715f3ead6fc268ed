package storage

import (
	"errors"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/vfs"
)

// CheckpointName is the name of the checkpoint file.
var CheckpointName = format.Checkpoint.Name(0)

var draftName = CheckpointName + ".new"

// A checkpoint is frames of effects, then one frame with the manifest. The
// first byte of a frame says which.
const (
	frameEffects  = 1
	frameManifest = 2
)

// Manifest names the other files that a checkpoint stands on.
type Manifest struct {
	Log      wal.Position // of the first batch that the checkpoint lacks
	Cluster  []byte       // what a member of a cluster knew at that point
	Segments []SegmentInfo
	Bytes    int64 // the size of the checkpoint file, once read
}

// SegmentInfo describes a segment file.
type SegmentInfo struct {
	Number    uint32
	Bytes     int64
	LiveBytes int64
	Packed    bool // compressed, or not worth compressing
}

func finishCheckpoint(w *format.FrameWriter, m Manifest) error {
	var frame codec.Writer
	frame.Uint(m.Log.Index).Uint(uint64(m.Log.File)).Int(m.Log.Offset).Bytes(m.Cluster).Len(len(m.Segments))
	for _, s := range m.Segments {
		frame.Uint(uint64(s.Number)).Int(s.Bytes).Int(s.LiveBytes).Bool(s.Packed)
	}
	_ = w.Write([]byte{frameManifest}, frame.Buf) // Finish returns the error
	return w.Finish()
}

func decodeManifest(frame []byte) (Manifest, error) {
	r := codec.Reader{Buf: frame}
	m := Manifest{Log: wal.Position{Index: r.Uint(), File: uint32(r.Uint()), Offset: r.Int()}, Cluster: r.Bytes()}
	for range r.Len() {
		m.Segments = append(m.Segments, SegmentInfo{uint32(r.Uint()), r.Int(), r.Int(), r.Bool()})
	}
	return m, r.Err
}

// DecodeCheckpointFrame returns a frame's effects, or else the manifest.
func DecodeCheckpointFrame(frame []byte) (effects []byte, _ *Manifest, _ error) {
	switch {
	case len(frame) > 0 && frame[0] == frameEffects:
		return frame[1:], nil, nil
	case len(frame) > 0 && frame[0] == frameManifest:
		m, err := decodeManifest(frame[1:])
		if err != nil {
			return nil, nil, err
		}
		return nil, &m, nil
	}
	return nil, nil, errors.New("unknown kind of frame")
}

// readCheckpoint passes each frame of effects in a directory's checkpoint to
// replay, which must not keep it, and returns the manifest.
func readCheckpoint(dir vfs.FS, replay func(effects []byte) error) (Manifest, error) {
	f, err := format.Checkpoint.Open(dir, 0)
	if err != nil {
		return Manifest{}, err
	}
	defer f.Close()
	var frame []byte
	for offset := int64(format.HeaderBytes); ; offset += int64(len(frame)) {
		if frame, err = f.ReadWholeFrame(offset, 0, frame); err != nil {
			return Manifest{}, err
		}
		effects, m, err := DecodeCheckpointFrame(frame[format.FrameBytes:])
		if m != nil {
			m.Bytes = f.Bytes
			return *m, nil
		}
		if err == nil {
			err = replay(effects)
		}
		if err != nil {
			return Manifest{}, f.Damage(offset, err.Error())
		}
	}
}
