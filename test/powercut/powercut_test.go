package powercut

import (
	"flag"
	"maps"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/vfs/memfs"
)

var (
	firstSeed = flag.Uint64("seed", 0, "first seed of the simulation")
	cuts      = flag.Int("cuts", 6000, "power cuts to recover from")
)

const commandsPerRun = 70

func TestPowerCutAtEveryStep(t *testing.T) {
	t.Parallel()
	want := *cuts
	if testing.Short() {
		want /= 20
	}
	total, seed := 0, *firstSeed
	for ; total < want; seed++ {
		s := newSimulation(t, seed)
		if seed%3 == 2 {
			s.failAt = 1 + s.Random.IntN(150)
		}
		opened, err := s.runAndVerify()
		if total += opened; err != nil {
			t.Fatalf("-seed %d: %v", seed, err)
		}
	}
	t.Logf("%d cuts in %d runs", total, seed-*firstSeed)
}

func (s *simulation) runAndVerify() (opened int, err error) {
	if err := s.run(commandsPerRun); err != nil {
		return 0, err
	}
	return s.verify()
}

// The simulation is worth something only if it notices a missing sync.
func TestEverySyncIsNeeded(t *testing.T) {
	t.Parallel()
	sites := map[string]bool{}
	for seed := range uint64(2) {
		s := newSimulation(t, seed)
		s.sabotage = func() error { sites[syncSite()] = true; return nil }
		if _, err := s.runAndVerify(); err != nil {
			t.Fatal(err)
		}
	}
	if len(sites) < 11 {
		t.Fatalf("the simulation reaches only these syncs: %v", sites)
	}
	names := slices.Sorted(maps.Keys(sites))
	if testing.Short() {
		names = names[:1]
	}
	for _, site := range names {
		t.Log(site, "is missed at seed", firstFailureWithout(t, site))
	}
}

func firstFailureWithout(t *testing.T, site string) uint64 {
	for seed := range uint64(40) {
		s := newSimulation(t, seed)
		s.sabotage = func() error {
			if syncSite() == site {
				return memfs.Skip
			}
			return nil
		}
		if _, err := s.runAndVerify(); err != nil {
			return seed
		}
	}
	t.Errorf("nothing is lost without the sync at %s", site)
	return 0
}

// syncSite returns the line of the storage package that is syncing. A file of
// frames is named by the line that finishes it.
func syncSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.Contains(frame.File, "/internal/storage/") && !strings.Contains(frame.File, "/format/") {
			return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
		}
	}
	return ""
}
