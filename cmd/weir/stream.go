package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func streamCommand() *cobra.Command {
	return verbFamily("stream", "Change a stream's retention", streamSetCommand())
}

func streamSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set STREAM",
		Short: "Set a stream's retention (Weir only)",
		Long: `Set a stream's retention. Only the limits named change, and 0 removes one.
Retention keeps every entry that a group has not read or not acknowledged.`,
		Example: "  weir stream set orders --max-age 7d --max-bytes 50GB",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: completeNames(1),
	}
	var want admin.Retention
	cmd.Flags().Var((*millisFlag)(&want.MaxAge), "max-age", "remove entries older than this")
	cmd.Flags().Var((*sizeFlag)(&want.MaxBytes), "max-bytes", "remove the oldest entries beyond this size")
	cmd.Flags().Var((*countFlag)(&want.MaxLen), "max-len", "remove the oldest entries beyond this count")
	cmd.MarkFlagsOneRequired("max-age", "max-bytes", "max-len")

	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		if !s.IsWeir() {
			return fmt.Errorf("retention: %w", admin.ErrNeedsWeir)
		}
		stream, err := s.Stream(ctx, args[0])
		if err != nil {
			return err
		}
		r := &stream.Weir.Retention
		overlay(cmd, "max-age", &r.MaxAge, want.MaxAge)
		overlay(cmd, "max-bytes", &r.MaxBytes, want.MaxBytes)
		overlay(cmd, "max-len", &r.MaxLen, want.MaxLen)
		if err := s.SetRetention(ctx, stream.Key, *r); err != nil {
			return err
		}
		s.streamColumns()
		s.row(stream, streamCells(stream)...)
		return nil
	})
}
