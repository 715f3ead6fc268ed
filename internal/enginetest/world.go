// Package enginetest runs engines with no goroutines, sockets or real time, so
// that a test decides what happens next and a seed replays it.
package enginetest

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/vfs"
)

// World is the clock and the background tasks of one process.
type World struct {
	T      testing.TB
	Random *rand.Rand
	Now    time.Time

	// Engine is set by Start.
	Engine *engine.Engine

	tasks []func()
}

// NewWorld returns a world whose choices follow from a seed.
func NewWorld(t testing.TB, seed uint64) *World {
	return &World{T: t, Random: rand.New(rand.NewPCG(seed, 0)), Now: time.UnixMilli(1_800_000_000_000)}
}

// Options returns the options for an engine in this world. Settings are names
// and values, alternating.
func (w *World) Options(dir vfs.FS, settings ...string) engine.Options {
	w.T.Helper()
	cfg := defaults
	for pair := range slices.Chunk(settings, 2) {
		if err := cfg.Set(pair[0], pair[1]); err != nil {
			w.T.Fatalf("setting %s: %v", pair[0], err)
		}
	}
	return engine.Options{
		Config: cfg, Table: command.Table(), Dir: dir, Logger: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return w.Now }, Go: w.Go, Seed: w.Random.Uint64(),
	}
}

var defaults = config.Default()

// Start replaces the world's engine, as a new process: tasks that the last one
// had yet to run never are.
func (w *World) Start(o engine.Options) (err error) {
	w.DropTasks()
	w.Engine, err = engine.New(o)
	return err
}

// MustStart is Start on a directory, with settings.
func (w *World) MustStart(dir vfs.FS, settings ...string) {
	w.T.Helper()
	if err := w.Start(w.Options(dir, settings...)); err != nil {
		w.T.Fatal(err)
	}
}

// Go queues a task.
func (w *World) Go(task func()) { w.tasks = append(w.tasks, task) }

// DropTasks forgets the queued tasks.
func (w *World) DropTasks() { w.tasks = nil }

// RunTask runs one queued task, chosen at random, and reports whether there was one.
func (w *World) RunTask() bool {
	if len(w.tasks) == 0 {
		return false
	}
	i := w.Random.IntN(len(w.tasks))
	task := w.tasks[i]
	w.tasks = slices.Delete(w.tasks, i, i+1)
	task()
	return true
}

// Settle runs tasks until there are none.
func (w *World) Settle() {
	for w.RunTask() {
	}
}

// Advance moves the clock, runs the timers that are then due, and settles.
func (w *World) Advance(d time.Duration) {
	w.Now = w.Now.Add(d)
	w.Engine.Tick()
	w.Settle()
}
