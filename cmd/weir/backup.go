package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/valkey-io/valkey-go"
	"golang.org/x/term"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/vfs"
)

const copyBufferBytes = 1 << 20

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a consistent copy of a running Weir server",
		Long: `Save everything that the server had confirmed when the command began, while it
goes on serving. The copy is checked as it arrives, and gets its name only once
it is whole and on disk. FILE must not exist; - means standard output.`,
		Example: "  weir backup monday.weir --url redis://broker:6379",
		Args:    cobra.ExactArgs(1),
	}
	addURLFlag(cmd, "Weir server to copy")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		if path == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
			return exitErrorf(exitUsage, "a backup is not for a terminal: name a file, or redirect the output")
		}
		client, err := openAdmin(cmd.Context(), serverURL(cmd), dial.Open)
		if err != nil {
			return err
		}
		defer client.Conn().Close()
		if !client.IsWeir() {
			return fmt.Errorf("backup: %w; weir migrate copies from other servers", admin.ErrNeedsWeir)
		}
		var size int64
		save := func(w io.Writer) (err error) {
			size, err = download(cmd.Context(), client.Conn(), w)
			return err
		}
		if path == "-" {
			return save(cmd.OutOrStdout())
		}
		if err := writeNewFile(path, save); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Saved %s to %s.\n", humanize.Bytes(uint64(size)), printable(path))
		return err
	}
	return cmd
}

// download copies a backup from the server, checking it on the way.
func download(ctx context.Context, conn valkey.Client, w io.Writer) (bytes int64, err error) {
	r, pipe := io.Pipe()
	defer r.Close()
	// The client does not watch its context while it streams.
	defer context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })()
	go func() {
		reply := conn.DoStream(ctx, conn.B().Arbitrary("WEIR.BACKUP").Blocking())
		_, err := reply.WriteTo(pipe)
		if _, refused := valkey.IsValkeyErr(err); refused {
			err = fmt.Errorf("WEIR.BACKUP: %w", err)
		} else if err != nil {
			err = fmt.Errorf("the backup broke off (%v): see the server's log", err) //nolint:errorlint // io.EOF must not pass for the copy's end
		}
		pipe.CloseWithError(err)
	}()
	return consumeCopy(ctx, io.TeeReader(r, w), "saved", storage.VerifyExport)
}

// consumeCopy passes a backup to use, showing progress.
func consumeCopy(ctx context.Context, r io.Reader, verb string, use func(io.Reader) error) (bytes int64, err error) {
	meter := &meteredReader{ctx: ctx, r: r}
	defer startStatusLine(func() string { return humanize.Bytes(uint64(meter.bytes.Load())) + " " + verb }).stop()
	err = use(bufio.NewReaderSize(meter, copyBufferBytes))
	return meter.bytes.Load(), err
}

type meteredReader struct {
	ctx   context.Context
	r     io.Reader
	bytes atomic.Int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.bytes.Add(int64(n))
	return n, err
}

// writeNewFile makes a private file that appears whole and durable, or not at all.
func writeNewFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists: choose another name", path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return vfs.SyncDir(filepath.Dir(path))
}
