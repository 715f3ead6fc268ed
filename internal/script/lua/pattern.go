package lua

import "strings"

const (
	maxCaptures = 32
	// maxPatternDepth bounds the repetitions and captures in one pattern.
	maxPatternDepth = 5000

	noMatch = -1
	// A capture's end is one of these until, or instead of, being an offset.
	captureOpen     = -1
	capturePosition = -2
)

// matcher matches a Lua pattern by backtracking. That can take exponential
// time, so every attempt polls the time limit.
type matcher struct {
	*pattern
	state    *State
	text     string
	anchored bool
	depth    int
	count    int
	captures [maxCaptures]struct{ start, end int }
}

// start readies a zero matcher for a pattern that may begin with ^.
func (m *matcher) start(s *State, text, source string) {
	source, m.anchored = strings.CutPrefix(source, "^")
	m.pattern, m.state, m.text = s.pattern(source), s, text
}

// search returns the first match that starts at or after an offset.
func (m *matcher) search(from int) (start, end int) {
	for start = from; start <= len(m.text); start++ {
		if m.first != nil && !m.anchored {
			for start < len(m.text) && !m.first.has(m.text[start]) {
				start++
			}
		}
		m.count = 0
		if end = m.match(start, 0); end != noMatch {
			return start, end
		}
		if m.anchored {
			break
		}
	}
	return noMatch, noMatch
}

// match matches the items from p against the text from t, and returns where the match ends.
func (m *matcher) match(t, p int) int {
	if m.depth++; m.depth > maxPatternDepth {
		m.state.Fail("pattern too complex")
	}
	// An item that may backtrack matches all the rest too.
	for done := len(m.items); t != noMatch && p < done; p++ {
		m.state.Poll()
		switch it := &m.items[p]; it.kind {
		case itemOne:
			t = matchIf(m.has(t, it.set), t+1)
		case itemOptional:
			t, p = m.longest(t, it.set, p+1, 0, 1), done
		case itemAny:
			t, p = m.longest(t, it.set, p+1, 0, len(m.text)), done
		case itemSome:
			t, p = m.longest(t, it.set, p+1, 1, len(m.text)), done
		case itemFewest:
			t, p = m.shortest(t, it.set, p+1), done
		case itemOpen:
			t, p = m.openCapture(t, p+1, captureOpen), done
		case itemPosition:
			t, p = m.openCapture(t, p+1, capturePosition), done
		case itemClose:
			t, p = m.closeCapture(t, p+1), done
		case itemEnd:
			t = matchIf(t == len(m.text), t)
		case itemBalanced:
			t = m.balanced(t, it.operands[0], it.operands[1])
		case itemFrontier:
			t = m.frontier(t, it.set)
		case itemEarlier:
			earlier := m.capture(int(it.operands[0]) - '1')
			t = matchIf(earlier.is(KindString) && strings.HasPrefix(m.text[t:], earlier.Str()), t+len(earlier.Str()))
		case itemMalformed:
			m.state.Fail(m.problem)
		}
	}
	m.depth--
	return t
}

func matchIf(matched bool, end int) int {
	if matched {
		return end
	}
	return noMatch
}

func (m *matcher) longest(t int, set *byteSet, p, atLeast, atMost int) int {
	n := 0
	for n < atMost && m.has(t+n, set) {
		n++
	}
	for ; n >= atLeast; n-- {
		if end := m.match(t+n, p); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) shortest(t int, set *byteSet, p int) int {
	for ; ; t++ {
		if end := m.match(t, p); end != noMatch || !m.has(t, set) {
			return end
		}
	}
}

func (m *matcher) openCapture(t, p, kind int) int {
	if m.count == maxCaptures {
		m.state.Fail("too many captures")
	}
	c := &m.captures[m.count]
	c.start, c.end = t, kind
	m.count++
	end := m.match(t, p)
	if end == noMatch {
		m.count--
	}
	return end
}

func (m *matcher) closeCapture(t, p int) int {
	for i := m.count - 1; i >= 0; i-- {
		if c := &m.captures[i]; c.end == captureOpen {
			c.end = t
			end := m.match(t, p)
			if end == noMatch {
				c.end = captureOpen
			}
			return end
		}
	}
	m.state.Fail("invalid pattern capture")
	return noMatch
}

func (m *matcher) balanced(t int, opener, closer byte) int {
	if t == len(m.text) || m.text[t] != opener {
		return noMatch
	}
	for open := 1; t+1 < len(m.text); t++ {
		switch m.text[t+1] {
		case closer:
			if open--; open == 0 {
				return t + 2
			}
		case opener:
			open++
		}
	}
	return noMatch
}

func (m *matcher) frontier(t int, set *byteSet) int {
	var before, after byte
	if t > 0 {
		before = m.text[t-1]
	}
	if t < len(m.text) {
		after = m.text[t]
	}
	return matchIf(!set.has(before) && set.has(after), t)
}

func (m *matcher) has(t int, set *byteSet) bool { return t < len(m.text) && set.has(m.text[t]) }

func (m *matcher) capture(i int) Value {
	if i < 0 || i >= m.count {
		m.state.Fail("invalid capture index")
	}
	c := m.captures[i]
	switch c.end {
	case captureOpen:
		m.state.Fail("unfinished capture")
	case capturePosition:
		return Int(c.start + 1)
	}
	return String(m.text[c.start:c.end])
}

// result is a capture, except that the whole match stands in when there are none.
func (m *matcher) result(i, start, end int) Value {
	if i == 0 && m.count == 0 {
		return String(m.text[start:end])
	}
	return m.capture(i)
}

func (m *matcher) pushResults(start, end int) Value {
	count := max(1, m.count)
	for i := range count {
		m.state.Push(m.result(i, start, end))
	}
	return results(count)
}
