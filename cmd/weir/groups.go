package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func groupsCommand() *cobra.Command {
	return clientVerb(&cobra.Command{
		Use:   "groups [STREAM]",
		Short: "List consumer groups, with their lag and pending entries",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: completeNames(1),
	}, func(ctx context.Context, s session, args []string) error {
		s.groupColumns()
		list := func(stream admin.Stream) {
			for _, g := range stream.Groups {
				s.row(g, groupCells(g)...)
			}
		}
		if len(args) == 1 {
			stream, err := s.Stream(ctx, args[0])
			if err != nil {
				return err
			}
			list(stream)
		} else if err := s.eachStream(ctx, "", list); err != nil {
			return err
		}
		s.ifEmpty("No groups.")
		return nil
	})
}

func (s session) groupColumns() {
	titles := []string{"STREAM", "GROUP", "CONSUMERS", "LAG", "PENDING", "OLDEST", "DEAD"}
	if s.IsWeir() {
		titles = append(titles, "POLICY")
	}
	s.columns(titles...)
}

func groupCells(g admin.Group) []string {
	oldest := "-"
	if g.Pending > 0 {
		oldest = g.OldestPending.String()
	}
	cells := []string{g.Stream, g.Name, countCell(g.Consumers), countCell(g.Lag), countCell(g.Pending), oldest, countCell(g.DeadLetters)}
	if g.Weir == nil {
		return cells
	}
	p, policy := g.Weir.Policy, new(settingList)
	policy.add(g.Weir.Paused, "paused", true)
	policy.add(p.AckWait != 0, "ack-wait", p.AckWait)
	policy.add(p.BackoffBase != 0, "backoff", &backoffFlag{p.BackoffBase, p.BackoffMax})
	policy.add(p.MaxDeliveries != 0, "max-deliveries", p.MaxDeliveries)
	policy.add(p.DeadLetter != "", "dead-letter", p.DeadLetter)
	policy.add(p.OrderBy != "", "order-by", p.OrderBy)
	policy.add(p.MaxPending != 0, "max-pending", p.MaxPending)
	policy.add(p.ConsumerTTL != 0, "consumer-ttl", p.ConsumerTTL)
	return append(cells, policy.String())
}
