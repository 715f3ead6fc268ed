//go:build linux

// Bench measures Weir beside Redis and Valkey and prints Markdown tables.
//
// Every sample starts a server process on a fresh data directory. The servers
// take turns, and a cell is the median of its samples. One load generator
// drives them all, and a sample fails unless its counts add up.
//
// The generator shares the machine with the server, so it is built to be cheap:
// requests are encoded before the clock starts and replies are scanned in place.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/internal/testenv"
)

type options struct {
	chart    string
	rows     *regexp.Regexp
	servers  []string
	runs     int
	duration time.Duration
	fsync    string
	weir     string
	weirArgs []string
	dir      string
	profile  string
	rate     int
	soak     time.Duration
	scale    float64

	atRest                                      bool
	entries, largeEntries, streams, jsonEntries int
	listItems, timers, restarts                 int
}

func main() {
	opt, err := parseFlags()
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, opt, os.Stdout)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (options, error) {
	var o options
	rows := flag.String("rows", "", "run only the rows whose name matches this `regexp`")
	servers := flag.String("servers", "weir,redis,valkey", "servers to measure")
	seconds := flag.Float64("seconds", 1.5, "length of one sample")
	weirArgs := flag.String("weir-args", "", "more arguments for weir serve")
	flag.IntVar(&o.runs, "runs", 3, "samples per cell")
	flag.StringVar(&o.fsync, "fsync", "always", "always or everysec on every server, or none: peers persist nothing while Weir syncs every write")
	flag.StringVar(&o.weir, "weir", "", "`path` of the weir binary (default: build this checkout)")
	flag.StringVar(&o.dir, "dir", "", "parent of the data directories (default: the temporary directory)")
	flag.StringVar(&o.profile, "profile", "", "write Weir's CPU profiles into this `directory`")
	flag.StringVar(&o.chart, "chart", "", "draw the headline rows into this SVG `file`")
	flag.IntVar(&o.rate, "rate", 0, "entries per second in the latency rows (default: half the peer's unpipelined maximum)")
	flag.IntVar(&o.listItems, "list-items", 10_000_000, "length of the list in the list-checkpoint row")
	flag.IntVar(&o.timers, "timers", 1_000_000, "entries in the schedule row, and keys in the expiry row")
	flag.Float64Var(&o.scale, "scale", 1, "compare the cost of an operation at each row's size and at this `multiple` of it")
	flag.DurationVar(&o.soak, "soak", 0, "put Weir under mixed load for this `long`, and fail if anything keeps growing or is lost")
	flag.BoolVar(&o.atRest, "rest", false, "measure memory, restart time and disk use instead of speed")
	flag.IntVar(&o.restarts, "restarts", 3, "with -rest: kills and restarts in each sample, with a log and without")
	flag.IntVar(&o.entries, "entries", 10_000_000, "with -rest: entries in the one-stream row")
	flag.IntVar(&o.largeEntries, "large-entries", 100_000_000, "with -rest: entries in the large-stream row, which only Weir runs")
	flag.IntVar(&o.streams, "streams", 1_000_000, "with -rest: streams in the many-streams row")
	flag.IntVar(&o.jsonEntries, "json-entries", 5_000_000, "with -rest: entries in the json row")
	flag.Parse()

	o.duration = time.Duration(*seconds * float64(time.Second))
	o.servers = strings.Split(*servers, ",")
	o.weirArgs = strings.Fields(*weirArgs)
	for _, name := range o.servers {
		if name != weir && name != "redis" && name != "valkey" {
			return o, fmt.Errorf("-servers: %q is not weir, redis or valkey", name)
		}
	}
	if o.fsync != "always" && o.fsync != "everysec" && o.fsync != "none" {
		return o, fmt.Errorf("-fsync: %q is not always, everysec or none", o.fsync)
	}
	if o.duration <= 0 || o.rate < 0 || o.soak < 0 || !(o.scale > 0) || min(o.runs, o.restarts, o.listItems, o.timers, o.entries, o.largeEntries, o.streams, o.jsonEntries) < 1 {
		return o, errors.New("-seconds, -runs, -restarts, -rate, -scale, -soak and the sizes must be positive")
	}
	if o.atRest && o.scale != 1 {
		return o, errors.New("-rest does not take -scale: set its sizes with -entries and the like")
	}
	if o.soak > 0 && (o.atRest || o.scale != 1 || *rows != "" || !slices.Contains(o.servers, weir)) {
		return o, errors.New("-soak runs by itself, on Weir: leave out -rest, -scale, -rows and -servers")
	}
	if o.chart != "" && (o.soak > 0 || o.atRest || o.scale != 1) {
		return o, errors.New("-chart draws the throughput rows, which -soak, -rest and -scale do not run")
	}
	var err error
	o.rows, err = regexp.Compile(*rows)
	return o, err
}

func run(ctx context.Context, opt options, out io.Writer) error {
	dir, err := os.MkdirTemp(opt.dir, "weir-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	opt.dir = dir
	if opt.profile != "" {
		if err := os.MkdirAll(opt.profile, 0o750); err != nil {
			return err
		}
	}
	b := &bench{options: opt, ctx: ctx, out: out}
	if b.measures(weir) && b.weir == "" {
		b.weir = filepath.Join(dir, "weir")
		build := exec.CommandContext(ctx, "go", "build", "-o", b.weir, "./cmd/weir")
		build.Dir = testenv.Root()
		if log, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build weir: %w\n%s", err, log)
		}
	}
	if opt.soak > 0 {
		b.runs = 1
	}
	fmt.Fprintf(b.out, "%d cores, fsync %s, median of %d.\n", runtime.NumCPU(), opt.fsync, b.runs)
	switch {
	case opt.soak > 0:
		b.soakTable()
	case opt.atRest:
		b.restTable()
	case opt.scale != 1:
		b.scaleTable()
	default:
		b.speedTable()
		b.replicatedTable()
		b.policyTable()
		b.latencyTable()
		b.idleTable()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if b.samples == 0 {
		return fmt.Errorf("-rows %q matches no row that these servers run", opt.rows)
	}
	if b.failures > 0 {
		return fmt.Errorf("%d of %d samples failed", b.failures, b.samples)
	}
	if opt.chart != "" {
		return writeChart(opt.chart, b.bars)
	}
	return nil
}
