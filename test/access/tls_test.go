package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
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

// identity is a self-signed certificate for 127.0.0.1, which is its own authority.
type identity struct {
	tls.Certificate
	certFile, keyFile string
}

func newIdentity(t *testing.T, dir string) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	id := identity{certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	must(t, os.WriteFile(id.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	must(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	id.Certificate, err = tls.LoadX509KeyPair(id.certFile, id.keyFile)
	must(t, err)
	return id
}

// trusting returns a client's configuration, which presents client if that is not nil.
func trusting(server identity, client *identity) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(server.Leaf)
	if client != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificate, nil }
	}
	return config
}

func startTLS(t *testing.T, server identity, settings ...string) (addr string) {
	t.Helper()
	b := weirtest.Start(t, append([]string{"port", "0", "tls-port", strconv.Itoa(testenv.FreePort(t)),
		"tls-cert-file", server.certFile, "tls-key-file", server.keyFile}, settings...)...)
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
	server, known, stranger := newIdentity(t, t.TempDir()), newIdentity(t, t.TempDir()), newIdentity(t, t.TempDir())
	for _, c := range []struct {
		settings            []string
		anonymous, stranger bool
	}{
		{[]string{"tls-ca-cert-file", known.certFile}, false, false},
		{[]string{"tls-ca-cert-dir", filepath.Dir(known.certFile)}, false, false},
		{[]string{"tls-ca-cert-file", known.certFile, "tls-auth-clients", "optional"}, true, false},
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
	server := newIdentity(t, t.TempDir())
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
	server := newIdentity(t, t.TempDir())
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
	first := newIdentity(t, dir)
	addr := startTLS(t, first, "tls-auth-clients", "no")
	touch := func(hours int) {
		must(t, os.Chtimes(first.certFile, time.Time{}, time.Now().Add(time.Duration(hours)*time.Hour)))
	}

	must(t, os.WriteFile(first.certFile, []byte("half written"), 0o600))
	if touch(1); !answers(addr, trusting(first, nil)) {
		t.Error("a broken file took the old certificate away")
	}
	second := newIdentity(t, dir)
	if touch(2); !answers(addr, trusting(second, nil)) {
		t.Error("the new certificate is not served")
	}
}
