package resptest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Parse reads a reply or a pattern, as Value.String writes it.
func Parse(text string) (Value, error) {
	if strings.HasPrefix(text, "-") && !strings.HasPrefix(text, `-"`) {
		return Value{Kind: Error, Text: text[1:]}, nil
	}
	v, rest, err := parseValue(text)
	if err == nil && rest != "" {
		err = fmt.Errorf("unexpected %q", rest)
	}
	if err != nil {
		return Value{}, fmt.Errorf("pattern %s: %w", text, err)
	}
	return v, nil
}

var (
	regexpToken   = regexp.MustCompile(`^/((?:[^/\\]|\\.)*)/`)
	variableToken = regexp.MustCompile(`^\$\{(\w+)\}`)
	wordToken     = regexp.MustCompile(`^[^\s\[\]{}"]+`)
)

func parseValue(text string) (v Value, rest string, err error) {
	for kind := range closers {
		if rest, ok := strings.CutPrefix(text, string(kind)); ok {
			return parseItems(kind, rest)
		}
	}
	for _, kind := range []Kind{Nil, NilArray, Null, Closed, Any, AnyInt, Rest} {
		if rest, ok := strings.CutPrefix(text, string(kind)); ok {
			return Value{Kind: kind}, rest, nil
		}
	}
	if m := variableToken.FindStringSubmatch(text); m != nil {
		return Value{Kind: Variable, Text: m[1]}, text[len(m[0]):], nil
	}
	if m := regexpToken.FindStringSubmatch(text); m != nil {
		_, err := regexp.Compile(m[1])
		return Value{Kind: Regexp, Text: m[1]}, text[len(m[0]):], err
	}
	for _, kind := range []Kind{Status, Error, Int, Double, Bool, Verbatim, BigInt} {
		if rest, ok := strings.CutPrefix(text, string(kind)); ok {
			v.Kind, text = kind, rest
			break
		}
	}
	if v.Text = wordToken.FindString(text); v.Text != "" {
		return v, text[len(v.Text):], nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return v, "", fmt.Errorf("no value at %q", text)
	}
	v.Text, err = strconv.Unquote(quoted)
	return v, text[len(quoted):], err
}

func parseItems(kind Kind, text string) (Value, string, error) {
	v := Value{Kind: kind}
	for {
		text = strings.TrimLeft(text, " ")
		if rest, ok := strings.CutPrefix(text, closers[kind]); ok {
			return v, rest, nil
		}
		if text == "" {
			return v, "", errors.New("missing " + closers[kind])
		}
		item, rest, err := parseValue(text)
		if err != nil {
			return v, "", err
		}
		v.Items, text = append(v.Items, item), rest
	}
}

// Match reports whether a reply fits the pattern v. A variable takes the text
// it first meets, and must meet the same text afterwards. Only a match changes vars.
func (v Value) Match(got Value, vars map[string]string) bool {
	bound := map[string]string{}
	maps.Copy(bound, vars)
	if !v.match(got, bound) {
		return false
	}
	maps.Copy(vars, bound)
	return true
}

func (v Value) match(got Value, vars map[string]string) bool {
	switch v.Kind {
	case Any:
		return got.Kind != Error && got.Kind != Closed
	case AnyInt:
		return got.Kind == Int
	case Regexp:
		text := got.Text
		if got.Kind == Error {
			text = "-" + text
		}
		return closers[got.Kind] == "" && regexp.MustCompile(v.Text).MatchString(text)
	case Variable:
		if _, bound := vars[v.Text]; !bound {
			vars[v.Text] = got.Text
		}
		return got.Kind != Error && got.Text != "" && vars[v.Text] == got.Text
	case Unordered:
		return got.Kind == Array && matchUnordered(v.Items, got.Items, 1, vars)
	case Pairs:
		return got.Kind == Array && matchUnordered(v.Items, got.Items, 2, vars)
	case Set:
		return got.Kind == Set && matchUnordered(v.Items, got.Items, 1, vars)
	case Map:
		return got.Kind == Map && matchUnordered(v.Items, got.Items, 2, vars)
	}
	want, open := cutRest(v.Items)
	items := got.Items
	if open {
		items = items[:min(len(want), len(items))]
	}
	return v.Kind == got.Kind && v.Text == got.Text &&
		slices.EqualFunc(want, items, func(w, g Value) bool { return w.match(g, vars) })
}

func cutRest(items []Value) (before []Value, found bool) {
	if n := len(items); n > 0 && items[n-1].Kind == Rest {
		return items[:n-1], true
	}
	return items, false
}

// matchUnordered gives each run of width items in want the first free run in got that fits it.
func matchUnordered(want, got []Value, width int, vars map[string]string) bool {
	want, open := cutRest(want)
	free := slices.Collect(slices.Chunk(got, width))
	for run := range slices.Chunk(want, width) {
		i := slices.IndexFunc(free, func(candidate []Value) bool {
			return Value{Kind: Array, Items: run}.Match(Value{Kind: Array, Items: candidate}, vars)
		})
		if i < 0 {
			return false
		}
		free = slices.Delete(free, i, i+1)
	}
	return open || len(free) == 0
}
