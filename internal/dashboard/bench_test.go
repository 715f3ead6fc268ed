package dashboard_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

var (
	benchStreams = flag.Int("streams", 100_000, "streams in BenchmarkPages; every tenth has a group")
	benchEntries = flag.Int("entries", 1_000_000, "length of the long stream in BenchmarkPages")
)

// BenchmarkPages times the request behind each page, on a large server.
func BenchmarkPages(b *testing.B) {
	broker := weirtest.Start(b)
	server := resptest.Dial(b, broker.Addr())
	pipeline := func(n int, command func(i int) string) {
		for start := 0; start < n; start += 10_000 {
			var batch strings.Builder
			for i := start; i < min(n, start+10_000); i++ {
				batch.WriteString(command(i))
			}
			server.SendRaw("CLIENT REPLY OFF\r\n" + batch.String() + "CLIENT REPLY ON\r\n")
			server.Receive()
		}
	}
	pipeline(*benchStreams, func(i int) string { return fmt.Sprintf("XADD tenant:%d * n 1\r\n", i) })
	pipeline(*benchStreams/10, func(i int) string { return fmt.Sprintf("XGROUP CREATE tenant:%d g 0\r\n", 10*i) })
	pipeline(*benchEntries, func(int) string { return "XADD long 1-* n 1\r\n" })
	server.Expect("XGROUP CREATE long g 0", "+OK")
	server.Expect("XLEN long", fmt.Sprint(":", *benchEntries))

	s := serve(b, broker.URL())
	s.await("GET overview", fmt.Sprintf(`"streams":%d`, *benchStreams+1))
	for _, page := range [][2]string{
		{"overview", "overview"}, {"groups", "groups"}, {"streams", "streams"}, {"search", "streams?q=4242"},
		{"stream", "stream?key=long"}, {"group", "group?key=long&group=g"},
		{"newest", "entries?key=long"}, {"middle", fmt.Sprintf("entries?key=long&from=1-%d", *benchEntries/2)},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				s.expect("GET "+page[1], 200, "")
			}
		})
	}
	b.Run("survey", func(b *testing.B) {
		conn, err := dial.Open(broker.URL())
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		client, err := admin.New(b.Context(), conn)
		for err == nil && b.Loop() {
			_, err = client.Survey(b.Context(), "", admin.Thresholds{})
		}
		if err != nil {
			b.Fatal(err)
		}
	})
}
