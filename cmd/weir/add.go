package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
)

func addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add STREAM [FIELD VALUE]...",
		Short: "Append an entry, or one for each line of JSON on standard input",
		Long: `Append an entry to a stream, and print its ID.

With no fields, read JSON Lines from standard input: each object is an entry,
and each member a field. A bad line stops the run, after all the lines before it.`,
		Example:           "  weir add orders type shipped order 1042\n  weir add orders < orders.jsonl",
		Args:              cobra.MatchAll(cobra.MinimumNArgs(1), checkFieldArgs),
		ValidArgsFunction: completeNames(1),
	}
	cmd.SetFlagErrorFunc(suggestDashes)
	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		if len(args) == 1 {
			return addLines(ctx, s, args[0], cmd.InOrStdin())
		}
		var fields admin.Fields
		for i := 1; i < len(args); i += 2 {
			fields = append(fields, admin.Field{Name: args[i], Value: args[i+1]})
		}
		id, err := s.Add(ctx, args[0], fields)
		if err == nil {
			s.result(map[string]admin.ID{"id": id}, id.String())
		}
		return err
	})
}

func checkFieldArgs(_ *cobra.Command, args []string) error {
	for i := 1; i < len(args); i += 2 {
		// As tail prints them, two fields would pass for one name and its value.
		if strings.Contains(args[i], "=") {
			return fmt.Errorf("field %q has = in its name: write each as two arguments, FIELD VALUE, or give JSON on standard input", args[i])
		}
	}
	if len(args)%2 == 0 {
		return fmt.Errorf("field %q has no value: write each as two arguments, FIELD VALUE", args[len(args)-1])
	}
	return nil
}

// suggestDashes is for a verb whose arguments are data, such as -5, that can look like a flag.
func suggestDashes(_ *cobra.Command, err error) error {
	if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
		return fmt.Errorf("%w\nIf that is a value, put -- before it", err)
	}
	return err
}

// addLines parses the next batch while the server stores the one before.
func addLines(ctx context.Context, s session, key string, input io.Reader) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	var readErr, writeErr error
	batches := make(chan lineBatch, 1)
	go func() {
		defer close(batches)
		readErr = readJSONLines(interruptible(reading, input), func(b lineBatch) { batches <- b })
	}()
	added := 0
	for batch := range batches {
		if writeErr != nil {
			continue
		}
		// A batch is seen through after an interrupt, so that the count is exact.
		n, err := addBatch(context.WithoutCancel(ctx), s.Conn(), key, batch)
		if added += n; err != nil {
			writeErr = err
			stop()
		}
	}
	s.result(map[string]int{"added": added}, "Added "+admin.Plural(added, "entry", "entries")+".")
	if writeErr != nil {
		return writeErr
	}
	return readErr
}

func addBatch(ctx context.Context, conn valkey.Client, key string, batch lineBatch) (added int, err error) {
	cmds := make([]valkey.Completed, len(batch.entries))
	for i, entry := range batch.entries {
		cmds[i] = conn.B().Arbitrary("XADD").Keys(key).Args("*").Args(entry...).Build()
	}
	for i, result := range conn.DoMulti(ctx, cmds...) {
		switch failure := result.Error(); {
		case failure == nil:
			added++
		case err != nil:
		case errors.As(failure, new(*valkey.ValkeyError)):
			err = fmt.Errorf("line %d was refused: %w", batch.lines[i], failure)
		default:
			err = fmt.Errorf("lines %d to %d may or may not have been added: %w", batch.lines[i], batch.lines[len(cmds)-1], failure)
		}
	}
	return added, err
}
