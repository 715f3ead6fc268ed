package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/weirtest"
)

func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return blocks
}

// TestDocsSession runs the session that opens docs/cli.md. IDs, sizes and
// alignment may differ.
func TestDocsSession(t *testing.T) {
	url := weirtest.Start(t).URL()
	varying := regexp.MustCompile(`\d{13}-\d+|\d+ B\b| +`)
	for _, step := range strings.Split(codeBlocks(t, "cli.md", "console")[0], "$ weir ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		got, err := exec.Command("weir", append(strings.Fields(line), "--url", url)...).CombinedOutput()
		if err != nil || varying.ReplaceAllString(string(got), "_") != varying.ReplaceAllString(want, "_") {
			t.Errorf("weir %s: %v\n%swant:\n%s", line, err, got, want)
		}
	}
}

// TestDocsCommandLines parses the examples that name other machines or never
// end, in the manual and in --help.
func TestDocsCommandLines(t *testing.T) {
	var examples []string
	for _, page := range []string{"cli.md", "durability.md", "migration.md", "operations.md", "replication.md"} {
		examples = append(examples, codeBlocks(t, page, "sh")...)
	}
	for _, verb := range rootCommand().Commands() {
		for _, sub := range append(verb.Commands(), verb) {
			examples = append(examples, sub.Example)
		}
	}
	command, word := regexp.MustCompile(`(?m)^ *weir ([^<>|#\n]*)`), regexp.MustCompile(`'[^']*'|\S+`)
	for _, match := range command.FindAllStringSubmatch(strings.Join(examples, "\n"), -1) {
		verb, args, err := rootCommand().Find(word.FindAllString(match[1], -1))
		if err == nil {
			err = verb.ParseFlags(args)
		}
		if err = errors.Join(err, verb.ValidateArgs(verb.Flags().Args()), verb.ValidateRequiredFlags(), verb.ValidateFlagGroups()); err != nil {
			t.Errorf("%s: %v", match[0], err)
		}
	}
}
