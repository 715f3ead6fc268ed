package failover

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/vfs/memfs"
)

// member is one simulated machine. It implements replica.Host.
type member struct {
	*enginetest.World
	sim *simulation
	id  int
	dir *memfs.FS

	node  *replica.Node // nil while it is down
	life  int           // rises with each start
	route replica.Route
	awake bool
	skew  time.Duration

	downUntil, pausedUntil int
	cutIn                  int       // I/O steps until the power goes, if positive
	remains                *memfs.FS // set from that step on, when nothing it does counts
}

func address(id int) string { return fmt.Sprintf("127.0.0.1:%d", id) }

func (m *member) running() bool { return m.node != nil && m.remains == nil }

func (m *member) start() {
	peers := "1=127.0.0.1:1,2=127.0.0.1:2,3=127.0.0.1:3"
	if m.id == 4 {
		peers += ",4=127.0.0.1:4"
	}
	m.life++
	m.DropTasks()
	m.dir.Before = func(op memfs.Op, _ string) error {
		if op != memfs.Read {
			if m.cutIn--; m.cutIn == 0 {
				m.remains = m.dir.CutPower(m.Random)
			}
		}
		return nil
	}
	options := m.Options(m.dir, "node-id", fmt.Sprint(m.id), "peers", peers, "checkpoint-size", m.sim.checkpointSize)
	options.Table = m.sim.table
	node, err := replica.Open(replica.Options{Engine: options, ClientAddr: address(m.id), Host: m})
	if m.node, m.awake = node, true; err != nil {
		m.sim.fatalf("node %d does not start: %v", m.id, err)
	}
}

// crash ends the process, and leaves the given directory behind.
func (m *member) crash(remains *memfs.FS) {
	m.dir, m.node, m.route, m.remains, m.cutIn = remains, nil, replica.Route{}, nil, 0
	m.downUntil = m.sim.now + m.Random.IntN(60)
}

// run gives the member its share of one step of the simulation.
func (m *member) run() {
	m.Now = m.sim.epoch.Add(time.Duration(m.sim.now)*stepInterval + m.skew)
	if m.node == nil && m.sim.now >= m.downUntil {
		m.start()
	}
	if m.node == nil || m.sim.now < m.pausedUntil {
		return
	}
	for _, message := range m.sim.network.arrivals(m) {
		m.node.Receive(message)
		m.awake = true
	}
	if (m.sim.now+m.id)%stepsPerTick == 0 {
		m.node.Tick()
		if m.awake = true; m.route.Engine != nil {
			m.route.Engine.Tick()
		}
	}
	var err error
	for m.awake && err == nil {
		m.awake = false
		if err = m.node.Step(); err == nil && m.Random.IntN(3) > 0 {
			m.RunTask()
		}
	}
	switch {
	case m.remains != nil:
		m.crash(m.remains)
	case errors.Is(err, replica.ErrStopped):
		if err := m.node.Close(); err != nil {
			m.sim.fatalf("node %d: %v", m.id, err)
		}
		m.crash(m.dir.Kill())
	case err != nil:
		m.sim.fatalf("node %d: %v", m.id, err)
	}
}

func (m *member) Wake() { m.awake = true }

func (m *member) Route(route replica.Route) { m.route = route }

func (m *member) Send(addr string, message replica.Message) {
	if m.remains == nil {
		m.sim.network.send(m, m.sim.byAddress(addr), message)
	}
}

func (m *member) Fetch(addr string, consume func(io.Reader) error, done func(error)) {
	source, life := m.sim.byAddress(addr), m.life
	m.sim.after(1+m.Random.IntN(20), func() {
		if m.life != life || !m.running() {
			return
		}
		if !source.running() || m.sim.network.cut[source.id][m.id] {
			done(errors.New("unreachable"))
			return
		}
		export, finished, err := source.node.Export()
		if err == nil {
			var stream io.Reader = export
			if m.sim.faulty && m.Random.IntN(4) == 0 {
				stream = io.LimitReader(export, m.Random.Int64N(export.Bytes()))
			}
			err = consume(stream)
			finished(export.Close())
			m.sim.counts["fetches"]++
		}
		m.sim.after(m.Random.IntN(20), func() { done(err) })
	})
}

// serves reports whether an engine is the one that this member takes clients to.
func (m *member) serves(e *engine.Engine) bool { return m.running() && e != nil && m.route.Engine == e }

// network loses, delays, repeats and reorders messages, in each direction apart.
type network struct {
	sim      *simulation
	cut      [members + 1][members + 1]bool
	lossRate float64
	maxDelay int
	drop     func(replica.Message) bool // if set, picks further messages to lose
	inFlight [members + 1][]packet
}

type packet struct {
	due, life int
	data      []byte
}

func (n *network) send(from, to *member, message replica.Message) {
	if n.drop != nil && n.drop(message) {
		return
	}
	data, err := message.Append(nil)
	if err != nil {
		n.sim.fatalf("%v", err)
	}
	random := n.sim.random
	for again := !n.cut[from.id][to.id]; again; again = random.Float64() < n.lossRate {
		if random.Float64() >= n.lossRate {
			n.inFlight[to.id] = append(n.inFlight[to.id], packet{n.sim.now + random.IntN(n.maxDelay+1), to.life, data})
		}
	}
}

// arrivals drops what was sent to an earlier process, as its connections would.
func (n *network) arrivals(m *member) (messages []replica.Message) {
	var later []packet
	for _, p := range n.inFlight[m.id] {
		if p.due > n.sim.now {
			later = append(later, p)
		} else if message, err := replica.DecodeMessage(p.data); err != nil {
			n.sim.fatalf("%v", err)
		} else if p.life == m.life {
			messages = append(messages, message)
		}
	}
	n.inFlight[m.id] = later
	return messages
}
