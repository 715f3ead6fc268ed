package kill_test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

func TestTheDirectoryIsPrivateAndLockedWhileTheServerLives(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	server := testenv.Weir(t, "--dir", dir)
	resptest.Dial(t, server.Addr()).Expect("XADD s 1 f v", "1-0")

	port := strconv.Itoa(testenv.FreePort(t))
	second := exec.CommandContext(t.Context(), testenv.WeirProgram(t), "serve", "--dir", dir, "--port", port, "--http-port", "0")
	if out, err := second.CombinedOutput(); err == nil || !strings.Contains(string(out), dir) {
		t.Errorf("a second server on the same directory ended with %v: %s", err, out)
	}

	server.Kill()
	server.Start()
	resptest.Dial(t, server.Addr()).Expect("XLEN s", ":1")
	server.Stop()

	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
