// Package badinput_test checks that a careless or broken client gets a clear
// answer, costs bounded memory, and disturbs nobody else. The broker runs in
// the test's process, so that its heap can be measured; the tests take turns.
package badinput_test

import (
	"math/rand/v2"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

const mib = 1 << 20

func liveHeapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// expectRefusal reads an error that mentions text, and then the end of the connection.
func expectRefusal(t *testing.T, c *resptest.Conn, text string) {
	t.Helper()
	if got := c.Receive(); got.Kind != resptest.Error || !strings.Contains(got.Text, text) {
		t.Fatalf("got %s, want an error about %q", got, text)
	}
	if got := c.Receive(); got.Kind != resptest.Closed {
		t.Fatalf("got %s, want the connection closed", got)
	}
}

func TestRequestsAreLimitedTo64MiB(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	over := resptest.Dial(t, addr)
	over.SendRaw("*2\r\n$4\r\nECHO\r\n$67108865\r\n")
	expectRefusal(t, over, "limited to 67108864 bytes")
	if got := resptest.Dial(t, addr).Do("PUBLISH", "c", strings.Repeat("x", 63*mib)); got.String() != ":0" {
		t.Fatalf("a request under the limit got %s", got)
	}
}

func TestTheLimitCountsAllArguments(t *testing.T) {
	c := resptest.Dial(t, weirtest.Start(t, "proto-max-bulk-len", "1mb").Addr())
	c.SendRaw("*3\r\n$3\r\nDEL\r\n$600000\r\n" + strings.Repeat("x", 600000) + "\r\n$600000\r\n")
	expectRefusal(t, c, "limited to 1048576 bytes")
}

func TestRequestsAreLimitedTo16KiBBeforeAuth(t *testing.T) {
	addr := weirtest.Start(t, "requirepass", "secret").Addr()
	stranger := resptest.Dial(t, addr)
	stranger.SendRaw("*2\r\n$4\r\nAUTH\r\n$16385\r\n")
	expectRefusal(t, stranger, "limited to 16384 bytes")

	// Clients send their first commands along with AUTH, not after its reply.
	user, large := resptest.Dial(t, addr), strings.Repeat("x", 100_000)
	user.SendRaw(resptest.Encode("AUTH", "secret") + resptest.Encode("ECHO", large))
	if auth, echo := user.Receive(), user.Receive(); auth.String() != "+OK" || echo.Text != large {
		t.Fatalf("got %s, then %.80s", auth, echo)
	}
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	c := resptest.Dial(t, weirtest.Start(t).Addr())
	c.SendRaw(strings.Repeat("x", 64<<10+1))
	expectRefusal(t, c, "too big inline request")
}

func TestDeclaredLengthsTakeNoMemory(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	before := liveHeapBytes()
	for range 20 {
		for _, opening := range []string{"*2\r\n$4\r\nECHO\r\n$60000000\r\nsome", "*9000000\r\n$3\r\nDEL\r\n"} {
			// The reply to PING shows that the server has read the same packet.
			c := resptest.Dial(t, addr)
			c.SendRaw("PING\r\n" + opening)
			if got := c.Receive(); got.String() != "+PONG" {
				t.Fatal(got)
			}
		}
	}
	if grown := liveHeapBytes() - before; grown > 16*mib {
		t.Fatalf("40 unfinished requests took %d MiB", grown/mib)
	}
}

func TestMaxClients(t *testing.T) {
	addr := weirtest.Start(t, "maxclients", "2").Addr()
	first, second := resptest.Dial(t, addr), resptest.Dial(t, addr)
	first.Expect("PING", "+PONG")
	second.Expect("PING", "+PONG")
	expectRefusal(t, resptest.Dial(t, addr), "max number of clients reached")
	first.Expect("INFO stats", `/\nrejected_connections:1\r/`)
	second.Close()
	first.Await("INFO clients", `/\nconnected_clients:1\r/`)
	resptest.Dial(t, addr).Expect("PING", "+PONG")
}

func TestHTTPRunsNothing(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodOptions} {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+addr, strings.NewReader("\r\nXADD s * f v\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		if response, err := http.DefaultClient.Do(request); err == nil {
			t.Errorf("%s got %s", method, response.Status)
		}
	}
	resptest.Dial(t, addr).Expect("DBSIZE", ":0")
}

func TestUnsupportedCommandsSaySo(t *testing.T) {
	c := resptest.Dial(t, weirtest.Start(t).Addr())
	for _, line := range []string{"GEOADD k 1 1 m", "PFADD k m", "setbit k 1 1", "DUMP k", "FUNCTION LIST", "HEXPIRE k 1 FIELDS 1 f"} {
		c.Expect(line, `/^-ERR .*(unsupported|not support)/`)
	}
}

func TestDamagedRequestsDisturbNobodyElse(t *testing.T) {
	addr := weirtest.Start(t).Addr()
	bystander := resptest.Dial(t, addr)
	bystander.Expect("XADD kept 1 f v", "1-0")
	intact := resptest.Encode("XADD", "s", "*", "f", "v") + "XRANGE s - +\r\n" + resptest.Encode("ECHO", "hello")
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		damaged := []byte(intact[:1+random.IntN(len(intact))])
		for range 3 {
			damaged[random.IntN(len(damaged))] = "*$\r\n-09\"\x00\xff"[random.IntN(10)]
		}
		c := resptest.Dial(t, addr)
		c.SendRaw(string(damaged))
		_ = c.Conn.(*net.TCPConn).CloseWrite()
		for c.Receive().Kind != resptest.Closed {
			continue // Receive checks that each reply is well formed.
		}
		c.Close()
	}
	bystander.Expect("XRANGE kept - +", "[[1-0 [f v]]]")
	bystander.Await("INFO clients", `/\nconnected_clients:1\r/`)
}
