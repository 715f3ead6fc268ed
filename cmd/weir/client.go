package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
)

const defaultURL = "redis://127.0.0.1:6379"

// session is what a client verb works with: a server, and standard output.
type session struct {
	*admin.Client
	*printer
}

// clientVerb completes cmd as a verb that talks to a server. It adds --url and
// --json, connects, calls run and flushes the output.
func clientVerb(cmd *cobra.Command, run func(ctx context.Context, s session, args []string) error) *cobra.Command {
	addURLFlag(cmd, anyServer)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := openAdmin(cmd.Context(), serverURL(cmd), dial.Open)
		if err != nil {
			return err
		}
		defer client.Conn().Close()
		out := newPrinter(cmd.OutOrStdout(), *asJSON)
		err = run(cmd.Context(), session{client, out}, args)
		return errors.Join(err, out.flush())
	}
	return cmd
}

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print one JSON object a line")
}

const anyServer = "server to use: Weir, Redis, Valkey or a cluster"

func addURLFlag(cmd *cobra.Command, help string) {
	// WEIR_URL is not the flag's default, because --help would show its password.
	cmd.Flags().String("url", "", help+" (default $WEIR_URL, or "+defaultURL+")")
}

func serverURL(cmd *cobra.Command) string {
	// An empty --url, as from an unset variable, must fail and not mean another server.
	if flag := cmd.Flag("url"); flag.Changed {
		return flag.Value.String()
	}
	return cmp.Or(os.Getenv("WEIR_URL"), defaultURL)
}

// connect calls open, and gives each way that it can fail its exit code.
func connect[Client any](url string, open func(url string) (Client, error)) (client Client, err error) {
	if _, err := dial.Option(url); err != nil {
		return client, &exitError{exitUsage, err}
	}
	if client, err = open(url); err != nil {
		return client, &exitError{exitUnreachable, err}
	}
	return client, nil
}

// openAdmin connects to a server. The caller closes the client's Conn.
func openAdmin(ctx context.Context, url string, open func(url string) (valkey.Client, error)) (*admin.Client, error) {
	conn, err := connect(url, open)
	if err != nil {
		return nil, err
	}
	client, err := admin.New(ctx, conn)
	if err != nil {
		conn.Close()
		return nil, &exitError{exitUnreachable, err}
	}
	return client, nil
}

// completeNames completes a verb's first argument with a stream, and its
// second, if it takes two, with a group.
func completeNames(arguments int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= arguments {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		var offers []string
		for _, name := range candidateNames(ctx, serverURL(cmd), args) {
			// Completion scripts evaluate what they are offered.
			if strings.HasPrefix(name, prefix) && admin.ShellWords(name) == name {
				offers = append(offers, name)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// candidateNames drops errors, which have no place at a shell's prompt.
func candidateNames(ctx context.Context, url string, args []string) (names []string) {
	client, err := openAdmin(ctx, url, dial.Open)
	if err != nil {
		return nil
	}
	defer client.Conn().Close()
	if len(args) == 0 {
		names, _ = client.StreamKeys(ctx, "")
		return names
	}
	stream, _ := client.Stream(ctx, args[0])
	for _, g := range stream.Groups {
		names = append(names, g.Name)
	}
	return names
}

// optionalArg returns args[i], or "" if there is none.
func optionalArg(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// warn tells the user something on standard error, apart from the results.
func warn(cmd *cobra.Command, message string) { cmd.PrintErrln("weir:", printable(message)) }
