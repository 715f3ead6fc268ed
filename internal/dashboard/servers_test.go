//go:build integration

package dashboard_test

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationOtherServers(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{
		"Redis":   func(t *testing.T) string { return testenv.Redis(t).URL() },
		"Valkey":  func(t *testing.T) string { return testenv.Valkey(t).URL() },
		"Cluster": func(t *testing.T) string { return testenv.ValkeyCluster(t).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			testEveryServer(t, url)
			serve(t, url).expect("POST pause?key=jobs&group=mail", 400, "only a Weir server")
		})
	}
}
