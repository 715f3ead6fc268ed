//go:build integration

package choosing

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

var outputs = map[string]string{
	"pubsub": "tea 4\n",
	"follow": "tea 3\ntea 4\n",
	"group":  "failed lots\nfailed lots\nfailed lots\ncharged 5\ncharged 7\ndead lots max-deliveries\n",
	"jobs":   "resize a.png\nresize b.png\n",
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestIntegrationPrograms(t *testing.T) {
	for _, language := range []struct{ name, suffix, argument string }{
		{"python", ".py", "-"},
		{"node", ".mjs", "--input-type=module"},
	} {
		for name, want := range outputs {
			path := filepath.Join(language.name, name+language.suffix)
			t.Run(path, func(t *testing.T) {
				t.Parallel()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				// A program on standard input finds node-redis from the working directory.
				cmd := exec.CommandContext(ctx, testenv.Tool(t, language.name, language.name), language.argument)
				cmd.Dir, cmd.Stdin = filepath.Join(testenv.Root(), "test/clients/testdata/node"), strings.NewReader(read(t, path))
				cmd.Env = append(os.Environ(), "WEIR_URL="+testenv.Weir(t).URL())
				if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
					t.Errorf("error %v, output:\n%.4000swant:\n%s", err, got, want)
				}
			})
		}
	}
}

func TestIntegrationTheGuideQuotesThePrograms(t *testing.T) {
	page := read(t, "../../docs/choosing.md")
	for language, source := range map[string]string{
		"python": read(t, "python/group.py"),
		"js":     read(t, "node/group.mjs"),
		"text":   outputs["group"],
	} {
		blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1)
		if len(blocks) == 0 {
			t.Errorf("the guide has no %s block", language)
		}
		for _, block := range blocks {
			if !strings.Contains(source, block[1]) {
				t.Errorf("this is not in the program that is run:\n%s", block[1])
			}
		}
	}
}
