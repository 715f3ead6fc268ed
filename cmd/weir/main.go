// Command weir runs the broker and the tools that go with it. Each verb has
// its own file.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

// Exit codes, as docs/cli.md lists them.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitUnreachable = 3
	exitNotFound    = 4
	exitAttention   = 5
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop. A second one ends the process.
	context.AfterFunc(ctx, stop)
	root := rootCommand()
	classifyErrors(root)
	showUsage(root)
	verb, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	for line := range strings.Lines("weir: " + err.Error()) {
		fmt.Fprintln(os.Stderr, printable(strings.TrimSpace(line)))
	}
	// Errors that no verb returned are cobra's, about the command line.
	code := exitUsage
	if coded := new(exitError); errors.As(err, &coded) {
		code = coded.code
	}
	if code == exitUsage {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", verb.CommandPath())
	}
	os.Exit(code)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "A durable message broker that speaks the Redis protocol",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		addCommand(),
		backupCommand(),
		checkCommand(),
		clusterCommand(),
		deadCommand(),
		demoCommand(),
		doctorCommand(),
		gatewayCommand(),
		groupCommand(),
		groupsCommand(),
		migrateCommand(),
		pendingCommand(),
		publishCommand(),
		restoreCommand(),
		serveCommand(),
		streamCommand(),
		streamsCommand(),
		subscribeCommand(),
		tailCommand(),
		tokenCommand(),
		versionCommand(),
		workCommand(),
	)
	return root
}

// exitError is an error that chooses the exit code.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

func exitErrorf(code int, format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

// classifyErrors gives an exit code to every error that a verb returns.
func classifyErrors(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		classifyErrors(sub)
	}
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		switch {
		case err == nil, errors.As(err, new(*exitError)):
			return err
		case errors.Is(err, context.Canceled):
			return &exitError{exitInterrupted, err}
		case errors.Is(err, admin.ErrNotFound):
			return &exitError{exitNotFound, err}
		}
		return &exitError{exitFailure, err}
	}
}

// showUsage has each verb answer the wrong arguments with those that it takes.
func showUsage(cmd *cobra.Command) {
	forms := "\nUsage: " + cmd.UseLine()
	if cmd.HasSubCommands() {
		forms = ""
	}
	for _, sub := range cmd.Commands() {
		showUsage(sub)
		forms += "\nUsage: " + sub.UseLine()
	}
	check := cmd.Args
	if check == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%w%s", err, forms)
		}
		return nil
	}
}

// verbFamily returns a verb that only holds others.
func verbFamily(name, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(verbs...)
	return cmd
}
