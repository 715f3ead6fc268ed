package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/backoff"
	"github.com/weir/weir/internal/follow"
)

func tailCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tail STREAM",
		Short:   "Print a stream's last entries, and follow it",
		Long:    "Print a stream's last entries, oldest first. No group is affected.",
		Example: "  weir tail orders --since 1h --follow\n  weir tail orders --since 0 --json",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completeNames(1),
	}
	var since positionFlag
	count := countFlag(10)
	cmd.Flags().VarP(&count, "count", "n", "how many of the last entries to print")
	cmd.Flags().Var(&since, "since", "print everything from this ID, age (1h) or time; 0 is the beginning")
	keepFollowing := cmd.Flags().BoolP("follow", "f", false, "then wait for new entries, through restarts of the server")
	cmd.MarkFlagsMutuallyExclusive("count", "since")

	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		key, first := args[0], since.id
		extent, err := s.Extent(ctx, key)
		if err != nil && (!*keepFollowing || !errors.Is(err, admin.ErrNotFound)) {
			return err
		}
		if !since.given {
			if first, err = s.StartOfLast(ctx, key, extent.LastID, int(min(count, math.MaxInt32))); err != nil {
				return err
			}
		}
		if *keepFollowing {
			return followStream(ctx, cmd, s, key, follow.Since(first.Prev()))
		}
		for page, err := range s.Pages(ctx, key, first, extent.LastID) {
			if err != nil {
				return err
			}
			for _, e := range page {
				s.entry(e)
			}
			if err := s.flush(); err != nil {
				return err
			}
		}
		return nil
	})
}

// followStream prints entries until ctx ends, which is its ordinary way to stop.
func followStream(ctx context.Context, cmd *cobra.Command, s session, key string, at follow.Position) error {
	reader, count, failures := follow.NewReader(s.Conn()), 16, 0
	for {
		batches, err := reader.Wait(ctx, map[string]follow.Position{key: at}, count, time.Second)
		switch {
		case ctx.Err() != nil:
			return nil
		case follow.Refused(err):
			return err
		case err != nil:
			if failures++; failures == 1 {
				warn(cmd, "the server is away; trying again: "+err.Error())
			}
			backoff.Sleep(ctx, backoff.Reconnect(failures))
			continue
		}
		batch := batches[key]
		at, count, failures = batch.Next, batch.NextCount(), 0
		if batch.Gap != "" {
			warn(cmd, "the stream was "+string(batch.Gap)+", so entries may be missing here")
		}
		for _, e := range batch.Entries {
			s.entry(admin.Entry{ID: e.ID, Fields: asFields(e.Fields)})
		}
		if err := s.flush(); err != nil {
			return err
		}
	}
}

func asFields(pairs []follow.Field) admin.Fields {
	fields := make(admin.Fields, len(pairs))
	for i, f := range pairs {
		fields[i] = admin.Field{Name: f.Field, Value: f.Value}
	}
	return fields
}
