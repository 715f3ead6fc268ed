//go:build integration

package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/testenv"
)

// cable forwards connections, and can cut them all.
type cable struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
}

func newCable(t *testing.T, target string) *cable {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cable{Listener: l}
	t.Cleanup(func() { l.Close(); c.cut() })
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			c.mu.Lock()
			c.conns = append(c.conns, near, far)
			c.mu.Unlock()
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			go func() { _, _ = io.Copy(far, near); far.Close() }()
		}
	}()
	return c
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.conns = nil
}

// blankSite serves an empty page, to give scripts an origin.
func blankSite(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>") }))
	t.Cleanup(site.Close)
	return site.URL
}

func evaluate[T any](t *testing.T, browser context.Context, script string) T {
	t.Helper()
	result, err := chromedp.Run(browser, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	must(t, err)
	return result
}

// docsScript returns the JavaScript of docs/http.md, which defines followEvents and followSocket.
func docsScript(t *testing.T) string { return strings.Join(docsBlocks(t, "js"), "\n") }

func TestIntegrationBrowser(t *testing.T) {
	t.Parallel()
	site, port := blankSite(t), strconv.Itoa(testenv.FreePort(t))
	server := testenv.Weir(t, "--http-port", port, "--http-origins", site, "--requirepass", "pw", "--http-token-secret", secret)
	link := newCable(t, "127.0.0.1:"+port)
	token, err := gateway.MintToken(secret, "", gateway.Scope{Streams: gateway.Grants{Read: []string{"orders"}}}, time.Hour)
	must(t, err)
	browser := testenv.Chromium(t)
	must(t, chromedp.Do(browser, chromedp.Navigate(site)))
	evaluate[bool](t, browser, docsScript(t)+fmt.Sprintf(`
		var base = "http://%s", token = %q, seen = {native: [], events: [], socket: []}, gaps = 0;
		var source = new EventSource(base + "/v1/streams/orders/events?access_token=" + token), readies = 0;
		source.onmessage = event => seen.native.push(JSON.parse(event.data).n);
		source.addEventListener("ready", () => readies++);
		source.addEventListener("gap", () => gaps++);
		followEvents(base, "orders", async () => token, fields => seen.events.push(fields.n), () => gaps++, "0-0");
		followSocket(base, "orders", async () => token, fields => seen.socket.push(fields.n), () => gaps++, "0-0");
		true`, link.Addr(), token))
	eventually(t, "the page follows", func() bool { return evaluate[int](t, browser, "readies") == 1 })

	// The first cut comes before the first entry, when the browser has only the position it was given.
	link.cut()
	var written atomic.Int64
	stop := produce(t, "http://default:pw@127.0.0.1:"+port+"/v1/streams/orders", &written)
	await := func(n int64) {
		eventually(t, fmt.Sprint("the page has ", n, " entries"), func() bool {
			return evaluate[int64](t, browser, "Math.min(...Object.values(seen).map(list => list.length))") >= n
		})
	}
	for _, disturb := range []func(){link.cut, func() { server.Kill(); server.Start() }, func() { server.Stop(); server.Start() }} {
		await(written.Load() + 20)
		disturb()
	}
	await(written.Load() + 20)
	stop()
	await(written.Load())

	want := make([]string, written.Load())
	for n := range want {
		want[n] = strconv.Itoa(n)
	}
	for name, got := range evaluate[map[string][]string](t, browser, "seen") {
		if !slices.Equal(got, want) {
			t.Errorf("%s: want 0 to %d, once each and in order; got %v", name, len(want)-1, got)
		}
	}
	if readies, gaps := evaluate[int](t, browser, "readies"), evaluate[int](t, browser, "gaps"); readies < 5 || gaps != 0 {
		t.Errorf("%d connections and %d gaps; want 5 or more, and none", readies, gaps)
	}
}

// produce appends 0, 1, 2… until stopped, repeating each until it is confirmed.
func produce(t *testing.T, url string, written *atomic.Int64) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		for confirmed := true; t.Context().Err() == nil && (ctx.Err() == nil || !confirmed); time.Sleep(5 * time.Millisecond) {
			n := strconv.FormatInt(written.Load(), 10)
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(`{"n":`+n+`}`))
			req.Header.Set("Idempotency-Key", n)
			resp, err := http.DefaultClient.Do(req)
			if err == nil {
				_, _ = io.Copy(io.Discard, resp.Body)
				resp.Body.Close()
			}
			if confirmed = err == nil && resp.StatusCode == http.StatusCreated; confirmed {
				written.Add(1)
			}
		}
	})
	t.Cleanup(wg.Wait)
	return func() { cancel(); wg.Wait() }
}

func TestIntegrationForeignPageInBrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t, startWeir(t))
	browser := testenv.Chromium(t)
	attempt := func(site string) string {
		must(t, chromedp.Do(browser, chromedp.Navigate(site)))
		return evaluate[string](t, browser, fmt.Sprintf(`(async base => {
			await fetch(base + "/v1/streams/s", {method: "POST", mode: "no-cors", body: '{"a":1}'});
			const opens = c => new Promise(done => { c.onopen = () => done("open"); c.onerror = () => done("refused"); });
			return [
				await opens(new EventSource(base + "/v1/streams/s/events")),
				await opens(new WebSocket(base.replace("http", "ws") + "/v1/ws")),
			].join();
		})(%q)`, r.url))
	}
	listed := blankSite(t)
	r.start("http-origins", listed)
	like(t, attempt(blankSite(t))+" "+r.do("XLEN @s"), "refused,refused 0")
	like(t, attempt(listed)+" "+r.do("XLEN @s"), "open,open 1")
}

// TestIntegrationNginx uses the configuration in docs/http.md, which leaves buffering on.
func TestIntegrationNginx(t *testing.T) {
	t.Parallel()
	r := newRig(t, startWeir(t))
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // not on an ordinary user's PATH
	}
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	location := strings.ReplaceAll(docsBlocks(t, "nginx")[0], "http://127.0.0.1:8379", r.url)
	must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, `
		daemon off; master_process off; pid pid; events {}
		http {
			access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
			server { listen %s; %s location /bare/ { proxy_pass %s/; } }
		}`, address, location, r.url), 0o600))
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = t.Output()
	must(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	eventually(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})

	r.url = "http://" + address
	for path, key := range map[string]string{"/v1/streams/a%2Fb/events": "a/b", "/bare/v1/streams/c/events": "c"} {
		stream := r.events(path)
		stream.expect(ready("0-0"))
		for n := 1; n <= 5; n++ { // each must arrive before the next is written
			r.add(key, n, n)
			stream.expectEntries(n, n)
		}
		stream = r.events(path, "Last-Event-ID: 3-0")
		stream.expect(ready("3-0"))
		stream.expectEntries(4, 5)
	}
	r.socket("").ask(`{"op":"subscribe","ref":"a","stream":"c"}`, `{"type":"ready","ref":"a","cursor":"5-0"}`)
}
