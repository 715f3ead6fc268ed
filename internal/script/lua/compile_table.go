package lua

import "github.com/yuin/gopher-lua/ast"

// constructor is a compiled table expression.
type constructor struct {
	fields []field
	items  int // how many of the fields are list items
	rest   many
	at     *site
}

type field struct {
	key, value *expression // no key for a list item
	position   int
	fresh      bool // the key is a name that no earlier field can have set
}

func (c *compiler) table(e *ast.TableExpr) computation {
	k, names, onlyNames := &constructor{at: c.site(e)}, map[string]bool{}, true
	for i, source := range e.Fields {
		switch {
		case source.Key != nil:
			next := field{key: c.expression(source.Key), value: c.expression(source.Value)}
			name, isName := source.Key.(*ast.StringExpr)
			if onlyNames = onlyNames && isName; onlyNames {
				next.fresh, names[name.Value] = !names[name.Value], true
			}
			k.fields = append(k.fields, next)
		case i == len(e.Fields)-1 && hasManyValues(source.Value):
			k.rest = c.many(source.Value)
		default:
			k.items++
			k.fields = append(k.fields, field{value: c.expression(source.Value), position: k.items})
		}
	}
	return k.build
}

func (k *constructor) build(f *frame) Value {
	s := f.at(k.at)
	t := s.NewTable(k.items, len(k.fields)-k.items)
	for i := range k.fields {
		switch field := &k.fields[i]; {
		case field.fresh:
			if v := field.value.get(f); !v.IsNil() {
				t.add(entry{field.key.constant, v})
			}
		case field.key == nil:
			s.setListItem(t, field.position, field.value.get(f))
		default:
			key, value := field.key.get(f), field.value.get(f)
			f.at(k.at).setIndex(t.Value(), key, value)
		}
	}
	if k.rest != nil {
		values := k.rest(f)
		if len(t.items) == 0 {
			s.Reserve(t, len(values))
		}
		for i, v := range values {
			s.setListItem(t, k.items+i+1, v)
		}
	}
	return t.Value()
}

// setListItem keeps a place for a nil, so that #{1, nil, 3} is 3 as in Lua.
func (s *State) setListItem(t *Table, position int, v Value) {
	if position == len(t.items)+1 {
		s.Append(t, v)
	} else {
		s.Set(t, Int(position), v)
	}
}
