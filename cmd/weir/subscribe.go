package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
)

func subscribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "subscribe CHANNEL...",
		Short:   "Print the messages published to channels",
		Long:    "Print the messages published to channels, until interrupted. If the connection\nis lost, subscribe again and say that messages may have been missed.",
		Example: "  weir subscribe --pattern 'orders.*'",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	var count countFlag
	cmd.Flags().VarP(&count, "count", "n", "exit after this many messages")
	patterns := cmd.Flags().BoolP("pattern", "p", false, "take the arguments as glob patterns")

	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		client, err := openWorker(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		subscribe, notice := client.Subscribe, "subscribed"
		if *patterns {
			subscribe = client.SubscribePatterns
		} else if strings.Contains(strings.Join(args, ""), "*") {
			warn(cmd, "without --pattern, * is part of a channel's name")
		}
		for signal, err := range subscribe(ctx, args...) {
			if err != nil {
				return err
			}
			if signal.Missed {
				warn(cmd, notice)
				notice = "messages may have been missed here"
				continue
			}
			s.result(struct {
				Channel string          `json:"channel"`
				Message json.RawMessage `json:"message"`
			}{signal.Channel, appendJSONValue(nil, signal.Payload)}, printable(signal.Channel)+" "+printable(signal.Payload))
			if err := s.flush(); err != nil {
				return err
			}
			if count--; count == 0 {
				break
			}
		}
		return nil
	})
}
