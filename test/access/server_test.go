package access

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func expectRefusal(t *testing.T, want string, settings map[string]string) {
	t.Helper()
	b, err := weir.Open(weir.Options{Dir: t.TempDir(), Settings: settings, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_ = b.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%v: got %v, want %q", settings, err, want)
	}
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	must(t, err)
	stale.SetUnlinkOnClose(false)
	must(t, stale.Close())

	b := weirtest.Start(t, "port", "0", "unixsocket", path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 || b.URL() != "unix://"+path {
		t.Errorf("%v, %v, %s", info, err, b.URL())
	}
	expectRefusal(t, "in use", map[string]string{"unixsocket": path})
	conn, err := net.Dial("unix", path)
	must(t, err)
	resptest.Wrap(t, conn).Expect("CLIENT INFO", "/s:0 laddr=/")
	must(t, b.Close())
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket outlives the server")
	}
}

func TestListenersThatCannotOpen(t *testing.T) {
	file := writeFile(t, "precious")
	expectRefusal(t, "unixsocket", map[string]string{"unixsocket": file})
	if text, _ := os.ReadFile(file); string(text) != "precious" {
		t.Error("a file was replaced by the socket")
	}
	_, taken, _ := net.SplitHostPort(weirtest.Start(t).Addr())
	expectRefusal(t, "in use", map[string]string{"bind": "-127.0.0.1", "port": taken})
	expectRefusal(t, "nothing to listen on", map[string]string{"port": "0"})
	expectRefusal(t, "tls-cert-file and tls-key-file", map[string]string{
		"tls-port": strconv.Itoa(testenv.FreePort(t)), "tls-cert-file": file, "tls-key-file": file, "tls-auth-clients": "no",
	})
}

// The server here listens on a Unix socket only: with no port, bind opens nothing.
func TestPasswordCannotBeRemovedBeyondLoopback(t *testing.T) {
	path, users := filepath.Join(t.TempDir(), "s"), writeFile(t, "user default on >pw ~* &* +@all")
	weirtest.Start(t, "port", "0", "unixsocket", path, "bind", "*", "aclfile", users)
	conn, err := net.Dial("unix", path)
	must(t, err)
	c := resptest.Wrap(t, conn)
	c.Expect("AUTH pw", "+OK")
	must(t, os.WriteFile(users, nil, 0o600))
	for _, opening := range []string{`CONFIG SET requirepass ""`, "ACL SETUSER default nopass", "ACL LOAD"} {
		c.Expect(opening, "/^-ERR refusing to listen/")
	}
	c.Expect("AUTH default wrong", "/^-WRONGPASS/")
	c.Expect(`CONFIG SET protected-mode no requirepass ""`, "+OK")
	c.Expect("CONFIG SET protected-mode yes", "/^-ERR refusing to listen/")
}

func TestACLFile(t *testing.T) {
	path := writeFile(t, "user gone on nopass +ping\nuser kept on >hunter2 +ping\n")
	addr := weirtest.Start(t, "aclfile", path).Addr()
	admin, gone, kept := resptest.Dial(t, addr), resptest.Dial(t, addr), resptest.Dial(t, addr)
	gone.Expect("AUTH gone x", "+OK")
	kept.Expect("AUTH kept hunter2", "+OK")

	must(t, os.WriteFile(path, []byte("user kept on >hunter2 +echo\nuser bad +nope\n"), 0o600))
	admin.Expect("ACL LOAD", "/^-ERR .*line 2: user bad, rule 1: Unknown command/")
	kept.Expect("PING", "+PONG")

	must(t, os.WriteFile(path, []byte("user kept on >hunter2 +echo\n"), 0o600))
	admin.Expect("ACL LOAD", "+OK")
	kept.Expect("PING", "/^-NOPERM/")
	gone.Expect("PING", "(closed)")

	admin.Expect("ACL SETUSER added on >pw ~a (+get %R~b)", "+OK")
	admin.Expect("ACL SAVE", "+OK")
	if text, _ := os.ReadFile(path); strings.Contains(string(text), "hunter2") {
		t.Errorf("a password was saved in the clear: %s", text)
	}
	resptest.Dial(t, weirtest.Start(t, "aclfile", path).Addr()).Expect("ACL LIST", admin.Do("ACL", "LIST").String())
}

func TestDebianConfigFileServes(t *testing.T) {
	stock := filepath.Join(testenv.Root(), "internal", "config", "testdata", "debian.conf")
	server := testenv.Weir(t, writeFile(t, fmt.Sprintf("include %q\nrequirepass hunter2\n", stock)))
	c := resptest.Dial(t, server.Addr())
	c.Expect("AUTH hunter2", "+OK")
	c.Expect("CONFIG GET appendfsync", "[appendfsync everysec]")
	server.Stop()
	if log := server.Log(); strings.Count(log, "daemonize") != 1 || !strings.Contains(log, "everysec") || strings.Contains(log, "hunter2") {
		t.Errorf("log:\n%s", log)
	}
}

func TestShutdownKeepsWhatWasWritten(t *testing.T) {
	dir := t.TempDir()
	b := weirtest.Start(t, "dir", dir)
	c := resptest.Dial(t, b.Addr())
	c.SendRaw("SET k kept\r\nSHUTDOWN NOSAVE\r\nSET k late\r\n")
	<-b.Done()
	must(t, b.Close())
	if first, second := c.Receive(), c.Receive(); first.Text != "OK" || second.Kind != resptest.Closed {
		t.Errorf("got %v, then %v", first, second)
	}
	resptest.Dial(t, weirtest.Start(t, "dir", dir).Addr()).Expect("GET k", "kept")
}

func TestListenersThatDoNotReadAreDropped(t *testing.T) {
	for _, listen := range []string{"MONITOR", "CLIENT TRACKING ON BCAST"} {
		addr := weirtest.Start(t, "client-output-buffer-limit", "pubsub 1mb 0 0").Addr()
		deaf, writer := resptest.Dial(t, addr), resptest.Dial(t, addr)
		deaf.Do("HELLO", "3")
		deaf.Expect(listen, "+OK")
		key := strings.Repeat("k", 256<<10)
		for sent := 0; writer.Info("client_output_buffer_limit_disconnections") == "0"; sent++ {
			if writer.Do("INCR", key); sent > 400 {
				t.Fatalf("%s: still connected, 100 MB behind", listen)
			}
		}
	}
}

func TestClientSideCacheFollowsChangesAndExpiry(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{addr}})
	must(t, err)
	defer client.Close()
	writer := resptest.Dial(t, addr)
	for _, step := range [][2]string{{"SET k 1", "1"}, {"INCR k", "2"}, {"FLUSHDB", ""}, {"MSET k 3", "3"}, {"PEXPIRE k 20", ""}} {
		writer.Expect(step[0], "?")
		for deadline := time.Now().Add(time.Minute); ; {
			reply := client.DoCache(t.Context(), client.B().Get().Key("k").Cache(), time.Hour)
			if value, _ := reply.ToString(); value == step[1] && reply.IsCacheHit() {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("after %s the cache holds %q", step[0], value)
			}
		}
	}
}

