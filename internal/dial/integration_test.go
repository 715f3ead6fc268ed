//go:build integration

package dial_test

import (
	"os"
	"path/filepath"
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
