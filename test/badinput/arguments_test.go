package badinput_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

var awkwardWords = strings.Split(`s s g g c k  0 0 1 1 2 -1 - + * $ > ~ ( [ 1-1 nan inf 1e400 `+
	`9223372036854775807 -9223372036854775807 -9223372036854775808 18446744073709551615-18446744073709551615 `+
	`COUNT LIMIT IDS STREAMS GROUP MAXLEN MINID FORCE FULL FAIL FIELDS LEFT MIN BY STORE SET EX`, " ")

// fixtures holds a key of each type. A command is given the one for its category.
var fixtures = map[string][]string{
	"@stream": {"XADD s 1-1 f v", "XGROUP CREATE s g 0"}, "@list": {"RPUSH s g 1 2"}, "@set": {"SADD s g 1 2"},
	"@hash": {"HSET s g 1 c v"}, "@sortedset": {"ZADD s 1 g 2 c"}, "@string": {"SET s 10"},
}

// Every command that names a key gets random arguments, and must answer with one
// well-formed reply. Each runs in a transaction, where none of them waits.
func TestAwkwardArgumentsGetAnAnswer(t *testing.T) {
	server := testenv.Weir(t, "--appendfsync", "everysec")
	c := resptest.Dial(t, server.Addr())
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range c.Expect("COMMAND LIST", "[? ...]").Items {
		info := c.Do("COMMAND", "INFO", name.Text).Items[0]
		if firstKey := info.Items[3].Text; firstKey == "0" && !strings.Contains(info.Items[2].String(), "movablekeys") {
			continue
		}
		arity, _ := strconv.Atoi(strings.TrimPrefix(info.Items[1].Text, "-"))
		c.Expect("DEL s", ":?")
		for _, category := range info.Items[6].Items {
			if lines := fixtures[category.Text]; lines != nil {
				for _, line := range lines {
					c.Expect(line, "?")
				}
				break
			}
		}
		for range 40 {
			args := append(strings.Split(name.Text, "|"), []string{"s", "g"}[:random.IntN(3)]...)
			for size := arity + random.IntN(2)*random.IntN(5); len(args) < size; {
				args = append(args, awkwardWords[random.IntN(len(awkwardWords))])
			}
			c.SendRaw("MULTI\r\n" + resptest.Encode(args...) + "EXEC\r\nECHO end\r\n")
			if replies := []resptest.Value{c.Receive(), c.Receive(), c.Receive(), c.Receive()}; replies[3].Text != "end" {
				t.Fatalf("%q got %s", args, replies)
			}
		}
	}
	server.Kill()
	server.Start()
	resptest.Dial(t, server.Addr()).Expect("DBSIZE", ":?")
}
