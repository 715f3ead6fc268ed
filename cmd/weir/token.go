package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/gateway"
)

func tokenCommand() *cobra.Command {
	var (
		scope   gateway.Scope
		subject string
		life    time.Duration
	)
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print a short-lived token with which a browser can use the HTTP API",
		Long: `Print a short-lived token with which a browser can use the HTTP API. It allows
only the streams and channels named, by glob patterns. No server is contacted.`,
		Example: "  weir token --read 'orders:42' --read 'news:*' --publish 'chat.*' --ttl 15m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(scope.Streams.Read)+len(scope.Streams.Write)+len(scope.Channels.Read)+len(scope.Channels.Write) == 0 {
				return exitErrorf(exitUsage, "the token would allow nothing: give --read, --write, --subscribe or --publish")
			}
			secret := settingValue(cmd, "http-token-secret")
			if secret == "" {
				return exitErrorf(exitUsage, "set WEIR_HTTP_TOKEN_SECRET to the server's http-token-secret")
			}
			token, err := gateway.MintToken(secret, subject, scope, life)
			if err != nil {
				return &exitError{exitUsage, err}
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&scope.Streams.Read, "read", nil, "`pattern` of streams to read (repeatable)")
	flags.StringArrayVar(&scope.Streams.Write, "write", nil, "`pattern` of streams to append to (repeatable)")
	flags.StringArrayVar(&scope.Channels.Read, "subscribe", nil, "`pattern` of channels to follow (repeatable)")
	flags.StringArrayVar(&scope.Channels.Write, "publish", nil, "`pattern` of channels to publish to (repeatable)")
	flags.StringVar(&subject, "subject", "", "who the token is for; keeps their idempotency keys apart from others'")
	flags.DurationVar(&life, "ttl", 15*time.Minute, "how long the token lasts, up to 24h")
	flags.String("http-token-secret", "", "the gateway's secret (default $WEIR_HTTP_TOKEN_SECRET)")
	return cmd
}
