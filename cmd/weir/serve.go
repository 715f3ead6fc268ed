package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/broker"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/version"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [FILE]",
		Short: "Run the broker",
		Long: `Run the broker.

Settings come from FILE, in redis.conf syntax, then from variables such as
WEIR_MAX_DISK, then from flags. Each overrides those before it.`,
		Example: `  weir serve
  WEIR_REQUIREPASS=secret weir serve --bind 0.0.0.0 --dir /var/lib/weir
  weir serve /etc/redis/redis.conf`,
		Args: cobra.MaximumNArgs(1),
		RunE: serve,
	}
	config.AddFlags(cmd.Flags())
	return cmd
}

// loadSettings also returns the file's settings that have no effect.
func loadSettings(cmd *cobra.Command, args []string) (cfg config.Config, ignored []string, err error) {
	cfg = config.Default()
	if len(args) == 1 {
		if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
			return cfg, nil, exitErrorf(exitUsage, "%s is a directory, not a config file: name the data directory with --dir", args[0])
		}
		if ignored, err = cfg.LoadFile(args[0]); err != nil {
			return cfg, nil, err
		}
	}
	if err := cfg.LoadEnvironment(os.Getenv); err != nil {
		return cfg, nil, err
	}
	if err := cfg.LoadFlags(cmd.Flags()); err != nil {
		return cfg, nil, &exitError{exitUsage, err}
	}
	return cfg, ignored, nil
}

// warnOfSurprises names what someone who brings a Redis setup might not expect.
func warnOfSurprises(logger *slog.Logger, cfg *config.Config, ignored []string) {
	if len(ignored) > 0 {
		logger.Warn("these settings have no effect in Weir", "settings", strings.Join(ignored, " "))
	}
	// Only a warning: Kubernetes sets variables such as WEIR_SERVICE_HOST by itself.
	unknown := slices.DeleteFunc(config.UnknownVariables(os.Environ()), func(name string) bool {
		return name == "WEIR_URL" || name == "WEIR_CPU_PROFILE"
	})
	if len(unknown) > 0 {
		logger.Warn("these variables name no setting, and have no effect", "variables", strings.Join(unknown, " "))
	}
	if cfg.TLS.CertFile != "" && cfg.TLS.Port == 0 && !cfg.Cluster.TLS {
		logger.Warn("tls-cert-file has no effect, and nothing is encrypted: set tls-port")
	}
	if cfg.AppendFsync == config.FsyncEverySec {
		logger.Warn("appendfsync is everysec: a power cut can lose the last second of confirmed writes")
	}
	for _, name := range []string{"dump.rdb", "appendonlydir", "appendonly.aof"} {
		path := filepath.Join(cfg.Dir, name)
		if _, err := os.Stat(path); err == nil {
			logger.Warn("Redis's data files are not loaded: copy their data with weir migrate", "path", path)
		}
	}
}

func serve(cmd *cobra.Command, args []string) error {
	cfg, ignored, err := loadSettings(cmd, args)
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: cfg.LogLevel}))
	warnOfSurprises(logger, &cfg, ignored)
	spareProcessors()
	stopProfile, err := tuneProcess()
	if err != nil {
		return err
	}
	defer stopProfile()

	b, err := broker.Start(cfg, logger)
	if err != nil {
		return err
	}
	logger.Info("ready", "version", version.Weir, "address", strings.Join(b.URLs(), " "), "http", b.HTTPURL(), "dir", cfg.Dir)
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
