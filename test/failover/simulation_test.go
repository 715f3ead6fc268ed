package failover

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/vfs/memfs"
)

var (
	firstSeed = flag.Uint64("seed", 0, "first seed of the simulation")
	seeds     = flag.Uint64("seeds", 200, "seeds to run")
)

const (
	members      = 4 // the last begins outside the cluster
	stepsPerTick = 3
	stepInterval = replica.TickInterval / stepsPerTick
	faultySteps  = 600
)

type simulation struct {
	t              *testing.T
	seed           uint64
	random         *rand.Rand
	table          *engine.Table
	checkpointSize string
	counts         map[string]int

	epoch   time.Time
	now     int
	stamps  int64
	events  []event
	members []*member
	network network
	clients []*client
	admin   *client
	history []*operation

	faulty    bool
	removed   bool
	destroyed bool // one member has lost its data, which is all that three can bear
}

type event struct {
	at  int
	run func()
}

func TestNothingConfirmedIsLostWhateverFails(t *testing.T) {
	table := enginetest.Table(func(handler func(*engine.Call) error) func(*engine.Call) error { return handler },
		&engine.Command{Name: "dump.state", Arity: 1, Flags: engine.ReadOnly, Handler: func(c *engine.Call) error {
			c.String(enginetest.Dump(c))
			return nil
		}})
	count, counts := *seeds, map[string]int{}
	if testing.Short() {
		count /= 40
	}
	for seed := *firstSeed; seed < *firstSeed+count && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			cryptotest.SetGlobalRandom(t, seed) // Raft's election timeouts
			s := &simulation{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 2)), table: table, counts: counts}
			s.run()
		})
	}
	t.Log(counts)
}

func (s *simulation) fatalf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("-seed %d -seeds 1, at step %d: %s", s.seed, s.now, fmt.Sprintf(format, args...))
}

func (s *simulation) stamp() int64 {
	s.stamps++
	return s.stamps
}

func (s *simulation) after(steps int, run func()) {
	s.events = append(s.events, event{s.now + steps, run})
}

func (s *simulation) byAddress(addr string) *member { return s.members[addr[len(addr)-1]-'1'] }

// form starts the machines, and waits until their cluster has a stream with a group.
func (s *simulation) form() {
	s.network.sim, s.admin = s, &client{sim: s}
	s.checkpointSize = []string{"8kb", "48kb"}[s.random.IntN(2)]
	for id := 1; id <= members; id++ {
		m := &member{World: enginetest.NewWorld(s.t, s.random.Uint64()), sim: s, id: id, dir: memfs.New()}
		s.members, s.clients, s.epoch = append(s.members, m), append(s.clients, &client{sim: s}), m.Now
	}
	if s.seed%3 == 0 { // a single node grows into the cluster
		single := s.members[s.random.IntN(3)]
		single.MustStart(single.dir, "checkpoint-size", s.checkpointSize)
		single.Connect().Expect("SET from-before kept", "+OK")
	}
	for _, m := range s.members {
		if s.seed%5 == 0 { // the power goes while the cluster forms
			m.cutIn = 1 + s.random.IntN(60)
		}
	}
	s.await("a group", func(reply resptest.Value) bool { return reply.Kind != resptest.Closed }, "XGROUP", "CREATE", "s", "g", "0", "MKSTREAM")
}

func (s *simulation) run() {
	s.form()
	if s.seed%2 == 1 {
		s.await("fourth member", func(resptest.Value) bool { return true }, "WEIR.CLUSTER", "ADD", "4="+address(4))
	}

	s.faulty = true
	for range faultySteps {
		if s.random.IntN(35) == 0 {
			s.fault()
		}
		for _, c := range s.clients {
			c.work()
		}
		s.step()
	}
	s.heal()
	s.check()
}

func (s *simulation) step() {
	s.now++
	for i := 0; i < len(s.events); i++ {
		if e := s.events[i]; e.at <= s.now {
			s.events = slices.Delete(s.events, i, i+1)
			i--
			e.run()
		}
	}
	for _, i := range s.random.Perm(members) {
		s.members[i].run()
	}
}

// victim is the leader half the time.
func (s *simulation) victim() *member {
	for _, m := range s.members {
		if m.route.Engine != nil && s.random.IntN(2) == 0 {
			return m
		}
	}
	return s.members[s.random.IntN(members)]
}

func (s *simulation) fault() {
	faults := []struct {
		name string
		make func(m *member)
	}{
		{"isolations", func(m *member) { s.partition(m, true, true) }},
		{"one-way partitions", func(m *member) { inward := s.random.IntN(2) == 0; s.partition(m, inward, !inward) }},
		{"bad networks", func(*member) { s.network.lossRate, s.network.maxDelay = s.random.Float64()/6, s.random.IntN(6) }},
		{"pauses", func(m *member) { m.pausedUntil = s.now + s.random.IntN(120) }},
		{"clock jumps", func(m *member) { m.skew = time.Duration(s.random.IntN(7200)-3600) * time.Second }},
		{"power cuts", func(m *member) { m.cutIn = 1 + s.random.IntN(12) }},
		{"kills", func(m *member) { m.crash(m.dir.Kill()) }},
		{"stops", func(m *member) { m.node.Post(m.node.Stop) }},
		{"blackouts", s.blackout},
		{"lost disks", s.destroy},
		{"changes of membership", s.reconfigure},
		{"changes of membership", s.reconfigure},
	}
	if f, m := faults[s.random.IntN(len(faults))], s.victim(); m.running() {
		s.counts[f.name]++
		f.make(m)
	}
}

