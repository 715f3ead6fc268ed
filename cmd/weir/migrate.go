package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/migrate"
)

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --from URL --to URL",
		Short: "Copy streams, groups and other keys between Weir, Redis and Valkey",
		Long: `Copy streams with their IDs, groups, consumers and pending entries, and other
keys with their expiry, then verify the copy. The source is only read.

Run it again to catch up: once while the source is live, and once more after its
clients have stopped. The exit code is 5 if any data was not copied.`,
		Example: "  weir migrate --from redis://old:6379 --to redis://new:6379 --match 'orders:*'",
		Args:    cobra.NoArgs,
	}
	m, flags := new(migrate.Migration), cmd.Flags()
	flags.StringVar(&m.From.URL, "from", "", "`URL` of the source")
	flags.StringVar(&m.To.URL, "to", "", "`URL` of the destination")
	flags.StringVar(&m.Match, "match", "", "copy only the keys that match this glob `pattern`")
	flags.BoolVar(&m.Overwrite, "overwrite", false, "replace keys on the destination that something else wrote")
	asJSON := addJSONFlag(cmd)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		tuneCollector()
		ctx := cmd.Context()
		if m.From.Client, err = openAdmin(ctx, m.From.URL, migrate.Dial); err != nil {
			return fmt.Errorf("source: %w", err)
		}
		defer m.From.Client.Conn().Close()
		if m.To.Client, err = openAdmin(ctx, m.To.URL, migrate.Dial); err != nil {
			return fmt.Errorf("destination: %w", err)
		}
		defer m.To.Client.Conn().Close()
		out := newPrinter(cmd.OutOrStdout(), *asJSON)
		return errors.Join(runMigration(ctx, m, out), out.flush())
	}
	return cmd
}

func runMigration(ctx context.Context, m *migrate.Migration, out *printer) error {
	start := time.Now()
	status := startStatusLine(func() string {
		t := m.Totals()
		return fmt.Sprintf("%s keys done; %s entries and %s pending entries copied, in %v",
			humanize.Comma(t.Keys), humanize.Comma(t.Entries), humanize.Comma(t.Pending), time.Since(start).Round(time.Second))
	})
	m.OnOmission = func(o migrate.Omission) {
		status.clearFor(func() {
			out.result(o, describeOmission(o))
			_ = out.flush() // the last flush reports it
		})
	}
	err := m.Run(ctx)
	status.stop()
	if errors.Is(err, migrate.ErrSameDatabase) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w\nThe copy is incomplete. The same command goes on from here", err)
	}
	t := m.Totals()
	out.result(t, fmt.Sprintf("Verified %s in %v: copied %s, %s and %s; removed %s.",
		admin.Plural(t.Keys, "key", "keys"), admin.Millis(time.Since(start).Milliseconds()),
		admin.Plural(t.Entries, "new entry", "new entries"), admin.Plural(t.Groups, "group", "groups"),
		admin.Plural(t.Pending, "pending entry", "pending entries"), admin.Plural(t.Removed, "key", "keys")))
	if t.Omissions > 0 {
		return exitErrorf(exitAttention, "%s not copied", admin.Plural(t.Omissions, "thing was", "things were"))
	}
	return nil
}

func describeOmission(o migrate.Omission) string {
	label := "NOT COPIED: "
	if o.Minor {
		label = "Left behind: "
	}
	if o.Key == "" {
		return label + o.Reason
	}
	return fmt.Sprintf("%s%q: %s", label, o.Key, o.Reason)
}
