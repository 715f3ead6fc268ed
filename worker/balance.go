package worker

import (
	"context"
	"slices"
	"sync"

	"github.com/weir/weir/internal/backoff"
)

// balance serves this worker's share of the partitions, until ctx ends.
//
// Workers agree on shares by reading one list of the living. They may disagree
// for a moment, which is safe: only a lease lets a worker serve a partition.
func (w *consumer) balance(ctx context.Context) {
	c := w.client
	membersKey := c.beside(w.topic.Name, "members:"+w.config.Group)
	streams := w.topic.streams()
	shares := make([]share, len(streams))
	var wg sync.WaitGroup
	away := outage{log: w.log}
	for ctx.Err() == nil {
		members, err := c.eval(ctx, membersScript, []string{membersKey}, w.runID, ms(w.config.Lease)).AsStrSlice()
		if err != nil {
			w.failIfFatal(err)
			away.wait(ctx, "reach the group's list of workers", err)
			continue
		}
		away.end()
		slices.Sort(members)
		for i, stream := range streams {
			switch s, mine := &shares[i], members[i%len(members)] == w.runID; {
			case mine && s.idle():
				var served context.Context
				served, s.giveUp = context.WithCancel(ctx)
				s.ended = make(chan struct{})
				wg.Go(func() {
					defer close(s.ended)
					w.serve(served, stream)
				})
			case !mine && !s.idle():
				s.giveUp()
			}
		}
		backoff.Sleep(ctx, w.config.poll())
	}

	// Leaving first lets others take each partition as soon as it has drained.
	leaving, cancel := farewell(ctx)
	defer cancel()
	if err := c.do(leaving, c.conn.B().Zrem().Key(membersKey).Member(w.runID).Build()).Error(); err != nil {
		w.log.Warn("cannot leave the group; others take over when the lease ends", "error", err)
	}
	wg.Wait()
}

// share is the goroutine that serves one partition, if there is one.
type share struct {
	giveUp context.CancelFunc
	ended  chan struct{}
}

func (s *share) idle() bool {
	select {
	case <-s.ended:
		return true
	default:
		return s.ended == nil
	}
}
