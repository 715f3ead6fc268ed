//go:build unix

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// nobody is the user and group that PostgreSQL runs as, since it refuses root.
const nobody = 65534

// Postgres starts PostgreSQL with an empty database, and returns its URL.
func Postgres(t testing.TB) string {
	t.Helper()
	// The parent of t.TempDir is closed to other users.
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	var user *syscall.Credential
	if os.Geteuid() == 0 {
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(Tool(t, "postgres", program), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: user}
		return cmd
	}
	if out, err := command("initdb", "-D", dir, "-U", "weir", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v (as root, %s must be open to other users)\n%s", err, ToolsDir(), out)
	}

	port := FreePort(t)
	server := command("postgres", "-D", dir, "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "",
		"-c", "fsync=off", "-c", "max_connections=200")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT) // unlike SIGKILL, this ends its children too
		_ = server.Wait()
	})
	url := fmt.Sprintf("postgres://weir@127.0.0.1:%d/postgres?sslmode=disable", port)
	for deadline := time.Now().Add(time.Minute); command("pg_isready", "-d", url).Run() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("PostgreSQL did not start")
		}
	}
	return url
}
