package powercut

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

// A simulation runs random commands on one engine, with commits, checkpoints,
// cold reads and timers in random order, and with commands arriving in the middle
// of their I/O. It notes each state that the engine passes through, and which of
// them a client has been told of. Before every I/O step it sets aside what a
// power cut, and what a kill, would leave. Each of those must open to a state
// that the engine had, no older than the last one confirmed.
type simulation struct {
	*enginetest.World
	settings []string
	lazy     bool // appendfsync everysec
	dir      *memfs.FS
	table    *engine.Table
	workload *workload

	// sabotage, if set, is asked about each sync.
	sabotage func() error
	failAt   int // the step that fails, if positive
	steps    int

	clients   []*client
	reader    *enginetest.Client
	busy      bool
	states    []string
	told      int // the latest state that a client has been told of
	confirmed int // the latest that has been promised to outlast a power cut
	cuts      []cut
}

// client has one command, or one transaction, under way at a time.
type client struct {
	*enginetest.Client
	replies int
	wrote   int // the state after the last of its writes
	syncs   bool
}

type cut struct {
	dir      *memfs.FS
	killed   bool
	earliest int
	step     string
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{World: enginetest.NewWorld(t, seed), dir: memfs.New(), lazy: seed%4 == 3}
	s.workload = newWorkload(s.Random, seed)
	s.settings = []string{
		"checkpoint-size", []string{"4kb", "12kb", "40kb"}[s.Random.IntN(3)], "cache-size", []string{"0", "16kb"}[s.Random.IntN(2)],
		"stream-node-max-entries", "3", "disk-reserve", "0", "notify-keyspace-events", "Egx",
	}
	if s.lazy {
		s.settings = append(s.settings, "appendfsync", "everysec")
	}
	s.table = enginetest.Table(s.noteWrites, &engine.Command{Name: "dump.state", Arity: 1, Flags: engine.ReadOnly, Handler: s.dump})
	return s
}

func (s *simulation) noteWrites(handler func(*engine.Call) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		before := c.Keyspace().BatchBytes()
		err := handler(c)
		for _, client := range s.clients {
			if client.Client.Client == c.Client && c.Keyspace().BatchBytes() != before {
				client.wrote = len(s.states)
			}
		}
		return err
	}
}

// dump notes the state, and replies with its number. The reply is held like any
// other read's, so its arrival confirms that state too.
func (s *simulation) dump(c *engine.Call) error {
	s.states = append(s.states, enginetest.Dump(c))
	c.Int(len(s.states) - 1)
	return nil
}

func (s *simulation) tell(state int, synced bool) {
	if s.told = max(s.told, state); synced || !s.lazy {
		s.confirmed = max(s.confirmed, state)
	}
}

func (s *simulation) observe() {
	if s.reader != nil && !s.reader.Ended() {
		s.reader.Send("DUMP.STATE")
	}
}

func (s *simulation) run(commands int) error {
	s.dir.Before = s.beforeStep
	s.states = []string{"captures []\n"}
	o := s.Options(s.dir, s.settings...)
	o.Table = s.table
	if err := s.Start(o); err != nil {
		return s.excuse(err)
	}
	s.reader = s.Connect()
	s.reader.OnReply = func(v resptest.Value) {
		var state int
		_, _ = fmt.Sscan(v.Text, &state)
		// A read waits for the keys that it sees, and so for everything up to the
		// last state that differs from the one before.
		for state > 0 && s.states[state] == s.states[state-1] {
			state--
		}
		s.tell(state, false)
	}
	for range 3 {
		c := &client{Client: s.Connect()}
		c.OnReply = func(resptest.Value) {
			if c.replies--; c.replies == 0 {
				s.tell(c.wrote, c.syncs)
			}
		}
		s.clients = append(s.clients, c)
	}
	for s.workload.count < commands && s.Engine.Failure() == nil {
		s.act(true)
	}
	for s.RunTask() {
		s.observe()
	}
	s.reader = nil
	return s.excuse(s.Engine.Close())
}

// excuse passes over the failure that the simulation itself caused.
func (s *simulation) excuse(err error) error {
	if s.failAt > 0 && errors.Is(err, syscall.EIO) {
		return nil
	}
	return err
}

func (s *simulation) act(withTasks bool) {
	switch n := s.Random.IntN(20); {
	case n < 10:
		s.command(s.clients[s.Random.IntN(len(s.clients))])
	case n < 11:
		s.Now = s.Now.Add(time.Duration([]int{5, 40, 300, 11_000, -200}[s.Random.IntN(5)]) * time.Millisecond)
		s.Engine.Tick()
	case !withTasks || !s.RunTask():
		if !slices.ContainsFunc(s.clients, func(c *client) bool { return c.replies == 0 }) {
			s.workload.count++ // everyone is blocked
		}
		return
	}
	s.observe()
}

func (s *simulation) command(c *client) {
	if c.replies > 0 || c.Ended() {
		return
	}
	var input strings.Builder
	commands := s.workload.next()
	for _, args := range commands {
		input.WriteString(resptest.Encode(args...))
	}
	c.replies, c.syncs = len(commands), commands[0][0] == "WAITAOF"
	c.SendRaw(input.String())
}

