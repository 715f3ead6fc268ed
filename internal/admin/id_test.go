package admin

import (
	"testing"
	"time"
)

func TestParsePosition(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.FixedZone("", 3600))
	ago := func(d time.Duration) ID { return ID{Ms: uint64(now.Add(-d).UnixMilli())} }
	for text, want := range map[string]ID{
		"5-7": {Ms: 5, Seq: 7}, " 12 ": {Ms: 12}, "90m": ago(90 * time.Minute), "1d12h": ago(36 * time.Hour), "60000d": {},
		"2030-01-31T10:00:00Z": ago(time.Hour), "2030-01-31 11:30": ago(30 * time.Minute), "2030-01-31": ago(12 * time.Hour),
	} {
		if got, err := ParsePosition(text, now); err != nil || got != want {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1h", "1-", "yesterday", "500us", "d", "18446744073709551616"} {
		if got, err := ParsePosition(text, now); err == nil {
			t.Errorf("%q = %v; want an error", text, got)
		}
	}
}

func TestMillisString(t *testing.T) {
	for m, want := range map[Millis]string{0: "0s", 250: "250ms", 4249: "4.2s", 190_500: "3m10s", 3_600_000: "1h", 90_000_000: "1d1h"} {
		if got := m.String(); got != want {
			t.Errorf("%d = %s; want %s", int64(m), got, want)
		}
	}
}

func FuzzParsePosition(f *testing.F) {
	for _, seed := range []string{"5-7", "0", "1d2h", "2030-01-31 11:30", "18446744073709551615-18446744073709551615"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParsePosition(text, time.Unix(1e9, 0))
		if err != nil {
			return
		}
		if again, err := ParseID(id.String()); err != nil || again != id {
			t.Fatalf("%v came back as %v, %v", id, again, err)
		}
		if id != MaxID && (id.Next().Prev() != id || id.Next().Compare(id) <= 0) {
			t.Fatalf("%v is followed by %v", id, id.Next())
		}
	})
}
