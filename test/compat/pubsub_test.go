//go:build integration

package compat

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

var (
	channelParts = []string{"a", "a", "b", "b", ".", "-", "*", "]", `\`}
	patternParts = []string{"a", "a", "b", "b", ".", "*", "*", "?", "[ab]", "[^a]", "[b-a]", "[", "]", "^", "-", `\`}
)

// TestIntegrationDifferentialPubSub compares what several subscribers hear as
// they come and go, with patterns that are as often ill-formed as not.
func TestIntegrationDifferentialPubSub(t *testing.T) {
	weir, redis := testenv.Weir(t), testenv.Redis(t)
	var subscribers [4]struct{ weir, redis *resptest.Conn }
	for i := range subscribers {
		s, hello := &subscribers[i], fmt.Sprint("HELLO ", 2+i%2)
		s.weir, s.redis = resptest.Dial(t, weir.Addr()), resptest.Dial(t, redis.Addr())
		s.weir.Expect(hello, "?")
		s.redis.Expect(hello, "?")
	}
	toWeir, toRedis := resptest.Dial(t, weir.Addr()), resptest.Dial(t, redis.Addr())
	random := rand.New(rand.NewPCG(*seed, 0))
	for step := range *steps {
		args, bySubscriber := pubSubCommand(random)
		agree := func(want, got resptest.Value) {
			if !want.Match(got, map[string]string{}) {
				t.Fatalf("-seed %d, step %d: %q\n Weir: %s\nRedis: %s", *seed, step, args, got, want)
			}
		}
		listeners := subscribers[:]
		if bySubscriber {
			listeners = listeners[random.IntN(len(listeners)):][:1]
			listeners[0].redis.Send(args...)
			listeners[0].weir.Send(args...)
		} else {
			agree(generalize(args, toRedis.Do(args...)), toWeir.Do(args...))
		}
		for _, s := range listeners {
			want, got := heard(s.redis), heard(s.weir)
			if want.Kind = resptest.Unordered; len(args) == 1 {
				// Leaving everything goes in no fixed order, so only the counts agree.
				for _, confirmation := range want.Items {
					confirmation.Items[1] = resptest.Value{Kind: resptest.Any}
				}
			}
			agree(want, got)
		}
	}
}

func pubSubCommand(random *rand.Rand) (args []string, bySubscriber bool) {
	name := func(parts []string) (s string) {
		for range 1 + random.IntN(4) {
			s += pick(random, parts)
		}
		return s
	}
	channel, pattern := name(channelParts), name(patternParts)
	switch n := random.IntN(100); {
	case n < 2:
		return []string{pick(random, []string{"UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE"})}, true
	case n < 15:
		return []string{pick(random, []string{"SUBSCRIBE", "UNSUBSCRIBE", "SSUBSCRIBE", "SUNSUBSCRIBE"}), channel, name(channelParts)}, true
	case n < 40:
		return []string{pick(random, []string{"PSUBSCRIBE", "PUNSUBSCRIBE"}), pattern, name(patternParts)}, true
	}
	return pick(random, [][]string{
		{"PUBLISH", channel, "m"}, {"PUBLISH", channel, "m"}, {"PUBLISH", channel, "m"}, {"SPUBLISH", channel, "m"},
		{"PUBSUB", pick(random, []string{"CHANNELS", "SHARDCHANNELS"}), pattern},
		{"PUBSUB", pick(random, []string{"NUMSUB", "SHARDNUMSUB"}), channel}, {"PUBSUB", "NUMPAT"},
	}), false
}

// heard returns what a subscriber has been sent since the last call.
func heard(c *resptest.Conn) resptest.Value {
	all := resptest.Value{Kind: resptest.Array}
	for m := c.Do("PING"); len(m.Items) > 2; m = c.Receive() {
		all.Items = append(all.Items, m)
	}
	return all
}
