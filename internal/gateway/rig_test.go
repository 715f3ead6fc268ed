package gateway_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/weirtest"
)

const (
	patience = time.Minute
	secret   = "0123456789abcdef0123456789abcdef"
)

// rig is a gateway in front of a server, with a direct connection beside it.
type rig struct {
	*testing.T
	serverURL string
	server    valkey.Client
	gateway   *gateway.Gateway
	client    *http.Client
	url       string
	login     httpaccess.Credentials // for token holders

	requestTimeout time.Duration // zero for patience
}

func newRig(t *testing.T, serverURL string) *rig {
	server, err := dial.Open(serverURL)
	must(t, err)
	t.Cleanup(server.Close)
	r := &rig{T: t, serverURL: serverURL, server: server, client: &http.Client{Transport: &http.Transport{}, Timeout: patience}}
	r.start()
	return r
}

// start replaces the gateway with one that has these settings: names and values in turn.
func (r *rig) start(settings ...string) {
	r.Helper()
	login := r.login
	o := gateway.Options{Settings: config.Default(), Logger: slog.New(slog.DiscardHandler)}
	o.TokenLogin = func() httpaccess.Credentials { return login }
	for pair := range slices.Chunk(settings, 2) {
		must(r, o.Settings.Set(pair[0], pair[1]))
	}
	var err error
	o.Server, err = dial.Option(r.serverURL)
	must(r, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(r, err)
	r.gateway, err = gateway.StartQuick(o, l, cmp.Or(r.requestTimeout, patience))
	must(r, err)
	r.Cleanup(r.gateway.Close)
	r.Cleanup(r.client.CloseIdleConnections)
	r.url = r.gateway.URL()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// like fails unless got is want, in which … stands for any text.
func like(t testing.TB, got, want string) {
	t.Helper()
	if !matches(got, want) {
		t.Fatalf("\n got %.600s\nwant %.600s", got, want)
	}
}

func matches(got, want string) bool {
	if !strings.Contains(want, "…") {
		return got == want
	}
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// command builds a command. The word that starts with @ is its key.
func (r *rig) command(words ...string) valkey.Completed {
	cmd := r.server.B().Arbitrary(words[0])
	for _, word := range words[1:] {
		if key, ok := strings.CutPrefix(word, "@"); ok {
			cmd = cmd.Keys(key)
		} else {
			cmd = cmd.Args(word)
		}
	}
	return cmd.Build()
}

// do runs commands, given as lines of words, on the server, and returns the last reply.
func (r *rig) do(lines ...string) (last string) {
	r.Helper()
	var commands valkey.Commands
	for _, line := range lines {
		commands = append(commands, r.command(strings.Fields(line)...))
	}
	for _, result := range r.server.DoMulti(r.Context(), commands...) {
		reply, err := result.ToAny()
		must(r, err)
		last = fmt.Sprint(reply)
	}
	return last
}

// add appends the entries from-0 to to-0, each with its number in the field n.
func (r *rig) add(key string, from, to int) {
	r.Helper()
	var lines []string
	for n := from; n <= to; n++ {
		lines = append(lines, fmt.Sprintf("XADD @%s %d-0 n %[2]d", key, n))
	}
	r.do(lines...)
}

// send makes a request, given as "METHOD path", with headers as "Name: value".
func (r *rig) send(line, body string, headers ...string) *http.Response {
	r.Helper()
	method, path, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body))
	must(r, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			req.Host = value
		} else {
			req.Header.Add(name, value)
		}
	}
	resp, err := r.client.Do(req)
	must(r, err)
	return resp
}

// call is send, returning "status body".
func (r *rig) call(line, body string, headers ...string) string {
	r.Helper()
	resp := r.send(line, body, headers...)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(r, err)
	return fmt.Sprintf("%d %s", resp.StatusCode, strings.TrimSpace(string(text)))
}

func failure(status int, code string) string {
	return fmt.Sprintf(`%d {"error":{"code":%q,"message":"…"}}`, status, code)
}

// conversation is the receiving end of an event stream or a WebSocket.
type conversation struct {
	t    testing.TB
	next func() string // skips heartbeats
}

func (c conversation) expect(wants ...string) {
	c.t.Helper()
	for _, want := range wants {
		like(c.t, c.next(), want)
	}
}

type events struct {
	conversation
	*http.Response
	lines *bufio.Reader
}

// events opens an event stream. An event reads as its lines joined by " | ".
func (r *rig) events(path string, headers ...string) *events {
	r.Helper()
	resp := r.send("GET "+path, "", headers...)
	r.Cleanup(func() { resp.Body.Close() })
	like(r, resp.Status+" "+resp.Header.Get("Content-Type"), "200 OK text/event-stream")
	e := &events{Response: resp, lines: bufio.NewReader(resp.Body)}
	e.conversation = conversation{r, func() string {
		var lines []string
		for {
			line, err := e.lines.ReadString('\n')
			switch {
			case err != nil:
				return err.Error()
			case line == "\n" && len(lines) > 0:
				return strings.Join(lines, " | ")
			case line != "\n" && line != ":\n" && line != "retry: 1000\n":
				lines = append(lines, strings.TrimSuffix(line, "\n"))
			}
		}
	}}
	return e
}

func (e *events) expectEntries(from, to int) {
	e.t.Helper()
	for n := from; n <= to; n++ {
		e.expect(fmt.Sprintf(`id: %d-0 | data: {"n":"%[1]d"}`, n))
	}
}

func ready(cursor string) string {
	return fmt.Sprintf(`event: ready | id: %s | data: {"cursor":"%[1]s"}`, cursor)
}

func gap(cursor, reason string) string {
	return fmt.Sprintf(`event: gap | id: %s | data: {"reason":%q}`, cursor, reason)
}

func closed(code string) string {
	return fmt.Sprintf(`event: closed | data: {"error":{"code":%q,"message":"…"}}`, code)
}

const channelReady = "event: ready | id: live | data: {}"

type socket struct {
	conversation
	conn *websocket.Conn
	ctx  context.Context
}

func (r *rig) socket(query string) *socket {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	r.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, r.url+"/v1/ws"+query, &websocket.DialOptions{HTTPClient: r.client})
	must(r, err)
	r.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	return &socket{conn: conn, ctx: ctx, conversation: conversation{r, func() string {
		for {
			_, message, err := conn.Read(ctx)
			if err != nil {
				return fmt.Sprintf("closed %d", websocket.CloseStatus(err))
			}
			if string(message) != `{"type":"heartbeat"}` {
				return string(message)
			}
		}
	}}}
}

// ask sends a request and checks the messages that follow.
func (s *socket) ask(request string, wants ...string) {
	s.t.Helper()
	must(s.t, s.conn.Write(s.ctx, websocket.MessageText, []byte(request)))
	s.expect(wants...)
}

func startWeir(t *testing.T) string { return weirtest.Start(t).URL() }

type scenario struct {
	name string
	run  func(*rig)
}

// runScenarios gives each scenario a gateway, and a server from start.
func runScenarios(t *testing.T, start func(*testing.T) (url string), scenarios ...scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(newRig(t, start(t)))
		})
	}
}
