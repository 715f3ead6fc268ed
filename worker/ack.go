package worker

import (
	"context"
	"slices"
)

// keepAcknowledging needs no timer: what finishes during one round trip makes the next batch.
func (s *session) keepAcknowledging(ctx context.Context) {
	away := outage{log: s.log}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.toAck:
		}
		if err := s.acknowledge(ctx); err == nil {
			away.end()
		} else if s.survives(err) && away.wait(ctx, "acknowledge", err) {
			notify(s.toAck)
		}
	}
}

// acknowledge empties s.acks from the front, so that a crash never leaves an
// entry pending while a later one with its key is acknowledged.
func (s *session) acknowledge(ctx context.Context) error {
	for {
		s.mu.Lock()
		batch := s.acks[:min(len(s.acks), maxBatch)]
		s.mu.Unlock()
		if len(batch) == 0 {
			return nil
		}
		ids := make([]string, len(batch))
		for i, e := range batch {
			ids[i] = e.id
		}
		if err := s.xack(ctx, ids...); err != nil {
			return err
		}
		s.mu.Lock()
		for _, e := range batch {
			s.held.remove(e)
		}
		s.acks = slices.Delete(s.acks, 0, len(batch))
		s.mu.Unlock()
		notify(s.changed)
	}
}

func (s *session) xack(ctx context.Context, ids ...string) error {
	if s.fence != 0 {
		return s.eval(ctx, ackScript, ids...).Error()
	}
	return s.client.do(ctx, s.client.conn.B().Xack().Key(s.stream).Group(s.config.Group).Id(ids...).Build()).Error()
}
