//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/testenv"
)

const (
	weir = "weir"
	nats = "nats"
)

// server is one server process and its data directory.
type server struct {
	name, addr, dir string
	argv, env       []string
	dialTLS         func() *conn // set if it has a TLS port
	httpURL         string       // set if it has an HTTP port
	others          []*server    // the rest of its cluster, which start and stop with it

	cmd    *exec.Cmd
	exited chan struct{}
}

// lastPort counts up through ports that the kernel does not hand to outgoing connections.
// It starts at random, so that two runs at once keep apart.
var lastPort = rand.N(10_000)

func freePort() (port string, err error) {
	for range 1000 {
		lastPort++
		port = strconv.Itoa(10_000 + lastPort%10_000)
		var l net.Listener
		if l, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, l.Close()
		}
	}
	return "", err
}

func newServer(opt options, name, row string) (*server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(opt.dir, name)
	if err != nil {
		return nil, err
	}
	s := &server{name: name, addr: "127.0.0.1:" + port, dir: dir, env: os.Environ()}
	if name == nats {
		s.argv = []string{filepath.Join(testenv.ToolsDir(), nats, "bin", "nats-server"), "--addr", "127.0.0.1", "--port", port}
		return s, nil
	}
	if name == weir {
		s.argv = append([]string{opt.weir, "serve", "--dir", dir, "--port", port, "--http-port", "0"}, opt.weirArgs...)
		if opt.fsync == "everysec" {
			s.argv = append(s.argv, "--appendfsync", "everysec")
		}
		if opt.profile != "" {
			s.env = append(s.env, "WEIR_CPU_PROFILE="+filepath.Join(opt.profile, row+".pprof"))
		}
		return s, nil
	}
	program := filepath.Join(testenv.ToolsDir(), name, "bin", name+"-server")
	s.argv = []string{program, "--dir", dir, "--port", port, "--bind", "127.0.0.1", "--save", "", "--logfile", os.DevNull}
	if opt.fsync != "none" {
		s.argv = append(s.argv, "--appendonly", "yes", "--appendfsync", opt.fsync)
	}
	return s, nil
}

// launch runs the process.
func (s *server) launch() error {
	log, err := os.Create(s.dir + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := exec.Command(s.argv[0], s.argv[1:]...), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = s.env, log, log
	// A group of its own lets stop reach the child that a peer forks to rewrite its log.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w (scripts/install-tools %s installs it)", err, s.name)
	}
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

// start runs the processes and returns once the first serves its data.
func (s *server) start() error {
	for _, each := range append([]*server{s}, s.others...) {
		if err := each.launch(); err != nil {
			return err
		}
	}
	for began := time.Now(); !s.ready(); {
		select {
		case <-s.exited:
			return fmt.Errorf("%s ended at start", s.name)
		default:
			// Often enough to time a restart to half a percent, and no more: polling takes CPU from the server.
			nap(time.Since(began) / 200)
		}
		if time.Since(began) > patience {
			return fmt.Errorf("%s was not ready after %v", s.name, patience)
		}
	}
	return nil
}

func (s *server) ready() bool {
	return catch(func() {
		c := dialBuffered(s.addr, 1024)
		defer c.close()
		if s.name != nats {
			c.do("DBSIZE") // refused while a peer loads its data
		}
	}) == nil
}

func (s *server) stop(sig syscall.Signal) {
	for _, other := range s.others {
		defer other.stop(sig)
	}
	if s.cmd == nil {
		return
	}
	_ = syscall.Kill(-s.cmd.Process.Pid, sig)
	select {
	case <-s.exited:
		s.cmd = nil
	case <-time.After(10 * time.Second):
		s.stop(syscall.SIGKILL)
	}
}

// cpu returns the time used by the server's threads, without forked children.
func (s *server) cpu() time.Duration {
	var ts unix.Timespec
	check(unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|2), &ts)) // the ID that clock_getcpuclockid(3) returns
	total := time.Duration(ts.Nano())
	for _, other := range s.others {
		total += other.cpu()
	}
	return total
}

func (s *server) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", s.cmd.Process.Pid, name) }

// statusField returns a number from a status file under /proc.
func statusField(path, field string) int {
	status, err := os.ReadFile(path)
	check(err)
	m := regexp.MustCompile(`(?m)^` + field + `:\s*(\d+)`).FindSubmatch(status)
	if m == nil {
		failf("%s has no %s: the server has ended", path, field)
	}
	return atoi(m[1])
}

func (s *server) residentBytes() int { return statusField(s.proc("status"), "VmRSS") << 10 }
func (s *server) peakBytes() int     { return statusField(s.proc("status"), "VmHWM") << 10 }

// wakeUps counts how often the server's threads have gone to sleep.
func (s *server) wakeUps() (total int) {
	threads, err := filepath.Glob(s.proc("task/*/status"))
	check(err)
	for _, path := range threads {
		total += statusField(path, "voluntary_ctxt_switches")
	}
	return total
}

func (s *server) descriptors() int {
	open, err := os.ReadDir(s.proc("fd"))
	check(err)
	return len(open)
}

// eachFile visits the data files. The server may delete one meanwhile.
func (s *server) eachFile(visit func(f *os.File)) {
	_ = filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if f, err := os.Open(path); err == nil {
				visit(f)
				_ = f.Close()
			}
		}
		return nil
	})
}

func (s *server) diskBytes() (total int) {
	s.eachFile(func(f *os.File) {
		var st unix.Stat_t
		check(unix.Fstat(int(f.Fd()), &st))
		total += int(st.Blocks) * 512
	})
	return total
}

// dropPageCache makes the next read of any data file go to the disk.
func (s *server) dropPageCache() {
	s.eachFile(func(f *os.File) { check(unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)) })
}
