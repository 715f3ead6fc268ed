package lua

// member is a name that a place in the source looks up in tables, as in t.name
// or t:name(). The tables that one place meets tend to be alike, so it
// remembers where in the last one the name was.
type member struct {
	key  Value
	hint int
	at   *site
}

// hinted returns the name's entry if it is where it was last time, or nil.
func (m *member) hinted(t *Table) *entry {
	if uint(m.hint) < uint(len(t.entries)) && t.entries[m.hint].key == m.key {
		return &t.entries[m.hint]
	}
	return nil
}

// rawGet ignores metatables.
func (m *member) rawGet(t *Table) Value {
	if e := m.hinted(t); e != nil {
		return e.value
	}
	at := t.find(m.key)
	if at < 0 {
		return Nil
	}
	m.hint = at
	return t.entries[at].value
}

// get returns v.name. It handles a table and its class, and leaves the rest to index.
func (m *member) get(f *frame, v Value) Value {
	if t := v.Table(); t != nil {
		if found := m.rawGet(t); !found.IsNil() || t.meta == nil {
			return found
		}
		if class := f.state.indexMember.rawGet(t.meta).Table(); class != nil {
			if found := m.rawGet(class); !found.IsNil() {
				return found
			}
		}
	}
	return f.at(m.at).index(v, m.key)
}

//go:noinline
func (m *member) of(container *expression) computation {
	return func(f *frame) Value {
		v := container.get(f)
		if t := v.Table(); t != nil {
			if e := m.hinted(t); e != nil && !e.value.IsNil() {
				return e.value
			}
		}
		return m.get(f, v)
	}
}

// method is of for a call such as v:name(), given what a string has by that name.
//
//go:noinline
func (m *member) method(receiver expression, ofString Value) computation {
	return func(f *frame) Value {
		v := receiver.get(f)
		if v.is(KindString) {
			return ofString
		}
		return m.get(f, v)
	}
}

//go:noinline
func (m *member) store(container, value *expression) statement {
	return func(f *frame) {
		v, x := container.get(f), value.get(f)
		if t := v.Table(); t != nil && !t.frozen {
			if e := m.hinted(t); e != nil && !e.value.IsNil() {
				e.value = x
				return
			}
			if at := t.find(m.key); at >= 0 && !t.entries[at].value.IsNil() {
				m.hint, t.entries[at].value = at, x
				return
			}
		}
		f.at(m.at).setIndex(v, m.key, x)
	}
}
