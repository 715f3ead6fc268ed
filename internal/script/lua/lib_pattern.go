package lua

import "strings"

func (s *State) searchArgs(args Args) (text, pattern string, from int) {
	text, pattern = s.StringArg(args, 1), s.StringArg(args, 2)
	if len(args) < 3 {
		return text, pattern, 0
	}
	from = fromStart(s.OptionalInt(args, 3, 1), len(text)) - 1
	return text, pattern, min(max(from, 0), len(text))
}

func isPlain(pattern string) bool {
	for i := range len(pattern) {
		switch pattern[i] {
		case '^', '$', '*', '+', '?', '.', '(', '[', '%', '-':
			return false
		}
	}
	return true
}

func stringFind(s *State, args Args) Value {
	text, pattern, from := s.searchArgs(args)
	if args.At(4).Truthy() || isPlain(pattern) {
		at := strings.Index(text[from:], pattern)
		if at < 0 {
			return Nil
		}
		return s.Results(Int(from+at+1), Int(from+at+len(pattern)))
	}
	var m matcher
	m.start(s, text, pattern)
	start, end := m.search(from)
	if start == noMatch {
		return Nil
	}
	s.Results(Int(start+1), Int(end))
	for i := range m.count {
		s.Push(m.capture(i))
	}
	return results(2 + m.count)
}

func stringMatch(s *State, args Args) Value {
	text, pattern, from := s.searchArgs(args)
	var m matcher
	m.start(s, text, pattern)
	start, end := m.search(from)
	if start == noMatch {
		return Nil
	}
	return m.pushResults(start, end)
}

func stringGmatch(s *State, args Args) Value {
	const iteratorBytes = 128
	s.Charge(iteratorBytes)
	text, pattern, from := s.StringArg(args, 1), s.pattern(s.StringArg(args, 2)), 0
	return Builtin(func(s *State, _ Args) Value {
		m := matcher{state: s, text: text, pattern: pattern} // ^ is an ordinary character here
		start, end := m.search(from)
		if start == noMatch {
			return None
		}
		from = max(end, start+1)
		return m.pushResults(start, end)
	}).Value()
}

func stringGsub(s *State, args Args) Value {
	text, with := s.StringArg(args, 1), args.At(3)
	var m matcher
	m.start(s, text, s.StringArg(args, 2))
	if !isText(with) && !with.is(KindTable) && !with.is(KindFunction) {
		s.ArgError(3, "string/function/table expected")
	}
	limit := s.OptionalInt(args, 4, len(text)+1)
	if m.anchored {
		limit = min(limit, 1)
	}
	var buf []byte
	count, copied := 0, 0
	for from := 0; count < limit; count++ {
		start, end := m.search(from)
		if start == noMatch {
			break
		}
		buf = m.appendReplacement(s.AppendText(buf, text[copied:start]), with, start, end)
		copied, from = end, max(end, start+1)
	}
	return s.Results(ownString(s.AppendText(buf, text[copied:])), Int(count))
}

func (m *matcher) appendReplacement(buf []byte, with Value, start, end int) []byte {
	s := m.state
	if template, ok := with.ToString(); ok {
		return m.appendTemplate(buf, template, start, end)
	}
	var v Value
	if with.is(KindTable) {
		v = s.index(with, m.result(0, start, end))
	} else {
		base := s.top
		m.pushResults(start, end)
		v = s.Call(with, s.stack[base:s.top]...)
		s.top = base
	}
	if !v.Truthy() {
		return s.AppendText(buf, m.text[start:end])
	}
	if !isText(v) {
		s.Failf("invalid replacement value (a %v)", v.Kind())
	}
	return s.AppendText(buf, v.String())
}

func (m *matcher) appendTemplate(buf []byte, template string, start, end int) []byte {
	for {
		literal, rest, found := strings.Cut(template, "%")
		buf = m.state.AppendText(buf, literal)
		if !found {
			return buf
		}
		if rest == "" {
			rest = "\x00" // Lua 5.1 reads on into the C string's terminator
		}
		piece := rest[:1]
		if piece == "0" {
			piece = m.text[start:end]
		} else if isDigit(rest[0]) {
			piece = m.result(int(rest[0]-'1'), start, end).String()
		}
		buf, template = m.state.AppendText(buf, piece), rest[1:]
	}
}
