package acl

import (
	"slices"
	"strings"
)

// Reason says what was denied.
type Reason uint8

// The reasons.
const (
	DeniedAuth Reason = iota
	DeniedCommand
	DeniedKey
	DeniedChannel
)

func (r Reason) String() string { return [...]string{"auth", "command", "key", "channel"}[r] }

// Denial identifies a kind of refused request.
type Denial struct {
	Reason  Reason
	Context string // "toplevel", "multi" or "lua"
	Object  string // the command, key or channel
	User    string
}

// LogEntry counts equal denials that came close together.
type LogEntry struct {
	Denial
	ID                   int64
	Count                int
	CreatedMs, UpdatedMs int64
	Client               string // describes the latest client to be denied
}

const (
	groupWithinMs = 60_000
	groupAmong    = 10   // recent entries that a denial may join
	maxNameBytes  = 1024 // names come from clients that may not have logged in
)

// Log is the recent denials. The zero value is empty.
type Log struct {
	// Entries holds the oldest first.
	Entries []LogEntry
	// Totals counts denials by Reason, whether or not they are still in Entries.
	Totals [DeniedChannel + 1]int64

	nextID int64
}

// Add records a denial, keeping at most maxLen entries.
func (l *Log) Add(d Denial, client string, nowMs int64, maxLen int) {
	l.Totals[d.Reason]++
	d.Object, d.User = clip(d.Object), clip(d.User)
	entry := LogEntry{Denial: d, ID: l.nextID, CreatedMs: nowMs}
	recent := max(0, len(l.Entries)-groupAmong)
	if i := slices.IndexFunc(l.Entries[recent:], func(e LogEntry) bool {
		return e.Denial == d && nowMs-e.UpdatedMs <= groupWithinMs
	}); i >= 0 {
		entry = l.Entries[recent+i]
		l.Entries = slices.Delete(l.Entries, recent+i, recent+i+1)
	} else {
		l.nextID++
	}
	entry.Count++
	entry.UpdatedMs, entry.Client = nowMs, clip(client)
	l.Entries = append(l.Entries, entry)
	l.Entries = l.Entries[max(0, len(l.Entries)-maxLen):]
}

func clip(s string) string { return strings.Clone(s[:min(len(s), maxNameBytes)]) }
