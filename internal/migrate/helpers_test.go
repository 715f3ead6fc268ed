package migrate_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/migrate"
)

// side is a server in a test. It reads state with its own commands, and shares
// no logic with the verification under test.
type side struct {
	migrate.Endpoint
	t    testing.TB
	conn valkey.Client
}

func open(t testing.TB, url string) side {
	conn := must(migrate.Dial(url))
	t.Cleanup(conn.Close)
	return side{migrate.Endpoint{Client: must(admin.New(t.Context(), conn)), URL: url}, t, conn}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// command builds a command whose key is the word that starts with "k:" or "{k:".
func (s side) command(words ...string) valkey.Completed {
	i := slices.IndexFunc(words, func(w string) bool { return strings.HasPrefix(strings.TrimPrefix(w, "{"), "k:") })
	return s.conn.B().Arbitrary(words[:i]...).Keys(words[i]).Args(words[i+1:]...).Build()
}

func (s side) do(words ...string) *valkey.ValkeyMessage {
	s.t.Helper()
	reply, err := s.conn.Do(s.t.Context(), s.command(words...)).ToMessage()
	if err != nil && !valkey.IsValkeyNil(err) {
		s.t.Fatalf("%.200s: %v", strings.Join(words, " "), err)
	}
	return &reply
}

// script runs one command a line.
func (s side) script(lines string) {
	s.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		s.do(strings.Fields(line)...)
	}
}

// repeat pipelines a command n times, with # as 1, 2, 3 and so on.
func (s side) repeat(n int, command string) {
	for first := 1; first <= n; first += 5000 {
		var cmds []valkey.Completed
		for i := first; i <= min(n, first+4999); i++ {
			cmds = append(cmds, s.command(strings.Fields(strings.ReplaceAll(command, "#", fmt.Sprint(i)))...))
		}
		for _, result := range s.conn.DoMulti(s.t.Context(), cmds...) {
			if err := result.Error(); err != nil {
				s.t.Fatal(err)
			}
		}
	}
}

// state describes the keys that match a pattern, in a form that two servers share.
func (s side) state(pattern string) string {
	var keys []string
	err := s.Client.ScanKeys(s.t.Context(), pattern, "", func(page []string) error {
		keys = append(keys, page...)
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
	slices.Sort(keys)
	var text strings.Builder
	for _, key := range keys {
		kind := must(s.do("TYPE", key).ToString())
		fmt.Fprintf(&text, "%q %s expires %d: %s\n", key, kind, must(s.do("PEXPIRETIME", key).AsInt64()), s.content(key, kind))
	}
	return text.String()
}

func (s side) content(key, kind string) string {
	switch kind {
	case "string":
		return brief(must(s.do("GET", key).ToString()))
	case "list":
		return brief(must(s.do("LRANGE", key, "0", "-1").AsStrSlice()))
	case "set":
		return brief(slices.Sorted(slices.Values(must(s.do("SMEMBERS", key).AsStrSlice()))))
	case "hash":
		return brief(must(s.do("HGETALL", key).AsStrMap()))
	case "zset":
		return brief(fmt.Sprint(must(s.do("ZRANGE", key, "0", "-1", "WITHSCORES").AsZScores())))
	}
	return s.streamContent(key)
}

func (s side) streamContent(key string) string {
	entries := sha256.New()
	for start := "-"; ; {
		page := must(s.do("XRANGE", key, start, "+", "COUNT", "10000").AsXRangeSlices())
		for _, e := range page {
			entries.Write([]byte(e.ID))
			for _, f := range e.FieldValues {
				entries.Write([]byte("\n" + f.Field + "=" + f.Value))
			}
		}
		if len(page) < 10000 {
			break
		}
		start = "(" + page[len(page)-1].ID
	}
	text := fmt.Sprintf("%.8x %v", entries.Sum(nil), pick(s.do("XINFO", "STREAM", key), "length", "last-generated-id", "max-deleted-entry-id", "entries-added"))
	for _, g := range must(s.do("XINFO", "GROUPS", key).ToArray()) {
		group := pick(&g, "name", "last-delivered-id", "pending")
		text += fmt.Sprint("\n  group ", group)
		for _, c := range must(s.do("XINFO", "CONSUMERS", key, group[0]).ToArray()) {
			text += fmt.Sprint(pick(&c, "name", "pending"))
		}
		var pending []string
		for _, p := range must(s.do("XPENDING", key, group[0], "-", "+", "10000000").ToArray()) {
			row := must(p.ToAny()).([]any)
			pending = append(pending, fmt.Sprint(row[0], "/", row[1], "/", row[3]))
		}
		text += brief(pending)
	}
	return text
}

func pick(reply *valkey.ValkeyMessage, names ...string) (values []string) {
	fields := must(reply.AsMap())
	for _, name := range names {
		value := fields[name]
		values = append(values, fmt.Sprint(must(value.ToAny())))
	}
	return values
}

func brief(value any) string {
	text := fmt.Sprintf("%q", value)
	if len(text) > 200 {
		return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
	}
	return text
}

// pair is a source and a destination, and the keys that one test case owns.
type pair struct {
	testing.TB
	from, to side
	match    string
}

// migrate runs a migration, and returns its totals and its omissions in order.
func (p pair) migrate(overwrite bool) (migrate.Totals, string) {
	p.Helper()
	var omissions []string
	m := migrate.Migration{From: p.from.Endpoint, To: p.to.Endpoint, Match: p.match, Overwrite: overwrite}
	m.OnOmission = func(o migrate.Omission) { omissions = append(omissions, o.Key+": "+o.Reason) }
	if err := m.Run(p.Context()); err != nil {
		p.Fatal(err)
	}
	slices.Sort(omissions)
	return m.Totals(), strings.Join(omissions, "\n")
}

// sync migrates, and expects the two sides to be equal afterwards.
func (p pair) sync(overwrite bool) migrate.Totals {
	p.Helper()
	totals, omissions := p.migrate(overwrite)
	p.expect(omissions, "")
	p.expect(p.to.state(p.match), p.from.state(p.match))
	return totals
}

func (p pair) expect(got any, want string) {
	p.Helper()
	if text := fmt.Sprint(got); text != want {
		p.Errorf("got:\n%s\nwant:\n%s", text, want)
	}
}
