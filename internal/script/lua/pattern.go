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
// time, so every step polls the time limit.
type matcher struct {
	state         *State
	text, pattern string
	anchored      bool
	depth         int
	count         int
	captures      [maxCaptures]struct{ start, end int }
}

func (s *State) newMatcher(text, pattern string) matcher {
	pattern, anchored := strings.CutPrefix(pattern, "^")
	return matcher{state: s, text: text, pattern: pattern, anchored: anchored}
}

// search returns the first match that starts at or after an offset.
func (m *matcher) search(from int) (start, end int) {
	for start = from; start <= len(m.text); start++ {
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

// match matches the pattern from p against the text from t, and returns where the match ends.
func (m *matcher) match(t, p int) int {
	if m.depth++; m.depth > maxPatternDepth {
		m.state.Fail("pattern too complex")
	}
	for t != noMatch && p < len(m.pattern) {
		m.state.Poll()
		t, p = m.step(t, p)
	}
	m.depth--
	return t
}

// step matches one item. An item that may backtrack matches all the rest too.
func (m *matcher) step(t, p int) (nextT, nextP int) {
	rest, done := m.pattern[p:], len(m.pattern)
	switch {
	case rest[0] == '(':
		return m.openCapture(t, p+1), done
	case rest[0] == ')':
		return m.closeCapture(t, p+1), done
	case rest == "$":
		return matchIf(t == len(m.text), t), done
	case rest[0] != '%' || len(rest) < 2:
	case rest[1] == 'b':
		return m.balanced(t, rest[2:]), p + 4
	case rest[1] == 'f':
		return m.frontier(t, p+2)
	case isDigit(rest[1]):
		earlier := m.capture(int(rest[1]) - '1')
		return matchIf(earlier.is(KindString) && strings.HasPrefix(m.text[t:], earlier.Str()), t+len(earlier.Str())), p + 2
	}
	end := m.classEnd(p)
	class := m.pattern[p:end]
	if end < done {
		switch m.pattern[end] {
		case '?':
			return m.longest(t, class, end+1, 0, 1), done
		case '*':
			return m.longest(t, class, end+1, 0, len(m.text)), done
		case '+':
			return m.longest(t, class, end+1, 1, len(m.text)), done
		case '-':
			return m.shortest(t, class, end+1), done
		}
	}
	return matchIf(m.has(t, class), t+1), end
}

func matchIf(matched bool, end int) int {
	if matched {
		return end
	}
	return noMatch
}

func (m *matcher) longest(t int, class string, p, atLeast, atMost int) int {
	n := 0
	for n < atMost && m.has(t+n, class) {
		m.state.Poll()
		n++
	}
	for ; n >= atLeast; n-- {
		if end := m.match(t+n, p); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) shortest(t int, class string, p int) int {
	for ; ; t++ {
		if end := m.match(t, p); end != noMatch || !m.has(t, class) {
			return end
		}
	}
}

func (m *matcher) openCapture(t, p int) int {
	if m.count == maxCaptures {
		m.state.Fail("too many captures")
	}
	c := &m.captures[m.count]
	c.start, c.end = t, captureOpen
	if strings.HasPrefix(m.pattern[p:], ")") {
		c.end = capturePosition
		p++
	}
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

func (m *matcher) balanced(t int, pair string) int {
	if len(pair) < 2 {
		m.state.Fail("unbalanced pattern")
	}
	if t == len(m.text) || m.text[t] != pair[0] {
		return noMatch
	}
	for open := 1; t+1 < len(m.text); t++ {
		switch m.text[t+1] {
		case pair[1]:
			if open--; open == 0 {
				return t + 2
			}
		case pair[0]:
			open++
		}
	}
	return noMatch
}

func (m *matcher) frontier(t, p int) (nextT, nextP int) {
	if !strings.HasPrefix(m.pattern[p:], "[") {
		m.state.Fail("missing '[' after '%f' in pattern")
	}
	var before, after byte
	if t > 0 {
		before = m.text[t-1]
	}
	if t < len(m.text) {
		after = m.text[t]
	}
	end := m.classEnd(p)
	return matchIf(!inSet(before, m.pattern[p:end]) && inSet(after, m.pattern[p:end]), t), end
}

// classEnd returns the end of the single-character item at p.
func (m *matcher) classEnd(p int) int {
	switch m.pattern[p] {
	case '%':
		if p+1 == len(m.pattern) {
			m.state.Fail("malformed pattern (ends with '%')")
		}
		return p + 2
	case '[':
		first := p + 1
		if strings.HasPrefix(m.pattern[first:], "^") {
			first++
		}
		for i := first; i < len(m.pattern); i++ {
			if m.pattern[i] == '%' {
				i++
			} else if m.pattern[i] == ']' && i > first {
				return i + 1
			}
		}
		m.state.Fail("malformed pattern (missing ']')")
	}
	return p + 1
}

// has reports whether the text has a character of the class at t.
func (m *matcher) has(t int, class string) bool {
	if t >= len(m.text) {
		return false
	}
	switch c := m.text[t]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(c, class[1])
	case '[':
		return inSet(c, class)
	default:
		return c == class[0]
	}
}

func inSet(c byte, set string) bool {
	items, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for items != "" {
		var found bool
		switch {
		case items[0] == '%' && len(items) > 1:
			found, items = inClass(c, items[1]), items[2:]
		case len(items) > 2 && items[1] == '-':
			found, items = items[0] <= c && c <= items[2], items[3:]
		default:
			found, items = c == items[0], items[1:]
		}
		if found {
			return !negated
		}
	}
	return negated
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }

func inClass(c, class byte) bool {
	const lowerCaseBit = 'a' - 'A'
	var found bool
	switch class | lowerCaseBit {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = isLower(c)
	case 'p':
		found = '!' <= c && c <= '~' && !isLetter(c) && !isDigit(c)
	case 's':
		found = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		found = isUpper(c)
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || 'a' <= c|lowerCaseBit && c|lowerCaseBit <= 'f'
	case 'z':
		found = c == 0
	default:
		return c == class
	}
	return found != isUpper(class)
}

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
