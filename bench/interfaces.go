//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strconv"

	"github.com/weir/weir/internal/testenv"
)

// interfaceRows reach the server in ways other than plain RESP2 commands.
var interfaceRows = []row{
	{name: "via-resp3", must: 1, title: "XADD over RESP3, 16 × 64", run: produceAfter("HELLO", "3")},
	{name: "via-tls", must: 1, title: "XADD over TLS, 16 × 64", run: produceOverTLS(16, 64), setUp: listenTLS},
	{name: "via-tls-50", must: 1, title: "XADD over TLS, 50 × 1", run: produceOverTLS(50, 1), setUp: listenTLS},
	{name: "via-acl", must: 1, title: "XADD as a user with a few commands and key patterns, 16 × 64", run: produceAsUser},
	{name: "via-multi", must: 1, title: "MULTI, two XADDs and EXEC, 16 × 64 (entries)", run: produceInTransactions},
	{name: "via-evalsha", must: 1, title: "EVALSHA of one XADD, 16 × 64", run: produceInScript},
	{name: "lua-arithmetic", must: 1, title: "A Lua loop of 10,000 turns of arithmetic (turns)", growth: constant,
		run: luaLoop(arithmeticLoop, func(turns int) int { return 3 * (turns / 3) * (turns/3 + 1) })},
	{name: "lua-tables", must: 1, title: "The same, making two tables, a closure and a string each turn", growth: constant,
		run: luaLoop(tablesLoop, func(turns int) int { return 3 * turns })},
}

// produceAfter starts each connection with the given command.
func produceAfter(greeting ...string) workload {
	return func(t *trial) sample {
		conns := t.dialMany(16)
		for _, c := range conns {
			c.do(greeting...)
		}
		return t.produceOn(conns, 64, xadd("s", payloadBytes))
	}
}

func produceAsUser(t *trial) sample {
	t.admin.do("ACL", "SETUSER", "producer", "on", ">secret", "%R~config:*", "~orders:*", "%W~s*", "&events.*", "+@connection", "+xadd", "+publish")
	return produceAfter("AUTH", "producer", "secret")(t)
}

// listenTLS adds a TLS port. The server asks for no client certificate.
func listenTLS(_ options, s *server, _ string) {
	port, err := freePort()
	check(err)
	check(os.Mkdir(s.dir+".tls", 0o700))
	id, err := testenv.WriteIdentity(s.dir + ".tls")
	check(err)
	s.argv = append(s.argv, "--tls-port", port, "--tls-cert-file", id.CertFile, "--tls-key-file", id.KeyFile, "--tls-auth-clients", "no")
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1", MinVersion: tls.VersionTLS13}
	config.RootCAs.AddCert(id.Leaf)
	s.dialTLS = func() *conn {
		c := dial("127.0.0.1:" + port)
		c.startTLS(config)
		return c
	}
}

func produceOverTLS(n, depth int) workload {
	return func(t *trial) sample {
		conns := make([]*conn, n)
		for i := range conns {
			conns[i] = t.own(t.server.dialTLS())
		}
		return t.produceOn(conns, depth, xadd("s", payloadBytes))
	}
}

func produceInTransactions(t *trial) sample {
	const transactions, each = 16, 2
	entries, multi, exec := xadd("s", payloadBytes), appendCommand(nil, "MULTI"), appendCommand(nil, "EXEC")
	s, n := t.measureBatches(t.dialMany(16), func(c *conn, request []byte) (added int) {
		for range transactions {
			commands, _ := entries.take(each, forever)
			request = append(append(append(request, multi...), commands...), exec...)
		}
		c.send(request)
		for range transactions {
			for range 1 + each {
				c.expect('+')
			}
			added += c.skip()
		}
		return added
	})
	verify("XLEN", t.admin.do("XLEN", "s"), n)
	return s
}

func (c *conn) loadScript(source string) (sha string) {
	c.send(appendCommand(nil, "SCRIPT", "LOAD", source))
	return string(c.bulk())
}

func produceInScript(t *trial) sample {
	sha := t.admin.loadScript(`return redis.call('XADD', KEYS[1], '*', 'type', ARGV[1], 'payload', ARGV[2])`)
	return t.produceOn(t.dialMany(16), 64, repeat(payloadBytes, "EVALSHA", sha, "1", "s", "order.shipped"))
}

const (
	arithmeticLoop = `local n = 0
		for i = 1, tonumber(ARGV[1]) do
			if i % 3 == 0 then n = n + i * 2 end
		end
		return n`
	tablesLoop = `local n = 0
		for i = 1, tonumber(ARGV[1]) do
			local t = {id = i, name = 'a', opts = {}}
			local function key(prefix) return prefix .. ':' .. t.name end
			n = n + #key('k')
		end
		return n`
)

func luaLoop(source string, result func(turns int) int) workload {
	return func(t *trial) sample {
		turns := t.sized(10_000)
		call := repeat(0, "EVALSHA", t.admin.loadScript(source), "0", strconv.Itoa(turns))
		return t.repeatedly(call, 1, 1, func(c *conn) { verify("the script's result", c.integer(), result(turns)) }).times(turns)
	}
}
