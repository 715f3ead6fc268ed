package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Precision is how many significant digits Lua prints.
const Precision = 14

const maxNumberBytes = 24

// AppendNumber appends f as C's %g prints it with the given precision.
func AppendNumber(buf []byte, f float64, precision int) []byte {
	switch n := int64(f); {
	case precision == Precision && float64(n) == f && -1e14 < n && n < 1e14 && n != 0:
		return strconv.AppendInt(buf, n, 10)
	case math.IsNaN(f) || math.IsInf(f, 0):
		if math.Signbit(f) {
			buf = append(buf, '-')
		}
		if math.IsNaN(f) {
			return append(buf, "nan"...)
		}
		return append(buf, "inf"...)
	}
	return strconv.AppendFloat(buf, f, 'g', precision, 64)
}

const spaces = " \t\n\v\f\r"

// ParseNumber reads a decimal or hexadecimal number with optional space around it.
func ParseNumber(text string) (float64, bool) {
	if n, ok := parseDigits(text); ok {
		return n, true
	}
	if text == "" {
		return 0, false
	}
	if strings.IndexFunc(text, func(r rune) bool { return r <= ' ' || r > '9' }) < 0 { // no space or letter
		return parseFloat(text)
	}
	text = strings.Trim(text, spaces)
	if text == "" || strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0" // Go requires the exponent that C leaves optional
	}
	return parseFloat(text)
}

func parseFloat(text string) (float64, bool) {
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseDigits reads the usual case: a whole number short enough to be exact.
func parseDigits(text string) (float64, bool) {
	if text == "" || len(text) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(text) {
		if !isDigit(text[i]) {
			return 0, false
		}
		n = n*10 + int64(text[i]-'0')
	}
	return float64(n), true
}

// Truncate drops f's fraction. What does not fit becomes the lowest integer, on
// every processor.
func Truncate(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Unsigned is Truncate for callers that also take numbers up to 2^64.
func Unsigned(f float64) uint64 {
	if f >= 1<<63 && f < 1<<64 {
		return uint64(f)
	}
	return uint64(Truncate(f))
}
