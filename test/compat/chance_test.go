//go:build integration

package compat

import (
	"crypto/sha1"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/internal/randcmd"
	"github.com/weir/weir/internal/testenv"
)

// sorted runs a command, and puts its items, or those of a scan, in order.
const sorted = `local r = redis.call(unpack(ARGV)); if type(r[2]) == 'table' then r = r[2] end; table.sort(r); return r`

// settled has the commands whose outcome depends on the clock, on chance or on
// the layout of memory. Each line is a transaction that takes that away: times
// are far off and read back in seconds, and picks and scans take everything.
var settled = []string{
	"SETEX k 9000 v; TTL k; PERSIST k; PTTL k", "PSETEX j 9000000 v; TTL j; PERSIST j",
	"EXPIRE a 9000; EXPIRE a 8000 GT; PEXPIRE a 7000000 LT; TTL a; PERSIST a", "EXPIRE z 0; PTTL z",
	"MSETEX 2 k 1 j 2 NX EX 9000; TTL j; PERSIST k; PERSIST j", "INCREX k; INCREX k EX 9000; TTL k; PERSIST k",
	"DIGEST k; DELEX k IFEQ a; DELEX j IFNE b", "SORTED SPOP b 1000", "SORTED SRANDMEMBER a 1000",
	"SORTED HRANDFIELD h 1000", "SORTED ZRANDMEMBER z 1000", "SORTED SCAN 0 COUNT 1000",
	"SORTED SSCAN a 0 COUNT 1000", "SORTED HSCAN h 0 COUNT 1000", "SORTED ZSCAN z 0 COUNT 1000 MATCH [a-c]",
	"MOVE l 1; MOVE h 1; SWAPDB 0 1; DBSIZE", "FLUSHDB; SWAPDB 1 0", "FLUSHALL; RANDOMKEY; SET k v; RANDOMKEY",
}

func TestIntegrationDifferentialOfChanceAndTime(t *testing.T) {
	var families []*randcmd.Family
	for _, f := range randcmd.Families {
		if f != randcmd.Streams && len(f.Setup) == 0 {
			families = append(families, f)
		}
	}
	for _, protocol := range []uint64{2, 3} {
		weir, redis := testenv.Weir(t), testenv.Redis(t, "--locale-collate", "C")
		c := &comparison{t: t, redis: connect(t, redis, protocol), weir: connect(t, weir, protocol)}
		g := &randcmd.Generator{Rand: rand.New(rand.NewPCG(*seed, protocol))}
		for round := range 10 * len(settled) {
			for range 10 {
				c.step(g, families)
			}
			c.command([]string{"SCRIPT", "LOAD", sorted})
			commands := settle(pick(g.Rand, settled), round)
			c.history = append(c.history, fmt.Sprintf("MULTI %.24q", commands))
			c.agree(c.redis.transaction(commands), c.weir.transaction(commands))
		}
		weir.Kill()
		weir.Start()
		c.weir = connect(t, weir, protocol)
		c.everyKey()
	}
}

// settle splits a line of settled, and takes the ways to run a script in turn.
func settle(line string, round int) (commands [][]string) {
	digest := fmt.Sprintf("%x", sha1.Sum([]byte(sorted)))
	ways := [][]string{{"EVAL", sorted}, {"EVALSHA", digest}, {"EVAL_RO", sorted}, {"EVALSHA_RO", digest}}
	for command := range strings.SplitSeq(line, ";") {
		args := strings.Fields(command)
		if args[0] == "SORTED" {
			way := ways[round%len(ways)]
			if args[1] == "SPOP" {
				way = ways[round%2]
			}
			args = append([]string{way[0], way[1], "0"}, args[1:]...)
		}
		commands = append(commands, args)
	}
	return commands
}
