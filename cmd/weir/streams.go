package main

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

func streamsCommand() *cobra.Command {
	return clientVerb(&cobra.Command{
		Use:     "streams [PATTERN]",
		Short:   "List streams, with their length and backlog",
		Example: "  weir streams 'orders:*'",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeNames(1),
	}, func(ctx context.Context, s session, args []string) error {
		s.streamColumns()
		err := s.eachStream(ctx, optionalArg(args, 0), func(stream admin.Stream) { s.row(stream, streamCells(stream)...) })
		if err == nil {
			s.ifEmpty("No streams.")
		}
		return err
	})
}

func (s session) eachStream(ctx context.Context, pattern string, visit func(admin.Stream)) error {
	keys, err := s.StreamKeys(ctx, pattern)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(keys, rowsPerBlock) {
		streams, err := s.Streams(ctx, chunk)
		if err != nil {
			return err
		}
		for _, stream := range streams {
			visit(stream)
		}
	}
	return nil
}

func (s session) streamColumns() {
	titles := []string{"STREAM", "LENGTH", "GROUPS", "MAX LAG", "PENDING"}
	if s.IsWeir() {
		titles = append(titles, "SIZE", "RETENTION")
	}
	s.columns(titles...)
}

func streamCells(s admin.Stream) []string {
	var lag, pending int64
	for _, g := range s.Groups {
		pending += g.Pending
		if lag != admin.Unknown && (g.Lag > lag || g.Lag == admin.Unknown) {
			lag = g.Lag
		}
	}
	cells := []string{s.Key, countCell(s.Length), countCell(int64(len(s.Groups))), countCell(lag), countCell(pending)}
	if s.Weir == nil {
		return cells
	}
	r, retention := s.Weir.Retention, new(settingList)
	retention.add(r.MaxAge != 0, "max-age", r.MaxAge)
	retention.add(r.MaxBytes != 0, "max-bytes", humanize.Bytes(uint64(r.MaxBytes)))
	retention.add(r.MaxLen != 0, "max-len", r.MaxLen)
	return append(cells, humanize.Bytes(uint64(s.Weir.Bytes)), retention.String())
}
