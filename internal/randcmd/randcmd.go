// Package randcmd makes random commands for tests, one file for each family.
// The same seed gives the same commands. Those whose names begin with B would
// wait for ever on an empty key, so send them inside a transaction. A Generator
// is for one goroutine.
package randcmd

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Family describes the random commands of one data type. In a template,
// [some words] are there half the time, a|b is one of the two, and <name> is
// one of the templates under that name in Words or commonWords. A template
// listed twice comes up twice as often.
type Family struct {
	Name     string
	Setup    []string // command lines to run first
	Commands []string
	Words    map[string][]string
}

// Families lists every family. They share one keyspace.
var Families = []*Family{Streams, idempotence, stringValues, lists, sets, hashes, sortedSets, anyKeys}

var commonWords = map[string][]string{
	"value":  {"a|b|c|d|e|f", "a|b|c|d|e|f", "0|1|-1|12|007|1.5", "<empty>", "\xff\x00", strings.Repeat("long", 80)},
	"values": {"<value>", "<value> <value>", "<value> <values>"},
	"count":  {"0|1|1|2|3|5|100", "1|2|3", "-1|-2"},
	"index":  {"0|1|2|3|100", "-1|-2|-3|-100"},
}

// junk is what a spoiled command may get in place of an argument.
var junk = []string{"x", "", "0", "-1", "1.5", "99999999999999999999"}

// A Generator makes one repeatable sequence of commands.
type Generator struct {
	Rand *rand.Rand
	tick int // rises with each <next>
}

func pick[T any](g *Generator, from []T) T { return from[g.Rand.IntN(len(from))] }

// Command returns one of the family's commands. One in twelve is spoiled, so
// that error texts and the order of checks are compared too.
func (g *Generator) Command(f *Family) []string {
	args := g.expand(f, pick(g, f.Commands))
	if len(args) < 3 || g.Rand.IntN(12) > 0 {
		return args
	}
	switch i := 2 + g.Rand.IntN(len(args)-2); g.Rand.IntN(3) {
	case 0:
		return slices.Delete(args, i, i+1)
	case 1:
		return append(args, pick(g, junk))
	default:
		args[i] = pick(g, junk)
		return args
	}
}

var (
	optional    = regexp.MustCompile(`(?:^| )\[[^\[\]]* ?\]`)
	placeholder = regexp.MustCompile(`<\w+>`)
)

func (g *Generator) expand(f *Family, template string) []string {
	template = optional.ReplaceAllStringFunc(template, func(part string) string {
		if g.Rand.IntN(2) == 0 {
			return ""
		}
		return " " + strings.Trim(part, " []")
	})
	var args []string
	for word := range strings.FieldsSeq(template) {
		word = pick(g, strings.Split(word, "|"))
		name := strings.Trim(word, "<>")
		if choices := slices.Concat(f.Words[name], commonWords[name]); name != word && choices != nil {
			args = append(args, g.expand(f, pick(g, choices))...)
		} else {
			args = append(args, placeholder.ReplaceAllStringFunc(word, g.builtin))
		}
	}
	return args
}

// builtin expands the placeholders that may be part of a longer word.
func (g *Generator) builtin(name string) string {
	switch name {
	case "<empty>":
		return ""
	case "<bracket>":
		return "["
	case "<next>":
		g.tick++
		return strconv.Itoa(g.tick)
	case "<recent>":
		return strconv.Itoa(max(0, g.tick+1-g.Rand.IntN(1+g.Rand.IntN(40))))
	}
	panic("no words are listed for " + name)
}
