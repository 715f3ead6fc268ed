package command

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resp"
)

const (
	errNotFloat = engine.Error("ERR value is not a valid float")
	errNegative = engine.Error("ERR value is out of range, must be positive")
	errOverflow = engine.Error("ERR increment or decrement would overflow")
)

// scanFloat reads a number as C's strtod does, but for NaN. One too large or
// too small to hold gives infinity or zero, and strconv.ErrRange.
func scanFloat(arg []byte) (float64, error) {
	if n, ok := resp.ParseInt(arg); ok {
		return float64(n), nil
	}
	text, exponentMarks := string(arg), "eE"
	if strings.ContainsAny(text, "xX") {
		if exponentMarks = "pP"; !strings.ContainsAny(text, exponentMarks) {
			text += "p0" // which Go requires of a hexadecimal number
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(f) || strings.Contains(text, "_") {
		return 0, strconv.ErrSyntax
	}
	if end := strings.IndexAny(text, exponentMarks); f == 0 && err == nil && end >= 0 && strings.Trim(text[:end], "+-0.xX") != "" {
		err = strconv.ErrRange
	}
	return f, err
}

func parseFloat(arg []byte) (float64, bool) {
	f, err := scanFloat(arg)
	return f, err == nil
}

// addInts reports false if the sum overflows.
func addInts(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

// The commands that add to a stored float work to the precision and range of
// x86's long double, as Redis's do, and then round to 17 decimal places. That
// is why 0.1 and 0.2 make 0.3.
const (
	longBits        = 64
	longMaxExponent = 16384
	longMinExponent = -16444
	longMaxBytes    = 5 << 10
)

func newLong() *big.Float { return new(big.Float).SetPrec(longBits) }

func parseLong(arg []byte) (*big.Float, bool) {
	f, err := scanFloat(arg)
	if len(arg) >= longMaxBytes || errors.Is(err, strconv.ErrSyntax) {
		return nil, false
	}
	if err == nil && (f == 0 || math.IsInf(f, 0)) {
		return newLong().SetFloat64(f), true
	}
	long, _, err := newLong().Parse(string(arg), 0)
	return long, err == nil && isFinite(long) && long.Sign() != 0 && long.MantExp(nil) >= longMinExponent
}

func isFinite(f *big.Float) bool { return !f.IsInf() && f.MantExp(nil) <= longMaxExponent }

// addLongs returns the text of a sum.
func addLongs(a, b *big.Float) ([]byte, error) {
	if isFinite(a) && isFinite(b) {
		if sum := newLong().Add(a, b); isFinite(sum) {
			return formatLong(sum), nil
		}
	}
	return nil, engine.Error("ERR increment would produce NaN or Infinity")
}

func formatLong(f *big.Float) []byte {
	text := bytes.TrimSuffix(bytes.TrimRight(f.Append(nil, 'f', 17), "0"), []byte("."))
	if string(text) == "-0" {
		return text[1:]
	}
	return text
}

// span turns two inclusive indexes, which count from the end if negative, into
// a half-open range within a length.
func span(first, last int64, length int) (start, end int) {
	if first < 0 {
		first += int64(length)
	}
	if last < 0 {
		last += int64(length)
	}
	first, last = max(first, 0), min(last, int64(length)-1)
	if first > last {
		return 0, 0
	}
	return int(first), int(last) + 1
}
