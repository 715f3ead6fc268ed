package collection

// Hash maps fields to values. A small one keeps its fields in the order added.
// It is also the set: a member is a field whose value is empty.
type Hash struct{ table textTable }

// Len returns the number of fields.
func (h *Hash) Len() int { return h.table.count }

// Bytes estimates the memory in use.
func (h *Hash) Bytes() int { return h.table.memory() }

// Clone returns an independent copy.
func (h *Hash) Clone() *Hash { return &Hash{h.table.clone()} }

// Get returns a field's value.
func (h *Hash) Get(field []byte) (value string, found bool) {
	if e := h.table.find(view(field)); e != nil {
		return e.value(), true
	}
	return "", false
}

// Has reports whether a field is present.
func (h *Hash) Has(field []byte) bool { return h.table.find(view(field)) != nil }

// Common yields the members of a set that all the others have too.
func (h *Hash) Common(others []*Hash, yield func(member string) bool) {
	h.table.all(func(e *textEntry) bool {
		for _, other := range others {
			if other.table.findHashed(e.hash, e.key()) == nil {
				return true
			}
		}
		return yield(e.key())
	})
}

// Set stores a value and reports whether the field is new.
func (h *Hash) Set(field, value []byte) bool {
	return h.table.put(newEntry(field, value))
}

// Reserve readies an empty hash for n fields.
func (h *Hash) Reserve(n int) { h.table.reserve(n) }

// Insert gives a set a member that is known to be absent. It keeps the string.
func (h *Hash) Insert(member string) {
	e := textEntry{data: member, hash: hashOf(member), keyBytes: uint32(len(member))}
	h.table.ownFor(e.hash)
	h.table.add(e)
}

// Delete removes a field and reports whether it was present.
func (h *Hash) Delete(field []byte) bool { return h.table.remove(view(field)).hash != 0 }

// All yields every field and value. The hash must not change meanwhile.
func (h *Hash) All(yield func(field, value string) bool) {
	h.table.all(func(e *textEntry) bool { return yield(e.key(), e.value()) })
}

// Scan visits about count fields from a cursor and returns the next cursor. A
// scan starts and ends at 0, and visits once each field that is present throughout.
func (h *Hash) Scan(cursor uint64, count int, visit func(field, value string)) uint64 {
	return h.table.scan(cursor, count, func(e *textEntry) { visit(e.key(), e.value()) })
}

// Random returns any field with equal chance. The hash must not be empty.
func (h *Hash) Random(r Rand) (field, value string) {
	e := h.table.random(r)
	return e.key(), e.value()
}

// Sample visits n distinct random fields, or all of them if there are no more.
func (h *Hash) Sample(r Rand, n int, visit func(field, value string)) {
	h.table.sample(r, n, func(e *textEntry) { visit(e.key(), e.value()) })
}
