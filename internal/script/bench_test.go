package script

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/resp"
)

type workload struct{ name, source string }

const (
	sampleJob = `local job = {id = 12345, name = 'order.shipped', tags = {'a', 'b', 'c'}, total = 19.99, paid = true,
		note = string.rep('Leave it at the door. ', 4), opts = {attempts = 3, delay = 0, at = 1800000000000}} `
	sampleList = "local t = {} for i = 1, 5000 do t[i] = i * 7919 % 5003 end "
	sampleText = "local text = string.rep('bull:mail:12345 done in 17 ms, ', 20) "
)

// computations are scripts that spend their time in Lua and its libraries.
var computations = []workload{
	{"arithmetic", "local n = 0 for i = 1, 10000 do if i % 3 == 0 then n = n + i * 2 end end return n"},
	{"while", "local i, a, b = 0, 1, 2 while i < 10000 do a, b = b, (a + b) % 1000 i = i + 1 end return a"},
	{"tables", tablesScript("10000")},
	{"tables-long", tablesScript("500000")},
	{"recursion", "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end return fib(20)"},
	{"upvalues", "local n = 0 local function add(a, b) n = n + a * b end for i = 1, 10000 do add(i, 2) end return n"},
	{"varargs", "local function f(...) return select('#', ...), ... end for i = 1, 10000 do local a, b = f(i, 2) end"},
	{"methods", `local C = {} C.__index = C function C:move(d) self.x = self.x + d return self end
		local p = setmetatable({name = 'p', x = 0, y = 0}, C) for i = 1, 10000 do p:move(1) end return p.x`},
	{"pcall", "local function f(i) return i end for i = 1, 10000 do pcall(f, i) end"},
	{"errors", "local function f() error('no') end for i = 1, 1000 do pcall(f) end"},
	{"coroutines", "for _ in coroutine.wrap(function() for i = 1, 5000 do coroutine.yield(i) end end) do end"},
	{"builtins", "local n = 0 for i = 1, 10000 do if type(i) == 'number' then n = math.max(n, math.floor(i / 3), tonumber('12')) end end"},
	{"bits", "local h = 0 for i = 1, 10000 do h = bit.band(bit.bxor(h, bit.lshift(i, 5)), 0xffff) end return h"},
	{"sieve", `local out = {} for i = 1, 10000 do out[i] = false end
		for i = 2, 100 do if not out[i] then for j = i * i, 10000, i do out[j] = true end end end`},
	{"append", "local t = {} for i = 1, 10000 do t[#t + 1] = i end"},
	{"insert", "local t = {} for i = 1, 10000 do table.insert(t, i) end for i = 1, 10000 do table.remove(t) end"},
	{"insert-front", "local t = {} for i = 1, 500 do table.insert(t, 1, i) end"},
	{"ipairs", sampleList + "local n = 0 for _ = 1, 10 do for i, v in ipairs(t) do n = n + v end end"},
	{"pairs", "local t, n = {}, 0 for i = 1, 1000 do t['k' .. i] = i end for _ = 1, 20 do for k, v in pairs(t) do n = n + v end end"},
	{"lookup", "local t, keys = {}, {} for i = 1, 500 do keys[i] = 'job:' .. i end for _ = 1, 20 do for i = 1, #keys do local k = keys[i] t[k] = (t[k] or 0) + 1 end end"},
	{"sparse", "local t = {} for i = 1, 10000 do local k = i * 7919 % 5003 * 10 t[k] = (t[k] or 0) + 1 end"},
	{"unpack", "local t = {1, 2, 3, 4, 5, 6, 7, 8} for i = 1, 5000 do local u = {unpack(t)} end"},
	{"sort", sampleList + "table.sort(t)"},
	{"sort-by", sampleList + "table.sort(t, function(a, b) return a > b end)"},
	{"concat", "for i = 1, 5000 do local key = 'bull:' .. 'mail' .. ':' .. i end"},
	{"grow-string", "local s = '' for i = 1, 2000 do s = s .. 'item,' end return #s"},
	{"table-concat", "local t = {} for i = 1, 1000 do t[i] = 'item' end for _ = 1, 20 do table.concat(t, ',') end"},
	{"tostring", "for i = 1, 2000 do local a, b = tostring(i), tostring(i / 7) end"},
	{"format", "for i = 1, 2000 do string.format('%s:%05d:%.2f:%x', 'job', i, i / 7, i) end"},
	{"bytes", sampleText + "local n = 0 for _ = 1, 10 do for i = 1, #text do if text:sub(i, i) == ':' then n = n + text:byte(i) end end end"},
	{"case", sampleText + "for _ = 1, 500 do text:upper() end"},
	{"find", sampleText + "for i = 1, 5000 do text:find('ms') end"},
	{"match", sampleText + "for i = 1, 2000 do text:match('(%w+):(%d+) ') end"},
	{"gmatch", sampleText + "for _ = 1, 50 do for word in text:gmatch('[^: ]+') do end end"},
	{"gsub", sampleText + "for _ = 1, 50 do text:gsub('%d+', '<%0>') end"},
	{"json-encode", sampleJob + "for _ = 1, 500 do cjson.encode(job) end"},
	{"json-decode", sampleJob + "local text = cjson.encode(job) for _ = 1, 500 do cjson.decode(text) end"},
	{"msgpack-pack", sampleJob + "for _ = 1, 500 do cmsgpack.pack(job) end"},
	{"msgpack-unpack", sampleJob + "local data = cmsgpack.pack(job) for _ = 1, 500 do cmsgpack.unpack(data) end"},
	{"struct", "for i = 1, 2000 do struct.unpack('>I4d', struct.pack('>I4d', i, i)) end"},
}

func tablesScript(turns string) string {
	return `local n = 0
		for i = 1, ` + turns + ` do
			local t = {id = i, name = 'a', opts = {}}
			local function key(prefix) return prefix .. ':' .. t.name end
			n = n + #key('k')
		end
		return n`
}

func BenchmarkScript(b *testing.B) {
	short := []workload{{"empty", "return 1"}, {"call", "return redis.call('raw', ':1\\r\\n')"}}
	for _, each := range append(short, computations...) {
		b.Run(each.name, func(b *testing.B) {
			run := each.prepare(b)
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}

// prepare returns a function that runs the script once, within the server's default limits.
func (each workload) prepare(b *testing.B) func() {
	r := newBench(b)
	script, err := r.Compile([]byte(each.source), false)
	if err != nil {
		b.Fatal(err)
	}
	var w resp.Writer
	return func() {
		w.Buf = w.Buf[:0]
		if err := r.Run(&w, script, Invocation{Host: r, Limits: Limits{Time: 5 * time.Second, MemoryBytes: 256 << 20}}); err != nil {
			b.Fatal(err)
		}
	}
}
