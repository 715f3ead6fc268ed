//go:build integration

package dial_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationOpen(t *testing.T) {
	// A socket's path must be short, which t.TempDir does not promise.
	dir, err := os.MkdirTemp("", "dial")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "s")
	single := testenv.Redis(t, "--unixsocket", socket)
	for url, mode := range map[string]valkey.ClientMode{
		single.URL():                    valkey.ClientModeStandalone,
		single.URL() + "/3?protocol=2":  valkey.ClientModeStandalone,
		"unix://" + socket:              valkey.ClientModeStandalone,
		testenv.ValkeySentinel(t).URL(): valkey.ClientModeSentinel,
		testenv.ValkeyCluster(t).URL():  valkey.ClientModeCluster,
	} {
		client, err := dial.Open(url)
		if err != nil {
			t.Fatal(err)
		}
		err = client.Do(t.Context(), client.B().Set().Key("k").Value("v").Build()).Error()
		if err != nil || client.Mode() != mode {
			t.Errorf("%s: mode %s, error %v; want %s", url, client.Mode(), err, mode)
		}
		client.Close()
	}
}

func TestIntegrationTLS(t *testing.T) {
	// httptest has a self-signed certificate for 127.0.0.1.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "server.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(path, both, 0o600); err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(testenv.FreePort(t))
	server := testenv.Redis(t, "--tls-port", port, "--tls-cert-file", path, "--tls-key-file", path, "--tls-auth-clients", "no")
	// A reply on the plain port means that every listener is up.
	for _, url := range []string{server.URL(), "rediss://127.0.0.1:" + port + "?tls_ca=" + path} {
		client, err := dial.Open(url)
		if err != nil {
			t.Fatal(err)
		}
		client.Close()
	}
	if _, err := dial.Open("rediss://127.0.0.1:" + port); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with no tls_ca: %v", err)
	}
}
