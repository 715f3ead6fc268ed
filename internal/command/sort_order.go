package command

import (
	"math"
	"slices"
)

// sortEntry stands for an item. It is small, since sorting moves it many times.
type sortEntry struct {
	weight uint64
	at     int
}

// orderedBits maps numbers to integers that are in the same order.
func orderedBits(number float64) uint64 {
	if number < 0 {
		return ^math.Float64bits(number)
	}
	return math.Float64bits(number) | 1<<63 // which makes -0 equal to 0
}

// lowest returns the first n entries in order, without sorting the rest. It
// overwrites entries. The order must go by weight first.
func lowest(entries []sortEntry, n int, order func(a, b sortEntry) int) []sortEntry {
	room := min(2*n+1, len(entries))
	kept := entries[:room]
	for _, e := range entries[room:] {
		if len(kept) == room {
			sortEntries(kept, order)
			kept = kept[:n]
		}
		if n > 0 && order(e, kept[n-1]) < 0 {
			kept = append(kept, e)
		}
	}
	sortEntries(kept, order)
	return kept[:n]
}

// sortEntries compares only those of equal weight, unless they are few.
func sortEntries(entries []sortEntry, order func(a, b sortEntry) int) {
	const few = 128
	if len(entries) <= few {
		slices.SortFunc(entries, order)
		return
	}
	for sortByWeight(entries); len(entries) > 0; {
		tied := 1
		for tied < len(entries) && entries[tied].weight == entries[0].weight {
			tied++
		}
		if tied > 1 {
			slices.SortFunc(entries[:tied], order)
		}
		entries = entries[tied:]
	}
}

// sortByWeight is a radix sort, which skips the bytes that all weights share.
func sortByWeight(entries []sortEntry) {
	var differing uint64
	for _, e := range entries {
		differing |= e.weight ^ entries[0].weight
	}
	from, to := entries, make([]sortEntry, len(entries))
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [256]int
		for _, e := range from {
			starts[byte(e.weight>>shift)]++
		}
		total := 0
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, e := range from {
			start := &starts[byte(e.weight>>shift)]
			to[*start] = e
			*start++
		}
		from, to = to, from
	}
	copy(entries, from)
}
