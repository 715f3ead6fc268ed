//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// bench runs the rows and prints their tables.
type bench struct {
	options
	ctx context.Context
	out io.Writer

	samples, failures int
	bars              []bar
}

// contender is one cell's worth of work.
type contender struct {
	server string
	row    row
}

// missing stands for a figure that was not measured or whose sample failed.
var missing = math.NaN()

var noSample = sample{missing, missing, missing, missing}

func (b *bench) measures(server string) bool { return slices.Contains(b.servers, server) }

func (b *bench) selected(rows []row) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return !b.rows.MatchString(r.name) || r.weirOnly && !b.measures(weir)
	})
}

func (b *bench) sample(c contender) sample {
	if c.row.weirOnly && c.server != weir || b.ctx.Err() != nil {
		return noSample
	}
	b.samples++
	var result sample
	s, err := newServer(b.options, c.server, c.row.name)
	if err == nil && c.row.setUp != nil {
		err = catch(func() { c.row.setUp(b.options, s, c.row.name) })
	}
	if err == nil {
		result, err = runTrial(b.ctx, b.options, s, c.row.run)
		if c.server == weir && b.profile != "" {
			s.stop(syscall.SIGTERM) // Weir writes its profile as it shuts down
		}
		s.stop(syscall.SIGKILL)
		for _, each := range append(s.others, s) {
			if log, _ := os.ReadFile(each.dir + ".log"); err != nil && len(log) > 0 {
				err = fmt.Errorf("%w\nThe server's log:\n%s", err, log)
			}
			_ = os.RemoveAll(each.dir)
		}
	}
	if err != nil {
		b.failures++
		fmt.Fprintf(os.Stderr, "%s on %s: %v\n", c.row.name, c.server, err)
		return noSample
	}
	return result
}

// compare samples the contenders in turns and returns the medians of each.
func (b *bench) compare(contenders ...contender) []sample {
	samples := make([][]sample, len(contenders))
	for range b.runs {
		for i, c := range contenders {
			samples[i] = append(samples[i], b.sample(c))
		}
	}
	medians := make([]sample, len(contenders))
	for i := range medians {
		medians[i] = median(samples[i])
	}
	return medians
}

// median is missing if any sample is.
func median(samples []sample) (m sample) {
	for figure := range m {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = s[figure]
		}
		m[figure] = middle(values)
	}
	return m
}

func middle(values []float64) float64 {
	if values = slices.Sorted(slices.Values(values)); math.IsNaN(values[0]) { // NaNs sort first
		return missing
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (b *bench) onEveryServer(r row) []sample {
	var contenders []contender
	for _, name := range b.servers {
		contenders = append(contenders, contender{name, r})
	}
	return b.compare(contenders...)
}

// rates returns Weir's throughput and the faster peer's.
func (b *bench) rates(results []sample) (own, peer float64) {
	own, peer = missing, missing
	for i, s := range results {
		if b.servers[i] == weir {
			own = s[perSecond]
		} else if math.IsNaN(peer) || s[perSecond] > peer {
			peer = s[perSecond]
		}
	}
	return own, peer
}

func (b *bench) speedTable() {
	for i, r := range b.selected(throughputRows) {
		if i == 0 {
			b.heading("Thousand messages a second (server CPU per message, in ns).", b.serverColumns("Ratio", "Must", "Aim"))
		}
		results := b.onEveryServer(r)
		own, peer := b.rates(results)
		// The patterns row would leave no room for the others.
		if r.aim > 0 && r.aim < 10 && own/peer > 0 {
			b.bars = append(b.bars, bar{r.title, own / peer})
		}
		if b.fsync != "always" {
			r.must, r.aim = 1, 0
		}
		b.line(r, append(throughputs(results), verdict(own/peer, r.must), target(r.must), target(r.aim)))
	}
}

func (b *bench) policyTable() {
	if !b.measures(weir) {
		return
	}
	plain := row{name: "policy-none", run: batchConsumers.run}
	for i, r := range b.selected(policyRows) {
		if i == 0 {
			b.heading("Weir, 8 consumers, COUNT 100: thousand entries a second (server CPU per entry, in ns).",
				[]string{"With the policy", "Without", "Ratio", "Must"})
		}
		results := b.compare(contender{weir, r}, contender{weir, plain})
		b.line(r, append(throughputs(results), verdict(results[0][perSecond]/results[1][perSecond], r.must), target(r.must)))
	}
}

func (b *bench) latencyTable() {
	rows := b.selected(latencyRows)
	caption := "Milliseconds: p99 / p99.9 / worst."
	if slices.ContainsFunc(rows, func(r row) bool { return strings.HasPrefix(r.name, "latency") }) {
		if b.rate == 0 {
			own, peer := b.rates(b.onEveryServer(unpipelined))
			if math.IsNaN(peer) {
				peer = own
			}
			if math.IsNaN(peer) {
				return
			}
			b.rate = max(1, int(peer/2))
		}
		caption += fmt.Sprintf(" XADD runs at %s a second, open loop. The list has %s items.", number(float64(b.rate)), number(float64(b.listItems)))
	}
	b.figuresTable(caption, 3, rows)
}

func (b *bench) restTable() {
	b.figuresTable(fmt.Sprintf("Peak resident MB / ms until ready after SIGKILL with a log, median of %d / the same with none / MB on disk once settled.\n"+
		"One stream: %d entries. Large: %d. Many streams: %d. JSON: %d.", b.restarts, b.entries, b.largeEntries, b.streams, b.jsonEntries), 4, b.selected(restRows))
}

// figuresTable shows the first n figures of each sample.
func (b *bench) figuresTable(caption string, n int, rows []row) {
	for i, r := range rows {
		if i == 0 {
			b.heading(caption, b.serverColumns())
		}
		var cells []string
		for _, s := range b.onEveryServer(r) {
			var figures []string
			for _, figure := range s[:n] {
				figures = append(figures, number(figure))
			}
			cells = append(cells, strings.Join(figures, " / "))
		}
		b.line(r, cells)
	}
}

func (b *bench) serverColumns(more ...string) (columns []string) {
	for _, name := range b.servers {
		columns = append(columns, strings.ToUpper(name[:1])+name[1:])
	}
	return append(columns, more...)
}

func (b *bench) heading(caption string, columns []string) {
	fmt.Fprintf(b.out, "\n%s\n\n| Row | Workload | %s |\n|---|---|%s\n", caption, strings.Join(columns, " | "), strings.Repeat("---:|", len(columns)))
}

func (b *bench) line(r row, cells []string) {
	fmt.Fprintf(b.out, "| `%s` | %s | %s |\n", r.name, r.title, strings.Join(cells, " | "))
}

func throughputs(results []sample) (cells []string) {
	for _, s := range results {
		cells = append(cells, fmt.Sprintf("%s (%s)", number(s[perSecond]/1000), number(s[cpuNanos])))
	}
	return cells
}

func verdict(ratio, must float64) string {
	switch {
	case math.IsNaN(ratio):
		return "–"
	case ratio < must:
		return number(ratio) + "× (miss)"
	}
	return number(ratio) + "×"
}

func target(ratio float64) string {
	if ratio == 0 {
		return "–"
	}
	return strconv.FormatFloat(ratio, 'f', -1, 64) + "×"
}

// number shows about three significant digits, and commas between thousands.
func number(v float64) string {
	switch {
	case math.IsNaN(v):
		return "–"
	case v < 10:
		return strconv.FormatFloat(v, 'f', 2, 64)
	case v < 100:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	s := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}
