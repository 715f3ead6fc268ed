package dashboard_test

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/resptest"
)

var (
	benchDir     = flag.String("data", "", "a data directory that BenchmarkPages fills once and keeps")
	benchStreams = flag.Int("streams", 100_000, "streams in BenchmarkPages; every tenth has a group")
	benchEntries = flag.Int("entries", 1_000_000, "length of the long stream in BenchmarkPages")
)

// fill adds whatever the server lacks of the benchmark's data.
func fill(server *resptest.Conn) {
	pipeline := func(from, to int, command func(i int) string) {
		for start := from; start < to; start += 10_000 {
			var batch strings.Builder
			for i := start; i < min(to, start+10_000); i++ {
				batch.WriteString(command(i))
			}
			server.SendRaw("CLIENT REPLY OFF\r\n" + batch.String() + "CLIENT REPLY ON\r\n")
			server.Receive()
		}
	}
	pipeline(0, *benchStreams, func(i int) string { return fmt.Sprintf("XADD tenant:%d 1 n 1\r\n", i) })
	pipeline(0, *benchStreams/10, func(i int) string { return fmt.Sprintf("XGROUP CREATE tenant:%d g 0\r\n", 10*i) })
	server.Do("XGROUP", "CREATE", "long", "g", "0", "MKSTREAM")
	have, _ := strconv.Atoi(server.Do("XLEN", "long").Text)
	pipeline(have, *benchEntries, func(int) string { return "XADD long 1-* n 1\r\n" })
	server.Expect("XLEN long", fmt.Sprint(":", *benchEntries))
}

// BenchmarkPages times the request behind each page, on a large server.
func BenchmarkPages(b *testing.B) {
	broker, err := weir.Open(weir.Options{Dir: cmp.Or(*benchDir, b.TempDir()), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	defer broker.Close()
	fill(resptest.Dial(b, broker.Addr()))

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
