package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func pendingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pending STREAM GROUP",
		Short:   "List the entries that a group has read and not acknowledged",
		Example: "  weir pending orders billing --idle 5m",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: completeNames(2),
	}
	query, limit := admin.PendingQuery{Count: 1000}, addLimitFlag(cmd)
	cmd.Flags().StringVar(&query.Consumer, "consumer", "", "only the entries of the consumer with this `name`")
	cmd.Flags().Var((*millisFlag)(&query.MinIdle), "idle", "only entries last delivered at least this long ago")

	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		s.columns("ID", "CONSUMER", "IDLE", "DELIVERIES")
		for page, err := range s.PendingPages(ctx, args[0], args[1], query) {
			if err != nil {
				return err
			}
			for _, p := range page {
				if !limit.allows() {
					return nil
				}
				consumer, idle := p.Consumer, p.Idle.String()
				if p.Released() {
					consumer, idle = "(released)", "-"
				}
				s.row(p, p.ID.String(), consumer, idle, countCell(p.Deliveries))
			}
		}
		s.ifEmpty("Nothing is pending.")
		return nil
	})
}
