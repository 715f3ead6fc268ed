package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
)

func clusterCommand() *cobra.Command {
	return verbFamily("cluster", "Show or change the members of a replicated cluster",
		clusterVerb(&cobra.Command{
			Use:   "status",
			Short: "List the members, with their roles and lag",
			Long:  "List the members. LAG counts the committed batches that a member is not known to have.",
			Args:  cobra.NoArgs,
		}, func(context.Context, session, []string) error { return nil }),
		clusterVerb(&cobra.Command{
			Use:     "add NUMBER=HOST:PORT",
			Short:   "Let a new node join; it votes once it has caught up",
			Example: "  weir cluster add 4=10.0.0.4:7379",
			Args:    cobra.ExactArgs(1),
		}, addMember),
		clusterVerb(&cobra.Command{
			Use:     "remove NUMBER",
			Short:   "Remove a member that is not the leader",
			Example: "  weir cluster remove 3",
			Args:    cobra.ExactArgs(1),
		}, func(ctx context.Context, s session, args []string) error { return withNode(ctx, args, s.RemoveMember) }),
		clusterVerb(&cobra.Command{
			Use:     "transfer [NUMBER]",
			Short:   "Hand the lead to a member, or to the one furthest along, and wait until it has moved",
			Example: "  weir cluster transfer 2",
			Args:    cobra.MaximumNArgs(1),
		}, func(ctx context.Context, s session, args []string) error { return withNode(ctx, args, s.Transfer) }),
	)
}

// clusterVerb completes a verb that acts, and then lists the members.
func clusterVerb(cmd *cobra.Command, act func(context.Context, session, []string) error) *cobra.Command {
	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		if err := act(ctx, s, args); err != nil {
			return err
		}
		cluster, err := s.Cluster(ctx)
		if err != nil {
			return err
		}
		s.columns("NODE", "ROLE", "STATE", "LAG", "ADDRESS", "PEER ADDRESS")
		for _, m := range cluster.Members {
			state := "unreachable"
			if m.Connected {
				state = "up"
			}
			s.row(m, countCell(m.Node), m.Role, state, countCell(m.Lag), cmp.Or(m.Address, "-"), m.PeerAddress)
		}
		return nil
	})
}

func addMember(ctx context.Context, s session, args []string) error {
	if _, _, err := config.ParsePeer(args[0]); err != nil {
		return &exitError{exitUsage, err}
	}
	return s.AddMember(ctx, args[0])
}

// withNode calls act with the node that args names, or with zero if it is empty.
func withNode(ctx context.Context, args []string, act func(context.Context, int64) error) error {
	if len(args) == 0 {
		return act(ctx, 0)
	}
	node, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || node < 1 || node > config.MaxNodeID {
		return exitErrorf(exitUsage, "%q is not a node's number, from 1 to %d", args[0], config.MaxNodeID)
	}
	return act(ctx, node)
}
