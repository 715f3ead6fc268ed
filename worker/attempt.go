package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

const maxReasonBytes = 1024

// verdict is what becomes of an entry after its turn.
type verdict struct {
	action action
	wait   time.Duration // for again
}

type action uint8

const (
	undecided action = iota
	acknowledge
	again    // keep it, and give it another turn after a wait
	gone     // the server, or another worker, has it now
	giveBack // the session is ending
)

// process gives an entry one turn. It is called with consumer.mu held, and
// unlocks it while the handler runs.
func (s *session) process(e *entry) {
	// After a pause of the whole process, the expiry timer may not have run yet.
	now := time.Since(s.epoch)
	if now >= s.expires.Sub(s.epoch) {
		s.abortLocked(ErrLeaseLost)
	}
	if s.intake.Err() != nil {
		return
	}
	if e.lost {
		s.settle(e, verdict{action: gone})
		return
	}
	ctx := &attemptContext{session: s, began: now}
	e.running = ctx
	s.running++
	s.mu.Unlock()
	var v verdict
	defer func() {
		if v.action == undecided {
			_ = ctx.end(context.Canceled)
			e.attempts++
			v = s.fail(e, errors.New("the handler ended its goroutine, as testing.T.Fatal does"))
		}
		s.mu.Lock()
		s.running--
		e.running = nil
		s.settle(e, v)
	}()
	v = s.turn(ctx, e)
}

// settle needs consumer.mu.
func (s *session) settle(e *entry, v verdict) {
	s.active--
	switch {
	case v.action == giveBack:
	case v.action == gone || e.lost:
		s.held.remove(e)
		s.advance(e)
	case v.action == again:
		s.postpone(e, v.wait)
	default:
		e.fields = nil // the collector need not wait for the acknowledgement
		if s.acks = append(s.acks, e); len(s.acks) == 1 {
			notify(s.toAck)
		}
		s.advance(e)
	}
	if s.active == s.wakeAt || v.action != acknowledge || s.intake.Err() != nil {
		notify(s.changed)
	}
}

func (s *session) turn(ctx *attemptContext, e *entry) verdict {
	if e.foreign {
		return verdict{action: acknowledge}
	}
	if e.doom == nil && e.attempts >= s.config.MaxAttempts {
		e.doom = errors.New("no attempts left: the last worker to hold it stopped without an answer")
	}
	if e.doom != nil {
		return s.bury(e)
	}
	suspect := e.origin == reclaimed && e.attempts > 0 && e.attempts == s.config.MaxAttempts-1
	if suspect {
		select {
		case s.suspect <- struct{}{}:
			defer func() { <-s.suspect }()
		default:
			return verdict{again, lookahead}
		}
	}
	if e.origin != fresh {
		if v, ok := s.begin(e); !ok {
			return v
		}
		ctx.began = time.Since(s.epoch)
	}
	e.origin = kept

	err := s.invoke(ctx, e)
	lost := errors.Is(ctx.end(context.Canceled), ErrLeaseLost)
	switch {
	case err != nil && s.attempts.Err() != nil:
		return verdict{action: giveBack} // cut short by the worker, so it does not count
	case lost:
		return verdict{action: gone}
	}
	e.attempts++
	if err != nil {
		return s.fail(e, err)
	}
	// The next suspect may kill the process before a batch goes out.
	if suspect && e.key == "" && s.xack(s.attempts, e.id) == nil {
		return verdict{action: gone}
	}
	return verdict{action: acknowledge}
}

// begin counts an attempt on the server. If it may not start, the verdict says what to do.
func (s *session) begin(e *entry) (v verdict, ok bool) {
	from := "claimed"
	if e.origin == kept {
		from = "kept"
	}
	waitMs, err := s.eval(s.attempts, beginScript, e.id, strconv.Itoa(e.attempts+1), from).ToInt64()
	switch {
	case err != nil:
		s.survives(err)
		return verdict{again, s.config.poll()}, false
	case waitMs < 0:
		return verdict{action: gone}, false
	}
	return verdict{again, time.Duration(waitMs) * time.Millisecond}, waitMs == 0
}

func (s *session) invoke(ctx context.Context, e *entry) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
			s.log.Error("the handler panicked", "id", e.id, "panic", r, "stack", string(debug.Stack()))
		}
	}()
	return s.handle(ctx, Delivery{
		Topic: s.topic.Name, Stream: s.stream, Group: s.config.Group,
		ID: e.id, Key: e.key, Fields: e.fields, Attempt: e.attempts + 1, Fence: s.fence,
	})
}

func (s *session) fail(e *entry, cause error) verdict {
	if _, permanent := errors.AsType[permanentError](cause); permanent || e.attempts >= s.config.MaxAttempts {
		e.doom = cause
		return s.bury(e)
	}
	wait := s.config.Backoff(e.attempts)
	if retry, ok := errors.AsType[retryError](cause); ok {
		wait = retry.wait
	}
	wait = max(wait, 0)
	s.log.Warn("the handler failed", "id", e.id, "attempt", e.attempts, "retry_in", wait, "error", cause)
	if e.key == "" {
		return s.park(e, wait)
	}
	// It waits here, ahead of the rest of its key. The server's note is for a successor.
	if err := s.eval(s.attempts, retryScript, e.id, ms(wait), "worker").Error(); err != nil {
		s.survives(err)
	}
	return verdict{again, wait}
}

// park has an entry wait on the server, where it takes up no room in any worker.
func (s *session) park(e *entry, wait time.Duration) verdict {
	// Forgotten first, because the fetcher may get it back before this reply comes.
	s.mu.Lock()
	s.held.remove(e)
	s.mu.Unlock()
	keep, err := s.eval(s.attempts, retryScript, e.id, ms(wait), "server").AsBool()
	s.expectRetry(wait)
	if err != nil {
		keep = s.survives(err) // if it was parked after all, begin will say so
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if keep && s.held.add(e) {
		return verdict{again, wait}
	}
	return verdict{action: gone}
}

// bury moves an entry to the dead-letter stream, or else keeps it to try again.
func (s *session) bury(e *entry) verdict {
	reason := e.doom.Error()
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
	letter := DeadLetter{Source: s.stream, SourceID: e.id, Group: s.config.Group, Deliveries: e.attempts, Reason: reason}
	keys := append(s.keys[:len(s.keys):len(s.keys)], s.client.deadKey(s.stream))
	args := letter.trailer().appendTo(e.fields.appendTo([]string{e.id}))
	moved, err := s.client.eval(s.attempts, buryScript, keys, s.scriptArgs(args)...).AsBool()
	if err != nil {
		s.log.Error("cannot write a dead letter; the entry stays pending", "id", e.id, "error", err)
		return verdict{again, s.config.poll()}
	}
	if moved {
		s.log.Error("moved to the dead-letter stream", "id", e.id, "attempts", e.attempts, "error", e.doom)
	}
	return verdict{action: gone}
}
