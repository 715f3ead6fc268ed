package admin

import (
	"fmt"
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w:./@+=,-]+$`)

// ShellWords quotes the names that a shell would not take as plain words.
func ShellWords(names ...string) string {
	words := make([]string, len(names))
	for i, name := range names {
		if words[i] = name; !plainWord.MatchString(name) {
			words[i] = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Plural writes a count with its noun, as in "1 entry" or "3 entries".
func Plural[T int | int64](n T, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
