package resp

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// Writer appends replies to Buf. Callers write RESP3's types; when Proto is
// not 3, each takes the form that RESP2 gives it.
type Writer struct {
	Buf   []byte
	Proto int
}

// OK writes the usual acknowledgement.
func (w *Writer) OK() { w.Buf = append(w.Buf, "+OK\r\n"...) }

// Status writes a simple string.
func (w *Writer) Status(text string) { w.line('+', text) }

// Error writes an error. The text begins with its code, such as ERR.
func (w *Writer) Error(text string) { w.line('-', text) }

// line turns line breaks into spaces, since text may quote a client's words.
func (w *Writer) line(kind byte, text string) {
	w.Buf = append(w.Buf, kind)
	for i := range len(text) {
		c := text[i]
		if c == '\r' || c == '\n' {
			c = ' '
		}
		w.Buf = append(w.Buf, c)
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

// Int writes an integer.
func (w *Writer) Int(n int) { w.Buf = AppendHeader(w.Buf, ':', n) }

// Int64 writes an integer.
func (w *Writer) Int64(n int64) {
	w.Buf = append(strconv.AppendInt(append(w.Buf, ':'), n, 10), '\r', '\n')
}

// Flag writes the integer 1 or 0, in both versions.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bulk writes a binary-safe string.
func (w *Writer) Bulk(b []byte) { w.Buf = AppendBulk(w.Buf, b) }

// String writes a binary-safe string.
func (w *Writer) String(s string) { w.Buf = AppendBulk(w.Buf, s) }

// Strings writes an array of strings.
func (w *Writer) Strings(items ...string) {
	w.Array(len(items))
	for _, s := range items {
		w.String(s)
	}
}

// Text writes prose meant to be shown as it is.
func (w *Writer) Text(s string) {
	if w.Proto != 3 {
		w.String(s)
		return
	}
	w.Buf = append(AppendHeader(w.Buf, '=', len(s)+4), "txt:"...)
	w.Buf = append(append(w.Buf, s...), '\r', '\n')
}

// Double writes a floating-point number.
func (w *Writer) Double(f float64) {
	if w.Proto == 3 {
		w.Buf = append(AppendFloat(append(w.Buf, ','), f), '\r', '\n')
		return
	}
	var digits [32]byte
	w.Bulk(AppendFloat(digits[:0], f))
}

// Null writes the absence of a string.
func (w *Writer) Null() { w.null("$-1\r\n") }

// NullArray writes the absence of an array.
func (w *Writer) NullArray() { w.null("*-1\r\n") }

func (w *Writer) null(resp2 string) {
	if w.Proto == 3 {
		resp2 = "_\r\n"
	}
	w.Buf = append(w.Buf, resp2...)
}

// Array opens an array of n items.
func (w *Writer) Array(n int) { w.Buf = AppendHeader(w.Buf, '*', n) }

// Map opens a map of n keys, each followed by its value.
func (w *Writer) Map(n int) { w.aggregate('%', n, 2*n) }

// Set opens a set of n items.
func (w *Writer) Set(n int) { w.aggregate('~', n, n) }

// Push opens an out-of-band message of n items.
func (w *Writer) Push(n int) { w.aggregate('>', n, n) }

func (w *Writer) aggregate(kind byte, n, resp2Items int) {
	if w.Proto != 3 {
		kind, n = '*', resp2Items
	}
	w.Buf = AppendHeader(w.Buf, kind, n)
}

// AppendHeader appends a type byte, a number and CRLF.
func AppendHeader(buf []byte, kind byte, n int) []byte {
	switch u := uint(n); {
	case u < 10:
		return append(buf, kind, '0'+byte(u), '\r', '\n')
	case u < 100:
		return append(buf, kind, '0'+byte(u/10), '0'+byte(u%10), '\r', '\n')
	case u < 1000:
		return append(buf, kind, '0'+byte(u/100), '0'+byte(u/10%10), '0'+byte(u%10), '\r', '\n')
	}
	return append(strconv.AppendInt(append(buf, kind), int64(n), 10), '\r', '\n')
}

// AppendBulk appends a binary-safe string.
func AppendBulk[T string | []byte](buf []byte, s T) []byte {
	// Append alone would copy a long reply five times over as it grows.
	if need := len(s) + 32; need > cap(buf)-len(buf) && len(buf) >= 4<<10 {
		buf = slices.Grow(buf, need+len(buf))
	}
	return append(append(AppendHeader(buf, '$', len(s)), s...), '\r', '\n')
}

// AppendFloat appends the shortest digits that read back as f. It uses an
// exponent in the cases where Redis does.
func AppendFloat(buf []byte, f float64) []byte {
	switch {
	case f != 0 && math.Abs(f) <= 1<<62 && f == math.Trunc(f):
		return strconv.AppendInt(buf, int64(f), 10)
	case math.IsInf(f, 1):
		return append(buf, "inf"...)
	case math.IsInf(f, -1):
		return append(buf, "-inf"...)
	case math.IsNaN(f):
		return append(buf, "nan"...)
	}
	var scratch [32]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(scratch[:0], f, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	_, fraction, _ := bytes.Cut(mantissa, []byte("."))
	// lastDigit is the power of ten that the last significant digit stands for.
	if lastDigit := exponent - len(fraction); -7 < lastDigit && lastDigit < 8 || -4 < exponent && exponent < 4 {
		return strconv.AppendFloat(buf, f, 'f', -1, 64)
	}
	return append(append(append(buf, mantissa...), 'e', power[0]), bytes.TrimLeft(power[1:], "0")...)
}
