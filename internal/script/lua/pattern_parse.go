package lua

import "strings"

// pattern is a parsed Lua pattern.
type pattern struct {
	items   []patternItem
	first   *byteSet // what a match must begin with, or nil
	problem string   // of an itemMalformed, which is an error only if a match reaches it
}

type patternItem struct {
	kind     itemKind
	operands [2]byte
	set      *byteSet
}

type itemKind uint8

const (
	itemOne       itemKind = iota // a
	itemOptional                  // a?
	itemAny                       // a*
	itemSome                      // a+
	itemFewest                    // a-
	itemOpen                      // (
	itemPosition                  // ()
	itemClose                     // )
	itemEnd                       // $
	itemBalanced                  // %bxy
	itemFrontier                  // %f[set]
	itemEarlier                   // %1
	itemMalformed                 // always the last
)

// pattern parses source. It remembers the short ones, which scripts use again and again.
func (s *State) pattern(source string) *pattern {
	const keptPatterns, keptBytes = 256, 128
	if len(source) > keptBytes {
		return s.parsePattern(source)
	}
	p := s.patterns[source]
	if p == nil {
		if s.patterns == nil || len(s.patterns) == keptPatterns {
			s.patterns = map[string]*pattern{}
		}
		p = s.parsePattern(source)
		s.patterns[strings.Clone(source)] = p
	}
	return p
}

func (s *State) parsePattern(source string) *pattern {
	const itemBytes = 16
	s.Charge(2 * itemBytes * len(source)) // which covers the sets too
	parser := patternParser{state: s, rest: source}
	p := &pattern{items: make([]patternItem, 0, len(source))}
	for parser.rest != "" {
		s.Poll()
		p.items = append(p.items, parser.item())
	}
	if p.problem = parser.problem; p.problem != "" {
		p.items[len(p.items)-1].kind = itemMalformed
	}
	leading := p.items
	if len(leading) > 0 && leading[0].kind == itemOpen {
		leading = leading[1:]
	}
	if len(leading) > 0 && (leading[0].kind == itemOne || leading[0].kind == itemSome) {
		p.first = leading[0].set
	}
	return p
}

type patternParser struct {
	state         *State
	rest, problem string
}

func (p *patternParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *patternParser) next() byte {
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

func (p *patternParser) fail(problem string) { p.rest, p.problem = "", problem }

func (p *patternParser) item() (it patternItem) {
	switch {
	case p.take("()"):
		it.kind = itemPosition
	case p.take("("):
		it.kind = itemOpen
	case p.take(")"):
		it.kind = itemClose
	case p.rest == "$":
		it.kind, p.rest = itemEnd, ""
	case p.take("%b"):
		if len(p.rest) < 2 {
			p.fail("unbalanced pattern")
			break
		}
		it.kind, it.operands = itemBalanced, [2]byte{p.next(), p.next()}
	case p.take("%f"):
		if !p.take("[") {
			p.fail("missing '[' after '%f' in pattern")
			break
		}
		it.kind, it.set = itemFrontier, p.bracketed()
	case len(p.rest) > 1 && p.rest[0] == '%' && isDigit(p.rest[1]):
		it.kind, it.operands[0], p.rest = itemEarlier, p.rest[1], p.rest[2:]
	default:
		it.set = p.class()
		it.kind = p.repetition()
	}
	return it
}

func (p *patternParser) repetition() itemKind {
	switch {
	case p.take("?"):
		return itemOptional
	case p.take("*"):
		return itemAny
	case p.take("+"):
		return itemSome
	case p.take("-"):
		return itemFewest
	}
	return itemOne
}

// class reads what matches a single character.
func (p *patternParser) class() *byteSet {
	switch c := p.next(); {
	case c == '.':
		return &everyByte
	case c == '[':
		return p.bracketed()
	case c != '%':
		return &literalSets[c]
	case p.rest == "":
		p.fail("malformed pattern (ends with '%')")
		return nil
	}
	return &escapedSets[p.next()]
}

// bracketed reads a set, after its opening bracket.
func (p *patternParser) bracketed() *byteSet {
	negated, end := p.take("^"), 0
	for ; end < len(p.rest) && (p.rest[end] != ']' || end == 0); end++ {
		if p.rest[end] == '%' {
			end++
		}
	}
	if end >= len(p.rest) {
		p.fail("malformed pattern (missing ']')")
		return nil
	}
	set, members := new(byteSet), p.rest[:end]
	for p.rest = p.rest[end+1:]; members != ""; p.state.Poll() {
		switch {
		case members[0] == '%' && len(members) > 1:
			for i, word := range escapedSets[members[1]] {
				set[i] |= word
			}
			members = members[2:]
		case len(members) > 2 && members[1] == '-':
			for c := int(members[0]); c <= int(members[2]); c++ {
				set.add(byte(c))
			}
			members = members[3:]
		default:
			set.add(members[0])
			members = members[1:]
		}
	}
	if negated {
		for i := range set {
			set[i] = ^set[i]
		}
	}
	return set
}

// byteSet has a bit for each byte.
type byteSet [4]uint64

func (s *byteSet) has(c byte) bool { return s[c/64]&(1<<(c%64)) != 0 }
func (s *byteSet) add(c byte)      { s[c/64] |= 1 << (c % 64) }

// What a dot matches, and each byte alone and after a %.
var everyByte, literalSets, escapedSets = func() (every byteSet, literal, escaped [256]byteSet) {
	for c := range 256 {
		every.add(byte(c))
		if literal[c].add(byte(c)); !isLetter(byte(c)) {
			escaped[c] = literal[c]
			continue
		}
		for member := range 256 {
			if inClass(byte(member), byte(c)) {
				escaped[c].add(byte(member))
			}
		}
	}
	return every, literal, escaped
}()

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
