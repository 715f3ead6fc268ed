//go:build integration

package metrics_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func TestIntegrationRedisLeavesOutWhatOnlyWeirHas(t *testing.T) {
	redis := testenv.Redis(t)
	server := resptest.Dial(t, redis.Addr())
	server.Do("XGROUP", "CREATE", "orders", "billing", "0", "MKSTREAM")
	server.Do("XADD", "orders", "*", "n", "1")
	exporter := "http://" + serve(t, redis.Addr())
	body := scrapeAndExpect(t, exporter, "weir_entries_added_total 1", `weir_group_lag_entries{group="billing",stream="orders"} 1`)
	if strings.Contains(body, "weir_disk") || strings.Contains(body, "redelivered") {
		t.Errorf("got %s", body)
	}
	redis.Kill()
	await(t, exporter, "cannot be reached")
}

// The user and the configuration are those of docs/metrics.md.
func TestIntegrationPrometheusScrapesAndAlerts(t *testing.T) {
	doc, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	broker := weirtest.Start(t, "requirepass", "secret")
	server := resptest.Dial(t, broker.Addr())
	server.Expect("AUTH secret", "+OK")
	server.Expect(string(regexp.MustCompile(`ACL SETUSER .*`).Find(doc)), "+OK")
	addTraffic(server)

	config := "global: {scrape_interval: 4s, evaluation_interval: 500ms}\n" + strings.NewReplacer(
		"127.0.0.1:8379", serve(t, broker.Addr()),
		"/usr/share/doc/weir", filepath.Join(testenv.Root(), "packaging"),
	).Replace(string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(doc)[1]))
	api := startPrometheus(t, config)

	query := func(expression string) string { return api + "query?query=" + url.QueryEscape(expression) }
	await(t, query(`weir_group_acked_total == 1`), `"group":"billing"`)
	await(t, query(`ALERTS{alertname="WeirDeadLetters"}`), `"stream":"orders"`)
	rules := await(t, api+"rules", "Dead letters wait for group billing of orders.")
	if strings.Contains(rules, `"health":"err"`) || strings.Contains(rules, "firing") {
		t.Errorf("want no errors, and nothing firing: %s", rules)
	}
	// Two rules watch the disk, which other tests share, and may rightly be pending.
	await(t, query(`count(ALERTS{alertname!~"WeirSyncSlow|WeirDiskFilling"})`), `,"1"]`)
}

// startPrometheus returns the URL of its API.
func startPrometheus(t *testing.T, config string) string {
	dir, addr := t.TempDir(), fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "prometheus", "prometheus"), "--web.listen-address", addr, "--log.level", "warn")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return "http://" + addr + "/api/v1/"
}
