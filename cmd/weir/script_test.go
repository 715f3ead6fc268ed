package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/weirtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"weir": main, "logged-weir": loggedMain, "exits": exits, "handler": handler})
}

func TestScripts(t *testing.T) {
	runScripts(t, "testdata/script/*.txtar", true, func(t *testing.T) string { return weirtest.Start(t).URL() })
}

// loggedMain is weir with its output in the file named first, where a script
// can wait for it while the command runs.
func loggedMain() {
	log, err := os.Create(os.Args[1])
	if err != nil {
		panic(err)
	}
	os.Stdout, os.Stderr, os.Args = log, log, slices.Delete(os.Args, 1, 2)
	main()
}

// exits runs a command, and succeeds if its exit code is the one named first.
func exits() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); fmt.Sprint(cmd.ProcessState.ExitCode()) != os.Args[1] {
		fmt.Fprintf(os.Stderr, "want exit code %s, got: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

// handler is a program for weir work. Words in its input decide its fate.
func handler() {
	input, _ := io.ReadAll(os.Stdin)
	text, attempt := string(input), os.Getenv("ENTRY_ATTEMPT")
	fmt.Printf("%s attempt %s: %s\n", os.Getenv("ENTRY_ID"), attempt, strings.TrimSpace(text))
	_, fixed := os.Stat("fixed")
	switch {
	case strings.Contains(text, "poison") && fixed != nil:
		fmt.Fprintln(os.Stderr, "cannot parse this")
		os.Exit(exitPermanent)
	case strings.Contains(text, "broken"), strings.Contains(text, "flaky") && attempt == "1":
		os.Exit(1)
	case strings.Contains(text, "slow"):
		eventually(func() bool { _, err := os.Stat("finish"); return err == nil })
		fmt.Println("finished")
	}
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

// runScripts runs each script against a server of its own. The condition
// [weir] tells a script whether that is Weir.
func runScripts(t *testing.T, pattern string, isWeir bool, start func(*testing.T) (url string)) {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts match %s: %v", pattern, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			url := start(t)
			testscript.Run(t, testscript.Params{
				Files: []string{file},
				Cmds:  map[string]func(*testscript.TestScript, bool, []string){"send": send, "await": await},
				Setup: func(env *testscript.Env) error {
					env.Setenv("WEIR_URL", url)
					env.Setenv("GORACE", "atexit_sleep_ms=0")
					return nil
				},
				Condition: func(name string) (bool, error) {
					if name != "weir" {
						return false, fmt.Errorf("unknown condition %q", name)
					}
					return isWeir, nil
				},
			})
		})
	}
}

// send runs a server command and prints its reply. The word that starts with @
// is its key, and \e stands for the escape character.
func send(ts *testscript.TestScript, _ bool, args []string) {
	conn, err := dial.Open(ts.Getenv("WEIR_URL"))
	ts.Check(err)
	defer conn.Close()
	cmd := conn.B().Arbitrary(args[0])
	for _, arg := range args[1:] {
		if key, ok := strings.CutPrefix(strings.ReplaceAll(arg, `\e`, "\x1b"), "@"); ok {
			cmd = cmd.Keys(key)
		} else {
			cmd = cmd.Args(key)
		}
	}
	reply, err := conn.Do(context.Background(), cmd.Build()).ToAny()
	if !valkey.IsValkeyNil(err) {
		ts.Check(err)
	}
	fmt.Fprintln(ts.Stdout(), reply)
}

// await waits until a pattern matches a file, or the output of a command that
// it runs again and again: "await PATTERN FILE" or "await PATTERN weir ARG...".
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	var text []byte
	if !eventually(func() bool {
		if len(args) == 2 {
			text, _ = os.ReadFile(ts.MkAbs(args[1]))
		} else {
			_ = ts.Exec(args[1], args[2:]...)
			text = []byte(ts.ReadFile("stdout"))
		}
		return pattern.Match(text)
	}) {
		ts.Fatalf("no match for %s in:\n%s", args[0], text)
	}
}
