package worker

import (
	"time"
)

// origin says how an entry came to a session.
type origin uint8

const (
	// fresh: from a read, which has counted the coming attempt on the server.
	fresh origin = iota
	// retried: from the group's retry set.
	retried
	// reclaimed: from a worker that stopped or died with it. If its last attempt
	// is next, it runs apart from others like it, so that one message that kills
	// processes does not take its neighbours to the dead-letter stream.
	reclaimed
	// kept: it has been run here before, and waited in memory.
	kept
)

// entry is a stream entry that a session holds. It is in one place at a time:
// behind another of its key, in the ready queue, with a handler, on a timer, or
// among the acknowledgements to send.
type entry struct {
	session   *session
	id        string
	key       string
	fields    Fields
	sizeBytes int
	foreign   bool // appended again for another group

	// These belong to the goroutine that runs the entry.
	origin   origin
	attempts int   // those that have ended
	doom     error // set once it is bound for the dead-letter stream

	// These are guarded by consumer.mu.
	leased  time.Duration // when its lease was last asked for, since session.epoch
	slot    int32         // see holding
	lost    bool
	running *attemptContext
	next    *entry // the next with the same key
	timer   *time.Timer
}

func newEntry(s *session, it item, leased time.Duration, from origin) *entry {
	e := &entry{
		session: s, id: it.id, fields: it.fields, sizeBytes: it.fields.sizeBytes(),
		origin: from, attempts: it.deliveries, leased: leased,
	}
	if group, ok := onlyFor(it.fields); ok {
		e.fields, e.foreign = it.fields[:len(it.fields)-1], group != s.config.Group
	}
	e.key = e.fields.Get(s.topic.keyField)
	return e
}

// onlyFor returns the group that an entry was appended again for, if it was.
func onlyFor(fields Fields) (group string, ok bool) {
	if n := len(fields); n > 0 && fields[n-1].Name == onlyField {
		return fields[n-1].Value, true
	}
	return "", false
}

// All that follows needs consumer.mu.

func (e *entry) lose() {
	e.lost = true
	if e.running != nil {
		_ = e.running.end(ErrLeaseLost)
	}
}

// enqueue puts an entry behind the last of its key, or else makes it ready.
func (s *session) enqueue(e *entry) {
	if e.key != "" {
		last := s.lanes[e.key]
		s.lanes[e.key] = e
		if last != nil {
			last.next = e
			return
		}
	}
	s.makeReady(e)
}

func (s *session) makeReady(e *entry) {
	s.active++
	s.ready = append(s.ready, e)
	s.wakeOne()
}

// advance lets the next entry with e's key run.
func (s *session) advance(e *entry) {
	s.finished++
	if e.next != nil {
		s.makeReady(e.next)
		e.next = nil
	} else if e.key != "" {
		delete(s.lanes, e.key)
	}
}

// postpone makes an entry ready again later. Its key waits with it.
func (s *session) postpone(e *entry, wait time.Duration) {
	e.timer = time.AfterFunc(wait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.makeReady(e)
	})
}
