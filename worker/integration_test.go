//go:build integration

package worker_test

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationRedis(t *testing.T) {
	runSuite(t, testenv.Redis(t).URL(), anyServer, singleServer)
}

func TestIntegrationValkey(t *testing.T) {
	runSuite(t, testenv.Valkey(t).URL(), anyServer, singleServer)
}

func TestIntegrationRESP2(t *testing.T) {
	runSuite(t, testenv.Redis(t).URL()+"?protocol=2", anyServer)
}

func TestIntegrationCluster(t *testing.T) {
	runSuite(t, testenv.ValkeyCluster(t).URL(), anyServer)
}
