//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

// growth says how the work of a row's operation follows the size that the row
// passes through sized. A row that has no such size has no growth.
type growth int

const (
	constant growth = iota + 1 // or logarithmic
	linear
)

// slack is how much faster than its work a cost may grow: more data means
// deeper trees and colder caches.
const slack = 2

// sized returns the row's size n, times -scale in the second sample of a pair.
func (t *trial) sized(n int) int { return max(1, int(float64(n)*t.size)) }

// lengthen makes the sample as much longer as the row is larger, so that the same
// share of its commands are the first to touch their block.
func (t *trial) lengthen() { t.duration = time.Duration(float64(t.duration) * t.size) }

func resized(r row, size float64) row {
	run := r.run
	r.run = func(t *trial) sample {
		t.size = size
		return run(t)
	}
	return r
}

func (b *bench) scaleTable() {
	small, large := min(1, b.scale), max(1, b.scale)
	rows := b.selected(throughputRows)
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.growth == 0 })
	for i, r := range rows {
		if i == 0 {
			b.heading(fmt.Sprintf("Server CPU per message in ns, at %g and at %g times the row's size (growth).", small, large), b.serverColumns("Work"))
		}
		var contenders []contender
		for _, name := range b.servers {
			contenders = append(contenders, contender{name, resized(r, small)}, contender{name, resized(r, large)})
		}
		work := 1.0
		if r.growth == linear {
			work = large / small
		}
		var cells []string
		for pair := range slices.Chunk(b.compare(contenders...), 2) {
			from, to := pair[0][cpuNanos], pair[1][cpuNanos]
			cell := fmt.Sprintf("%s, %s (%s×)", number(from), number(to), number(to/from))
			if to/from > slack*work {
				cell += " (miss)"
			}
			cells = append(cells, cell)
		}
		b.line(r, append(cells, target(work)))
	}
}
