package failover

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/stream"
)

// operation is a command and, unless its connection was lost, its reply.
type operation struct {
	args         []string
	reply        resptest.Value
	began, ended int64
}

const never = math.MaxInt64

func (o *operation) answered() bool { return o.ended != never }

// client sticks to one engine for as long as that will have it, deposed or not.
type client struct {
	sim     *simulation
	conn    *enginetest.Client
	member  *member
	life    int
	engine  *engine.Engine
	current *operation
}

func (c *client) connected() bool {
	return c.conn != nil && !c.conn.Ended() && c.member.running() && c.member.life == c.life && (c.current != nil || c.member.serves(c.engine))
}

// ready connects to a member that serves, if the client has no connection.
func (c *client) ready() bool {
	if c.connected() {
		return c.current == nil && c.sim.now >= c.member.pausedUntil
	}
	m := c.sim.members[c.sim.random.IntN(members)]
	if c.conn, c.current = nil, nil; !m.serves(m.route.Engine) || c.sim.now < m.pausedUntil {
		return false
	}
	conn, err := m.ConnectTo(m.route.Engine)
	if err != nil {
		return false
	}
	c.conn, c.member, c.life, c.engine = conn, m, m.life, m.route.Engine
	conn.OnReply = func(reply resptest.Value) {
		if c.conn == conn && m.life == c.life && m.running() {
			c.current.reply, c.current.ended, c.current = reply, c.sim.stamp(), nil
		}
	}
	return true
}

func (c *client) send(args ...string) *operation {
	o := &operation{args: args, began: c.sim.stamp(), ended: never}
	c.current, c.sim.history = o, append(c.sim.history, o)
	c.conn.Send(args...)
	return o
}

func (c *client) work() {
	random := c.sim.random
	if random.IntN(4) > 0 || !c.ready() {
		return
	}
	unique, key := fmt.Sprint(len(c.sim.history)), fmt.Sprint("r", random.IntN(3))
	switch n := random.IntN(12); {
	case n < 4:
		c.send("XADD", "s", "*", "n", unique, "padding", strings.Repeat("x", random.IntN(600)))
	case n < 6:
		c.send("XREVRANGE", "s", "+", "-", "COUNT", "1")
	case n < 7:
		c.send("XREADGROUP", "GROUP", "g", "c", "COUNT", "2", "STREAMS", "s", ">")
	case n < 8:
		c.send("WEIR.SCHEDULE", "timed", "IN", fmt.Sprint(random.IntN(1500)), "n", unique)
	case n < 10:
		c.send("SET", key, unique)
	default:
		c.send("GET", key)
	}
}

var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		o := input.(*operation)
		if o.args[0] == "SET" {
			return true, o.args[2]
		}
		return o.reply.Text == state, state
	},
}

func (s *simulation) checkRegisters() {
	seen := map[string]bool{}
	for _, o := range s.history {
		seen[o.reply.Text] = seen[o.reply.Text] || o.args[0] == "GET"
	}
	byKey := map[string][]porcupine.Operation{}
	for _, o := range s.history {
		// An unanswered write that nobody saw may as well have come last.
		if o.args[0] == "GET" && o.answered() || o.args[0] == "SET" && (o.answered() || seen[o.args[2]]) {
			byKey[o.args[1]] = append(byKey[o.args[1]], porcupine.Operation{Input: o, Call: o.began, Return: o.ended})
		}
	}
	for key, operations := range byKey {
		if !porcupine.CheckOperations(register, operations) {
			s.fatalf("the history of %s is not linearizable", key)
		}
	}
}

// checkStream holds the history up against what the stream ended as.
func (s *simulation) checkStream(final []resptest.Value) {
	place, placeOfValue := map[string]int{}, map[string]int{}
	var last stream.ID
	for i, e := range final {
		id, _ := stream.ParseID([]byte(e.Items[0].Text), 0)
		value := e.Items[1].Field("n").Text
		if !last.Less(id) || placeOfValue[value] != 0 {
			s.fatalf("%v is out of order, or there twice", id)
		}
		last, place[e.Items[0].Text+" "+value], placeOfValue[value] = id, i+1, i+1
	}
	find := func(o *operation, id, value string) int {
		if place[id+" "+value] == 0 {
			s.fatalf("%.20q was told of %s, which is lost", o.args, id)
		}
		return place[id+" "+value]
	}

	// Each operation shows the stream to have had some length. One that begins
	// later may not show less, and an append must show more.
	var shown []*operation
	length, delivered := map[*operation]int{}, map[string]bool{}
	for _, o := range s.history {
		switch {
		case !o.answered():
		case o.args[0] == "XADD":
			shown, length[o] = append(shown, o), find(o, o.reply.Text, o.args[4])
		case o.args[0] == "XREVRANGE":
			if shown = append(shown, o); len(o.reply.Items) > 0 {
				e := o.reply.Items[0]
				length[o] = find(o, e.Items[0].Text, e.Items[1].Field("n").Text)
			}
		case o.args[0] == "XREADGROUP" && o.reply.Kind == resptest.Array:
			for _, e := range o.reply.Items[0].Items[1].Items {
				if find(o, e.Items[0].Text, e.Items[1].Field("n").Text); delivered[e.Items[0].Text] {
					s.fatalf("%s was delivered twice", e.Items[0].Text)
				}
				delivered[e.Items[0].Text] = true
			}
		}
	}
	for _, first := range shown {
		for _, later := range shown {
			if first.ended < later.began && (length[later] < length[first] || length[later] == length[first] && later.args[0] == "XADD") {
				s.fatalf("%.20q saw entry %d after %.20q had seen %d", later.args, length[later], first.args, length[first])
			}
		}
	}
}

// checkSchedule wants every confirmed entry appended, and none twice.
func (s *simulation) checkSchedule(final []resptest.Value) {
	var values []string
	for _, e := range final {
		value := e.Items[1].Field("n").Text
		if slices.Contains(values, value) {
			s.fatalf("scheduled entry %s came twice", value)
		}
		values = append(values, value)
	}
	for _, o := range s.history {
		if o.args[0] == "WEIR.SCHEDULE" && o.answered() && !slices.Contains(values, o.args[5]) {
			s.fatalf("scheduled entry %s never came", o.args[5])
		}
	}
}
