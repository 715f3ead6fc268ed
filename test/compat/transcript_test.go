package compat

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "write the server's replies into the transcripts")

// A transcript is one file of testdata. README.md gives the format.
type transcript struct {
	path  string
	lines []*line
	cases []*testCase
}

type testCase struct {
	title    string
	weirOnly bool
	settings []string
	steps    []*step
}

// A step is a line that does something, with the replies that follow it.
type step struct {
	where       string
	conn        string
	verb        string // one of > ~ & ! < %, or a directive such as @restart
	text        string
	reply, weir *line
}

// A line is text that the recorder may replace. An empty reply is not yet recorded.
type line struct{ prefix, text string }

var stepLine = regexp.MustCompile(`^(\w*)([>~&!%]) (.+)$|^(\w*)(<)$|^()(@\w+) ?(.*)$`)

func readTranscript(path string) (*transcript, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &transcript{path: path}
	defaults := &testCase{}
	current, last := defaults, &step{}
	for i, text := range strings.Split(strings.TrimSpace(string(data)), "\n") {
		text = strings.TrimSpace(text)
		where := fmt.Sprintf("%s:%d", path, i+1)
		l := &line{text: text}
		switch m := stepLine.FindStringSubmatch(text); {
		case text == "" || text == "#" || strings.HasPrefix(text, "# "):
		case strings.HasPrefix(text, "== "):
			current = &testCase{title: text[3:], weirOnly: defaults.weirOnly, settings: slices.Clone(defaults.settings)}
			file.cases, last = append(file.cases, current), &step{}
		case text == "@only weir":
			current.weirOnly = true
		case strings.HasPrefix(text, "@set "):
			name, value, _ := strings.Cut(text[5:], " ")
			current.settings = append(current.settings, name, value)
		case m != nil && current != defaults:
			last = &step{where: where, conn: m[1] + m[4], verb: m[2] + m[5] + m[7], text: m[3] + m[8]}
			current.steps = append(current.steps, last)
			if strings.Contains(">~<", last.verb) {
				last.reply = &line{}
				file.lines, l = append(file.lines, l), last.reply
			}
		case last.reply != nil && last.weir == nil && strings.HasPrefix(text, "weir:"):
			l = &line{prefix: "weir: ", text: strings.TrimSpace(text[5:])}
			last.weir = l
		case last.reply != nil && last.reply.text == "":
			last.reply.text = text
			continue
		default:
			return nil, fmt.Errorf("%s: not a step in a case, and no reply is due: %s", where, text)
		}
		file.lines = append(file.lines, l)
	}
	return file, nil
}

func (f *transcript) write() error {
	var out strings.Builder
	for _, l := range f.lines {
		out.WriteString(strings.TrimSpace(l.prefix+l.text) + "\n")
	}
	return os.WriteFile(f.path, []byte(out.String()), 0o644)
}

// replayTranscripts runs every case that applies to the target, each on a new server.
func replayTranscripts(t *testing.T, on target) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts found: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			file, err := readTranscript(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range file.cases {
				if on.isWeir || !c.weirOnly {
					t.Run(c.title, func(t *testing.T) { replay(t, on, c) })
				}
			}
			if *record {
				if err := file.write(); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
