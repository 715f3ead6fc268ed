package golden

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/salvage"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs/memfs"
)

var create = flag.Bool("create", false, "write the sample for a new format version; an existing one is never replaced")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEveryFormatOpensWhole(t *testing.T) {
	if *create {
		writeSample(t, fmt.Sprint("testdata/v", format.Version))
	}
	for version := 1; version <= format.Version; version++ {
		root := fmt.Sprint("testdata/v", version)
		files := map[string][]byte{}
		for _, e := range must(os.ReadDir(root + "/data")) {
			files[e.Name()] = must(os.ReadFile(filepath.Join(root, "data", e.Name())))
		}
		expect := func(what string, dir *memfs.FS) {
			t.Helper()
			if r, err := salvage.Check(t.Context(), dir, new(salvage.Progress)); err != nil || len(r.Damage) > 0 {
				t.Fatalf("%s, %s: %v %v", root, what, err, r.Damage)
			}
			got, err := enginetest.State(t, dir.Kill())
			if want := string(must(os.ReadFile(root + "/state.txt"))); err != nil || got != want {
				t.Errorf("%s, %s: %v\n%s", root, what, err, got)
			}
		}
		dir := memfs.Of(files)
		expect("as it is", dir)

		w := enginetest.NewWorld(t, 1)
		w.MustStart(dir)
		w.Connect().Expect("SAVE", "+OK")
		expect("after a checkpoint", dir)

		dir = memfs.New()
		must(storage.Import(dir, bytes.NewReader(must(os.ReadFile(root+"/backup.weir"))), storage.LogFileBytes(0)))
		expect("restored from its backup", dir)
	}
}

// writeSample runs testdata/commands.txt twice with other key names: before a
// checkpoint, and in the log after it. Each paragraph is a transaction, since
// every batch takes a page.
func writeSample(t *testing.T, root string) {
	w, dir := enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir, "checkpoint-size", "60kb")
	c := w.Connect()
	for _, prefix := range []string{"saved:", "logged:"} {
		c.Expect("SAVE", "+OK")
		script := strings.NewReplacer("@", prefix, "<long>", strings.Repeat("compressible", 20)).Replace(string(must(os.ReadFile("testdata/commands.txt"))))
		for paragraph := range strings.SplitSeq(script, "\n\n") {
			c.Do("MULTI")
			for line := range strings.Lines(paragraph) {
				c.Expect(line, "+QUEUED")
			}
			for i, reply := range c.Do("EXEC").Items {
				if reply.Kind == resptest.Error {
					t.Fatalf("%s: %s", strings.Split(paragraph, "\n")[i], reply)
				}
			}
			w.Advance(1e6)
		}
	}
	files := map[string][]byte{"state.txt": []byte(must(enginetest.State(t, dir.Kill())))}
	for name, data := range dir.Files() {
		files["data/"+name] = data
	}
	files["backup.weir"] = []byte(c.Do("WEIR.BACKUP").Text)
	if err := os.Mkdir(root, 0o755); err != nil {
		t.Fatal(err)
	}
	must(0, os.Mkdir(root+"/data", 0o755))
	for name, data := range files {
		must(0, os.WriteFile(filepath.Join(root, name), data, 0o644))
	}
}
