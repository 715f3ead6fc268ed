package migrate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/migrate"
)

// suite holds what must be true between any two servers. Each case keeps to the
// keys that start with "k:" and its name.
func suite(t *testing.T, fromURL, toURL string) {
	from, to := open(t, fromURL), open(t, toURL)
	for name, run := range map[string]func(pair){
		"types": types, "groups": groups, "rerun": rerun, "guard": guard,
		"trimmed": trimmed, "resume": resume, "random": random, "many": many, "self": self,
	} {
		t.Run(name, func(t *testing.T) {
			from.t, to.t = t, t
			run(pair{t, from, to, "k:" + name + "*"})
		})
	}
}

func types(p pair) {
	p.from.script(`
		SET k:types:string hello PXAT 4102444800000
		RPUSH k:types:list b a b
		ZADD k:types:zset -inf low 0.1 tenth 7368181787713536 big +inf high
		XADD k:types:stream 1-1 a 1 a 2
		PEXPIREAT k:types:stream 4102444800001
		XGROUP CREATE k:types:new g $ MKSTREAM
		XADD k:types:emptied MAXLEN 0 5-5 a 1
		XADD k:types:full 18446744073709551615-18446744073709551615 a 1
		SET k:unmatched 1`)
	p.from.do("SET", "k:types:blank", "")
	p.from.do("SET", "k:types:\xff\x00", strings.Repeat("\x00\xfe\r\n", 1<<19))
	for _, command := range []string{"RPUSH k:types:l #", "SADD k:types:s m#", "HSET k:types:h f# v#", "ZADD k:types:z # m#"} {
		p.from.repeat(1024, command)
	}
	p.expect(p.sync(false).Keys, "13")
	p.expect(p.to.state("k:unmatched"), "")
}

func groups(p pair) {
	p.from.repeat(3000, "XADD k:groups #-0 n #")
	p.from.script(`
		XGROUP CREATE k:groups billing 0
		XGROUP CREATE k:groups unused $
		XGROUP CREATECONSUMER k:groups billing idle
		XREADGROUP GROUP billing ann COUNT 2500 STREAMS k:groups >
		XACK k:groups billing 1-0 7-0
		XCLAIM k:groups billing bob 0 3-0 IDLE 3600000 RETRYCOUNT 9`)
	p.expect(p.sync(false), "{1 3000 2 2498 0 0}")
	g := must(p.to.Client.Group(p.Context(), "k:groups", "billing"))
	idle := must(p.to.Client.Pending(p.Context(), "k:groups", "billing", admin.PendingQuery{Count: 9, MinIdle: 3_600_000}))
	p.expect(fmt.Sprint(g.Lag, len(idle)), "500 1")
}

func rerun(p pair) {
	p.from.repeat(100, "XADD k:rerun:stream #-0 n #")
	p.from.script(`
		XGROUP CREATE k:rerun:stream g 0
		XREADGROUP GROUP g ann COUNT 2 STREAMS k:rerun:stream >
		XADD k:rerun:remade 1-0 was old
		RPUSH k:rerun:queue job
		SET k:rerun:retyped text`)
	p.sync(false)
	p.expect(p.sync(false).Entries, "0")
	p.from.script(`
		XACK k:rerun:stream g 1-0 2-0
		XTRIM k:rerun:stream MINID 3
		XDEL k:rerun:stream 50-0
		XADD k:rerun:stream 101-0 n 101
		XREADGROUP GROUP g bob COUNT 2 STREAMS k:rerun:stream >
		DEL k:rerun:remade
		XADD k:rerun:remade 1-0 is new
		LPOP k:rerun:queue
		DEL k:rerun:retyped
		SADD k:rerun:retyped member`)
	totals := p.sync(false)
	p.expect(fmt.Sprint(totals.Entries, totals.Removed), "2 1")
}

