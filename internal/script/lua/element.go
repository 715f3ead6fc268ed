package lua

// element is container[key], where the key is not a name. It handles a plain
// table itself, and leaves the rest to index and setIndex.
type element struct {
	container, key expression
	at             *site
}

//go:noinline
func (e *element) load() computation {
	return func(f *frame) Value {
		container, key := e.container.get(f), e.key.get(f)
		if t := container.Table(); t != nil {
			var found Value
			if i, whole := item(key); whole && i < uint(len(t.items)) {
				found = t.items[i]
			} else if at := t.find(key); at >= 0 {
				found = t.entries[at].value
			}
			if t.meta == nil || !found.IsNil() {
				return found
			}
		}
		return f.at(e.at).index(container, key)
	}
}

// store handles a value that replaces another, or that a list has room for.
//
//go:noinline
func (e *element) store(value *expression) statement {
	return func(f *frame) {
		container, key, v := e.container.get(f), e.key.get(f), value.get(f)
		if t := container.Table(); t != nil && t.meta == nil && !t.frozen && !v.IsNil() {
			switch i, whole := item(key); {
			case whole && i < uint(t.border):
				t.items[i] = v
				return
			case whole && i <= uint(len(t.items)):
				if i == uint(len(t.items)) && i < uint(cap(t.items)) && len(t.entries) == 0 {
					t.items, t.border = append(t.items, v), int(i)+1
					return
				}
			default:
				if at := t.find(key); at >= 0 {
					t.entries[at].value = v
					return
				}
			}
		}
		f.at(e.at).setIndex(container, key, v)
	}
}
