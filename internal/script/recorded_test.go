package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The files in testdata hold scripts, each on a line that starts with "> ",
// and under each the reply that Redis gave.
type recording struct {
	path  string
	lines []string
}

func recordings(t testing.TB) []recording {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	var all []recording
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, recording{path, strings.Split(string(text), "\n")})
	}
	return all
}

// cases yields each script with its reply.
func (r recording) cases(yield func(source string, reply *string) bool) {
	for i, line := range r.lines {
		if source, ok := strings.CutPrefix(line, "> "); ok && !yield(source, &r.lines[i+1]) {
			return
		}
	}
}

func (r recording) check(t *testing.T, eval func(source string) string) {
	for source, want := range r.cases {
		if got := eval(source); got != *want {
			t.Errorf("%s: %s\n got %s\nwant %s", r.path, source, got, *want)
		}
	}
}

func TestRepliesMatchRedis(t *testing.T) {
	b := newBench(t)
	for _, r := range recordings(t) {
		r.check(t, func(source string) string { return b.eval(source) })
	}
}
