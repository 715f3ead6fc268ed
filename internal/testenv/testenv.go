// Package testenv starts real servers for tests and benchmarks. They listen on
// loopback and end with the test. scripts/integration installs the programs;
// a missing one fails the test rather than skipping it.
package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"
)

// Root returns the checkout's top directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// ToolsDir returns the directory that scripts/integration installs into.
func ToolsDir() string {
	if dir := os.Getenv("WEIRTEST_TOOLS"); dir != "" {
		return dir
	}
	return filepath.Join(Root(), ".tools")
}

// Tool returns the path of a program in one of the installed environments,
// such as Tool(t, "redis", "redis-cli").
func Tool(t testing.TB, env, program string) string {
	t.Helper()
	path := filepath.Join(ToolsDir(), env, "bin", program)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run scripts/integration to install it", err)
	}
	return path
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// Server is a server process that speaks the Redis protocol.
type Server struct {
	Port int
	Dir  string

	t    testing.TB
	argv []string
	cmd  *exec.Cmd
}

// Redis starts Redis 8.8 with extra command-line arguments.
func Redis(t testing.TB, args ...string) *Server {
	return start(t, []string{Tool(t, "redis", "redis-server"), "--save", ""}, args)
}

// Valkey starts Valkey 9.1 with extra command-line arguments.
func Valkey(t testing.TB, args ...string) *Server {
	return start(t, []string{Tool(t, "valkey", "valkey-server"), "--save", ""}, args)
}

func start(t testing.TB, program, args []string) *Server {
	t.Helper()
	s := &Server{Port: FreePort(t), Dir: t.TempDir(), t: t}
	s.argv = append(program, "--bind", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--dir", s.Dir)
	s.argv = append(s.argv, args...)
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return fmt.Sprintf("127.0.0.1:%d", s.Port) }

// URL returns the server's redis:// URL.
func (s *Server) URL() string { return "redis://" + s.Addr() }

// Start runs the process, again after Kill, and waits until it listens.
func (s *Server) Start() {
	s.t.Helper()
	s.cmd = exec.Command(s.argv[0], s.argv[1:]...)
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("tcp", s.Addr())
		if err == nil {
			conn.Close()
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%v did not start: %v", s.argv, err)
		}
	}
}

// Kill ends the process with SIGKILL and waits for it.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}