func (s *simulation) partition(m *member, inward, outward bool) {
	set := func(cut bool) {
		for other := 1; other <= members; other++ {
			s.network.cut[other][m.id], s.network.cut[m.id][other] = cut && inward, cut && outward
		}
	}
	set(true)
	s.after(20+s.random.IntN(150), func() { set(false) })
}

func (s *simulation) blackout(*member) {
	for _, m := range s.members {
		if m.running() {
			m.crash(m.dir.CutPower(s.random))
		}
	}
}

// destroy wipes a member's disk, or damages its checkpoint.
func (s *simulation) destroy(m *member) {
	if s.destroyed {
		return
	}
	s.destroyed = true
	dir := m.dir.Kill()
	if f, err := dir.Open(storage.CheckpointName); err != nil || m.id == members || s.random.IntN(2) == 0 {
		dir = memfs.New()
	} else if _, err := f.WriteAt([]byte("damage"), 30); err != nil || f.Sync() != nil {
		s.fatalf("%v", err)
	}
	m.crash(dir)
}

// reconfigure adds the fourth member or, if all four vote, removes one.
func (s *simulation) reconfigure(m *member) {
	if !s.admin.ready() {
		return
	}
	if s.random.IntN(4) == 0 {
		s.admin.send("WEIR.CLUSTER", "TRANSFER")
		return
	}
	status := s.admin.send("WEIR.CLUSTER", "STATUS")
	s.after(10, func() {
		switch voters := len(voters(status.reply)); {
		case !s.faulty || !s.admin.ready():
		case voters == members && !s.removed:
			s.counts["removals"]++
			s.removed = true
			s.admin.send("WEIR.CLUSTER", "REMOVE", fmt.Sprint(m.id))
		default:
			s.admin.send("WEIR.CLUSTER", "ADD", "4="+address(4))
		}
	})
}

func voters(status resptest.Value) (nodes []string) {
	for _, m := range status.Field("members").Items {
		if role := m.Field("role").Text; role == "leader" || role == "follower" {
			nodes = append(nodes, m.Field("node").Text)
		}
	}
	return nodes
}

// caughtUp reports whether every member votes, and has the whole log.
func caughtUp(status resptest.Value) bool {
	members := status.Field("members").Items
	return len(voters(status)) == len(members) && !slices.ContainsFunc(members, func(m resptest.Value) bool {
		return m.Field("lag").Text != "0" || m.Field("connected").Text != "1"
	})
}

func (s *simulation) heal() {
	s.faulty, s.network = false, network{sim: s}
	for _, m := range s.members {
		m.cutIn, m.pausedUntil, m.skew = 0, 0, 3*time.Hour // every schedule is due
	}
}

// await repeats a command until its reply will do.
func (s *simulation) await(what string, enough func(resptest.Value) bool, args ...string) resptest.Value {
	var o *operation
	for deadline := s.now + 2000; s.now < deadline; s.step() {
		if o != nil && o.answered() && enough(o.reply) {
			return o.reply
		}
		if s.admin.ready() {
			o = s.admin.send(args...)
		}
	}
	for _, m := range s.members {
		s.t.Logf("node %d: %+v", m.id, m.route)
	}
	s.fatalf("no %s; the last was %+v", what, o)
	return resptest.Value{}
}

func (s *simulation) read(args ...string) resptest.Value {
	return s.await("reply", func(v resptest.Value) bool { return v.Kind != resptest.Error }, args...)
}

// check looks at the history, and then has each member lead and show the same state.
func (s *simulation) check() {
	status := s.await("full cluster", caughtUp, "WEIR.CLUSTER", "STATUS")
	s.await("end to the schedule", func(v resptest.Value) bool { return len(v.Items) == 0 }, "WEIR.SCHEDULED", "timed")
	s.checkRegisters()
	s.checkStream(s.read("XRANGE", "s", "-", "+").Items)
	s.checkSchedule(s.read("XRANGE", "timed", "-", "+").Items)
	if got := s.read("GET", "from-before"); (got.Text == "kept") != (s.seed%3 == 0) {
		s.fatalf("the single node's data is %s", got)
	}
	want := s.read("DUMP.STATE").Text
	for _, node := range voters(status) {
		s.await("lead for node "+node, func(resptest.Value) bool { return fmt.Sprint(s.admin.member.id) == node }, "WEIR.CLUSTER", "TRANSFER", node)
		if got := s.read("DUMP.STATE").Text; got != want {
			s.fatalf("node %s differs:\n%s\n%s", node, got, want)
		}
	}
	for _, o := range s.history {
		if o.answered() {
			s.counts["replies"]++
		}
	}
}
