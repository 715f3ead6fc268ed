//go:build integration

package script

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

// With WEIRTEST_UPDATE=1 this test records the replies instead of checking them.
func TestIntegrationRecordingsAreRedisReplies(t *testing.T) {
	conn := resptest.Dial(t, testenv.Redis(t).Addr())
	eval := func(source string) string { return show(conn.Do("EVAL", source, "0")) }
	for _, r := range recordings(t) {
		if os.Getenv("WEIRTEST_UPDATE") == "" {
			r.check(t, eval)
			continue
		}
		for source, reply := range r.cases {
			*reply = eval(source)
		}
		if err := os.WriteFile(r.path, []byte(strings.Join(r.lines, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// BenchmarkBesideRedis runs each computation in Weir and in Redis, turn about, and
// compares the medians. The times are from their slow logs, so neither includes the network.
func BenchmarkBesideRedis(b *testing.B) {
	servers := []*resptest.Conn{resptest.Dial(b, testenv.Weir(b).Addr()), resptest.Dial(b, testenv.Redis(b).Addr())}
	for _, conn := range servers {
		conn.Do("CONFIG", "SET", "slowlog-log-slower-than", "0")
	}
	for _, each := range computations {
		b.Run(each.name, func(b *testing.B) {
			var ours, theirs []float64
			for b.Loop() {
				ours, theirs = append(ours, each.micros(b, servers[0])), append(theirs, each.micros(b, servers[1]))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "µs/run")
			b.ReportMetric(median(theirs)/median(ours), "×Redis")
		})
	}
}

func (each workload) micros(b *testing.B, conn *resptest.Conn) float64 {
	if reply := show(conn.Do("EVAL", each.source, "0")); strings.HasPrefix(reply, "-") {
		b.Fatal(reply)
	}
	micros, err := strconv.ParseFloat(conn.Do("SLOWLOG", "GET", "1").Items[0].Items[2].Text, 64)
	if err != nil {
		b.Fatal(err)
	}
	return micros
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}
