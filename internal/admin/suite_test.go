package admin_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
)

// suite holds what must be true on every kind of server. Each case keeps to
// keys that start with its name.
func suite(t *testing.T, url string) {
	for name, run := range map[string]func(fixture){
		"listing": listing, "paging": paging, "pending": pending, "missing": missing,
		"channels": channels, "attention": attention,
	} {
		t.Run(name, func(t *testing.T) { run(connect(t, url)) })
	}
}

type fixture struct {
	*testing.T
	c *admin.Client
}

func connect(t *testing.T, url string) fixture {
	conn := must(dial.Open(url))
	t.Cleanup(conn.Close)
	return fixture{t, must(admin.New(t.Context(), conn))}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// do runs a command in which KEY stands for key.
func (f fixture) do(key, command string) {
	f.Helper()
	before, after, _ := strings.Cut(command, "KEY")
	conn := f.c.Conn()
	cmd := conn.B().Arbitrary(strings.Fields(before)...).Keys(key).Args(strings.Fields(after)...).Build()
	if err := conn.Do(f.Context(), cmd).Error(); err != nil {
		f.Fatalf("%s: %v", command, err)
	}
}

// fill adds the entries first-0 to last-0.
func (f fixture) fill(key string, first, last int) {
	for i := first; i <= last; i++ {
		f.do(key, fmt.Sprintf("XADD KEY %d-0 n %d n again", i, i))
	}
}

func (f fixture) expect(got any, want string) {
	f.Helper()
	if text := fmt.Sprint(got); text != want {
		f.Errorf("got  %s\nwant %s", text, want)
	}
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func listing(f fixture) {
	for i := 1; i <= 6; i++ {
		f.fill(fmt.Sprint("listing:", i), 1, i)
	}
	f.do("listing:text", "SET KEY x")
	f.do("listing:5", "XGROUP CREATE KEY g 0")
	f.do("listing:5", "XREADGROUP GROUP g ann COUNT 2 STREAMS KEY >")

	keys := must(f.c.StreamKeys(f.Context(), "listing:*"))
	f.expect(keys, "[listing:1 listing:2 listing:3 listing:4 listing:5 listing:6]")
	streams := must(f.c.Streams(f.Context(), append(keys, "listing:text", "listing:gone")))
	f.expect(len(streams), "6")
	g := streams[4].Groups[0]
	f.expect(fmt.Sprint(streams[4].Length, g.Consumers, g.Pending, g.Lag, g.LastDeliveredID), "5 1 2 3 2-0")
	f.expect(g.Weir != nil, fmt.Sprint(f.c.IsWeir()))
	f.expect(must(f.c.Extent(f.Context(), "listing:5")), "{5 1-0 5-0 0-0 5 0}")
	if stats := must(f.c.Stats(f.Context())); stats.Added < 21 || stats.Version == "" {
		f.Errorf("stats = %+v", stats)
	}
}

func paging(f fixture) {
	f.fill("paging", 1, 100)
	f.expect(must(f.c.EntriesBefore(f.Context(), "paging", admin.MaxID, 1)), "[{100-0 [{n 100} {n again}]}]")
	for n, want := range map[int]int{0: 0, 1: 1, 16: 16, 17: 17, 100: 100, 500: 100} {
		last, got := admin.ID{Ms: 100}, 0
		for page, err := range f.c.Pages(f.Context(), "paging", must(f.c.StartOfLast(f.Context(), "paging", last, n)), last) {
			f.ok(err)
			got += len(page)
		}
		f.expect(got, fmt.Sprint(want))
	}
}

func pending(f fixture) {
	ctx, one, two := f.Context(), admin.ID{Ms: 1}, admin.ID{Ms: 2}
	f.fill("pending", 1, 4)
	f.ok(f.c.CreateGroup(ctx, "pending", "g", admin.ID{}))
	f.do("pending", "XREADGROUP GROUP g ann COUNT 3 STREAMS KEY >")
	f.expect(must(f.c.Ack(ctx, "pending", "g", one)), "1")
	f.expect(must(f.c.Claim(ctx, "pending", "g", "bob", one, two)), "1")
	held := must(f.c.Pending(ctx, "pending", "g", admin.PendingQuery{Count: 10, Consumer: "bob"}))
	f.expect(fmt.Sprint(len(held), held[0].ID, held[0].Deliveries), "1 2-0 1")
	f.expect(len(must(f.c.Consumers(ctx, "pending", "g"))), "2")

	f.ok(f.c.Rewind(ctx, "pending", "g", admin.MaxID))
	f.expect(must(f.c.Group(ctx, "pending", "g")).LastDeliveredID, "4-0")
	f.ok(f.c.Rewind(ctx, "pending", "g", two))
	f.expect(must(f.c.Group(ctx, "pending", "g")).LastDeliveredID.Next(), "2-0")
}

func missing(f fixture) {
	f.fill("missing:group", 1, 1)
	_, noStream := f.c.Stream(f.Context(), "missing")
	f.expect(admin.IsGone(f.c.Conn().Do(f.Context(), f.c.Command("XGROUP DESTROY", "missing", "g")).Error()), "true")
	_, noExtent := f.c.Extent(f.Context(), "missing")
	_, noGroup := f.c.Group(f.Context(), "missing:group", "g")
	_, noPending := f.c.Pending(f.Context(), "missing:group", "g", admin.PendingQuery{Count: 1})
	for i, err := range []error{noStream, noExtent, noGroup, noPending} {
		if !errors.Is(err, admin.ErrNotFound) {
			f.Errorf("error %d = %v", i, err)
		}
	}
	err := f.c.SetRetention(f.Context(), "missing:group", admin.Retention{MaxLen: 5})
	f.expect(errors.Is(err, admin.ErrNeedsWeir), fmt.Sprint(!f.c.IsWeir()))
}

func channels(f fixture) {
	for _, name := range []string{"channels:a", "channels:b", "channels:a"} {
		conn, release := f.c.Conn().Dedicate()
		defer release()
		f.ok(conn.Do(f.Context(), conn.B().Subscribe().Channel(name).Build()).Error())
	}
	f.expect(must(f.c.Channels(f.Context(), "channels:*")), "[{channels:a false 2} {channels:b false 1}]")
}

func attention(f fixture) {
	for _, key := range []string{"healthy", "lagging", "hoarding", "trimmed", "abandoned"} {
		f.fill("attention:"+key, 1, 10)
		f.do("attention:"+key, "XGROUP CREATE KEY g 0")
	}
	f.do("attention:healthy", "XREADGROUP GROUP g ann NOACK STREAMS KEY >")
	f.do("attention:trimmed", "XREADGROUP GROUP g ann NOACK COUNT 2 STREAMS KEY >")
	f.do("attention:trimmed", "XTRIM KEY MAXLEN 3")
	f.do("attention:abandoned", "XREADGROUP GROUP g gone COUNT 2 STREAMS KEY >")
	f.do(must(f.c.Group(f.Context(), "attention:abandoned", "g")).DeadLetterKey, "XADD KEY * n 1")

	var surveys []*admin.Survey
	for i := range admin.TrendSurveys {
		f.fill("attention:lagging", 11+50*i, 60+50*i)
		f.fill("attention:hoarding", 11+40*i, 50+40*i)
		f.do("attention:hoarding", "XREADGROUP GROUP g ann STREAMS KEY >")
		surveys = append(surveys, must(f.c.Survey(f.Context(), "attention:*", admin.Thresholds{DeadAfter: 1, LongStream: 150})))
	}
	var got []string
	for _, finding := range admin.Diagnose(surveys...) {
		got = append(got, fmt.Sprint(finding.Kind, " ", strings.TrimPrefix(finding.Stream, "attention:")))
		if finding.Kind == admin.TrimmedUnread && !strings.Contains(finding.Problem, "lost 5 entries") {
			f.Error(finding.Problem)
		}
	}
	// Whether ann has been silent for a millisecond is up to the scheduler.
	got = slices.DeleteFunc(got, func(s string) bool { return s == "dead-consumer hoarding" })
	held := ""
	if f.c.IsWeir() {
		held = "trimming-held lagging, "
	}
	f.expect(strings.Join(got, ", "), "trimmed-unread trimmed, dead-consumer abandoned, lag-growing lagging, "+
		"pending-growing hoarding, dead-letters abandoned, "+held+"no-retention lagging")
}
