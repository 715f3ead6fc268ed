package access

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trusting returns a client's configuration, which presents client if that is not nil.
func trusting(server testenv.Identity, client *testenv.Identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(server.Leaf)
	if client != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificate, nil }
	}
	return config
}

func startTLS(t *testing.T, server testenv.Identity, settings ...string) (addr string) {
	t.Helper()
	b := weirtest.Start(t, append([]string{"port", "0", "tls-port", strconv.Itoa(testenv.FreePort(t)),
		"tls-cert-file", server.CertFile, "tls-key-file", server.KeyFile}, settings...)...)
	if b.URL() != "rediss://"+b.Addr() {
		t.Errorf("URL is %s", b.URL())
	}
	return b.Addr()
}

// answers sends PING: in TLS 1.3 a refused certificate shows only on the first read.
func answers(addr string, config *tls.Config) bool {
	conn, err := tls.Dial("tcp", addr, config)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, "PING\r\nQUIT\r\n")
	reply, _ := io.ReadAll(conn)
	return strings.HasPrefix(string(reply), "+PONG")
}

func TestClientCertificates(t *testing.T) {
	server, known, stranger := testenv.NewIdentity(t, t.TempDir()), testenv.NewIdentity(t, t.TempDir()), testenv.NewIdentity(t, t.TempDir())
	for _, c := range []struct {
		settings            []string
		anonymous, stranger bool
	}{
		{[]string{"tls-ca-cert-file", known.CertFile}, false, false},
		{[]string{"tls-ca-cert-dir", filepath.Dir(known.CertFile)}, false, false},
		{[]string{"tls-ca-cert-file", known.CertFile, "tls-auth-clients", "optional"}, true, false},
		{[]string{"tls-auth-clients", "no"}, true, true},
	} {
		addr := startTLS(t, server, c.settings...)
		got := [...]bool{answers(addr, trusting(server, &known)), answers(addr, trusting(server, nil)), answers(addr, trusting(server, &stranger))}
		if want := [...]bool{true, c.anonymous, c.stranger}; got != want {
			t.Errorf("%v: known, anonymous and stranger are admitted %v, want %v", c.settings, got, want)
		}
	}
}

func TestTLSVersionsAndPlainText(t *testing.T) {
	server := testenv.NewIdentity(t, t.TempDir())
	old := trusting(server, nil)
	old.MaxVersion = tls.VersionTLS12
	if !answers(startTLS(t, server, "tls-auth-clients", "no"), old) {
		t.Error("TLS 1.2 is refused by default")
	}
	addr := startTLS(t, server, "tls-auth-clients", "no", "tls-protocols", "TLSv1.3")
	if answers(addr, old) {
		t.Error("TLS 1.2 is admitted against tls-protocols")
	}
	resptest.Dial(t, addr).Expect("PING", "(closed)")
}

func TestLargeMessageAndBlockingOverTLS(t *testing.T) {
	server := testenv.NewIdentity(t, t.TempDir())
	addr := startTLS(t, server, "tls-auth-clients", "no")
	connect := func() *resptest.Conn {
		conn, err := tls.Dial("tcp", addr, trusting(server, nil))
		must(t, err)
		return resptest.Wrap(t, conn)
	}
	reader, writer, payload := connect(), connect(), strings.Repeat("0123456789", 300_000)
	reader.Send("BLPOP", "jobs", "0")
	writer.Await("INFO clients", "/blocked_clients:1/")
	writer.Do("RPUSH", "jobs", payload)
	if got := reader.Receive(); len(got.Items) != 2 || got.Items[1].Text != payload {
		t.Errorf("got %.100v", got)
	}
}

func TestRenewedCertificateNeedsNoRestart(t *testing.T) {
	dir := t.TempDir()
	first := testenv.NewIdentity(t, dir)
	addr := startTLS(t, first, "tls-auth-clients", "no")
	touch := func(hours int) {
		must(t, os.Chtimes(first.CertFile, time.Time{}, time.Now().Add(time.Duration(hours)*time.Hour)))
	}

	must(t, os.WriteFile(first.CertFile, []byte("half written"), 0o600))
	if touch(1); !answers(addr, trusting(first, nil)) {
		t.Error("a broken file took the old certificate away")
	}
	second := testenv.NewIdentity(t, dir)
	if touch(2); !answers(addr, trusting(second, nil)) {
		t.Error("the new certificate is not served")
	}
}

// trickle delivers each write in pieces, so that records arrive in parts.
type trickle struct{ net.Conn }

func (c trickle) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, 7) {
		if _, err := c.Conn.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// hoard sends nothing until its next read, so that the end of the handshake,
// the requests and the goodbye arrive together.
type hoard struct {
	net.Conn
	held []byte
}

func (c *hoard) Write(p []byte) (int, error) {
	c.held = append(c.held, p...)
	return len(p), nil
}

func (c *hoard) SetWriteDeadline(time.Time) error { return nil }

func (c *hoard) Read(p []byte) (int, error) {
	if held := c.held; len(held) > 0 {
		c.held = nil
		if _, err := c.Conn.Write(held); err != nil {
			return 0, err
		}
	}
	return c.Conn.Read(p)
}

func TestTLSRecordsInAnyPieces(t *testing.T) {
	server := testenv.NewIdentity(t, t.TempDir())
	addr, config := startTLS(t, server, "tls-auth-clients", "no"), trusting(server, nil)
	config.ServerName = "127.0.0.1"
	for _, wrap := range []func(net.Conn) net.Conn{
		func(c net.Conn) net.Conn { return trickle{c} },
		func(c net.Conn) net.Conn { return &hoard{Conn: c} },
	} {
		conn := tls.Client(wrap(resptest.Dial(t, addr).Conn), config)
		c := resptest.Wrap(t, conn)
		c.SendRaw("SET k v\r\nGET k\r\n")
		must(t, conn.CloseWrite())
		if got := c.Receive().String() + c.Receive().String() + c.Receive().String(); got != "+OKv(closed)" {
			t.Errorf("got %s", got)
		}
	}
}

// The replies outgrow the socket's buffers many times over, and the last of
// them is followed by the end of the connection.
func TestTLSClientThatReadsLate(t *testing.T) {
	server := testenv.NewIdentity(t, t.TempDir())
	conn, err := tls.Dial("tcp", startTLS(t, server, "tls-auth-clients", "no"), trusting(server, nil))
	must(t, err)
	c := resptest.Wrap(t, conn)
	payload := func(i int) string { return strings.Repeat(strconv.Itoa(i), i*i%40_000) }
	for i := range 400 {
		c.Send("ECHO", payload(i))
	}
	c.Send("QUIT")
	for i := range 400 {
		if got := c.Receive(); got.Text != payload(i) {
			t.Fatalf("reply %d is %.50v", i, got)
		}
	}
	if got := c.Receive().String() + c.Receive().String(); got != "+OK(closed)" {
		t.Errorf("got %s", got)
	}
}

func TestUnfinishedHandshakeCanBeKilled(t *testing.T) {
	server := testenv.NewIdentity(t, t.TempDir())
	addr := startTLS(t, server, "tls-auth-clients", "no")
	silent := resptest.Dial(t, addr)
	conn, err := tls.Dial("tcp", addr, trusting(server, nil))
	must(t, err)
	resptest.Wrap(t, conn).Await("CLIENT KILL TYPE normal", ":1")
	if got := silent.Receive(); got.Kind != resptest.Closed {
		t.Errorf("got %v", got)
	}
}
