// Package testenv starts real servers for tests and benchmarks. They listen on
// loopback and end with the test. scripts/integration installs the programs;
// a missing one fails the test rather than skipping it.
package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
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

// FreePort reserves a loopback port until the test ends. It lies below the range
// that the kernel hands to outgoing connections, and holding the UDP port of the
// same number keeps other test processes off it, even while a server restarts.
func FreePort(t testing.TB) int {
	t.Helper()
	return FreePortWith(t)
}

// FreePortWith is FreePort, and also reserves the ports at these distances above it.
func FreePortWith(t testing.TB, offsets ...int) int {
	t.Helper()
	const first, end = 20000, 32000
	offsets = append([]int{0}, offsets...)
	for range 1000 {
		port := first + rand.IntN(end-first-slices.Max(offsets))
		if !slices.ContainsFunc(offsets, func(offset int) bool { return !reserve(t, port+offset) }) {
			return port
		}
	}
	t.Fatal("no loopback port is free")
	return 0
}

func reserve(t testing.TB, port int) (free bool) {
	addr := fmt.Sprintf("127.0.0.1:%d", port)
	claim, err := net.ListenPacket("udp", addr)
	if err != nil {
		return false
	}
	t.Cleanup(func() { claim.Close() })
	// A process forked meanwhile would keep the port until its exec. On some other
	// systems Listen takes this lock itself.
	if runtime.GOOS == "linux" {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	l, err := net.Listen("tcp", addr)
	return err == nil && l.Close() == nil
}

// Server is a server process that speaks the Redis protocol.
type Server struct {
	Port int
	Dir  string

	t    testing.TB
	argv []string
	cmd  *exec.Cmd
	log  string     // path of the process's output
	exit chan error // receives the result of the running process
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
	s := &Server{Port: FreePort(t), Dir: t.TempDir(), t: t, log: filepath.Join(t.TempDir(), "log")}
	s.argv = append(program, "--bind", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--dir", s.Dir)
	s.argv = append(s.argv, args...)
	t.Cleanup(func() {
		s.Kill()
		if log := s.Log(); t.Failed() && log != "" {
			t.Logf("%s ended with:\n%s", filepath.Base(s.argv[0]), log[max(0, len(log)-4000):])
		}
	})
	s.Start()
	return s
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return fmt.Sprintf("127.0.0.1:%d", s.Port) }

// URL returns the server's redis:// URL.
func (s *Server) URL() string { return "redis://" + s.Addr() }

// Pid returns the running process's ID.
func (s *Server) Pid() int { return s.cmd.Process.Pid }

// Log returns what the process has printed since it last started.
func (s *Server) Log() string {
	data, _ := os.ReadFile(s.log) // There is none if it never started.
	return string(data)
}

// Start runs the process, again after Kill or Stop, and waits until it listens.
func (s *Server) Start() {
	s.t.Helper()
	log, err := os.Create(s.log)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd, exit := exec.Command(s.argv[0], s.argv[1:]...), make(chan error, 1)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd, s.exit = cmd, exit
	go func() { exit <- cmd.Wait() }()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(2 * time.Millisecond) {
		conn, err := net.Dial("tcp", s.Addr())
		if err == nil {
			conn.Close()
			return
		}
		if len(exit) > 0 || time.Now().After(deadline) {
			s.t.Fatalf("%v did not start: %v", s.argv, err)
		}
	}
}

// Kill ends the process with SIGKILL and waits for it.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exit
		s.cmd = nil
	}
}

// Stop ends the process with SIGTERM, and fails the test unless it exits cleanly.
func (s *Server) Stop() {
	s.t.Helper()
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case err := <-s.exit:
		s.cmd = nil
		if err != nil {
			s.t.Fatalf("%v after SIGTERM: %v", s.argv, err)
		}
	case <-time.After(30 * time.Second):
		s.t.Fatalf("%v did not stop on SIGTERM", s.argv)
	}
}
