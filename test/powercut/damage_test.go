package powercut

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
	"github.com/weir/weir/internal/vfs/memfs"
)

var smallFiles = []string{"checkpoint-size", "96kb", "cache-size", "0"}

// sample returns a directory with raw and compressed blocks, and a log of
// several files, and what a client reads from it.
func sample(t *testing.T) (dir *memfs.FS, contents string) {
	w, dir := enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir, smallFiles...)
	c := w.Connect()
	c.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
	for i := 1; i <= 24; i++ {
		if c.Do("XADD", "s", strconv.Itoa(i), "f", strings.Repeat("v", i*i*i/8)); i == 3 || i == 12 {
			c.Expect("SAVE", "+OK")
		}
	}
	c.Expect("XREADGROUP GROUP g c COUNT 2 STREAMS s >", "?")
	c.Expect("XACK s g 1", ":1")
	contents, _ = read(t, dir.Kill())
	return dir, contents
}

func read(t *testing.T, dir *memfs.FS) (string, error) {
	w := enginetest.NewWorld(t, 1)
	if err := w.Start(w.Options(dir, smallFiles...)); err != nil {
		return "", err
	}
	c := w.Connect()
	entries := c.Do("XRANGE", "s", "-", "+")
	if entries.Kind == resptest.Error {
		return "", errors.New(entries.Text)
	}
	return entries.String() + c.Do("XPENDING", "s", "g").String(), nil
}

// harm damages one file of a copy. Weir must then serve exactly what it did, as
// when the bytes were not in use, or name the file and an offset.
func harm(t *testing.T, dir *memfs.FS, want, name, how string, damage func(vfs.FS, vfs.File) error) (noticed bool) {
	t.Helper()
	dir = dir.Kill()
	f, err := dir.Open(name)
	if err == nil {
		err = damage(dir, f)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, err := read(t, dir)
	if err == nil && got != want || err != nil && !strings.Contains(err.Error(), name+" is damaged at offset") {
		t.Fatalf("%s, %s: error %v, and contents\n%.300s", name, how, err, got)
	}
	return err != nil
}

func TestDamageIsNamedAndNeverServed(t *testing.T) {
	t.Parallel()
	dir, want := sample(t)
	names, _ := dir.List()
	noticed := map[string]int{}
	for _, name := range names {
		f, _ := dir.Open(name)
		size, _ := f.Size()
		_, kind, _ := strings.Cut(name, ".")
		if harm(t, dir, want, name, "missing", func(dir vfs.FS, _ vfs.File) error { return dir.Remove(name) }) {
			noticed[kind+" missing"]++
		}
		stride := 1 + size/150
		if testing.Short() {
			stride *= 10
		}
		for offset := int64(0); offset < size; offset += stride {
			if harm(t, dir, want, name, fmt.Sprint("cut at ", offset), func(_ vfs.FS, f vfs.File) error { return f.Truncate(offset) }) {
				noticed[kind+" cut"]++
			}
			if harm(t, dir, want, name, fmt.Sprint("flipped at ", offset), func(_ vfs.FS, f vfs.File) error { return flip(f, offset) }) {
				noticed[kind+" flipped"]++
			}
		}
	}
	if len(noticed) != 9 {
		t.Errorf("not every kind of damage was met in every kind of file: %v", noticed)
	}
}

func flip(f vfs.File, offset int64) error {
	b := []byte{0}
	_, err := f.ReadAt(b, offset)
	if b[0] ^= 1 << (offset % 8); err == nil {
		_, err = f.WriteAt(b, offset)
	}
	return err
}

func TestALostSectorInsideTheLogIsNoTornTail(t *testing.T) {
	dir, want := sample(t)
	numbers, _ := format.Log.Numbers(dir)
	noticed := 0
	for _, number := range numbers {
		f, _ := format.Log.Open(dir, number)
		// The very last batch is left alone: wiped, it is as if it had never been written.
		for offset := int64(vfs.PageBytes); offset < f.Bytes; offset += vfs.PageBytes {
			var index [8]byte
			if _, _ = f.ReadAt(index[:], offset+4); binary.LittleEndian.Uint64(index[:]) < 27 &&
				harm(t, dir, want, f.Name, fmt.Sprint("zeroed at ", offset), func(_ vfs.FS, f vfs.File) error { return f.WriteDirect(make([]byte, 512), offset) }) {
				noticed++
			}
		}
	}
	if noticed < 10 {
		t.Errorf("only %d lost sectors were in use", noticed)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	dir, _ := sample(t)
	names, _ := dir.List()
	refused := map[string]bool{}
	for _, name := range names {
		newer := dir.Kill()
		f, _ := newer.Open(name)
		header := make([]byte, format.HeaderBytes)
		_, _ = f.ReadAt(header, 0)
		binary.LittleEndian.PutUint32(header[8:], format.Version+1)
		binary.LittleEndian.PutUint32(header[24:], format.Checksum(0, header[:24]))
		_, _ = f.WriteAt(header, 0)
		if _, err := read(t, newer); err != nil && strings.Contains(err.Error(), fmt.Sprintf("%s has format version %d", name, format.Version+1)) {
			refused[string(header[4:8])] = true
		}
	}
	if len(refused) != 3 {
		t.Errorf("refused only %v", refused)
	}
}
