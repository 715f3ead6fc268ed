package testenv

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// buildWeir relies on go.mod naming cmd/weir as a tool: the go command then keeps
// the executable in its cache, and every test process shares one build.
var buildWeir = sync.OnceValues(func() (string, error) {
	if err := dependOnSources(); err != nil {
		return "", err
	}
	var problems strings.Builder
	cmd := exec.Command("go", "tool", "-n", "weir")
	cmd.Dir, cmd.Stderr = Root(), &problems
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("build weir: %w\n%s", err, &problems)
	}
	return strings.TrimSpace(string(path)), nil
})

// dependOnSources lists the source directories. go test notes what a test opens,
// and so does not reuse a result that came from an older executable.
func dependOnSources() error {
	return filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "testdata") {
			return filepath.SkipDir
		}
		return err
	})
}

// WeirProgram returns the path of the weir executable, built from this checkout.
func WeirProgram(t testing.TB) string {
	t.Helper()
	path, err := buildWeir()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Weir starts "weir serve" with extra command-line arguments. HTTP is off
// unless they turn it on: its automatic port could be another test's.
func Weir(t testing.TB, args ...string) *Server {
	t.Helper()
	return start(t, []string{WeirProgram(t), "serve", "--http-port", "0"}, args)
}
