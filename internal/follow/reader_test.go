package follow_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/follow"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

func newReader(t *testing.T, addr string) (*follow.Reader, *resptest.Conn) {
	client, err := dial.Open("redis://" + addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return follow.NewReader(client), resptest.Dial(t, addr)
}

func TestNoSilentLoss(t *testing.T) { noSilentLoss(t, weirtest.Start(t).Addr()) }

// noSilentLoss adds the entries 1-0, 2-0… while trimming and deleting at
// random. A follower that skips a number must have been told of a gap, and
// must not be told of one while nothing has ever been removed.
func noSilentLoss(t *testing.T, addr string) {
	reader, server := newReader(t, addr)
	for seed := range uint64(60) {
		random, key := rand.New(rand.NewPCG(seed, 0)), fmt.Sprint("s", seed)
		var at follow.Position
		var added, seen uint64
		removed, warned := false, false
		for range 60 {
			switch n := random.IntN(20); {
			case n < 9:
				added++
				server.Do("XADD", key, fmt.Sprint(added, "-0"), "f", "v")
			case n < 12:
				removed = server.Do("XTRIM", key, "MAXLEN", fmt.Sprint(random.IntN(6))).Text != "0" || removed
			case n < 13 && seed%2 == 0:
				removed = server.Do("DEL", key).Text != "0" || removed
			case n < 14:
				at, _ = follow.ParseCursor(at.Cursor()) // a reconnection keeps only the ID
			default:
				b, err := reader.Read(t.Context(), key, at, 1+random.IntN(3))
				if err != nil || b.Gap != "" && !removed {
					t.Fatalf("seed %d: gap %q, error %v", seed, b.Gap, err)
				}
				// A stream that came and went unseen leaves no trace to report.
				warned = warned || b.Gap != "" || seed%2 == 0 && at.ID.IsZero()
				for _, e := range b.Entries {
					if e.ID.Ms <= seen || e.ID.Ms > seen+1 && !warned {
						t.Fatalf("seed %d: entry %d came after %d with no gap", seed, e.ID.Ms, seen)
					}
					seen, warned = e.ID.Ms, false
				}
				at = b.Next
			}
		}
	}
}

// Weir trims around an entry that a group still needs, so the first entry
// says nothing about what is missing after it.
func TestGapBehindHeldEntry(t *testing.T) {
	reader, server := newReader(t, weirtest.Start(t).Addr())
	const count = 1000
	ack := []string{"XACK", "s", "g"}
	for n := 1; n <= count; n++ {
		server.Send("XADD", "s", fmt.Sprint(n, "-0"), "f", strings.Repeat("v", 1000))
		if n > 1 {
			ack = append(ack, fmt.Sprint(n, "-0"))
		}
	}
	for range count {
		server.Receive()
	}
	server.Expect("XGROUP CREATE s g 0", "+OK")
	server.Do("XREADGROUP", "GROUP", "g", "c", "STREAMS", "s", ">")
	server.Do(ack...)
	server.Do("XTRIM", "s", "MAXLEN", "~", "100")

	b, err := reader.Read(t.Context(), "s", follow.After(follow.ID{Ms: 1}), count)
	if err != nil || b.Gap != follow.Trimmed || len(b.Entries) >= count-1 {
		t.Errorf("after the held entry: gap %q, %d entries, error %v", b.Gap, len(b.Entries), err)
	}
	b, err = reader.Read(t.Context(), "s", follow.After(follow.ID{Ms: count - 50}), 10)
	if err != nil || b.Gap != "" || len(b.Entries) != 10 {
		t.Errorf("past the hole: gap %q, %d entries, error %v", b.Gap, len(b.Entries), err)
	}
}

func FuzzParseCursor(f *testing.F) {
	for _, seed := range []string{"0", "0-0", "17-3", "18446744073709551616", "-1", "1-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := follow.ParseCursor(text)
		if err != nil {
			return
		}
		if again, err := follow.ParseCursor(p.Cursor()); err != nil || again != p {
			t.Errorf("%q became %q, then %v, %v", text, p.Cursor(), again, err)
		}
	})
}
