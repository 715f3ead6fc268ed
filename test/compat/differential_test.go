//go:build integration

package compat

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/randcmd"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the differential test")
	steps = flag.Int("steps", 2400, "commands in each run of the differential test")
	shown = flag.Int("history", 10, "commands to show before a difference")
)

// TestIntegrationDifferential sends the same random commands to Weir and Redis,
// and compares every reply and keyspace event. Weir is killed a third of the way
// through, and stopped cleanly after two thirds. Redis runs on.
func TestIntegrationDifferential(t *testing.T) {
	runs := map[string][]*randcmd.Family{"mixed": randcmd.Families}
	for _, f := range randcmd.Families {
		if f.Name != "keys" { // It creates nothing to work on.
			runs[f.Name] = []*randcmd.Family{f}
		}
	}
	for name, families := range runs {
		for _, protocol := range []uint64{2, 3} {
			t.Run(fmt.Sprintf("%s/RESP%d", name, protocol), func(t *testing.T) {
				t.Parallel()
				compareServers(t, families, protocol)
			})
		}
	}
}

func compareServers(t *testing.T, families []*randcmd.Family, protocol uint64) {
	settings := []string{"--stream-node-max-entries", strconv.Itoa(nodeEntries), "--notify-keyspace-events", "EA"}
	weir := testenv.Weir(t, settings...)
	redis := testenv.Redis(t, append(settings, "--stream-node-max-bytes", "0", "--locale-collate", "C", "--loglevel", "nothing")...)
	c := &comparison{t: t, redis: connect(t, redis, protocol), weir: connect(t, weir, protocol)}
	g := &randcmd.Generator{Rand: rand.New(rand.NewPCG(*seed, protocol))}
	for _, f := range families {
		for _, line := range f.Setup {
			c.command(strings.Fields(line))
		}
	}
	for _, stop := range []func(){weir.Kill, weir.Stop, weir.Kill} {
		for range *steps / 3 {
			c.step(g, families)
		}
		stop()
		weir.Start()
		c.weir = connect(t, weir, protocol)
		c.history = append(c.history, "@restart")
		c.everyKey()
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// A session is a connection for commands and another that hears keyspace events.
type session struct {
	*resptest.Conn
	listener *resptest.Conn
}

func connect(t *testing.T, s *testenv.Server, protocol uint64) session {
	conn, listener := resptest.Dial(t, s.Addr()), resptest.Dial(t, s.Addr())
	conn.Expect("HELLO "+strconv.FormatUint(protocol, 10), "?")
	listener.Expect("PSUBSCRIBE __keyevent@0__:*", "[psubscribe ? :1]")
	return session{conn, listener}
}

// transaction returns what EXEC says to the commands.
func (s session) transaction(commands [][]string) resptest.Value {
	s.Expect("MULTI", "+OK")
	for _, args := range commands {
		s.Do(args...)
	}
	return s.Do("EXEC")
}

type comparison struct {
	t           *testing.T
	redis, weir session
	history     []string
}

// step runs one command or, now and then, a transaction. Commands that could
// block always go in one, where they answer at once.
func (c *comparison) step(g *randcmd.Generator, families []*randcmd.Family) {
	args := g.Command(pick(g.Rand, families))
	if !strings.HasPrefix(args[0], "B") && g.Rand.IntN(20) > 0 {
		c.command(args)
		return
	}
	commands := [][]string{args}
	for range g.Rand.IntN(4) {
		commands = append(commands, g.Command(pick(g.Rand, families)))
	}
	commands = slices.DeleteFunc(commands, func(args []string) bool { return !repeatable(args) || differsOnPurpose(args) })
	c.history = append(c.history, fmt.Sprintf("MULTI %.24q", commands))
	spaceDeliveries(commands...)
	want := c.redis.transaction(commands)
	for i := range want.Items {
		want.Items[i] = generalize(commands[i], want.Items[i])
	}
	c.agree(want, c.weir.transaction(commands))
}

func (c *comparison) command(args []string) {
	if !repeatable(args) {
		return
	}
	c.history = append(c.history, fmt.Sprintf("%.24q", args))
	spaceDeliveries(args)
	if isLooseTrim(args) {
		c.looseTrim(args)
	} else {
		c.agree(generalize(args, expectedReply(c.redis.Conn, args)), c.weir.Do(args...))
	}
}

func (c *comparison) agree(want, got resptest.Value) {
	if !want.Match(got, map[string]string{}) {
		c.fail(" Weir: %s\nRedis: %s", got, want)
	}
	if want, got = heard(c.redis.listener), heard(c.weir.listener); !want.Match(got, map[string]string{}) {
		c.fail(" Weir's events: %s\nRedis's events: %s", got, want)
	}
}

// spaceDeliveries keeps two deliveries out of the same millisecond. CLAIM goes by
// the time of delivery, and a tie on one server alone could change its order.
func spaceDeliveries(commands ...[]string) {
	if slices.ContainsFunc(commands, func(args []string) bool { return args[0] == "XREADGROUP" || strings.HasSuffix(args[0], "CLAIM") }) {
		time.Sleep(time.Millisecond)
	}
}

func (c *comparison) fail(format string, args ...any) {
	recent := strings.Join(c.history[max(0, len(c.history)-*shown):], "\n")
	c.t.Fatalf("-seed %d, after %d commands, ending:\n%s\n%s", *seed, len(c.history), recent, fmt.Sprintf(format, args...))
}

// contents gives, for each type, the command that shows all of a key.
var contents = map[string]string{
	"stream": "XINFO STREAM KEY FULL COUNT 0", "string": "GET KEY", "list": "LRANGE KEY 0 -1",
	"set": "SMEMBERS KEY", "hash": "HGETALL KEY", "zset": "ZRANGE KEY 0 -1 WITHSCORES",
}

func (c *comparison) everyKey() {
	c.command([]string{"KEYS", "*"})
	for _, key := range c.redis.Do("KEYS", "*").Items {
		args := strings.Fields(contents[c.redis.Do("TYPE", key.Text).Text])
		args[slices.Index(args, "KEY")] = key.Text
		c.command(args)
		c.command([]string{"PEXPIRETIME", key.Text})
	}
}
