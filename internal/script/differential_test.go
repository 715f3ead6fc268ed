//go:build integration

package script

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

var programs = flag.Int("programs", 4000, "random programs to compare with Redis")

// grammar gives the ways to expand each <symbol>. The first way of each leads
// to an end. Programs keep to what Lua defines: they do not depend on the order
// of keys or of operands, or on the length of a list with holes.
var grammar = map[string][]string{
	"program": {`local a, b, s, t, out = <number>, <number>, <string>, {1, 2, 3}, {}
		local function show(...) for i = 1, select('#', ...) do local v = select(i, ...) out[#out+1] = v ~= v and 'nan' or v == 0 and '0' or type(v) == 'function' and 'f' or tostring(v) end end
		local function pass(...) show(...) if coroutine.running() then return coroutine.yield(...) end return ... end
		local box = setmetatable({n = 0, pass = function(self, ...) self.n = self.n + 1 return pass(...) end}, {__call = function(self, ...) return self:pass(...) end})
		local function drive(f) local co = coroutine.create(f)
			local function go(ok, ...) show(ok, ...) if coroutine.status(co) ~= 'dead' then return go(coroutine.resume(co, ...)) end end go(true) end
		<block> <block> <block> show(a, b, s, unpack(t)) return out`},
	"block": {"show(<value>)", "<block> <block>", "show(<call>)", "show(pcall(function() return <risky> end))",
		"a = <number>", "a, b = b, <number>", "s = (<string>):sub(1, 20)", "local a = <number>", "local b, s = <number>, <string>",
		"if <test> then <block> elseif <test> then <block> else <block> end",
		"for a = <small>, 3 do <block> if <test> then break end end",
		"for b = 3, <small>, -1 do <block> end", "a, b, s = <number>, a, (<string>):sub(1, 9)",
		"do local n = 0 while n < 2 and (<test> or n < 1) do n = n + 1 <block> if <test> then break end end end",
		"show(pcall(function() local a, b = <value>, <value> if <formula> <relation> <formula> then a = <formula> end return a end))",
		"do local a, b = <number>, <number> local c = <formula> show(c) if <formula> <relation> <formula> then show(1) end end",
		"do local o = setmetatable({x = <value>}, {__index = {x = 1, y = 2}}) for _ = 1, 2 do show(o.x, o.y) o.x = <value> o.y = <value> end end",
		"for _, b in ipairs{<number>, <number>} do <block> end",
		"do local n = 0 repeat local b = n n = n + 1 <block> until n > 1 end",
		"do local function f(b, ...) <block> return b, ... end show(f(<number>, <value>)) show((f(1))) end",
		"do local fs = {} for i = 1, 2 do local a = i fs[i] = function() <block> a = a + 1 return a end end show(fs[1]()) show(fs[2]()) show(fs[1]()) end",
		"drive(function() <block> <block> return <passed>, <passes> end)", "drive(function() <block> error(<string>, <small> % 2) end)",
		"show(<passed>, <passes>)", "do local x, y, z = <passes> show(x, y, z) end", "do local x, y = <passed>, <passed>, <passes> show(x, y) end",
		"do local u = {} u[box.n], u.x, u.y = <passed>, <passes> show(u[box.n], u.x, u.y) end", "if <passed> and not <passed> or <passed> then <block> end",
		"for k, v, w in pairs{x = <passed>} do show(k, v, w) <block> end", "for i = pass(1), pass('2') do <block> end",
		"for k, v in function(_, k) if k < 2 then return k + 1, a end end, nil, pass(0) do show(k, v) <block> end",
		"table.insert(t, <small>)", "table.insert(t, 1, <small>)", "show(table.remove(t, <small>))", "table.sort(t)"},
	"passes": {"pass()", "pass(<passed>)", "pass(<passed>, <passes>)", "box:pass(box.n, <passes>)", "box(<passed>, 2)", "select('#', <passes>)",
		"unpack({box.n, <passes>}, 1, 3)", "(function(...) return <passed>, ... end)(<passes>)", "pass(pass)(<passes>)"},
	"passed": {"box.n", "false", "nil", "(<passes>)", "(<passed> and <passed>)", "(<passed> or <passed>)", "(not <passed>)", "(<passed> == <passed>)",
		"(box.n + box(1) * box.n)", "(box.n .. box('x') .. box.n)", "({x = <passed>, [box.n] = <passed>}).x", "(box.n < box(2))", "-box(box.n)"},
	"small": {"1", "0", "2", "3", "-1", "-2", "5"},
	"number": {"<small>", "a", "b", "#s", "#t", "0.1", "1e15", "123456789.125", "1e-7", "255", "2^31", "(<number> + <number>)", "(<number> - <number>)",
		"(<number> * <number>)", "(<number> / 7)", "(<number> % 3)", "math.floor(<number>)", "math.max(<number>, <number>)", "(<test> and <number> or <number>)"},
	"string": {"'a'", "s", "''", "'ab12 (x)'", "'A-b_c.'", `'\200\n%'`, "'10'", "' 0x1f '", "(<string> .. <string>)", "(<string> .. <small>)",
		"(<string>):sub(<small>, <small>)", "(<string>):rep(<small>)", "(<string>):upper()", "table.concat(t, ',')"},
	"test":     {"a < b", "<number> <= <number>", "<string> == <string>", "<number> ~= <number>", "not (<test>)", "(<test> and <test>)", "(<test> or <test>)"},
	"formula":  {"a", "b", "<small>", "(<formula> + <formula>)", "(<formula> - <formula>)", "(a * <formula>)", "(<formula> / b)", "(<formula> % 3)"},
	"relation": {"<", "<=", "==", "~=", ">=", ">"},
	"value":    {"<number>", "<string>", "<test>", "nil"},
	"call": {"tonumber(<string>)", "(<string>):find('<pattern>', <small>)", "(<string>):match('<pattern>')", "(<string>):gsub('<pattern>', '<template>')",
		"(<string>):gmatch('<pattern>')()", "(<string>):byte(<small>, <small>)", "string.format('%<flags><float>', <number>)",
		"string.format('%<flags><integer>', <small> * 99)", "cjson.encode({<data>})", "cmsgpack.pack(<data>)", "cmsgpack.unpack(cmsgpack.pack(<value>, 1))",
		"bit.bxor(<number> % 2^40, bit.rshift(<small>, <small>))", "struct.pack('<layout>', <small>, <small> * 999)", "select(<small> % 2 + 1, <value>, <value>)"},
	"risky":    {"<value> + <value>", "(<value>) .. (<value>)", "(<value>) > (<value>)", "(<value>).x", "cjson.encode(cjson.decode('<json>'))"},
	"data":     {"<value>", "{<number>, <data>}", "{k = <data>}", "{}"},
	"json":     {"1", "[<json>,<json>]", `{"k":<json>}`, `"\\u00e9\\n"`, "-0.5e3", "null", "true", " <json> ", "[<json>", "<json>,", "]"},
	"pattern":  {"<item>", "<item><pattern>", "(<item>)<pattern>", "^<item>", "<item>$", "()<item>", "(<item>)<item>%1"},
	"item":     {"<class>", "<class>*", "<class>+", "<class>-", "<class>?", "%b()", "%f[%w]"},
	"class":    {".", "a", "%a", "%d", "%S", "%p", "%u", "[a-c1]", "[^%s(]", "%."},
	"template": {"x", "", "%0%0", "[%1]", "%%"},
	"flags":    {"", "5", "-8", "08", "+", ".2", "10.3", "+.1"},
	"float":    {"f", "e", "g"},
	"integer":  {"d", "i"},
	"layout":   {"bh", ">I3 l", "!4 b i", "d>f", "HxT"},
}

var symbol = regexp.MustCompile(`<[a-z]+>`)

func expand(random *rand.Rand, text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		ways := grammar[strings.Trim(name, "<>")]
		if depth > 6 {
			ways = ways[:1]
		}
		return expand(random, ways[random.IntN(len(ways))], depth+1)
	})
}

func TestIntegrationRandomProgramsMatchRedis(t *testing.T) {
	conn, b := resptest.Dial(t, testenv.Redis(t).Addr()), newBench(t)
	// C's Lua folds 0 and -0 into one constant, so the sign of a zero is an accident of compiling.
	unsign := strings.NewReplacer("-0", "0", "+0", "0")
	for seed, failures := 0, 0; seed < *programs && failures < 5; seed++ {
		source := expand(rand.New(rand.NewPCG(uint64(seed), 0)), "<program>", 0)
		if got, want := b.eval(source), show(conn.Do("EVAL", source, "0")); unsign.Replace(got) != unsign.Replace(want) {
			t.Errorf("seed %d: %s\n got %s\nwant %s", seed, source, got, want)
			failures++
		}
	}
}
