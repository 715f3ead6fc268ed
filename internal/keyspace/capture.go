package keyspace

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/codec"
)

// Capture copies the messages of matching channels into a stream.
type Capture struct {
	DB      int
	Pattern string
	Key     string
}

func (c Capture) write(w *codec.Writer, on bool) {
	w.Len(c.DB).String(c.Pattern).String(c.Key).Bool(on)
}

// SetCapture adds or removes a capture, and reports whether that changed anything.
func (ks *Keyspace) SetCapture(c Capture, on bool) bool {
	all, _ := ks.captures.Get(c.Pattern)
	i := slices.Index(all, c)
	if on == (i >= 0) {
		ks.depend(ks.capturesVersion)
		return false
	}
	c.write(ks.recordGlobal(opSetCapture), on)
	ks.capturesVersion, ks.captureTargets = ks.batch, nil
	switch {
	case on:
		ks.captures.Set(c.Pattern, append(all, c))
	case len(all) > 1:
		ks.captures.Set(c.Pattern, slices.Delete(all, i, i+1))
	default:
		ks.captures.Delete(c.Pattern)
	}
	return true
}

// Captures lists every capture, in order.
func (ks *Keyspace) Captures() (all []Capture) {
	ks.depend(ks.capturesVersion)
	for _, captures := range ks.captures.All() {
		all = append(all, captures...)
	}
	slices.SortFunc(all, func(a, b Capture) int {
		return cmp.Or(cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.DB, b.DB), cmp.Compare(a.Key, b.Key))
	})
	return all
}

// Capturing reports whether there is any capture.
func (ks *Keyspace) Capturing() bool { return ks.captures.Len() > 0 }

// CapturesOf returns the captures that match a channel, one for each stream.
func (ks *Keyspace) CapturesOf(channel []byte) (matches []Capture) {
	for _, captures := range ks.captures.Match(channel, nil) {
		for _, c := range captures {
			if !slices.ContainsFunc(matches, func(m Capture) bool { return m.DB == c.DB && m.Key == c.Key }) {
				matches = append(matches, c)
			}
		}
	}
	return matches
}

// IsCaptureTarget reports whether any capture appends to the key.
func (ks *Keyspace) IsCaptureTarget(db int, key string) bool {
	if ks.captureTargets == nil {
		ks.captureTargets = map[Capture]bool{}
		for _, c := range ks.Captures() {
			ks.captureTargets[Capture{DB: c.DB, Key: c.Key}] = true
		}
	}
	return ks.captureTargets[Capture{DB: db, Key: key}]
}