func guard(p pair) {
	p.from.script(`
		SET k:guard:equal same
		SET k:guard:theirs source
		XADD k:guard:foreign 1-0 from source
		XADD k:guard:stream 1-0 n 1
		XGROUP CREATE k:guard:stream g 0
		RPUSH k:guard:drained job
		RPUSH k:guard:queue job`)
	p.to.script(`
		SET k:guard:equal same
		SET k:guard:theirs destination
		XADD k:guard:foreign 1-0 from destination`)
	p.migrate(false)
	// The cut-over happens, and then someone runs the migration again.
	p.to.script(`
		XREADGROUP GROUP g ann STREAMS k:guard:stream >
		LPOP k:guard:drained
		RPUSH k:guard:queue new-job`)
	p.from.script("DEL k:guard:queue")
	before := p.to.state(p.match)
	totals, omissions := p.migrate(false)
	p.expect(p.to.state(p.match), before)
	p.expect(fmt.Sprint(totals.Omissions, strings.Count(omissions, "already has"), strings.Count(omissions, "has changed")), "5 2 3")
	p.sync(true)
}

func trimmed(p pair) {
	p.from.repeat(5, "XADD k:trimmed #-0 n #")
	p.from.script(`
		XGROUP CREATE k:trimmed g 0
		XREADGROUP GROUP g ann STREAMS k:trimmed >
		XTRIM k:trimmed MAXLEN 3`)
	totals, omissions := p.migrate(false)
	p.expect(totals, "{1 3 1 3 0 0}")
	p.expect(omissions, `k:trimmed: 2 pending entries of group "g", already trimmed or deleted on the source`)
}

// many has more keys than are copied at once. Its second run must see changes
// that leave a stream's length and last ID as they were.
func many(p pair) {
	p.from.repeat(1500, "XADD k:many:# 1-0 n #")
	totals, _ := p.migrate(false)
	p.expect(totals, "{1500 1500 0 0 0 0}")
	p.from.script(`
		PEXPIREAT k:many:1 4102444800000
		XSETID k:many:2 1-0 ENTRIESADDED 7
		DEL k:many:3
		XADD k:many:3 1-0 n other
		XGROUP CREATE k:many:4 g 0
		DEL k:many:5`)
	totals, _ = p.migrate(false)
	p.expect(totals, "{1499 1 1 0 1 0}")
	for _, pattern := range []string{"k:many:?", "k:many:*00"} {
		p.expect(p.to.state(pattern), p.from.state(pattern))
	}
}

// resume interrupts a run once it has copied some entries.
func resume(p pair) {
	p.from.repeat(20_000, "XADD k:resume #-0 n #")
	ctx, cancel := context.WithCancel(p.Context())
	m := migrate.Migration{From: p.from.Endpoint, To: p.to.Endpoint, Match: p.match, OnOmission: func(migrate.Omission) {}}
	go func() {
		for m.Totals().Entries == 0 && ctx.Err() == nil {
			runtime.Gosched()
		}
		cancel()
	}()
	// It may also finish first, which proves less and is no failure.
	_ = m.Run(ctx)
	if totals := p.sync(false); totals.Entries >= 20_000 {
		p.Errorf("the second run copied all %d entries again", totals.Entries)
	}
}

// random changes a stream in every way between runs.
func random(p pair) {
	rng, last := rand.New(rand.NewPCG(1, 2)), 0
	for range 40 {
		p.from.conn.Do(p.Context(), p.from.command("XGROUP", "CREATE", "k:random", "g", "0", "MKSTREAM")) // it may exist
		for range rng.IntN(12) {
			id := fmt.Sprint(rng.IntN(last+1), "-0")
			switch rng.IntN(8) {
			case 0:
				p.from.script("XACK k:random g " + id + "\nXDEL k:random " + id)
			case 1:
				p.from.script("XREADGROUP GROUP g c" + id + " COUNT 2 STREAMS k:random >")
			case 2:
				p.from.script("XCLAIM k:random g other 0 " + id)
			default:
				last++
				p.from.script(fmt.Sprint("XADD k:random ", last, "-0 n ", rng.Int()))
			}
		}
		p.sync(false)
		if rng.IntN(6) == 0 {
			p.from.script("DEL k:random")
			last = rng.IntN(last + 1)
		}
	}
}

func self(p pair) {
	m := migrate.Migration{From: p.from.Endpoint, To: p.from.Endpoint, Overwrite: true}
	p.expect(m.Run(p.Context()), "the source and the destination are the same database")
}
