package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/broker"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/version"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the broker",
		Args:  cobra.NoArgs,
		RunE:  serve,
	}
	config.AddFlags(cmd.Flags())
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	cfg := config.Default()
	if err := cfg.LoadEnvironment(os.Getenv); err != nil {
		return err
	}
	if err := cfg.LoadFlags(cmd.Flags()); err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: cfg.LogLevel}))
	stopProfile, err := tuneProcess()
	if err != nil {
		return err
	}
	defer stopProfile()

	b, err := broker.Start(cfg, logger)
	if err != nil {
		return err
	}
	logger.Info("ready", "version", version.Weir, "address", b.Addr(), "http", b.HTTPURL(), "dir", cfg.Dir)
	select {
	case <-cmd.Context().Done():
	case <-b.Done():
	}
	if err := b.Close(); err != nil {
		return err
	}
	logger.Info("stopped")
	return nil
}