func TestUsersOfTheGuide(t *testing.T) {
	guide, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "security.md"))
	must(t, err)
	_, users, _ := strings.Cut(string(guide), "```text\n")
	users, _, _ = strings.Cut(users, "```")
	c := resptest.Dial(t, weirtest.Start(t, "aclfile", writeFile(t, users)).Addr())
	for _, step := range [][2]string{
		{"PING", "/^-NOAUTH/"},
		{"AUTH producer producer-password", "+OK"},
		{"XADD orders 1-0 f v", "1-0"},
		{"PUBLISH events.shipped 1", ":0"},
		{"XRANGE orders - +", "/^-NOPERM/"},
		{"AUTH worker worker-password", "+OK"},
		{"XGROUP CREATE orders g 0", "+OK"},
		{"WEIR.GROUP SET orders g MAXDELIVERIES 3", "+OK"},
		{"WEIR.GROUP SET orders g DEADLETTER elsewhere", "/^-NOPERM/"},
		{"WEIR.CAPTURE ADD events.* orders", "/^-NOPERM/"},
		{"XREADGROUP GROUP g c STREAMS orders >", "[[orders [[1-0 [f v]]]]]"},
		{"CLIENT KILL TYPE normal", "/^-NOPERM/"},
		{"AUTH admin admin-password", "+OK"},
		{"ACL DRYRUN producer XRANGE orders - +", "/no permissions/"},
	} {
		c.Expect(step[0], step[1])
	}
}
