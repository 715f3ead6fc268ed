package compat

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
)

// A target is a kind of server. start takes settings as names and values.
type target struct {
	isWeir bool
	start  func(t *testing.T, settings ...string) server
}

// A server is running until its test ends. Its address may change on a restart.
type server interface {
	addr() string
	restart()
}

// A player acts out one case.
type player struct {
	t        *testing.T
	isWeir   bool
	weirOnly bool
	server   server
	conns    map[string]*resptest.Conn
	vars     map[string]string
}

func replay(t *testing.T, on target, c *testCase) {
	p := &player{
		t: t, isWeir: on.isWeir, weirOnly: c.weirOnly, server: on.start(t, c.settings...),
		conns: map[string]*resptest.Conn{}, vars: map[string]string{},
	}
	var stuck *step
	defer func() {
		if stuck != nil {
			t.Logf("stopped at %s", stuck.where)
		}
	}()
	for _, stuck = range c.steps {
		p.play(stuck)
	}
	stuck = nil
}

func (p *player) play(s *step) {
	switch s.verb {
	case ">":
		args := p.args(s)
		p.check(s, args, p.conn(s.conn).Do(args...))
	case "<":
		p.check(s, nil, p.conn(s.conn).Receive())
	case "~":
		p.await(s)
	case "!":
		p.conn(s.conn).Send(p.args(s)...)
	case "%":
		p.conn(s.conn).SendRaw(p.args(s)[0])
	case "&":
		p.block(s)
	case "@close":
		p.conn(s.text).Close()
		delete(p.conns, s.text)
	case "@restart":
		p.server.restart()
		clear(p.conns)
	case "@sleep":
		d, err := time.ParseDuration(s.text)
		if err != nil {
			p.t.Fatal(err)
		}
		time.Sleep(d)
	default:
		p.t.Fatalf("unknown directive %s", s.verb)
	}
}

func (p *player) conn(name string) *resptest.Conn {
	if p.conns[name] == nil {
		p.conns[name] = resptest.Dial(p.t, p.server.addr())
	}
	return p.conns[name]
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

func (p *player) args(s *step) []string {
	args, err := resptest.Split(s.text)
	if err != nil {
		p.t.Fatal(err)
	}
	for i := range args {
		args[i] = variable.ReplaceAllStringFunc(args[i], func(ref string) string {
			value, ok := p.vars[ref[2:len(ref)-1]]
			if !ok {
				p.t.Fatalf("no reply has set %s", ref)
			}
			return value
		})
	}
	return args
}

func (p *player) block(s *step) {
	watcher := resptest.Dial(p.t, p.server.addr())
	defer watcher.Close()
	before, err := strconv.Atoi(watcher.Info("blocked_clients"))
	if err != nil {
		p.t.Fatalf("INFO has no blocked_clients: %v", err)
	}
	p.conn(s.conn).Send(p.args(s)...)
	watcher.Await("INFO clients", `/\nblocked_clients:`+strconv.Itoa(before+1)+`\r/`)
}

func (p *player) await(s *step) {
	args := p.args(s)
	got := p.conn(s.conn).Do(args...)
	deadline := time.Now().Add(30 * time.Second)
	for want := p.expected(s); want.text != "" && !p.matches(want, got) && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
		got = p.conn(s.conn).Do(args...)
	}
	p.check(s, args, got)
}

func (p *player) expected(s *step) *line {
	if p.isWeir && s.weir != nil {
		return s.weir
	}
	return s.reply
}

func (p *player) matches(want *line, got resptest.Value) bool {
	pattern, err := resptest.Parse(want.text)
	if err != nil {
		p.t.Fatal(err)
	}
	return pattern.Match(got, p.vars)
}

func (p *player) check(s *step, args []string, got resptest.Value) {
	want := p.expected(s)
	if want.text != "" && p.matches(want, got) {
		return
	}
	// Weir may fill in a blank of its own, but cannot bless a change in its behaviour.
	if *record && (!p.isWeir || want.text == "" && (p.weirOnly || want == s.weir)) {
		want.text = generalize(args, got).String()
		return
	}
	p.t.Errorf("%s: %s%s %s\n got: %s\nwant: %s", s.where, s.conn, s.verb, s.text, got, want.text)
}
