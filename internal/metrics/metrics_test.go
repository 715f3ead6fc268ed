package metrics_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/monitor"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

// serve returns the host:port of an exporter in front of a server.
func serve(t *testing.T, serverAddr string) string {
	option, err := dial.Option("redis://" + serverAddr)
	if err != nil {
		t.Fatal(err)
	}
	pool := httpaccess.NewPool(option, false)
	t.Cleanup(pool.Close)
	server := httptest.NewServer(metrics.New(pool, monitor.New(pool)))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// get returns the status and body of a URL, or 0 and the error.
func get(url string) (status int, body string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// await fetches a URL until its body contains want.
func await(t *testing.T, url, want string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, body := get(url)
		if strings.Contains(body, want) {
			return body
		}
		if time.Now().After(deadline) {
			t.Fatalf("no %s in %.3000s", want, body)
		}
	}
}

// scrapeAndExpect returns a scrape that has a survey in it, and all these lines.
func scrapeAndExpect(t *testing.T, url string, lines ...string) string {
	t.Helper()
	body := await(t, url, "weir_survey_ok 1")
	for _, line := range lines {
		if !strings.Contains(body, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	return body
}

// addTraffic leaves one entry each unread, pending, acknowledged and dead.
func addTraffic(server *resptest.Conn) {
	server.Expect("XGROUP CREATE orders billing 0 MKSTREAM", "+OK")
	server.Expect("WEIR.GROUP SET orders billing MAXDELIVERIES 5", "+OK")
	for i := range 4 {
		server.Do("XADD", "orders", fmt.Sprint(i+1), "n", "1")
	}
	server.Do("XREADGROUP", "GROUP", "billing", "ann", "COUNT", "3", "STREAMS", "orders", ">")
	server.Expect("XACK orders billing 1-0", ":1")
	server.Expect("XNACK orders billing FATAL IDS 1 2-0", ":1")
	server.Await("XLEN orders:dead", ":1")
	server.Do("PUBLISH", "news", "m")
}

func TestScrapeMatchesTheServerAndItsDocumentation(t *testing.T) {
	// A cluster of one has every series.
	broker := weirtest.Start(t, "node-id", "1", "peers", testenv.Peers(t, 1))
	addTraffic(resptest.Dial(t, broker.Addr()))
	const group = `{group="billing",stream="orders"}`
	body := scrapeAndExpect(t, "http://"+serve(t, broker.Addr()),
		"weir_entries_delivered_total 3", "weir_entries_acked_total 1", "weir_messages_published_total 1",
		"weir_entries_dead_lettered_total 1", "weir_streams 2", "weir_disk_full 0", `weir_needs_attention{kind="dead-letters"} 1`,
		`weir_member_up{node="1"} 1`, `weir_member_leader{node="1"} 1`, `weir_member_lag_batches{node="1"} 0`,
		"weir_group_lag_entries"+group+" 1", "weir_group_pending_entries"+group+" 1", "weir_group_dead_letters"+group+" 1")

	if problems, err := promlint.New(strings.NewReader(body)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
	const syncs = "\nweir_log_sync_duration_seconds"
	if !regexp.MustCompile(syncs+"_count [1-9]").MatchString(body) || strings.Count(body, syncs+"_bucket") < 5 {
		t.Errorf("no sync histogram in:\n%s", body)
	}

	var served []string
	for _, match := range regexp.MustCompile(`(?m)^# TYPE (\S+)`).FindAllStringSubmatch(body, -1) {
		served = append(served, match[1])
	}
	if documented := seriesIn(t, "../../docs/metrics.md"); !slices.Equal(documented, served) {
		t.Errorf("documented: %v\nserved:     %v", documented, served)
	}
	for _, name := range seriesIn(t, "../../packaging/alerts.yml") {
		if !slices.Contains(served, strings.TrimSuffix(name, "_bucket")) {
			t.Errorf("an alert rule uses %s, which is not served", name)
		}
	}
}

func seriesIn(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\bweir_\w+`).FindAllString(string(text), -1))))
}

func TestSeriesAreBoundedAndMatchReachesTheRest(t *testing.T) {
	broker := weirtest.Start(t, "appendfsync", "everysec")
	server := resptest.Dial(t, broker.Addr())
	for i := range metrics.MaxGroups + 5 {
		server.Expect(fmt.Sprintf("XGROUP CREATE s%04d g 0 MKSTREAM", i), "+OK")
	}
	server.Do("XADD", "s1004", "*", "n", "1")
	url := "http://" + serve(t, broker.Addr())
	body := scrapeAndExpect(t, url, "weir_groups 1005", "weir_groups_omitted 5", "weir_lag_entries 1")
	if n := strings.Count(body, "weir_group_lag_entries{"); n != metrics.MaxGroups {
		t.Errorf("%d groups have series", n)
	}
	scrapeAndExpect(t, url+"?match=s1*", "weir_groups_omitted 0", `weir_group_lag_entries{group="g",stream="s1004"} 1`)
}

func TestAnyNameMakesOneShortDistinctLabel(t *testing.T) {
	broker := weirtest.Start(t)
	server := resptest.Dial(t, broker.Addr())
	long := strings.Repeat("é", 5000)
	names := []string{"", "\xff", "\xfe", metrics.Label("\xff"), long + "a", long + "b", "x\"} 1\nforged 1"}
	for _, name := range names {
		server.Do("XGROUP", "CREATE", name, name, "0", "MKSTREAM")
	}
	body := scrapeAndExpect(t, "http://"+serve(t, broker.Addr()))
	lines := regexp.MustCompile(`(?m)^weir_group_consumers\{.{0,300}\} 0$`).FindAllString(body, -1)
	if len(lines) != len(names) || strings.Contains(body, "\nforged") {
		t.Errorf("got %q", lines)
	}
}

func TestScrapesRunAsTheirUser(t *testing.T) {
	broker := weirtest.Start(t, "requirepass", "secret")
	server := resptest.Dial(t, broker.Addr())
	server.Expect("AUTH secret", "+OK")
	addTraffic(server)
	server.Expect("ACL SETUSER blind on >p +@connection", "+OK")
	server.Expect("ACL SETUSER narrow on >p %R~other* +@connection +@read +info", "+OK")
	addr := serve(t, broker.Addr())
	for login, want := range map[string]int{"": 401, ":wrong@": 401, "blind:p@": 403, ":secret@": 200} {
		if status, body := get("http://" + login + addr); status != want || strings.Contains(body, "weir_") != (want == 200) {
			t.Errorf("as %q: %d %.200s", login, status, body)
		}
	}
	if body := scrapeAndExpect(t, "http://narrow:p@"+addr, "weir_groups 0"); strings.Contains(body, "orders") {
		t.Error("a user saw a stream that is closed to them")
	}
}
