package policy

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

const (
	ackWait       = 100 * time.Millisecond
	maxDeliveries = 3
	maxPending    = 6
)

// job is what the model knows of an entry.
type job struct {
	id, key    string
	deliveries int
	acked      bool
	holder     string // the consumer that may be working on it
	deadline   time.Time
}

// model drives consumers that work, fail, stall and crash, and a server that
// checkpoints, trims and loses power. It checks every delivery as it happens.
type model struct {
	*enginetest.World
	*enginetest.Client
	dir    *memfs.FS
	jobs   map[string]*job
	byKey  map[string][]*job
	inHand map[string][]*job // by consumer, which may have lost them since
}

func (m *model) start() {
	m.MustStart(m.dir, "checkpoint-size", "8kb", "cache-size", "0", "stream-node-max-entries", "2")
	m.Client = m.Connect()
}

func (m *model) produce() {
	j := &job{key: "k" + strconv.Itoa(m.Random.IntN(5))}
	j.id = m.Do("XADD", "s", "MAXLEN", "~", "0", "*", "key", j.key).Text
	m.jobs[j.id], m.byKey[j.key] = j, append(m.byKey[j.key], j)
}

func (m *model) dead() map[string]int {
	ids := map[string]int{}
	for _, letter := range m.Do("XRANGE", "s:dead", "-", "+").Items {
		ids[letter.Items[1].Field("weir.id").Text]++
	}
	return ids
}

func (m *model) read(consumer, from string) {
	reply := m.Do("XREADGROUP", "GROUP", "g", consumer, "COUNT", strconv.Itoa(1+m.Random.IntN(4)), "STREAMS", "s", from)
	if reply.Kind == resptest.Array {
		m.delivered(consumer, reply.Items[0].Items[1].Items)
	}
}

func (m *model) delivered(consumer string, entries []resptest.Value) {
	dead := m.dead()
	for _, e := range entries {
		j := m.jobs[e.Items[0].Text]
		switch j.deliveries++; {
		case e.Items[1].Field("key").Text != j.key:
			m.T.Fatalf("%s came as %s", j.id, e)
		case j.acked || dead[j.id] > 0:
			m.T.Fatalf("%s was delivered after it was done with", j.id)
		case j.deliveries > maxDeliveries:
			m.T.Fatalf("%s was delivered %d times", j.id, j.deliveries)
		case j.holder != "" && j.holder != consumer && m.Now.Before(j.deadline):
			m.T.Fatalf("%s went to %s while %s had it", j.id, consumer, j.holder)
		}
		for _, earlier := range m.byKey[j.key] {
			if earlier == j {
				break
			}
			if !earlier.acked && dead[earlier.id] == 0 {
				m.T.Fatalf("%s overtook %s", j.id, earlier.id)
			}
		}
		j.holder, j.deadline, m.inHand[consumer] = consumer, m.Now.Add(ackWait), append(m.inHand[consumer], j)
	}
	if pending := m.Do("XPENDING", "s", "g").Items[0].Text; len(pending) > 1 || pending > strconv.Itoa(maxPending) {
		m.T.Fatalf("%s entries are pending", pending)
	}
}

func (m *model) work(consumer string) {
	if len(m.inHand[consumer]) == 0 {
		return
	}
	j := m.inHand[consumer][0]
	switch n := m.Random.IntN(10); {
	case n < 2:
		touched := m.Do("WEIR.TOUCH", "s", "g", consumer, j.id).Text == "1"
		if owns := j.holder == consumer && m.Now.Before(j.deadline); touched != owns {
			m.T.Fatalf("touching %s gave %v", j.id, touched)
		} else if touched {
			j.deadline = m.Now.Add(ackWait)
		}
		return
	case n < 7:
		if m.Do("XACK", "s", "g", j.id).Text == "1" {
			j.acked, j.holder = true, ""
		}
	default:
		m.Do("XNACK", "s", "g", []string{"FAIL", "FAIL", "FATAL"}[n-7], "IDS", "1", j.id)
		j.holder = ""
	}
	m.inHand[consumer] = m.inHand[consumer][1:]
}

func (m *model) step() {
	consumer := "c" + strconv.Itoa(m.Random.IntN(3))
	switch n := m.Random.IntN(100); {
	case n < 20:
		m.produce()
	case n < 45:
		m.read(consumer, ">")
	case n < 75:
		m.work(consumer)
	case n < 88:
		m.Advance(time.Duration(m.Random.IntN(90)) * time.Millisecond)
	case n < 91: // it crashes, and may come back for its own entries
		if m.inHand[consumer] = nil; n == 90 {
			m.read(consumer, "0")
		}
	case n < 93:
		m.Do("XGROUP", "DELCONSUMER", "s", "g", consumer)
		for _, j := range m.jobs {
			if j.holder == consumer {
				j.holder = ""
			}
		}
	case n < 95:
		m.delivered(consumer, m.Do("XAUTOCLAIM", "s", "g", consumer, "100", "0").Items[1].Items)
	case n < 98:
		m.RunTask()
	default:
		m.dir = m.dir.CutPower(m.Random)
		m.start()
	}
}

func TestEveryEntryEndsAckedOrDeadInKeyOrder(t *testing.T) {
	seeds := uint64(40)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{World: enginetest.NewWorld(t, seed), dir: memfs.New(), jobs: map[string]*job{}, byKey: map[string][]*job{}, inHand: map[string][]*job{}}
			m.start()
			m.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
			m.Expect("WEIR.GROUP SET s g ACKWAIT 100 BACKOFF 10 80 MAXDELIVERIES 3 ORDERBY key MAXPENDING 6 CONSUMERTTL 400", "+OK")
			for range 600 {
				m.step()
			}
			// Consumers that only ever stall must still see everything to an end.
			for range 4 * len(m.jobs) {
				m.read("last", ">")
				m.Advance(ackWait)
				m.Advance(ackWait)
			}
			m.Expect("XINFO GROUPS s", "[[name g consumers :? pending :0 last-delivered-id ? entries-read ? lag :0]]")
			dead := m.dead()
			for _, j := range m.jobs {
				if j.acked == (dead[j.id] > 0) || dead[j.id] > 1 {
					t.Errorf("%s: acked %v, and %d dead letters", j.id, j.acked, dead[j.id])
				}
			}
		})
	}
}
