package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/salvage"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/vfs"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check DIR|FILE",
		Short: "Verify a data directory or a backup, or salvage a damaged directory",
		Long: `Read all of a stopped server's data directory, or of a backup, and change
nothing. The exit code is 5 if there is damage.

With --repair, write what can be saved into a new directory and list what could
not. The exit code is then 5 if anything was lost, or may have been.`,
		Example: "  weir check weir-data\n  weir check weir-data --repair --to weir-repaired",
		Args:    cobra.ExactArgs(1),
	}
	repair := cmd.Flags().Bool("repair", false, "salvage into the directory that --to names")
	to := cmd.Flags().String("to", "", "new `directory` for --repair")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *repair != (*to != "") {
			return exitErrorf(exitUsage, "--repair and --to go together: a repair writes a new directory, and leaves the old one as it is")
		}
		info, err := os.Stat(args[0])
		if err != nil {
			return err
		}
		out := newPrinter(cmd.OutOrStdout(), *asJSON)
		if info.IsDir() || *repair {
			err = checkDir(cmd.Context(), args[0], *to, out)
		} else {
			err = checkBackup(cmd.Context(), args[0], out)
		}
		return errors.Join(err, out.flush())
	}
	return cmd
}

func checkBackup(ctx context.Context, path string, out *printer) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := consumeCopy(ctx, f, "checked", storage.VerifyExport)
	if _, damaged := errors.AsType[*storage.CopyError](err); damaged {
		return &exitError{exitAttention, err}
	}
	if err == nil {
		out.result(map[string]int64{"bytes": size}, fmt.Sprintf("No damage in a backup of %s.", humanize.Bytes(uint64(size))))
	}
	return err
}

// checkDir checks a directory, and repairs it into another if one is named.
func checkDir(ctx context.Context, path, to string, out *printer) error {
	dir, err := vfs.OpenReadOnly(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	var report salvage.Report
	var progress salvage.Progress
	status := startStatusLine(func() string {
		phase := "Checking"
		if progress.Writing.Load() {
			phase = "Writing the new directory"
		}
		return fmt.Sprintf("%s: %s read", phase, humanize.Bytes(uint64(progress.ReadBytes.Load())))
	})
	if to == "" {
		report, err = salvage.Check(ctx, dir, &progress)
	} else {
		err = fillNewDir(to, func(into vfs.FS) (err error) {
			report, err = salvage.Repair(ctx, dir, into, &progress)
			return err
		})
	}
	if status.stop(); err != nil {
		return err
	}
	return printReport(report, to, out)
}

func printReport(r salvage.Report, to string, out *printer) error {
	for _, d := range r.Damage {
		out.result(d, fmt.Sprintf("DAMAGED: %s at offset %d: %s", d.File, d.Offset, d.Reason))
	}
	for _, l := range r.Losses {
		line := fmt.Sprintf("LOST: %q in database %d: %s", l.Key, l.DB, l.Detail)
		if l.Kind == salvage.Unknown {
			line = "UNKNOWN: " + l.Detail
		}
		out.result(l, line)
	}
	totals := map[string]int64{"keys": r.Keys, "entries": r.Entries}
	held := admin.Plural(r.Keys, "key", "keys") + " and " + admin.Plural(r.Entries, "entry", "entries")
	switch {
	case to != "":
		if out.result(totals, fmt.Sprintf("Saved %s into %s.", held, to)); r.Member {
			out.remark("It belongs to no cluster, and may hold the member's last writes even if they were never committed.")
		}
		if len(r.Losses) > 0 {
			return exitErrorf(exitAttention, "not everything could be saved")
		}
		out.remark("Nothing was lost.")
	case len(r.Damage) == 0:
		out.result(totals, "No damage in "+held+".")
	case r.Member:
		return exitErrorf(exitAttention, "this member is damaged: if the others are sound, empty its directory and start it again")
	default:
		return exitErrorf(exitAttention, "the directory is damaged: restore a backup, or salvage it with --repair")
	}
	return nil
}
