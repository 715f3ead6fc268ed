//go:build integration

package packaging

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

const module = "github.com/weir/weir"

// run runs a program in dir, and returns what it printed.
func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return strings.TrimSpace(string(out))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func expect(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %.1000s", want, got)
		}
	}
}

// checkServes runs a serve command in an empty directory, uses both its ports,
// and stops it as systemd would.
func checkServes(t *testing.T, argv ...string) {
	t.Helper()
	port, httpPort := fmt.Sprint(testenv.FreePort(t)), fmt.Sprint(testenv.FreePort(t))
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.Env = t.TempDir(), t.Output(), []string{"WEIR_PORT=" + port, "WEIR_HTTP_PORT=" + httpPort}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait reports a process that has already died
		if err := cmd.Wait(); err != nil {
			t.Errorf("%q: %v", argv, err)
		}
	}()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", "127.0.0.1:"+httpPort)
		if err == nil {
			conn.Close()
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q: %v", argv, err)
		}
	}

	resptest.Dial(t, "127.0.0.1:"+port).Expect("XADD installed 1 a b", `"1-0"`)
	for path, want := range map[string]string{"/": "<title>Weir</title>", "/ui/js/main.js": "import", "/metrics": "weir_entries_added_total 1"} {
		response, err := http.Get("http://127.0.0.1:" + httpPort + path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(body), want) {
			t.Errorf("GET %s: %s %.300s", path, response.Status, body)
		}
	}
}

func TestIntegrationRelease(t *testing.T) {
	dist := t.TempDir()
	t.Setenv("DIST", dist)
	run(t, dist, filepath.Join(testenv.Root(), "scripts", "release"), "v1.2.3-rc.1", "linux/"+runtime.GOARCH)
	run(t, dist, "sha256sum", "--check", "SHA256SUMS")

	t.Run("archive", func(t *testing.T) {
		name := "weir_1.2.3-rc.1_linux_" + runtime.GOARCH
		run(t, dist, "tar", "-xzf", name+".tar.gz")
		program := filepath.Join(dist, name, "weir")
		expect(t, run(t, dist, program, "version"), "weir 1.2.3-rc.1 ")
		expect(t, run(t, dist, program, "version", "--json"), `"version":"1.2.3-rc.1"`)
		expect(t, read(t, dist, name, "LICENSE"), "Apache License")
		checkServes(t, program, "serve")
	})

	t.Run("deb", func(t *testing.T) {
		deb, root := "weir_1.2.3~rc.1_"+runtime.GOARCH+".deb", t.TempDir()
		expect(t, run(t, dist, "dpkg-deb", "--field", deb), "Package: weir\n", "Version: 1.2.3~rc.1\n")
		listing := run(t, dist, "dpkg-deb", "--contents", deb)
		if !regexp.MustCompile(`-rw-r----- root/root .* \./etc/weir/weir.conf`).MatchString(listing) {
			t.Errorf("weir.conf is not private:\n%s", listing)
		}
		run(t, dist, "dpkg-deb", "--extract", deb, root)
		expect(t, read(t, root, "usr/share/doc/weir/alerts.yml"), "WeirDown")

		start := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(read(t, root, "lib/systemd/system/weir.service"))
		argv := strings.Fields(start[1])
		for i, arg := range argv {
			if filepath.IsAbs(arg) {
				argv[i] = filepath.Join(root, arg)
			}
		}
		checkServes(t, argv...)
	})
}

// publishLocally makes the go command find the module, at version v0.9.9, in a
// local git repository that holds a copy of the checkout.
func publishLocally(t *testing.T) {
	repo := t.TempDir()
	git := []string{"git", "--git-dir", repo, "-c", "user.name=test", "-c", "user.email=test@example.invalid"}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	run(t, repo, "git", "init", "--quiet", "--bare", "--initial-branch=main")
	run(t, testenv.Root(), append(git, "--work-tree", ".", "add", "--all")...)
	run(t, testenv.Root(), append(git, "--work-tree", ".", "commit", "--quiet", "--message", "snapshot")...)
	run(t, repo, append(git, "tag", "v0.9.9")...)

	// The made-up version stays out of the real module cache, which serves the dependencies.
	proxies := "file://" + run(t, repo, "go", "env", "GOMODCACHE") + "/cache/download," + run(t, repo, "go", "env", "GOPROXY")
	for name, value := range map[string]string{
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.file://" + repo + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
		"GIT_ALLOW_PROTOCOL": "file", "GOPRIVATE": module, "GOPROXY": proxies, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(),
		// With the flags of scripts/release, the builds share compiled dependencies.
		"GOFLAGS": "-modcacherw -trimpath", "CGO_ENABLED": "0",
	} {
		t.Setenv(name, value)
	}
}

func TestIntegrationFromGit(t *testing.T) {
	publishLocally(t)

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		t.Setenv("GOBIN", bin)
		run(t, bin, "go", "install", module+"/cmd/weir@v0.9.9")
		checkServes(t, filepath.Join(bin, "weir"), "serve")
	})

	t.Run("import", func(t *testing.T) {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/importer")); err != nil {
			t.Fatal(err)
		}
		run(t, dir, "go", "mod", "init", "example.com/importer")
		run(t, dir, "go", "get", module+"@v0.9.9", module+"/worker@v0.9.9")
		expect(t, run(t, dir, "go", "run", ".", t.TempDir()), "received hello")
	})
}
