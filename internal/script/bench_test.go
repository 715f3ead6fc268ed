package script

import (
	"testing"

	"github.com/weir/weir/internal/resp"
)

func BenchmarkScript(b *testing.B) {
	for _, each := range []struct{ name, source string }{
		{"empty", "return 1"},
		{"call", "return redis.call('raw', ':1\\r\\n')"},
		{"arithmetic", "local n = 0 for i = 1, 10000 do if i % 3 == 0 then n = n + i * 2 end end return n"},
		{"tables", `local n = 0
			for i = 1, 10000 do
				local t = {id = i, name = 'a', opts = {}}
				local function key(prefix) return prefix .. ':' .. t.name end
				n = n + #key('k')
			end
			return n`},
		{"json", `return cjson.encode(cjson.decode('{"id":12345,"name":"order.shipped","tags":["a","b"],"opts":{"attempts":3}}'))`},
	} {
		b.Run(each.name, func(b *testing.B) {
			r := newBench(b)
			script, err := r.Compile([]byte(each.source), false)
			if err != nil {
				b.Fatal(err)
			}
			var w resp.Writer
			b.ReportAllocs()
			for b.Loop() {
				w.Buf = w.Buf[:0]
				if err := r.Run(&w, script, Invocation{Host: r, Limits: r.limits}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
