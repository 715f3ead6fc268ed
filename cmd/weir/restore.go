package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/vfs"
)

func restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE DIR",
		Short: "Make a data directory from a backup",
		Long: `Make a data directory from a file that "weir backup" wrote, checking all of it.
DIR must be empty or not exist. A FILE of - means standard input.`,
		Example: "  weir restore monday.weir weir-data",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			in := cmd.InOrStdin()
			if args[0] != "-" {
				f, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer f.Close()
				in = f
			}
			size, err := consumeCopy(cmd.Context(), in, "restored", func(r io.Reader) error {
				return fillNewDir(args[1], func(dir vfs.FS) error {
					if _, err := storage.Import(dir, r, storage.LogFileBytes(0)); err != nil {
						return err
					}
					return storage.ExpectEnd(r)
				})
			})
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Restored %s into %s.\n", humanize.Bytes(uint64(size)), printable(args[1]))
			}
			return err
		},
	}
}

// fillNewDir has fill write into an empty directory, and empties it again if that fails.
func fillNewDir(path string, fill func(vfs.FS) error) error {
	// The first look keeps a wrong directory from being locked and made private.
	if err := requireEmpty(path); err != nil {
		return err
	}
	dir, err := vfs.OpenDir(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := requireEmpty(path); err != nil {
		return err
	}
	if err = fill(dir); err != nil {
		names, _ := contents(path)
		for _, name := range names {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return err
}

func requireEmpty(path string) error {
	names, err := contents(path)
	if len(names) > 0 {
		return fmt.Errorf("%s is not empty: name a new directory", path)
	}
	return err
}

// contents lists a directory, but for what an empty volume or a lock leaves there.
func contents(path string) (names []string, err error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if e.Name() != vfs.LockName && e.Name() != "lost+found" {
			names = append(names, e.Name())
		}
	}
	return names, err
}
