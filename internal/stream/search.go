package stream

import "sort"

// searchFrom is sort.Search for when the answer is likely to be near guess.
// Probes that lie close together wait less for memory. A bad guess at most
// doubles their number.
func searchFrom(n, guess int, reached func(int) bool) int {
	low, high := 0, n // the answer is between these, inclusive
	for at, step := min(max(guess, 0), n-1), 1; low <= at && at < high; step *= 2 {
		if reached(at) {
			high, at = at, at-step
		} else {
			low, at = at+1, at+step
		}
	}
	return low + sort.Search(high-low, func(i int) bool { return reached(low + i) })
}

// guess returns where id would come among n IDs spread evenly from first to last.
func guess(id, first, last ID, n int) int {
	if first.Ms == last.Ms {
		return portion(id.Seq-first.Seq, last.Seq-first.Seq, n)
	}
	return portion(id.Ms-first.Ms, last.Ms-first.Ms, n)
}

func portion(part, whole uint64, n int) int {
	return int(float64(min(part, whole)) / (float64(whole) + 1) * float64(n))
}
