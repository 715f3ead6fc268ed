package script_test

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

func TestExamplesInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/scripting.md")
	if err != nil {
		t.Fatal(err)
	}
	conn := resptest.Dial(t, weirtest.Start(t).Addr())
	lines, examples := strings.Split(string(page), "\n"), 0
	for i, line := range lines {
		if command, ok := strings.CutPrefix(line, "> "); ok {
			// The manual shortens a script's error to its start.
			if start, shortened := strings.CutSuffix(lines[i+1], " ..."); shortened {
				conn.Expect(command, "/^"+start+"/")
			} else {
				conn.Expect(command, lines[i+1])
			}
			examples++
		}
	}
	if examples == 0 {
		t.Error("the manual has no examples")
	}
}
