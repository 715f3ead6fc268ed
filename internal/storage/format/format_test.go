package format

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/weir/weir/internal/vfs"
	"github.com/weir/weir/internal/vfs/memfs"
)

func write(t testing.TB, dir vfs.FS, number uint32, frames ...[]byte) error {
	w, err := Segment.Create(dir, Segment.Name(number), number, vfs.Aligned(vfs.PageBytes))
	if err != nil {
		t.Fatal(err)
	}
	for _, frame := range frames {
		_ = w.Write(frame[:len(frame)/2], frame[len(frame)/2:]) // Finish must return the error
	}
	return w.Finish()
}

func read(dir vfs.FS, number uint32) (frames [][]byte, err error) {
	f, err := Segment.Open(dir, number)
	for offset := int64(HeaderBytes); err == nil && offset < f.Bytes; {
		var frame []byte
		frame, err = f.ReadFrame(offset, 0)
		frames, offset = append(frames, frame), offset+FrameBytes+int64(len(frame))
	}
	return frames, err
}

func damaged(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("first"), uint16(0), uint32(1))
	f.Add([]byte{}, uint16(vfs.PageBytes-HeaderBytes-2*FrameBytes), uint32(1<<32-1))
	f.Add([]byte{0}, uint16(3*vfs.PageBytes), uint32(7))
	f.Fuzz(func(t *testing.T, first []byte, size uint16, number uint32) {
		dir, want := memfs.New(), [][]byte{first, bytes.Repeat([]byte{9}, int(size)), first}
		err := write(t, dir, number, want...)
		if got, readErr := read(dir, number); err != nil || readErr != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%d frames: %v, %v", len(got), err, readErr)
		}
	})
}

func TestEveryFlippedBitAndEveryCutIsDamage(t *testing.T) {
	dir, name := memfs.New(), Segment.Name(1)
	if err := write(t, dir, 1, []byte("one"), nil, []byte("three")); err != nil {
		t.Fatal(err)
	}
	good := dir.Files()[name]
	for bit := range 8 * len(good) {
		flipped := slices.Clone(good)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, data := range [][]byte{flipped, good[:bit/8]} {
			if _, err := read(memfs.Of(map[string][]byte{name: data}), 1); !damaged(err) {
				t.Fatalf("bit %d, in %d bytes: %v", bit, len(data), err)
			}
		}
	}
}

func TestGoodBytesInTheWrongPlaceAreDamage(t *testing.T) {
	dir := memfs.New()
	if err := write(t, dir, 1, []byte("aaaa"), []byte("bbbb")); err != nil {
		t.Fatal(err)
	}
	good := dir.Files()[Segment.Name(1)]
	header, a, b := good[:HeaderBytes], good[HeaderBytes:][:12], good[HeaderBytes+12:]
	dir = memfs.Of(map[string][]byte{
		Segment.Name(1): slices.Concat(header, b, a),
		Segment.Name(2): good,
		Segment.Name(3): slices.Concat(Segment.Header(3, int64(len(good))), a, b),
	})
	for number := range uint32(4) {
		if _, err := read(dir, number+1); !damaged(err) {
			t.Errorf("file %d: %v", number+1, err)
		}
	}
}

func TestAFailedWriteIsNotForgotten(t *testing.T) {
	dir, failures := memfs.New(), 1
	dir.Before = func(op memfs.Op, _ string) error {
		if op == memfs.Write && failures > 0 {
			failures--
			return syscall.EIO
		}
		return nil
	}
	if err := write(t, dir, 1, make([]byte, vfs.PageBytes), []byte("next")); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyExactNamesAreNumbered(t *testing.T) {
	dir := memfs.Of(map[string][]byte{"00000002.wseg": nil, "3.wseg": nil, "00000004.wlog": nil, "00000005.wseg.bak": nil, "weir.wseg": nil, "123456789.wseg": nil})
	if got, err := Segment.Numbers(dir); err != nil || !slices.Equal(got, []uint32{2, 123456789}) {
		t.Errorf("got %v, %v", got, err)
	}
}
