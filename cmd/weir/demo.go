package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/demo"
	"github.com/weir/weir/internal/dial"
)

const demoWelcome = `Dashboard: %s

In another terminal, try:
  export WEIR_URL=%s
  weir groups
  weir tail orders --follow
  weir dead list orders
  weir doctor

Ctrl-C stops the broker and deletes its data.

`

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Start a throwaway broker with sample traffic, and show its dashboard",
		Long:  "Start a throwaway broker on free loopback ports, with sample traffic, a worker\nthat crashes and a poison message, and print the dashboard's address.",
		Args:  cobra.NoArgs,
	}
	httpPort := cmd.Flags().String("http-port", "auto", "`port` of the dashboard; auto takes a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		dir, err := os.MkdirTemp("", "weir-demo-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
		broker, err := weir.Open(weir.Options{
			Dir:      dir,
			Settings: map[string]string{"http-port": *httpPort},
			Logger:   slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, broker.Close()) }()
		client, err := openAdmin(cmd.Context(), broker.URL(), dial.Open)
		if err != nil {
			return err
		}
		defer client.Conn().Close()
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, demoWelcome, broker.HTTPURL(), broker.URL())
		return demo.Run(cmd.Context(), client, func(event string) { fmt.Fprintln(out, printable(event)) })
	}
	return cmd
}
