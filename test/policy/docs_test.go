package policy

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

// TestDocsSession runs the console blocks of docs/policies.md as one session. A
// comment that opens with a duration moves the clock.
func TestDocsSession(t *testing.T) {
	page, err := os.ReadFile("../../docs/policies.md")
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)\n```").FindAllSubmatch(page, -1) {
		lines = append(lines, strings.Split(string(block[1]), "\n")...)
	}
	if len(lines) == 0 {
		t.Fatal("the page has no session")
	}
	w := enginetest.NewWorld(t, 1)
	w.MustStart(memfs.New())
	c := w.Connect()
	c.Expect("HELLO 3", "?")
	for ; len(lines) > 0; lines = lines[1:] {
		words := strings.Fields(lines[0])
		if words[0] == "#" {
			pause, err := time.ParseDuration(words[1])
			if err != nil {
				t.Fatal(err)
			}
			w.Advance(pause)
			continue
		}
		lines = lines[1:]
		if got := asJSON(c.Do(words[1:]...)); sizes.ReplaceAllString(got, "") != sizes.ReplaceAllString(lines[0], "") {
			t.Errorf("%s\n got: %s\nwant: %s", words, got, lines[0])
		}
	}
}

// sizes depend on the format, and on when checkpoints come.
var sizes = regexp.MustCompile(`bytes":\d+`)

func asJSON(v resptest.Value) string {
	var items []string
	switch v.Kind {
	case resptest.Array:
		for _, item := range v.Items {
			items = append(items, asJSON(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case resptest.Map:
		for pair := range slices.Chunk(v.Items, 2) {
			items = append(items, asJSON(pair[0])+":"+asJSON(pair[1]))
		}
		return "{" + strings.Join(items, ",") + "}"
	case resptest.Null:
		return "null"
	case resptest.Int:
		return v.Text
	}
	return strconv.Quote(v.Text)
}
