package engine_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs/memfs"
)

// coldStreams is two streams on disk, s and twin, with the same IDs and other
// values. The cache holds two of their blocks.
type coldStreams struct {
	*enginetest.World
	t      *testing.T
	dir    *memfs.FS
	c      *enginetest.Client
	values map[string][]string
}

const coldEntries = 1500

func newColdStreams(t *testing.T, compressed bool) *coldStreams {
	s := &coldStreams{World: enginetest.NewWorld(t, 1), t: t, dir: memfs.New(), values: map[string][]string{}}
	s.MustStart(s.dir, "cache-size", "70kb", "checkpoint-size", "1mb")
	var input strings.Builder
	for _, key := range []string{"s", "twin"} {
		for i := range coldEntries {
			value := noise(s.World, 100)
			if compressed {
				value = strings.Repeat(value[:5], 20)
			}
			s.values[key] = append(s.values[key], value)
			input.WriteString(resptest.Encode("XADD", key, strconv.Itoa(i+1), "f", value))
		}
	}
	s.Connect().SendRaw(input.String())
	s.Settle()
	s.c = s.Connect()
	s.c.Expect("SAVE", "+OK")
	rest(s.World)
	return s
}

// read checks count entries from the i-th on, and reports whether it had to wait for them.
func (s *coldStreams) read(key string, i, count int) (waited bool) {
	s.t.Helper()
	s.c.Send("XRANGE", key, strconv.Itoa(i+1), "+", "COUNT", strconv.Itoa(count))
	reply, ready := s.c.Receive()
	if s.Settle(); !ready {
		reply, _ = s.c.Receive()
	}
	for n, want := range s.values[key][i:min(i+count, coldEntries)] {
		if e := reply.Items[n]; e.Items[0].Text != strconv.Itoa(i+n+1)+"-0" || e.Items[1].Field("f").Text != want {
			s.t.Fatalf("entry %d of %s differs", i+n+1, key)
		}
	}
	return !ready
}

// scatter reads at every entry, in a random order, and returns how many reads waited.
func (s *coldStreams) scatter() (waited int) {
	for _, i := range s.Random.Perm(coldEntries) {
		if s.read("s", i, 3) {
			waited++
		}
	}
	return waited
}

func (s *coldStreams) expectScratch(inUse bool) {
	s.t.Helper()
	if empty := strings.Contains(s.c.Do("INFO").Text, "scratch_bytes:0\r"); empty == inUse {
		s.t.Fatalf("the scratch file is empty: %v", empty)
	}
}

func eitherEncoding(t *testing.T, test func(*testing.T, *coldStreams, bool)) {
	for name, compressed := range map[string]bool{"raw": false, "compressed": true} {
		t.Run(name, func(t *testing.T) { test(t, newColdStreams(t, compressed), compressed) })
	}
}

func TestScatteredReadsOfAColdStreamSeldomWait(t *testing.T) {
	eitherEncoding(t, func(t *testing.T, s *coldStreams, compressed bool) {
		// The file system has a quarter of its pages out of memory.
		if waited := s.scatter(); waited == 0 || waited > coldEntries/2 {
			t.Errorf("%d of %d reads waited for the disk", waited, coldEntries)
		}
		s.expectScratch(compressed)
	})
}

func TestAnExcerptIsNotMistakenForTheLastInItsMemory(t *testing.T) {
	eitherEncoding(t, func(_ *testing.T, s *coldStreams, _ bool) {
		for _, i := range s.Random.Perm(coldEntries)[:300] {
			for _, key := range []string{"s", "s", "twin"} {
				s.read(key, i, 10)
			}
		}
	})
}

func TestScatteredDeletesFindJustTheirEntries(t *testing.T) {
	eitherEncoding(t, func(_ *testing.T, s *coldStreams, _ bool) {
		order := s.Random.Perm(coldEntries)
		for _, i := range order[:200] {
			s.c.Expect("XDEL s "+strconv.Itoa(i+1)+"-1 "+strconv.Itoa(i+1), ":1")
		}
		// More than there is memory for excerpts, in one command.
		all := "XDEL s"
		for _, i := range order[:400] {
			all += " " + strconv.Itoa(i+1)
		}
		s.c.Expect(all, ":200")
		for _, i := range order[400:] {
			s.read("s", i, 1)
		}
	})
}

