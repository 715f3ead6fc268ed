// Package codec is the binary encoding shared by the log and the checkpoints:
// variable-length integers and length-prefixed strings, with no field tags.
package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// ErrMalformed reports bytes that no Writer produced.
var ErrMalformed = errors.New("malformed record")

// Writer appends values to Buf. Its methods chain.
type Writer struct{ Buf []byte }

// Uint writes an unsigned integer.
func (w *Writer) Uint(n uint64) *Writer {
	w.Buf = binary.AppendUvarint(w.Buf, n)
	return w
}

// Int writes a signed integer.
func (w *Writer) Int(n int64) *Writer {
	w.Buf = binary.AppendVarint(w.Buf, n)
	return w
}

// Len writes the number of items that follow.
func (w *Writer) Len(n int) *Writer { return w.Uint(uint64(n)) }

// Bool writes a truth value.
func (w *Writer) Bool(b bool) *Writer {
	if b {
		return w.Uint(1)
	}
	return w.Uint(0)
}

// Float writes a floating-point number.
func (w *Writer) Float(f float64) *Writer {
	w.Buf = binary.LittleEndian.AppendUint64(w.Buf, math.Float64bits(f))
	return w
}

// Bytes writes a string.
func (w *Writer) Bytes(b []byte) *Writer {
	w.Buf = append(binary.AppendUvarint(w.Buf, uint64(len(b))), b...)
	return w
}

// String writes a string.
func (w *Writer) String(s string) *Writer {
	w.Buf = append(binary.AppendUvarint(w.Buf, uint64(len(s))), s...)
	return w
}

// List writes a list of strings.
func (w *Writer) List(items [][]byte) *Writer {
	buf := binary.AppendUvarint(w.Buf, uint64(len(items)))
	for _, b := range items {
		buf = append(binary.AppendUvarint(buf, uint64(len(b))), b...)
	}
	w.Buf = buf
	return w
}

// Reader consumes Buf. After the first fault it returns zeros, so callers
// read a whole record and check Err once.
type Reader struct {
	Buf []byte
	Err error
}

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.Buf, r.Err = nil, ErrMalformed }

// More reports whether input remains.
func (r *Reader) More() bool { return len(r.Buf) > 0 }

// Uint reads an unsigned integer.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.Buf)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Buf = r.Buf[size:]
	return n
}

// CountUints returns how many integers end in b, far sooner than reading them would.
func CountUints(b []byte) (n int) {
	const continues = 0x8080808080808080
	for ; len(b) >= 8; b = b[8:] {
		n += bits.OnesCount64(^binary.LittleEndian.Uint64(b) & continues)
	}
	for _, c := range b {
		n += int(^c >> 7)
	}
	return n
}

// Int reads a signed integer.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Len reads the number of items that follow. Each takes at least a byte, so
// the result is safe to allocate.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.Buf)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bool reads a truth value.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Float reads a floating-point number.
func (r *Reader) Float() float64 {
	if len(r.Buf) < 8 {
		r.Fail()
		return 0
	}
	bits := binary.LittleEndian.Uint64(r.Buf)
	r.Buf = r.Buf[8:]
	return math.Float64frombits(bits)
}

// Bytes reads a string. The result points into the input.
func (r *Reader) Bytes() []byte {
	n := r.Len()
	b := r.Buf[:n:n]
	r.Buf = r.Buf[n:]
	return b
}

// Text reads a string and copies it.
func (r *Reader) Text() string { return string(r.Bytes()) }

// List reads a list of strings, reusing the memory of into. The strings point
// into the input.
func (r *Reader) List(into [][]byte) [][]byte {
	into = into[:0]
	for range r.Len() {
		into = append(into, r.Bytes())
	}
	return into
}
