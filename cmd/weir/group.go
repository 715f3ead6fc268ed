package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func groupCommand() *cobra.Command {
	return verbFamily("group", "Create a consumer group or change its policy", groupSetCommand())
}

// groupChange is what one "group set" asks for.
type groupChange struct {
	cmd     *cobra.Command
	policy  admin.Policy
	backoff backoffFlag
	paused  bool
	create  bool
	rewind  positionFlag
}

var policyFlags = []string{"ack-wait", "backoff", "max-deliveries", "dead-letter", "order-by", "max-pending", "consumer-ttl"}

func groupSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set STREAM GROUP",
		Short: "Set a group's policy, pause it or rewind it",
		Long: `Set a group's policy, pause it or rewind it. Only the settings named change,
and 0 or "" removes one. All but --create and --rewind need a Weir server.`,
		Example: "  weir group set orders billing --create --ack-wait 30s --backoff 1s..5m --max-deliveries 5",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: completeNames(2),
	}
	c, flags := &groupChange{cmd: cmd}, cmd.Flags()
	flags.Var((*millisFlag)(&c.policy.AckWait), "ack-wait", "deliver an entry again if it is not acknowledged in this time")
	flags.Var(&c.backoff, "backoff", "delay redeliveries exponentially within this range, such as 1s..5m")
	flags.Var((*countFlag)(&c.policy.MaxDeliveries), "max-deliveries", "make an entry a dead letter after this many deliveries")
	flags.StringVar(&c.policy.DeadLetter, "dead-letter", "", "`stream` for dead letters (default STREAM:dead)")
	flags.StringVar(&c.policy.OrderBy, "order-by", "", "deliver entries that share this `field`'s value one at a time, in order")
	flags.Var((*countFlag)(&c.policy.MaxPending), "max-pending", "stop delivering while this many entries are pending")
	flags.Var((*millisFlag)(&c.policy.ConsumerTTL), "consumer-ttl", "remove consumers idle this long, and release their entries")
	flags.BoolVar(&c.paused, "paused", false, "stop deliveries; --paused=false resumes them")
	flags.BoolVar(&c.create, "create", false, "create the group, at the start of the stream, if it does not exist")
	flags.Var(&c.rewind, "rewind", "deliver next from this ID, age or time; 0s skips to the present")
	cmd.MarkFlagsOneRequired(append([]string{"paused", "create", "rewind"}, policyFlags...)...)

	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		if err := c.apply(ctx, s, args[0], args[1]); err != nil {
			return err
		}
		g, err := s.Group(ctx, args[0], args[1])
		if err == nil {
			s.groupColumns()
			s.row(g, groupCells(g)...)
		}
		return err
	})
}

func (c *groupChange) apply(ctx context.Context, s session, key, group string) error {
	changed := c.cmd.Flags().Changed
	newPolicy := slices.ContainsFunc(policyFlags, changed)
	if !s.IsWeir() && (newPolicy || changed("paused")) {
		return fmt.Errorf("group policies: %w", admin.ErrNeedsWeir)
	}
	if c.create {
		if err := s.CreateGroup(ctx, key, group, admin.ID{}); err != nil {
			return err
		}
	}
	g, err := s.Group(ctx, key, group)
	if errors.Is(err, admin.ErrNotFound) {
		return fmt.Errorf("%w\nAdd --create to make it", err)
	}
	if err == nil && newPolicy {
		err = s.SetPolicy(ctx, key, group, c.over(g.Weir.Policy))
	}
	if err == nil && c.rewind.given {
		err = s.Rewind(ctx, key, group, c.rewind.id)
	}
	if err == nil && changed("paused") {
		err = s.SetPaused(ctx, key, group, c.paused)
	}
	return err
}

// over returns p with the settings that the command line names.
func (c *groupChange) over(p admin.Policy) admin.Policy {
	overlay(c.cmd, "ack-wait", &p.AckWait, c.policy.AckWait)
	overlay(c.cmd, "backoff", &p.BackoffBase, c.backoff.base)
	overlay(c.cmd, "backoff", &p.BackoffMax, c.backoff.max)
	overlay(c.cmd, "max-deliveries", &p.MaxDeliveries, c.policy.MaxDeliveries)
	overlay(c.cmd, "dead-letter", &p.DeadLetter, c.policy.DeadLetter)
	overlay(c.cmd, "order-by", &p.OrderBy, c.policy.OrderBy)
	overlay(c.cmd, "max-pending", &p.MaxPending, c.policy.MaxPending)
	overlay(c.cmd, "consumer-ttl", &p.ConsumerTTL, c.policy.ConsumerTTL)
	return p
}