func TestATransactionCopiesEachBlockOnce(t *testing.T) {
	s := newColdStreams(t, true)
	s.c.Expect("MULTI", "+OK")
	for _, i := range s.Random.Perm(coldEntries)[:300] {
		s.c.Expect("XRANGE s "+strconv.Itoa(i+1)+" + COUNT 1", "+QUEUED")
	}
	s.c.Do("EXEC")
	s.Settle()
	// The stream has six blocks.
	s.c.Expect("INFO", `/scratch_bytes:1\d{5}\b/`)
}

func TestNothingStaysCachedOfSegmentsThatAreGone(t *testing.T) {
	s := newColdStreams(t, false)
	s.scatter()
	s.c.Expect("DEL s twin", ":2")
	s.c.Expect("SAVE", "+OK")
	s.c.Expect("INFO", `/cache_bytes:0\b/`)
}

func TestReadingInOrderWritesNoCopies(t *testing.T) {
	s := newColdStreams(t, true)
	for i := 0; i < coldEntries; i += 7 {
		s.read("s", i, 7)
	}
	s.expectScratch(false)
}

func TestTheScratchFileGoes(t *testing.T) {
	for when, cause := range map[string]func(*coldStreams){
		"unused":      func(s *coldStreams) { s.Advance(time.Minute) },
		"not allowed": func(s *coldStreams) { s.c.Expect("CONFIG SET scratch-size 0", "+OK") },
		"near a limit": func(s *coldStreams) {
			s.c.Expect("CONFIG SET max-disk "+strconv.FormatInt(s.dir.UsedBytes()+100_000, 10), "+OK")
		},
	} {
		t.Run(when, func(t *testing.T) {
			s := newColdStreams(t, true)
			s.scatter()
			s.Advance(30 * time.Second)
			s.expectScratch(true)
			cause(s)
			s.Advance(0)
			s.expectScratch(false)
			s.scatter()
			s.expectScratch(when == "unused")
		})
	}
}

func TestTheScratchFileGoesWithItsBlocks(t *testing.T) {
	s := newColdStreams(t, true)
	s.scatter()
	s.c.Expect("DEL s twin", ":2")
	s.expectScratch(true)
	s.c.Expect("SAVE", "+OK")
	s.Advance(0)
	s.expectScratch(false)
}

func TestAFullScratchFileIsBegunAgain(t *testing.T) {
	s := newColdStreams(t, true)
	s.c.Expect("CONFIG SET scratch-size 100000", "+OK")
	for range 19 {
		s.scatter()
		s.Advance(30 * time.Second)
		s.c.Expect("INFO", `/scratch_bytes:\d{5}\b/`)
	}
	s.scatter()
	s.Advance(30 * time.Second)
	s.expectScratch(false)
}

func TestReadsGoOnIfTheScratchFileCannotBeWritten(t *testing.T) {
	s, writes := newColdStreams(t, true), 0
	s.dir.Before = func(op memfs.Op, name string) error {
		if op == memfs.Write && name == memfs.Unnamed {
			writes++
			return syscall.ENOSPC
		}
		return nil
	}
	if s.scatter(); writes != 1 {
		t.Errorf("the write was tried %d times", writes)
	}
	s.dir.Before = nil
	s.Advance(time.Minute)
	if waited := s.scatter(); waited > coldEntries/2 {
		t.Errorf("%d reads waited, once it could be written again", waited)
	}
}

func TestDamageThatComesAfterAnOutlineIsReported(t *testing.T) {
	s := newColdStreams(t, false)
	s.scatter()
	// Find an entry that is read through its outline, with the cache full of other blocks.
	i := 9
	for s.read("twin", 0, coldEntries); s.read("s", i, 1); s.read("twin", 0, coldEntries) {
		i += 20
	}
	name, value := format.Segment.Name(1), s.values["s"][i]
	f, err := s.dir.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.WriteAt([]byte{^value[0]}, int64(strings.Index(string(s.dir.Files()[name]), value))); err != nil {
		t.Fatal(err)
	}
	s.c.Expect("XRANGE s "+strconv.Itoa(i+1)+" + COUNT 1", "/"+name+" is damaged at offset/")
}
