package worker

import "strings"

// holding is the set of entries that a session has fetched and not yet settled
// on the server. An entry whose ID is beyond all before it cannot be a repeat,
// and most are settled before anyone looks for them, so they are indexed late.
type holding struct {
	indexed   map[string]*entry
	recent    []*entry // each is at its entry.slot
	highest   string   // of all IDs ever added
	sizeBytes int
}

func (h *holding) len() int { return len(h.indexed) + len(h.recent) }

// add reports false if the set has an entry with that ID already.
func (h *holding) add(e *entry) bool {
	switch {
	case beyond(e.id, h.highest):
		h.highest, e.slot, h.recent = e.id, int32(len(h.recent)), append(h.recent, e)
	case h.byID()[e.id] == nil:
		h.indexed[e.id] = e
	default:
		return false
	}
	h.sizeBytes += e.sizeBytes
	return true
}

// remove does nothing if e is not in the set, even if another with its ID is.
func (h *holding) remove(e *entry) {
	switch last := int32(len(h.recent)) - 1; {
	case e.slot <= last && h.recent[e.slot] == e:
		moved := h.recent[last]
		h.recent[e.slot], moved.slot = moved, e.slot
		h.recent[last], h.recent = nil, h.recent[:last]
	case h.indexed[e.id] == e:
		delete(h.indexed, e.id)
	default:
		return
	}
	h.sizeBytes -= e.sizeBytes
}

// byID returns every entry. The map is the set's own.
func (h *holding) byID() map[string]*entry {
	for _, e := range h.recent {
		h.indexed[e.id] = e
	}
	clear(h.recent)
	h.recent = h.recent[:0]
	return h.indexed
}

// beyond compares two IDs as a server writes them, with no leading zeros.
func beyond(id, other string) bool {
	ms, sequence, _ := strings.Cut(id, "-")
	otherMs, otherSequence, _ := strings.Cut(other, "-")
	if ms == otherMs {
		return greater(sequence, otherSequence)
	}
	return greater(ms, otherMs)
}

func greater(a, b string) bool { return len(a) > len(b) || len(a) == len(b) && a > b }
