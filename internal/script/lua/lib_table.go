package lua

import "sort"

func (s *State) openTable() {
	s.Publish("table", s.NewLibrary(Library{
		"concat": tableConcat, "insert": tableInsert, "remove": tableRemove, "sort": tableSort,
		"foreach": tableForeach, "foreachi": tableForeachi, "maxn": tableMaxn,
		"getn": func(s *State, args Args) Value { return Int(s.tableArg(args, 1).border) },
	}))
}

func (s *State) writableArg(args Args, n int) *Table {
	t := s.tableArg(args, n)
	if t.frozen {
		s.Raise(String(readOnlyMessage))
	}
	return t
}

func tableConcat(s *State, args Args) Value {
	t, separator := s.tableArg(args, 1), ""
	if !args.At(2).IsNil() {
		separator = s.StringArg(args, 2)
	}
	from, to := s.OptionalInt(args, 3, 1), s.OptionalInt(args, 4, t.border)
	for i := from; i <= to; i++ {
		if v := t.At(i); !isText(v) {
			s.Failf("invalid value (%v) at index %d in table for 'concat'", v.Kind(), i)
		}
	}
	if 1 <= from && from <= to && to <= len(t.items) {
		return s.join(t.items[from-1:to], separator)
	}
	parts := s.newValues(max(0, to-from+1))
	for i := range parts {
		parts[i] = t.At(from + i)
	}
	return s.join(parts, separator)
}

func tableInsert(s *State, args Args) Value {
	t := s.writableArg(args, 1)
	position := t.border + 1
	switch len(args) {
	case 2:
	case 3:
		position = s.IntArg(args, 2)
		for i := t.border; i >= position; i-- {
			s.Poll()
			s.Set(t, Int(i+1), t.At(i))
		}
	default:
		s.Fail("wrong number of arguments to 'insert'")
	}
	s.Set(t, Int(position), args[len(args)-1])
	return None
}

func tableRemove(s *State, args Args) Value {
	t := s.writableArg(args, 1)
	position := s.OptionalInt(args, 2, t.border)
	if position < 1 || position > t.border {
		return None
	}
	removed := t.items[position-1]
	copy(t.items[position-1:], t.items[position:t.border])
	t.setItem(t.border-1, Nil)
	return removed
}

// tableSort sorts a copy, since the comparison may change the table.
func tableSort(s *State, args Args) Value {
	t := s.writableArg(args, 1)
	order := &ordering{state: s, items: s.newValues(t.border)}
	copy(order.items, t.items)
	if !args.At(2).IsNil() {
		order.before = s.kindArg(args, 2, KindFunction)
	}
	sort.Sort(order)
	for i, v := range order.items {
		t.setItem(i, v)
	}
	return None
}

type ordering struct {
	state  *State
	items  []Value
	before Value // the script's comparison, or nil
}

func (o *ordering) Len() int      { return len(o.items) }
func (o *ordering) Swap(i, j int) { o.items[i], o.items[j] = o.items[j], o.items[i] }

func (o *ordering) Less(i, j int) bool {
	if o.before.IsNil() {
		return o.state.less(o.items[i], o.items[j], false)
	}
	return o.state.Call(o.before, o.items[i], o.items[j]).Truthy()
}

func tableForeach(s *State, args Args) Value {
	t, visit := s.tableArg(args, 1), s.kindArg(args, 2, KindFunction)
	for key, value := range t.All() {
		if v := s.Call(visit, key, value); !v.IsNil() {
			return v
		}
	}
	return None
}

func tableForeachi(s *State, args Args) Value {
	t, visit := s.tableArg(args, 1), s.kindArg(args, 2, KindFunction)
	for i := range t.border {
		if v := s.Call(visit, Int(i+1), t.items[i]); !v.IsNil() {
			return v
		}
	}
	return None
}

func tableMaxn(s *State, args Args) Value {
	highest := 0.0
	for key := range s.tableArg(args, 1).All() {
		if key.isNumber() {
			highest = max(highest, key.Float())
		}
	}
	return Number(highest)
}
