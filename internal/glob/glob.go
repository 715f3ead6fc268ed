// Package glob matches Redis's patterns: * for any run of bytes, ? for one
// byte, [a-z] and [^a-z] for a class, and \ to take the next byte literally.
// Every string is a valid pattern: an unclosed class ends with the pattern.
//
// Matching allocates nothing, takes at most len(pattern)*len(s) steps, and is
// safe on any goroutine.
package glob

import "strings"

// Match reports whether pattern matches the whole of s.
func Match(pattern, s string) bool { return match(pattern, s) }

// MatchBytes is Match for a byte slice.
func MatchBytes(pattern string, s []byte) bool { return match(pattern, s) }

func match[S string | []byte](pattern string, s S) bool {
	if len(s) == 0 {
		// As in Redis, where "**" does not match the empty name.
		return pattern == "" || pattern == "*"
	}
	// Only the latest star is ever retried: whatever an earlier one could
	// absorb by growing, the latest can absorb too.
	p, i := 0, 0
	afterStar, absorbed := -1, 0
	for i < len(s) {
		if p < len(pattern) {
			var ok bool
			width := 1
			switch c := pattern[p]; c {
			case '*':
				if p++; p == len(pattern) {
					return true
				}
				afterStar, absorbed = p, i
				continue
			case '?':
				ok = true
			case '[':
				width, ok = class(pattern[p:], s[i])
			case '\\':
				width = min(2, len(pattern)-p)
				ok = pattern[p+width-1] == s[i]
			default:
				ok = c == s[i]
			}
			if ok {
				p, i = p+width, i+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		absorbed++
		p, i = afterStar, absorbed
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}

// class returns the width of the class that opens pattern, and whether it
// admits c.
func class(pattern string, c byte) (width int, admits bool) {
	p := 1
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	for p < len(pattern) {
		switch first := pattern[p]; {
		case first == '\\' && p+1 < len(pattern):
			admits = admits || pattern[p+1] == c
			p += 2
		case first == ']':
			return p + 1, admits != negated
		case p+2 < len(pattern) && pattern[p+1] == '-':
			last := pattern[p+2]
			admits = admits || min(first, last) <= c && c <= max(first, last)
			p += 3
		default:
			admits = admits || first == c
			p++
		}
	}
	return p, admits != negated
}

// Kind says what a Token matches.
type Kind uint8

// The kinds of token.
const (
	Literal Kind = iota // exactly Text
	OneByte             // one byte that the pattern Text matches
	Star                // any run of bytes
)

// Token is one step of a pattern.
type Token struct {
	Kind Kind
	Text string
}

// Cut splits the first token off a pattern, which must not be empty.
func Cut(pattern string) (first Token, rest string) {
	switch pattern[0] {
	case '*':
		return Token{Kind: Star}, strings.TrimLeft(pattern, "*")
	case '?':
		return Token{OneByte, "?"}, pattern[1:]
	case '[':
		width, _ := class(pattern, 0)
		return Token{OneByte, pattern[:width]}, pattern[width:]
	case '\\':
		width := min(2, len(pattern))
		return Token{Literal, pattern[width-1 : width]}, pattern[width:]
	}
	end := strings.IndexAny(pattern, `*?[\`)
	if end < 0 {
		end = len(pattern)
	}
	return Token{Literal, pattern[:end]}, pattern[end:]
}

var quoter = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`)

// Quote returns the pattern that matches s alone.
func Quote(s string) string { return quoter.Replace(s) }
