//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// patience bounds how far any one sample overruns, so that a stuck server fails it.
const patience = 10 * time.Minute

// failure carries an error up a workload's stack. Any error ends a sample, so
// workloads read as the plain sequence of requests that they are.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func failf(format string, args ...any) { check(fmt.Errorf(format, args...)) }

func verify(what string, got, want int) {
	if got != want {
		failf("%s: got %d, want %d", what, got, want)
	}
}

func catch(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// trial is one sample: one workload against one fresh server.
type trial struct {
	options
	server *server
	admin  *conn   // for set-up and checks, on the workload's own goroutine
	size   float64 // of the data, as a multiple of what the row's title says

	ctx        context.Context
	cancel     context.CancelCauseFunc
	background sync.WaitGroup
}

// sample holds a trial's figures. Each table gives the positions a meaning.
type sample [4]float64

type workload func(*trial) sample

var errFinished = errors.New("finished")

func runTrial(ctx context.Context, opt options, s *server, w workload) (result sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, opt.duration+opt.soak+patience)
	defer cancel()
	t := &trial{options: opt, server: s, size: 1}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.useThreads(1)
	t.cancel(catch(func() {
		check(s.start())
		t.admin = t.dial()
		result = w(t)
		t.cancel(errFinished)
	}))
	t.background.Wait()
	if err := context.Cause(t.ctx); !errors.Is(err, errFinished) {
		return result, err
	}
	return result, nil
}

// useThreads gives the generator half the cores, or n if that is more. On one
// thread Go's scheduler is a plain event loop and wastes nothing on spinning.
func (t *trial) useThreads(n int) { runtime.GOMAXPROCS(max(n, runtime.NumCPU()/2)) }

// dial opens a connection that closes when the trial ends or fails.
func (t *trial) dial() *conn { return t.dialTo(t.server.addr) }

func (t *trial) dialTo(addr string) *conn { return t.own(dial(addr)) }

func (t *trial) own(c *conn) *conn {
	context.AfterFunc(t.ctx, c.close)
	return c
}

func (t *trial) dialMany(n int) []*conn {
	conns := make([]*conn, n)
	for i := range conns {
		conns[i] = t.dial()
	}
	return conns
}

// spawn runs f beside the workload until the trial closes f's connection.
func (t *trial) spawn(f func()) { t.background.Go(func() { t.guard(f) }) }

func (t *trial) guard(f func()) {
	if err := catch(f); err != nil {
		t.cancel(err)
	}
}

// each runs f on every connection at once and returns the sum of the results.
func (t *trial) each(conns []*conn, f func(i int, c *conn) int) (total int) {
	var wg sync.WaitGroup
	counts := make([]int, len(conns))
	for i, c := range conns {
		wg.Go(func() { t.guard(func() { counts[i] = f(i, c) }) })
	}
	wg.Wait()
	check(context.Cause(t.ctx))
	for _, n := range counts {
		total += n
	}
	return total
}

func (t *trial) await(poll time.Duration, done func() bool) {
	for !done() {
		check(context.Cause(t.ctx))
		time.Sleep(poll)
	}
}

// sleep fails as soon as the trial does.
func (t *trial) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-t.ctx.Done():
		check(context.Cause(t.ctx))
	}
}

// Positions in the sample of a throughput row.
const (
	perSecond = iota
	cpuNanos
)

// timed runs f, which returns the number of messages that it moved.
func (t *trial) timed(f func(deadline time.Time) int) sample {
	runtime.GC() // so that set-up's garbage is not collected on the clock
	cpu, start := t.server.cpu(), time.Now()
	n := float64(f(start.Add(t.duration)))
	return sample{perSecond: n / time.Since(start).Seconds(), cpuNanos: float64(t.server.cpu()-cpu) / n}
}

// times counts each operation of a throughput sample as n messages.
func (s sample) times(n int) sample {
	return sample{perSecond: s[perSecond] * float64(n), cpuNanos: s[cpuNanos] / float64(n)}
}

// scaled sizes a workload that drains a prepared backlog.
func (t *trial) scaled(perSecond int) int {
	return max(1, int(float64(perSecond)*t.duration.Seconds()))
}
