//go:build linux

package main

import (
	"fmt"
	"time"
)

var idleRows = []row{
	{name: "idle", title: "1M entries, 1,000 groups, 100,000 keys that expire in an hour, 10,000 connections", run: idle},
}

// idleTime spans many turns of any timer that a server runs each second.
func (o options) idleTime() time.Duration { return max(5*time.Second, o.duration) }

func (b *bench) idleTable() {
	b.figuresTable(fmt.Sprintf("With nothing to do for %v: µs of server CPU a second / wake-ups a second / resident MB.", b.idleTime()), 3, b.selected(idleRows))
}

func idle(t *trial) sample {
	t.history()
	t.groups()
	expiring.load(t)
	t.crowd()
	t.awaitCheckpoint()
	t.settledDiskBytes()

	cpu, wakeUps, start := t.server.cpu(), t.server.wakeUps(), time.Now()
	t.sleep(t.idleTime())
	seconds := time.Since(start).Seconds()
	return sample{float64(t.server.cpu()-cpu) / 1000 / seconds, float64(t.server.wakeUps()-wakeUps) / seconds, megabytes(t.server.residentBytes())}
}
