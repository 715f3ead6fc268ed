package main

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func deadCommand() *cobra.Command {
	return verbFamily("dead", "List or redrive dead letters", deadListCommand(), deadRedriveCommand())
}

func deadListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list STREAM [GROUP]",
		Short: "List the entries that a stream's groups gave up on, and why",
		Args:  cobra.RangeArgs(1, 2), ValidArgsFunction: completeNames(2),
	}
	limit := addLimitFlag(cmd)
	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		key, group := args[0], optionalArg(args, 1)
		deadKeys, err := deadLetterKeys(ctx, s, key, group)
		if err != nil {
			return err
		}
		s.columns("ID", "GROUP", "ORIGINAL ID", "DELIVERIES", "REASON", "FIELDS")
		for _, deadKey := range deadKeys {
			for page, err := range s.Pages(ctx, deadKey, admin.ID{}, admin.MaxID) {
				if err != nil {
					return err
				}
				for _, e := range page {
					// Streams and groups can share a dead-letter stream.
					d := admin.AsDeadLetter(e)
					if d.Source != key || group != "" && d.Group != group {
						continue
					}
					if !limit.allows() {
						return nil
					}
					printDeadLetter(s.printer, d)
				}
			}
		}
		s.ifEmpty("No dead letters.")
		return nil
	})
}

// deadLetterKeys names the dead-letter streams of one group, or of all.
func deadLetterKeys(ctx context.Context, s session, key, group string) ([]string, error) {
	if group != "" {
		g, err := s.Group(ctx, key, group)
		return []string{g.DeadLetterKey}, err
	}
	stream, err := s.Stream(ctx, key)
	var keys []string
	for _, g := range stream.Groups {
		keys = append(keys, g.DeadLetterKey)
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}

func printDeadLetter(p *printer, d admin.DeadLetter) {
	record := struct {
		admin.DeadLetter
		Fields json.RawMessage `json:"fields"`
	}{d, appendFieldsJSON(nil, d.Fields)}
	p.row(record, d.ID.String(), d.Group, d.SourceID.String(), countCell(d.Deliveries),
		shorten(d.Reason), shorten(string(appendFieldsText(nil, d.Fields))))
}

func deadRedriveCommand() *cobra.Command {
	var ids []admin.ID
	cmd := &cobra.Command{
		Use:     "redrive STREAM GROUP [ID...]",
		Short:   "Give dead letters back to the group that failed them",
		Long:    "Give a group's dead letters back to it: all of them, or those with the IDs that\n'weir dead list' shows in its first column. Other groups do not see them again.",
		Example: "  weir dead redrive orders billing",
		Args: cobra.MatchAll(cobra.MinimumNArgs(2), func(_ *cobra.Command, args []string) error {
			for _, text := range args[2:] {
				id, err := admin.ParseID(text)
				if err != nil {
					return err
				}
				ids = append(ids, id)
			}
			return nil
		}),
		ValidArgsFunction: completeNames(2),
	}
	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		n, err := s.Redrive(ctx, args[0], args[1], ids...)
		if err == nil || n > 0 {
			s.result(map[string]int64{"redriven": n}, "Redrove "+admin.Plural(n, "dead letter", "dead letters")+".")
		}
		if missing := int64(len(ids)) - n; err == nil && missing > 0 {
			return exitErrorf(exitNotFound, "%s not among the dead letters of group %q", admin.Plural(missing, "ID is", "IDs are"), args[1])
		}
		return err
	})
}
