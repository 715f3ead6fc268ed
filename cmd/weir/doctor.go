package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/backoff"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [PATTERN]",
		Short: "List what needs attention, and what to do about it",
		Long:  "Examine every stream, or those that match PATTERN, and list what needs attention.\nThe exit code is 5 if anything does.",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: completeNames(1),
	}
	watch, limits := millisFlag(2000), admin.DefaultThresholds
	cmd.Flags().Var(&watch, "watch", "how long to watch for growing backlogs; 0 takes one look")
	cmd.Flags().Var((*millisFlag)(&limits.DeadAfter), "dead-after", "silence after which a consumer counts as dead")
	cmd.Flags().Var((*countFlag)(&limits.LongStream), "long-stream", "length from which a stream should have retention")

	return clientVerb(cmd, func(ctx context.Context, s session, args []string) error {
		var surveys []*admin.Survey
		for {
			survey, err := s.Survey(ctx, optionalArg(args, 0), limits)
			if err != nil {
				return err
			}
			surveys = append(surveys, survey)
			if watch == 0 || len(survey.Groups) == 0 || len(surveys) == admin.TrendSurveys {
				return reportFindings(s.printer, survey, admin.Diagnose(surveys...))
			}
			if !backoff.Sleep(ctx, watch.duration()/(admin.TrendSurveys-1)) {
				return ctx.Err()
			}
		}
	})
}

func reportFindings(p *printer, survey *admin.Survey, findings []admin.Finding) error {
	for _, f := range findings {
		p.result(f, f.Problem, "  "+f.Remedy, "")
	}
	examined := admin.Plural(survey.Streams, "stream", "streams") + " and " + admin.Plural(len(survey.Groups), "group", "groups")
	if len(findings) > 0 {
		return exitErrorf(exitAttention, "%s attention, in %s", admin.Plural(len(findings), "thing needs", "things need"), examined)
	}
	p.remark(fmt.Sprintf("Nothing needs attention, in %s.", examined))
	return nil
}
