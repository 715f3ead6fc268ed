//go:build integration

package gateway_test

import (
	"slices"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationRedis(t *testing.T) {
	t.Parallel()
	runScenarios(t, func(t *testing.T) string { return testenv.Redis(t).URL() }, slices.Concat(dataScenarios, serverScenarios)...)
}

func TestIntegrationValkeyCluster(t *testing.T) {
	t.Parallel()
	url := testenv.ValkeyCluster(t).URL()
	runScenarios(t, func(*testing.T) string { return url }, dataScenarios...)
}

func TestIntegrationSlotMigration(t *testing.T) {
	t.Parallel()
	cluster := testenv.ValkeyCluster(t)
	r := newRig(t, cluster.URL())
	stream := r.events("/v1/streams/s/events")
	r.add("s", 1, 5)
	stream.expect(ready("0-0"))
	stream.expectEntries(1, 5)
	cluster.MigrateSlot("s", func() { r.add("s", 6, 10) })
	r.add("s", 11, 15)
	stream.expectEntries(6, 15)
}

func TestIntegrationServerOutage(t *testing.T) {
	t.Parallel()
	server := testenv.Valkey(t, "--appendonly", "yes", "--appendfsync", "always")
	r := newRig(t, server.URL())
	stream := r.events("/v1/streams/s/events")
	r.add("s", 1, 2)
	stream.expect(ready("0-0"))
	stream.expectEntries(1, 2)

	server.Kill()
	r.await("GET /readyz", failure(503, "unavailable"))
	like(t, r.call("GET /healthz", ""), "200 …")
	like(t, r.call("GET /v1/streams/s?after=0", ""), failure(503, "unavailable"))
	r.events("/v1/streams/s/events", "Accept: text/event-stream").expect(closed("unavailable"), "EOF")

	server.Start()
	r.await("GET /readyz", "200 …")
	newRig(t, server.URL()).add("s", 3, 4)
	stream.expectEntries(3, 4)
}
