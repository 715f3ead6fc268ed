package collection

// Index maps names to values. Unlike a Go map it gives memory back as it
// shrinks, and can overlap the cache misses of several lookups.
type Index[V any] struct{ table table[V] }

// Len returns the number of names.
func (x *Index[V]) Len() int { return x.table.count }

// Get returns a name's value, or the zero value.
func (x *Index[V]) Get(name []byte) V { return x.GetString(view(name)) }

// GetString is Get for a string.
func (x *Index[V]) GetString(name string) (value V) {
	if e := x.table.find(name); e != nil {
		value = e.extra
	}
	return value
}

// Put gives a name a value. It keeps the string, not a copy.
func (x *Index[V]) Put(name string, value V) {
	if !x.table.unordered {
		x.table.unordered = true
		x.table.expand()
	}
	x.table.put(entry[V]{value, name, hashOf(name), uint32(len(name))})
}

// Delete removes a name, if it is present.
func (x *Index[V]) Delete(name string) { x.table.remove(name) }

// Warm loads into the processor's cache what Get will read for up to MaxWarm
// names. It appends the values it meets to likely, so that the caller can load
// those too. Very rarely one of them belongs to another name.
func (x *Index[V]) Warm(names [][]byte, likely []V) []V {
	entries := x.table.warmNames(names)
	for _, e := range entries[:len(names)] {
		if e != nil {
			likely = append(likely, e.extra)
		}
	}
	return likely
}
