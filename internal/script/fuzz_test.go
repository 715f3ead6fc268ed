package script

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/resp"
	"pgregory.net/rapid"
)

func fuzzBench(f *testing.F) *bench {
	b := newBench(f)
	b.limits.Time = 20 * time.Millisecond
	return b
}

// Whatever the source, the runner writes one reply and stays usable.
func FuzzScript(f *testing.F) {
	for _, r := range recordings(f) {
		for source := range r.cases {
			f.Add(source)
		}
	}
	b := fuzzBench(f)
	f.Fuzz(func(t *testing.T, source string) {
		if b.t = t; !strings.Contains(source, "'raw'") {
			b.eval(source)
		}
	})
}

// Each library that reads a format of its own is given arbitrary text.
func FuzzFormats(f *testing.F) {
	f.Add(`{"a":[1,"\u00e9"]}`, "(%w+)[^%s]-%b[]%f[a]%1")
	f.Add("\x92\x01\x81\xa1a\xcb12345678", ">!4i3c0sd")
	f.Add("12", "%-5.2s%q%g")
	b := fuzzBench(f)
	f.Fuzz(func(t *testing.T, data, format string) {
		b.t = t
		b.eval(`local d, f = ARGV[1], ARGV[2]
			pcall(cjson.decode, d) pcall(cmsgpack.unpack, d) pcall(tonumber, d)
			pcall(string.find, d, f) pcall(string.gsub, d, f, d) pcall(string.format, f, d, d, d)
			pcall(struct.unpack, f, d) pcall(struct.pack, f, d, d, d) pcall(struct.size, f)`, data, format)
	})
}

func jsonValues(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.String().AsAny(), rapid.Bool().AsAny(),
		rapid.Map(rapid.Int64Range(-1e12, 1e12), func(n int64) any { return float64(n) / 2 }),
	}
	if depth > 0 {
		inner := jsonValues(depth - 1)
		kinds = append(kinds, rapid.SliceOfN(inner, 1, 20).AsAny(), rapid.MapOfN(rapid.String(), inner, 1, 20).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestValuesSurviveBothEncodings(t *testing.T) {
	b := newBench(t)
	script, err := b.Compile([]byte("return cjson.encode(cmsgpack.unpack(cmsgpack.pack(cjson.decode(ARGV[1]))))"), false)
	if err != nil {
		t.Fatal(err)
	}
	values := jsonValues(3)
	rapid.Check(t, func(t *rapid.T) {
		want := values.Draw(t, "value")
		text, _ := json.Marshal(want)
		var w resp.Writer
		if err := b.Run(&w, script, Invocation{Args: [][]byte{text}, Host: b, Limits: b.limits}); err != nil {
			t.Fatal(err)
		}
		_, body, _ := strings.Cut(string(w.Buf), "\n")
		var got any
		if err := json.Unmarshal([]byte(body), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s came back as %s: %v", text, w.Buf, err)
		}
	})
}
