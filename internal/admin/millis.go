package admin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Millis is a duration in the protocol's unit, which is also its unit in JSON.
type Millis int64

// Duration converts m for use with package time.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// String rounds m for people, as in 250ms, 4.2s, 3m10s, 5h2m or 12d3h.
func (m Millis) String() string {
	const second, minute, hour, day = 1000, 60_000, 3_600_000, 86_400_000
	pair := func(large, small Millis, largeUnit, smallUnit string) string {
		if rest := m % large / small; rest != 0 {
			return fmt.Sprintf("%d%s%d%s", int64(m/large), largeUnit, int64(rest), smallUnit)
		}
		return fmt.Sprintf("%d%s", int64(m/large), largeUnit)
	}
	switch {
	case m < second:
		return m.Duration().String()
	case m < minute:
		return m.Duration().Truncate(100 * time.Millisecond).String()
	case m < hour:
		return pair(minute, second, "m", "s")
	case m < day:
		return pair(hour, minute, "h", "m")
	}
	return pair(day, hour, "d", "h")
}

// ParseMillis reads a duration such as 500ms, 1h30m or 7d12h.
func ParseMillis(s string) (Millis, error) {
	bad := fmt.Errorf("%q is not a duration such as 500ms, 30s, 1h30m or 7d", s)
	var total Millis
	if days, rest, ok := strings.Cut(s, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		if err != nil {
			return 0, bad
		}
		total, s = Millis(n)*86_400_000, cmp.Or(rest, "0")
	}
	d, err := time.ParseDuration(s)
	// Rounding 500us down would turn a setting into 0, which switches it off.
	if err != nil || d < 0 || d%time.Millisecond != 0 {
		return 0, bad
	}
	return total + Millis(d.Milliseconds()), nil
}
