package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "publish CHANNEL [MESSAGE]",
		Short:   "Publish a message to a channel's subscribers",
		Long:    "Publish a message. Without MESSAGE, all of standard input is the message.",
		Example: "  weir publish deploys 'v42 is out'",
		Args:    cobra.RangeArgs(1, 2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.SetFlagErrorFunc(suggestDashes)
	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		message := optionalArg(args, 1)
		if len(args) == 1 {
			input, err := io.ReadAll(io.LimitReader(interruptible(ctx, cmd.InOrStdin()), maxMessageBytes+1))
			if err != nil {
				return err
			}
			if message = string(input); len(message) > maxMessageBytes {
				return fmt.Errorf("the message is larger than %d MiB", maxMessageBytes>>20)
			}
		}
		n, err := s.Publish(ctx, args[0], message)
		if err == nil {
			s.result(map[string]int64{"subscribers": n}, "Sent to "+admin.Plural(n, "subscriber", "subscribers")+".")
		}
		return err
	})
}
