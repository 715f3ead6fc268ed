package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/httpaccess"
)

// gatewaySettings are the server's settings that apply to a gateway alone. An
// empty value or help is the same as the server's.
var gatewaySettings = []struct{ name, value, help string }{
	{name: "bind"},
	{name: "http-port", value: "8379", help: "Port to listen on."},
	{name: "http-origins"},
	{name: "http-hosts"},
	{name: "http-token-secret"},
	{name: "protected-mode", help: "Beyond loopback, admit only token holders while the server has no password."},
	{name: "tls-cert-file", help: "Certificate chain, in PEM; turns on HTTPS."},
	{name: "tls-key-file"},
	{name: "tls-ca-cert-file", help: "Require client certificates from these authorities, in PEM."},
	{name: "loglevel"},
}

func gatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve the HTTP API and dashboard in front of Weir, Redis, Valkey or a cluster",
		Long: `Serve the HTTP API, dashboard and metrics in front of another server. The
gateway keeps no state, so several can run behind a load balancer.

Callers log in with their own password. The one in --url is used only for
token holders. Each flag can also be a variable: --http-port is WEIR_HTTP_PORT.`,
		Example: "  weir gateway --url redis://127.0.0.1:6379 --http-origins https://app.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := gatewayOptions(cmd)
			if err != nil {
				return &exitError{exitUsage, err}
			}
			stopProfile, err := tuneProcess()
			if err != nil {
				return err
			}
			defer stopProfile()
			g, err := gateway.Start(options, options.Settings.HTTP.Port)
			if err != nil {
				return err
			}
			defer g.Close()
			options.Logger.Info("gateway ready", "http", g.URL(), "server", strings.Join(options.Server.InitAddress, ","))
			<-cmd.Context().Done()
			return nil
		},
	}
	addURLFlag(cmd, anyServer)
	for _, s := range gatewaySettings {
		shared := config.Lookup(s.name)
		config.AddFlag(cmd.Flags(), s.name, cmp.Or(s.value, shared.Default), cmp.Or(s.help, shared.Help))
	}
	return cmd
}

func gatewayOptions(cmd *cobra.Command) (o gateway.Options, err error) {
	o.Settings = config.Default()
	for _, s := range gatewaySettings {
		if err := o.Settings.Set(s.name, settingValue(cmd, s.name)); err != nil {
			return o, err
		}
	}
	if o.Settings.HTTP.Port <= 0 {
		return o, errors.New("http-port must be a port number")
	}
	if tls := &o.Settings.TLS; tls.CertFile != "" || tls.KeyFile != "" || tls.CAFile != "" {
		if tls.CertFile == "" || tls.KeyFile == "" {
			return o, errors.New("HTTPS needs both tls-cert-file and tls-key-file")
		}
		tls.Port = o.Settings.HTTP.Port
		if tls.CAFile == "" {
			if err := o.Settings.Set("tls-auth-clients", "no"); err != nil {
				return o, fmt.Errorf("HTTPS: %w", err)
			}
		}
	}
	if o.Server, err = dial.Option(serverURL(cmd)); err != nil {
		return o, err
	}
	login := httpaccess.Credentials{User: o.Server.Username, Password: o.Server.Password}
	o.TokenLogin = func() httpaccess.Credentials { return login }
	o.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: o.Settings.LogLevel}))
	return o, nil
}

// settingValue returns a setting's flag if it was given, else its variable,
// else the flag's default.
func settingValue(cmd *cobra.Command, name string) string {
	flag := cmd.Flag(name)
	if flag.Changed {
		return flag.Value.String()
	}
	return cmp.Or(config.Lookup(name).FromEnvironment(os.Getenv), flag.DefValue)
}
