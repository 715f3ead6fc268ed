package engine_test

import (
	"strings"
	"testing"
	"time"
)

func TestAReplayRestsOnlyWhileItIsFarFasterThanLiveWrites(t *testing.T) {
	for name, test := range map[string]struct {
		read       string
		writeBytes int
		rests      bool
	}{
		"beside a trickle": {"XREAD COUNT 1500 STREAMS s 0", 10, true},
		"beside a flood":   {"XREAD COUNT 1500 STREAMS s 0", 100_000, false},
		"alone":            {"XREAD COUNT 1500 STREAMS s 0", 0, false},
		"a small read":     {"XRANGE s 700 700", 10, false},
		"a group":          {"XREADGROUP GROUP g c COUNT 750 STREAMS s >", 10, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newColdStreams(t, false)
			s.c.Expect("XGROUP CREATE s g 0", "+OK")
			s.Advance(time.Second)
			for range 2 {
				if test.writeBytes > 0 {
					s.c.Do("XADD", "live", "*", "f", noise(s.World, test.writeBytes))
				}
				s.c.Do(strings.Fields(test.read)...)
			}
			if rested := !strings.Contains(s.c.Do("INFO").Text, "replay_rests:0\r"); rested != test.rests {
				t.Errorf("rested: %v", rested)
			}
		})
	}
}

func TestResettingStatisticsDoesNotSlowAReplay(t *testing.T) {
	s := newColdStreams(t, false)
	for range 2 {
		s.c.Do("XADD", "live", "*", "f", noise(s.World, 100_000))
		s.c.Expect("CONFIG RESETSTAT", "+OK")
		s.c.Do("XREAD", "COUNT", "1500", "STREAMS", "s", "0")
		s.c.Expect("INFO", `/replay_rests:0\b/`)
	}
}