func (s *simulation) beforeStep(op memfs.Op, name string) error {
	if op == memfs.Read {
		return nil
	}
	if op != memfs.Remove {
		s.observe()
	}
	step := fmt.Sprintf("step %d (%s %s)", s.steps, op, name)
	s.cuts = append(s.cuts, cut{s.dir.CutPower(s.Random), false, s.confirmed, step})
	if op == memfs.Sync || op == memfs.SyncDir {
		s.cuts = append(s.cuts, cut{s.dir.Kill(), true, s.told, step})
	}
	// A task that is itself writing the log holds a lock that a checkpoint needs.
	if s.reader != nil && !s.busy && op != memfs.Remove {
		s.busy = true
		for range s.Random.IntN(4) {
			s.act(!strings.HasSuffix(name, ".wlog"))
		}
		s.busy = false
	}
	if s.steps++; s.steps == s.failAt {
		return syscall.EIO
	}
	return s.maybeSkip(op)
}

func (s *simulation) maybeSkip(op memfs.Op) error {
	if s.sabotage != nil && (op == memfs.Sync || op == memfs.SyncDir) {
		return s.sabotage()
	}
	return nil
}

// verify opens what each cut left, and returns how many that was.
func (s *simulation) verify() (opened int, err error) {
	for i := 0; i < len(s.cuts); i++ {
		c := s.cuts[i]
		s.cuts[i].dir = nil
		if err := s.check(c); err != nil {
			return i, fmt.Errorf("after %s, killed=%v: %w", c.step, c.killed, err)
		}
	}
	return len(s.cuts), nil
}

// check recovers from a cut. Some recoveries are themselves cut short. A killed
// process also goes on to confirm a write before the power goes, since what it
// found in the page cache may never have reached the disk.
func (s *simulation) check(c cut) error {
	further := !strings.Contains(c.step, "recovery") && s.Random.IntN(8) == 0
	c.dir.Before = func(op memfs.Op, name string) error {
		if further && op != memfs.Read {
			s.cuts = append(s.cuts, cut{c.dir.CutPower(s.Random), false, min(c.earliest, s.confirmedAt(c)), c.step + " and its recovery at " + string(op) + " " + name})
		}
		return s.maybeSkip(op)
	}
	client, state, err := s.reopen(c.dir)
	if further = false; err != nil {
		return err
	}
	if !slices.Contains(s.states[c.earliest:], state) {
		return fmt.Errorf("the state is not one from %d on (it is %d)\n got:\n%s\nwant at least:\n%s", c.earliest, slices.Index(s.states, state), state, s.states[c.earliest])
	}
	if !c.killed && s.Random.IntN(4) > 0 {
		return nil
	}
	return s.carryOn(c.dir, client, state)
}

// confirmedAt returns the state that a power cut must keep, at the time of a cut.
func (s *simulation) confirmedAt(c cut) int {
	if c.killed && s.lazy {
		return 0
	}
	return c.earliest
}

// carryOn checks that a recovered directory is as good as any other.
func (s *simulation) carryOn(dir *memfs.FS, client *enginetest.Client, seen string) error {
	images := []*memfs.FS{dir.CutPower(s.Random)}
	before := dir.Before
	dir.Before = func(op memfs.Op, name string) error {
		if op == memfs.Sync {
			images = append(images, dir.CutPower(s.Random))
		}
		return before(op, name)
	}
	client.Expect("SELECT 9", "+OK")
	client.Do("SET", "after", strings.Repeat("x", s.Random.IntN(3000)))
	client.Expect("WAITAOF 1 0 0", "[:1 :0]")
	images = append(images, dir.CutPower(s.Random))
	written := s.stateOf(client)
	for i, image := range images {
		_, state, err := s.reopen(image)
		if err != nil {
			return fmt.Errorf("after a second cut: %w", err)
		}
		if state != written && (state != seen || i == len(images)-1) {
			return fmt.Errorf("a second cut lost what was seen after the first\n got:\n%s\nwant:\n%s", state, written)
		}
	}
	return nil
}

// reopen recovers with the clock before anything can be due.
func (s *simulation) reopen(dir *memfs.FS) (client *enginetest.Client, state string, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	w := &enginetest.World{T: s.T, Random: rand.New(rand.NewPCG(1, 1)), Now: time.UnixMilli(-1)}
	o := w.Options(dir, s.settings...)
	o.Table, o.Config.CheckpointBytes, o.Config.NotifyKeyspaceEvents = s.table, 96<<10, 0
	if err := w.Start(o); err != nil {
		return nil, "", err
	}
	client = w.Connect()
	return client, s.stateOf(client), nil
}

func (s *simulation) stateOf(client *enginetest.Client) string {
	client.Do("DUMP.STATE")
	last := len(s.states) - 1
	state := s.states[last]
	s.states = s.states[:last]
	return state
}
