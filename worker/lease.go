package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/backoff"
)

// acquire starts the session's lease. It reports false if the stream is a
// partition that another worker holds.
func (s *session) acquire(ctx context.Context) (owned bool, err error) {
	s.expires = s.leaseFrom(time.Now())
	if !s.topic.ordered() {
		return true, nil
	}
	// Not cut short by ctx: a lease taken unawares would idle the partition.
	ctx, cancel := farewell(ctx)
	defer cancel()
	s.fence, err = s.client.eval(ctx, acquireScript, s.keys[1:2], s.runID, ms(s.config.Lease)).ToInt64()
	return s.fence != 0, err
}

// leaseFrom returns when to give up a lease that was asked for at the given
// time. It is a tenth early, for clock drift and for handlers to stop.
func (s *session) leaseFrom(asked time.Time) time.Time {
	return asked.Add(s.config.Lease - s.config.Lease/10)
}

func (s *session) keepLeases(ctx context.Context) {
	away := outage{log: s.log}
	for backoff.Sleep(ctx, s.config.Lease/4) {
		for err := s.renew(ctx); err != nil; err = s.renew(ctx) {
			if !s.survives(err) || !away.wait(ctx, "renew leases", err) {
				return
			}
		}
		away.end()
	}
}

// renew extends the lease on every held entry that is still this worker's, and
// cancels the others.
func (s *session) renew(ctx context.Context) error {
	asked := time.Since(s.epoch)
	s.mu.Lock()
	entries := maps.Clone(s.held.byID())
	s.mu.Unlock()

	var lost []string
	// With no entries, one call still renews the partition.
	for ids, first := slices.Collect(maps.Keys(entries)), true; first || len(ids) > 0; first = false {
		n := min(len(ids), maxBatch)
		more, err := s.eval(ctx, renewScript, ids[:n]...).AsStrSlice()
		if err != nil {
			return err
		}
		lost, ids = append(lost, more...), ids[n:]
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range lost {
		entries[id].lose()
	}
	for _, e := range entries {
		e.leased = asked
	}
	oldest := asked
	for _, e := range s.held.byID() {
		oldest = min(oldest, e.leased)
	}
	s.expireAt(s.leaseFrom(s.epoch.Add(oldest)))
	return nil
}

// expireAt needs consumer.mu.
func (s *session) expireAt(t time.Time) {
	s.expires = t
	s.expiry.Reset(time.Until(t))
}
