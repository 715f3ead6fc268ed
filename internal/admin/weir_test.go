package admin_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

func TestWeir(t *testing.T) { suite(t, weirtest.Start(t).URL()) }

func TestWeirSettingsRoundTrip(t *testing.T) {
	f, ctx := connect(t, weirtest.Start(t).URL()), t.Context()
	policy := admin.Policy{AckWait: 1000, BackoffBase: 2000, BackoffMax: 3000, MaxDeliveries: 4, DeadLetter: "d", OrderBy: "k", MaxPending: 5, ConsumerTTL: 6000}
	f.ok(f.c.CreateGroup(ctx, "s", "g", admin.ID{}))
	for _, want := range []admin.Policy{policy, {}} {
		f.ok(f.c.SetPolicy(ctx, "s", "g", want))
		f.expect(must(f.c.Group(ctx, "s", "g")).Weir.Policy, fmt.Sprint(want))
	}
	f.ok(f.c.SetRetention(ctx, "s", admin.Retention{MaxAge: 1000, MaxBytes: 2, MaxLen: 3}))
	f.expect(must(f.c.Stream(ctx, "s")).Weir.Retention, "{1s 2 3}")

	token := must(f.c.Schedule(ctx, "s", 3_600_000, admin.Fields{{Name: "a", Value: "1"}}))
	f.expect(must(f.c.Scheduled(ctx, "s", "", 10))[0].Fields, "[{a 1}]")
	f.expect(len(must(f.c.Scheduled(ctx, "s", token, 10))), "0")
	f.expect(must(f.c.Unschedule(ctx, "s", token)), "true")

	capture := admin.Capture{Pattern: "news.*", Key: "s"}
	f.ok(f.c.AddCapture(ctx, capture))
	f.expect(must(f.c.Captures(ctx)), "[{news.* s}]")
	f.ok(f.c.DeleteCapture(ctx, capture))
	f.expect(must(f.c.Captures(ctx)), "[]")
}

// awaitFinding surveys until a finding of some kind appears.
func (f fixture) awaitFinding(kind admin.Kind, provoke func()) admin.Finding {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		provoke()
		for _, finding := range admin.Diagnose(must(f.c.Survey(f.Context(), "", admin.Thresholds{}))) {
			if finding.Kind == kind {
				return finding
			}
		}
	}
	f.Fatalf("no finding of kind %s", kind)
	return admin.Finding{}
}

func TestFindsHeldTrimming(t *testing.T) {
	f := connect(t, weirtest.Start(t).URL())
	for key, retention := range map[string]admin.Retention{"long": {MaxLen: 10}, "old": {MaxAge: 60_000}, "within": {MaxLen: 300}} {
		f.ok(f.c.CreateGroup(t.Context(), key, "slow", admin.ID{}))
		f.fill(key, 1e12, 1e12+299)
		f.ok(f.c.SetRetention(t.Context(), key, retention))
	}
	var got []string
	for _, finding := range admin.Diagnose(must(f.c.Survey(t.Context(), "", admin.Thresholds{}))) {
		got = append(got, fmt.Sprint(finding.Kind, " ", finding.Stream, " ", finding.Group))
	}
	f.expect(got, "[trimming-held long slow trimming-held old slow]")
}

func TestFindsDroppedSubscriber(t *testing.T) {
	broker := weirtest.Start(t, "client-output-buffer-limit", "pubsub 64kb 0 0")
	f := connect(t, broker.URL())
	resptest.Dial(t, broker.Addr()).Do("SUBSCRIBE", "news")
	message := strings.Repeat("x", 1<<20)
	f.awaitFinding(admin.SubscribersDropped, func() { must(f.c.Publish(t.Context(), "news", message)) })
}

func TestFindsFullDisk(t *testing.T) {
	f := connect(t, weirtest.Start(t, "max-disk", "1").URL())
	f.awaitFinding(admin.DiskFull, func() {})
}

func TestUserSeesOnlyPermittedStreams(t *testing.T) {
	broker := weirtest.Start(t)
	root := connect(t, broker.URL())
	root.fill("mine", 1, 1)
	root.fill("theirs", 1, 1)
	root.do("ann", "ACL SETUSER KEY on >secret ~mine +@all -info")
	f := connect(t, "redis://ann:secret@"+broker.Addr())
	f.expect(f.c.IsWeir(), "true")
	f.expect(must(f.c.Survey(t.Context(), "", admin.Thresholds{})).Streams, "1")
}
