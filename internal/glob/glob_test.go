package glob

import (
	"slices"
	"strings"
	"testing"
)

// The expectations are the replies of Redis 8.8 to KEYS.
func TestMatchesWhatRedisMatches(t *testing.T) {
	names := []string{"", "-", "[", `\`, "]", "^", "_", "a", `a\`, "a]", "ab", "b", "c", "z"}
	oneByte := strings.Fields(`- [ \ ] ^ _ a b c z`)
	for pattern, want := range map[string][]string{
		"*": names, "**": names[1:], "*?": names[1:], "": {""},
		"[": nil, "[]": nil, "[]a]": nil, "a[": nil,
		"[^]": oneByte, "[^": oneByte, "?": oneByte,
		"[a": {"a"}, "[!a]": {"a"}, "[a-": {"-", "a"}, "[-a]": {"-", "a"},
		"[a-]": {"]", "^", "_", "a"}, "[c-a]": {"a", "b", "c"}, "[a-c-z]": {"-", "a", "b", "c", "z"},
		`[\]]`: {"]"}, `[\`: {`\`}, `\`: {`\`}, `a\`: {`a\`}, `[a-\]]`: {"a]"}, `[\a-c]`: {"-", "a", "c"},
		"[^a]": strings.Fields(`- [ \ ] ^ _ b c z`),
		"a[^":  {`a\`, "a]", "ab"}, "a*": {"a", `a\`, "a]", "ab"},
	} {
		var got []string
		for _, name := range names {
			if Match(pattern, name) {
				got = append(got, name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q matches %q, want %q", pattern, got, want)
		}
	}
}

func TestManyStarsNeitherExplodeNorAllocate(t *testing.T) {
	pattern, s := strings.Repeat("a*", 200)+"b", []byte(strings.Repeat("a", 5000))
	allocs := testing.AllocsPerRun(3, func() {
		if MatchBytes(pattern, s) {
			t.Error("matched without a b")
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// byTokens is the definition of matching, with no thought for speed.
func byTokens(pattern, s string) bool {
	if pattern == "" {
		return s == ""
	}
	token, rest := Cut(pattern)
	switch token.Kind {
	case Literal:
		return strings.HasPrefix(s, token.Text) && byTokens(rest, s[len(token.Text):])
	case OneByte:
		return s != "" && Match(token.Text, s[:1]) && byTokens(rest, s[1:])
	default:
		return byTokens(rest, s) || s != "" && byTokens(pattern, s[1:])
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("*a*[b-c]?", "xaabbz")
	f.Add(`*\**[^x`, "a*bb")
	f.Add("a*ab*c", "aaabab")
	f.Fuzz(func(t *testing.T, pattern, s string) {
		pattern, s = pattern[:min(len(pattern), 14)], s[:min(len(s), 14)]+"."
		if got, want := Match(pattern, s), byTokens(pattern, s); got != want {
			t.Errorf("Match(%q, %q) = %v", pattern, s, got)
		}
	})
}
