package dial

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestOption(t *testing.T) {
	opt, err := Option("rediss://app:s%40lt@a.test:26379/2?master_set=main&addr=b.test:26379&sentinel_password=x")
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(opt.InitAddress, []string{"a.test:26379", "b.test:26379"}) ||
		opt.Username != "app" || opt.Password != "s@lt" || opt.SelectDB != 2 ||
		opt.Sentinel.MasterSet != "main" || opt.Sentinel.Password != "x" || opt.Sentinel.TLSConfig == nil {
		t.Errorf("got %+v", opt)
	}
}

func TestOptionRefusesWithoutRepeatingThePassword(t *testing.T) {
	for url, want := range map[string]string{
		"":                                       "want redis://",
		"localhost:6379":                         "want redis://",
		"redis://:hunter2%zz@host":               "percent-encoded",
		"redis://:12/hunter2@host":               "percent-encoded",
		"redis://:12#hunter2@host":               "percent-encoded",
		"http://:hunter2@host":                   "want redis://, rediss://",
		"redis://host/x":                         "database",
		"redis://host?pasword=hunter2":           `unknown parameter "pasword"`,
		"redis://host?protocol=4":                "want 2 or 3",
		"redis://host?tls_ca=ca.pem":             "needs a rediss://",
		"redis://host?sentinel_password=hunter2": "needs master_set",
		"rediss://host?tls_ca=dial.go":           "no PEM certificate",
		"rediss://host?tls_cert=absent.pem":      "go together",
		"rediss://host?tls_cert=x&tls_key=y":     "tls_cert and tls_key: open x",
		"unix://weir.sock":                       "three slashes",
		"unix://:hunter2@run/weir.sock":          "three slashes",
	} {
		_, err := Option(url)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Option(%q) = %v, want an error with %q", url, err, want)
		}
	}
}

func TestOpenNamesTheWrongKindOfPort(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	identity := httptest.NewTLSServer(nil)
	identity.Close()
	config := &tls.Config{Certificates: identity.TLS.Certificates}
	secure, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	defer secure.Close()
	go func() {
		for conn, err := secure.Accept(); err == nil; conn, err = secure.Accept() {
			_ = conn.(*tls.Conn).Handshake() // every client here fails it
			conn.Close()
		}
	}()
	httpPort, tlsPort := web.Listener.Addr().String(), secure.Addr().String()
	for url, want := range map[string]string{
		"redis://" + httpPort:                      "that port speaks HTTP",
		"redis://" + httpPort + "?protocol=2":      "that port speaks HTTP",
		"redis://" + httpPort + "?master_set=main": "that port speaks HTTP",
		"rediss://" + httpPort:                     "that port does not speak TLS",
		"redis://" + tlsPort:                       "use rediss://",
		"rediss://" + tlsPort:                      "tls_ca=FILE",
	} {
		if _, err := Open(url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func TestConnectErrorAsksForMissingCredentials(t *testing.T) {
	for _, c := range []struct{ url, cause, want string }{
		{"redis://a.test:1", "connection refused", "connect to a.test:1: connection refused"},
		{"redis://a.test:1", "NOAUTH HELLO must be called", "the URL needs a password"},
		{"redis://a.test:1?master_set=main", "NOAUTH HELLO must be called", "sentinel_password"},
		{"redis://secret@a.test:1", "WRONGPASS invalid", "needs a colon"},
		{"redis://:secret@a.test:1", "WRONGPASS invalid", "a.test:1: WRONGPASS"},
		{"redis://a.test:1", "received unknown message type: 87", "for the members"},
		{"rediss://a.test:1", "remote error: tls: certificate required", "tls_cert=FILE"},
	} {
		opt, err := Option(c.url)
		if err != nil {
			t.Fatal(err)
		}
		cause := errors.New(c.cause)
		if err := connectError(opt, cause); !errors.Is(err, cause) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s, %s: got %v, want %q", c.url, c.cause, err, c.want)
		}
	}
}
