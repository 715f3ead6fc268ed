package script

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/resptest"
)

// bench is a Runner whose host echoes each command, except that "raw X" has
// the reply X. The command "grow" makes the host use more memory.
type bench struct {
	*Runner
	t      testing.TB
	limits Limits
	proto  int
	logged []string
	stored [][]byte
}

func newBench(t testing.TB) *bench {
	return &bench{Runner: NewRunner(), t: t, limits: Limits{Time: time.Minute, MemoryBytes: 16 << 20}, proto: 2}
}

func (b *bench) Call(args [][]byte, _ int) []byte {
	if string(args[0]) == "raw" {
		return args[1]
	}
	if string(args[0]) == "grow" {
		b.stored = append(b.stored, make([]byte, growthBytes))
	}
	return resp.AppendBulk(nil, bytes.Join(args, []byte(" ")))
}

const growthBytes = 100_000

func (b *bench) UsedBytes() int { return len(b.stored) * growthBytes }

func (b *bench) Permitted([][]byte) (bool, error) { return true, nil }

func (b *bench) Log(level int, message string) {
	b.logged = append(b.logged, fmt.Sprint(level, " ", message))
}

func (b *bench) eval(source string, args ...string) string {
	w := resp.Writer{Proto: b.proto}
	in := Invocation{Host: b, Limits: b.limits}
	for _, arg := range args {
		in.Args = append(in.Args, []byte(arg))
	}
	script, err := b.Compile([]byte(source), false)
	if err == nil {
		err = b.Run(&w, script, in)
	}
	if err != nil {
		w.Error(err.Error())
	}
	replies := bufio.NewReader(bytes.NewReader(w.Buf))
	reply, err := resptest.ReadValue(replies)
	if err != nil || replies.Buffered() > 0 {
		b.t.Fatalf("%s did not write one reply: %.200q: %v", source, w.Buf, err)
	}
	return show(reply)
}

func (b *bench) expect(source, want string, args ...string) {
	b.t.Helper()
	if got := b.eval(source, args...); !strings.Contains(got, want) {
		b.t.Errorf("%.200s\n got %.200s\nwant %s", source, got, want)
	}
}

var shaPattern = regexp.MustCompile(`script: [0-9a-f]{40}`)

func show(reply resptest.Value) string {
	return shaPattern.ReplaceAllString(reply.String(), "script: SHA")
}

func TestRepliesSurviveARoundTrip(t *testing.T) {
	b := newBench(t)
	b.proto = 3
	for reply, want := range map[string]string{
		"+OK\r\n": "+OK", "-BAD thing\r\n": "-BAD thing", ":-7\r\n": ":-7", "$3\r\na\r\n\r\n": `"a\r\n"`,
		",1.5\r\n": ",1.5", ",inf\r\n": ",inf", "#t\r\n": "#t", "_\r\n": "(null)", "(123\r\n": "(big)123",
		"=6\r\ntxt:hi\r\n": "=txt:hi", "*2\r\n:1\r\n*0\r\n": "[:1 []]", "*-1\r\n": "#f",
		"%1\r\n$1\r\na\r\n~1\r\n:1\r\n": "{a ~[:1]}",
	} {
		b.expect("redis.setresp(3) return redis.pcall('raw', ARGV[1])", want, reply)
	}
}

func TestNumbersReachCommandsWithEveryDigit(t *testing.T) {
	newBench(t).expect("return server.call('echo', 7368181787713536, 0.1, -1/0)", "echo 7368181787713536 0.1 -inf")
}

func TestErrorsNameTheirLine(t *testing.T) {
	b := newBench(t)
	b.expect("#!lua\nlocal function f()\nredis.call('raw', '-NO way\\r\\n')\nend\nf()", "-NO way script: SHA, on @user_script:3.")
	b.expect("local a\r\n\r\nreturn a.b", "user_script:3: attempt to index")
	b.expect("local a\nreturn +", "Error compiling script (new function): user_script:2: syntax error near '+'")
	b.expect("if x then\n", "user_script:2: syntax error near '<eof>'")
	b.expect("break", "no loop to break")
	b.expect("while true do local f = function() break end end", "no loop to break")
	b.expect("local function f() return ... end", "cannot use '...' outside a vararg function")
	b.expect("return 1e", "malformed number")
	b.expect("goto x ::x::", "not part of Lua 5.1")
}

func TestLog(t *testing.T) {
	b := newBench(t)
	b.eval("redis.log(redis.LOG_NOTICE, 'a', 1) redis.log(0, string.rep('x', 5000), 'y')")
	if len(b.logged) != 2 || b.logged[0] != "2 a 1" || len(b.logged[1]) != len("0 ")+maxLogBytes {
		t.Errorf("logged %.80q", b.logged)
	}
	if b.eval("for i = 1, 5000 do redis.log(0, i) end"); len(b.logged) != 2+maxLogLines {
		t.Errorf("logged %d messages", len(b.logged))
	}
}

func TestNothingCarriesOver(t *testing.T) {
	b := newBench(t)
	const observe = "return {cjson.encode(1/3), #ARGV, KEYS.x == nil, getmetatable(ARGV) == nil, false}"
	before := b.eval(observe)
	b.expect(`cjson.encode_number_precision(2) KEYS.x = 1 setmetatable(ARGV, {}) redis.setresp(3) error('stop')`, "stop", "a")
	if after := b.eval(observe); after != before {
		t.Errorf("got %s, then %s", before, after)
	}
	const draw = "return {math.random(2^30), math.random(2^30), math.random(2^30)}"
	b.eval("math.randomseed(1)")
	if b.eval(draw) == b.eval("math.randomseed(1) "+draw) {
		t.Error("the seed carried over")
	}
	b.expect("cjson.decode_array_with_array_mt(true) getmetatable(cjson.decode('[]')).x = 1", "readonly table")
}

func TestHeader(t *testing.T) {
	for source, want := range map[string]Header{
		"return 1":                           {},
		"#!lua\nreturn 1":                    {Declared: true},
		"#!lua flags=\r\nreturn 1":           {Declared: true},
		"#!lua flags=no-writes,allow-oom\n ": {Declared: true, NoWrites: true, AllowOOM: true},
	} {
		if script, err := NewRunner().Compile([]byte(source), false); err != nil || script.Header != want {
			t.Errorf("%q: got %+v, %v", source, script, err)
		}
	}
}

func TestCacheIsBoundedAndKeepsLoadedScripts(t *testing.T) {
	r := NewRunner()
	r.cache.maxBytes = 20 * entryBytes
	compile := func(n int, loaded bool) []byte {
		script, err := r.Compile(fmt.Appendf(nil, "return %d", n), loaded)
		if _, size := r.Cached(); err != nil || size > r.cache.maxBytes {
			t.Fatalf("cache holds %d bytes: %v", size, err)
		}
		return []byte(script.SHA)
	}
	compile(0, false)
	loaded, busy, idle := compile(0, true), compile(1, false), compile(2, false)
	for n := 3; n < 100; n++ {
		compile(n, false)
		if r.Lookup(bytes.ToUpper(busy)) == nil {
			t.Fatal("a script in use was dropped")
		}
	}
	if r.Lookup(loaded) == nil || r.Lookup(idle) != nil {
		t.Error("want the loaded script kept and the idle one dropped")
	}
	for n := 100; n < 200; n++ {
		compile(n, true)
	}
	r.Flush()
	if scripts, size := r.Cached(); scripts != 0 || size != 0 {
		t.Errorf("after Flush: %d scripts, %d bytes", scripts, size)
	}
}
