package script

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestRunawayTimeEndsTheScript(t *testing.T) {
	b := newBench(t)
	b.limits = Limits{Time: 10 * time.Millisecond, MemoryBytes: 1 << 30}
	for _, source := range []string{
		"while true do end",
		"repeat until false",
		"for i = 1, 0, 0 do end",
		"for i = 1, 1/0 do if i < 0 then break end end",
		"for _ in os.clock do end",
		"local function f() return f() end f()",
		"local function f(n) if n > 0 then f(n-1) f(n-1) end end f(100)",
		"while true do pcall(function() while true do end end) end",
		"local function spin() while true do end end xpcall(spin, spin) return 1",
		"local function f() pcall(f) pcall(f) end f()",
		"while true do redis.call('ping') end",
		"string.find(string.rep('a', 60), string.rep('a*', 30) .. 'b')",
		"string.find(string.rep('a', 40), string.rep('a?', 40) .. string.rep('a', 40) .. 'b')",
		"string.gsub(string.rep('(', 1e6), '%b()', '')",
		"string.find(string.rep('b', 1e6), '[' .. string.rep('a', 1e6) .. 'b]*c')",
		"table.insert({}, -2^40, 1)",
		"table.sort({1, 2, 3}, function() while true do end end)",
		"load(function() return ' ' end)",
		"coroutine.resume(coroutine.create(function() while true do end end)) return 1",
		"for _ in coroutine.wrap(function() while true do coroutine.yield(1) end end) do end",
	} {
		b.expect(source, "time limit of 10 ms")
	}
	b.limits.Time = time.Minute
	b.expect("local n = 0 for i = 1, 1000 do n = n + i end return n", ":500500")
}

func TestLoweredTimeLimitApplies(t *testing.T) {
	b := newBench(t)
	b.limits.Time = time.Hour
	b.expect("return 1", ":1")
	b.limits.Time = time.Millisecond
	b.expect("while true do end", "time limit")
}

func TestRunawayMemoryEndsTheScript(t *testing.T) {
	const shared = "local t = {'leaf'} for i = 1, 15 do t = {t, t, t, t, t, t} end "
	for _, source := range []string{
		"return string.rep('x', 2^40)",
		"return string.rep(string.rep('x', 1e5), 2^53)",
		"local s = 'x' while true do s = s .. s end",
		"local s = 'x' while true do pcall(function() s = s .. s end) end",
		"local t = {} for i = 1, 1e12 do t[i] = i end",
		"local t = {} for i = 1, 1e12 do t[-i] = i end",
		"local t while true do t = {t} end",
		"local f while true do local g = f f = function() return g end end",
		"local t = {} while true do t[#t+1] = string.rep('x', 1e5):sub(1, 1) end",
		"local function f() return string.rep('x', 1e5) == f() end f()",
		"local s = string.rep('x', 1e5) return s:gsub('.', s)",
		"local s, t = string.rep('x', 1e5), {} for i = 1, 1e4 do t[i] = s end return table.concat(t)",
		"local s, t = string.rep('x', 1e5), {} for i = 1, 5e3 do t[i] = s end redis.call(unpack(t))",
		"local s, t = string.rep('x', 1e5), {} for i = 1, 5e3 do t[i] = s end string.format(string.rep('%s', 5e3), unpack(t))",
		"local t = {} while true do t[#t+1] = loadstring(string.rep('do local f = function() end end ', 100)) end",
		"cjson.decode('[' .. string.rep('[],', 5e5) .. '1]')",
		"cmsgpack.unpack(string.rep('\\220\\255\\255', 5000) .. string.rep('\\0', 70000))",
		"cjson.encode_sparse_array(false, 0) cjson.encode({[2^40] = 1})",
		"local t = {} while true do t[#t+1] = coroutine.wrap(function() coroutine.yield() end) t[#t]() end",
		"local function f(n) return n > 0 and not f(n - 1) or coroutine.wrap(f)(1e4) end f(0)",
		"for i = 1, 1000 do redis.call('grow') end",
		shared + "return t",
		shared + "cjson.encode(t)",
		shared + "cmsgpack.pack(t)",
	} {
		runtime.GC() // or an earlier test's garbage would make room for this one
		b := newBench(t)
		b.limits.MemoryBytes = 2 << 20
		b.expect(source, "memory limit of 2097152 bytes")
		b.expect("return #string.rep('x', 1e6)", ":1000000")
	}
}

func TestCoroutinesEndWithTheScript(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	b := newBench(t)
	const leave = "coroutine.create(function() end) coroutine.wrap(function() coroutine.yield() redis.log(0, 'late') end)() "
	b.expect(leave+"return 1", ":1")
	b.expect(leave+"error('stop')", "stop")
	if len(b.logged) > 0 {
		t.Error("a coroutine ran on after its script")
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	for _, source := range []string{
		"local s = '' for i = 1, 2000 do s = string.rep('x', 100) .. s end return #s",
		"local s for i = 1, 300 do local t = {string.rep('x', 2e5)} s = t[1] end return #s",
		"local n for i = 1, 2e5 do local t = {id = i, opts = {}} n = (function() return t.id end)() end return n",
	} {
		newBench(t).expect(source, ":200000")
	}
}

func TestDeepNestingIsAnError(t *testing.T) {
	b := newBench(t)
	b.limits.MemoryBytes = 256 << 20
	nested := func(open, middle, closing string, n int) string {
		return strings.Repeat(open, n) + middle + strings.Repeat(closing, n)
	}
	var locals strings.Builder
	for i := range 201 {
		fmt.Fprintf(&locals, "local a%d ", i)
	}
	for source, want := range map[string]string{
		"return " + nested("{", "", "}", 5000):                                               "too many syntax levels",
		"return " + nested("not ", "1", "", 5000):                                            "too many syntax levels",
		"return " + nested("", "1", "+1", 5000):                                              "too many syntax levels",
		"return " + nested("", "type", "()", 5000):                                           "too many syntax levels",
		nested("do ", "", " end", 5000):                                                      "too many syntax levels",
		nested("return function() ", "", " end", 5000):                                       "too many syntax levels",
		"return " + nested("(", "1", ")", 150_000):                                           "more than 200000 tokens",
		strings.Repeat(" ", 5<<20):                                                           "longer than 4194304 bytes",
		locals.String():                                                                      "more than 200 local variables",
		"local function f() return " + nested("-(", "f()", ")", 900) + " end f()":            "stack overflow",
		"local function f(...) return 1 + f(1, ...) end f(unpack({}, 1, 7000))":              "stack overflow",
		"local function f() ('x'):gsub('.', f) end f()":                                      "C stack overflow",
		"local function f() coroutine.wrap(f)() end local _, e = pcall(f) return e:sub(-16)": "C stack overflow",
		"local t = {} t[1] = t return t":                                                     "reached lua stack limit",
		"local t = {} t.map = {[t] = t} return t":                                            "reached lua stack limit",
		"cmsgpack.unpack(string.rep('\\145', 1e6))":                                          "nested too deeply",
		"cjson.decode_max_depth(1e9)":                                                        "between 1 and 10000",
		"string.find(string.rep('a', 1e5), string.rep('a?', 1e5))":                           "pattern too complex",
	} {
		b.expect(source, want)
	}
	b.expect("return 1", ":1")
}
