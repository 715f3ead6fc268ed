package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/worker"
)

// exitPermanent is EX_DATAERR of sysexits.h: the input is at fault.
const exitPermanent = 65

func workCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "work STREAM GROUP -- COMMAND [ARGUMENT...]",
		Short: "Run a program for each entry, as a reliable worker",
		Long: `Run a program once for each entry of a stream, as a member of a group.

The program gets the entry on its standard input, as one line of JSON. Exit code
0 acknowledges the entry, and 65 makes it a dead letter. Any other has it retried,
with backoff. An interrupt lets running programs finish.`,
		Example: "  weir work emails senders --field payload -- ./send-email",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 2 || len(args) < 3 {
				return errors.New("want a stream and a group, then -- and the command to run")
			}
			return nil
		},
		ValidArgsFunction: completeNames(2),
	}
	var config worker.Config
	var topic worker.Topic[worker.Fields]
	var job program
	timeout, lease, drain, backoff := millisFlag(60_000), millisFlag(30_000), millisFlag(25_000), backoffFlag{1000, 300_000}
	flags := cmd.Flags()
	addURLFlag(cmd, anyServer)
	flags.StringVar(&job.field, "field", "", "give the program only the value of the field with this `name`, byte for byte")
	flags.IntVarP(&config.Concurrency, "concurrency", "c", 1, "programs to run at once")
	flags.IntVar(&config.MaxAttempts, "max-attempts", 10, "attempts before an entry becomes a dead letter")
	flags.Var(&backoff, "backoff", "first and longest wait between attempts")
	flags.Var(&timeout, "timeout", "stop a program that runs longer than this; 0 is no limit")
	flags.Var(&lease, "lease", "silence after which other workers take over this one's entries")
	flags.Var(&drain, "drain-timeout", "time that running programs get to finish after an interrupt")
	flags.StringVar(&config.Name, "name", "", "consumer `name`; a worker that keeps it resumes its entries at once (default random)")
	flags.BoolVar(&config.SkipExisting, "skip-existing", false, "start a new group at the end of the stream")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if config.Concurrency < 1 || config.MaxAttempts < 1 || lease == 0 || drain == 0 || backoff.base == 0 {
			return exitErrorf(exitUsage, "--concurrency, --max-attempts, --backoff, --lease and --drain-timeout must be above 0")
		}
		topic.Name, config.Group, job.argv = args[0], args[1], args[2:]
		config.Lease, config.DrainTimeout, config.Backoff = lease.duration(), drain.duration(), backoff.delay
		if config.Timeout = timeout.duration(); timeout == 0 {
			config.Timeout = -1
		}
		// Otherwise a mistyped name would turn every entry into a dead letter.
		if _, err := exec.LookPath(job.argv[0]); err != nil {
			return &exitError{exitUsage, err}
		}
		client, err := openWorker(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		warnOfPolicy(cmd, topic.Name, config.Group)
		return topic.Consume(cmd.Context(), client, config, job.handle)
	}
	return cmd
}

// warnOfPolicy tells of a server policy, which would redeliver entries on a schedule
// other than the worker's. It drops errors: a worker's user need not be allowed to ask.
func warnOfPolicy(cmd *cobra.Command, stream, group string) {
	client, err := openAdmin(cmd.Context(), serverURL(cmd), dial.Open)
	if err != nil {
		return
	}
	defer client.Conn().Close()
	g, err := client.Group(cmd.Context(), stream, group)
	if err == nil && g.Weir != nil && g.Weir.Policy != (admin.Policy{}) {
		warn(cmd, "this group has a policy on the server, which competes with the worker's own retries: remove it with WEIR.GROUP RESET "+admin.ShellWords(stream, group))
	}
}

// openWorker connects the worker library, with its log on standard error.
func openWorker(cmd *cobra.Command) (*worker.Client, error) {
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	return connect(serverURL(cmd), func(url string) (*worker.Client, error) { return worker.Open(url, worker.WithLogger(log)) })
}

// program is a handler that runs a command.
type program struct {
	argv  []string
	field string
}

func (p *program) handle(ctx context.Context, m *worker.Message[worker.Fields]) error {
	input, err := p.input(m)
	if err != nil {
		return worker.Permanent(err)
	}
	var complaint lastBytes
	cmd := exec.CommandContext(ctx, p.argv[0], p.argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), os.Stdout, io.MultiWriter(os.Stderr, &complaint)
	cmd.Env = append(os.Environ(), "ENTRY_STREAM="+m.Stream, "ENTRY_GROUP="+m.Group, "ENTRY_ID="+m.ID, "ENTRY_ATTEMPT="+strconv.Itoa(m.Attempt))
	cmd.WaitDelay = 2 * time.Second
	isolate(cmd)
	err = cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if line := complaint.lastLine(); line != "" {
		err = fmt.Errorf("%w: %s", err, line)
	}
	if cmd.ProcessState.ExitCode() == exitPermanent {
		return worker.Permanent(err)
	}
	return err
}

func (p *program) input(m *worker.Message[worker.Fields]) ([]byte, error) {
	if p.field != "" {
		i := slices.IndexFunc(m.Fields, func(f worker.Field) bool { return f.Name == p.field })
		if i < 0 {
			return nil, fmt.Errorf("the entry has no field %q", p.field)
		}
		return []byte(m.Fields[i].Value), nil
	}
	id, err := admin.ParseID(m.ID)
	entry := admin.Entry{ID: id}
	for _, f := range m.Fields {
		entry.Fields = append(entry.Fields, admin.Field(f))
	}
	return append(appendEntryJSON(nil, entry), '\n'), err
}

// lastBytes keeps the end of a program's standard error, where it says why it failed.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const keep = 512
	*b = append(*b, p...)
	*b = (*b)[max(0, len(*b)-keep):]
	return len(p), nil
}

func (b *lastBytes) lastLine() string {
	text := strings.TrimSpace(string(*b))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
