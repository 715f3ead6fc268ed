package engine

import (
	"errors"
	"fmt"
	"strings"
)

// Error is an error reply, word for word. The connection survives it.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an Error.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// A handler that returns one of these has not finished, and is run again.
var (
	errBlocked   = errors.New("waiting for data")
	errCold      = errors.New("waiting for a block on disk")
	errYield     = errors.New("letting others run")
	errSuspended = errors.New("waiting to be resumed")
)

// Unfinished reports whether an error asks for the command to be run again.
func Unfinished(err error) bool {
	return errors.Is(err, errBlocked) || errors.Is(err, errCold) || errors.Is(err, errYield) || errors.Is(err, errSuspended)
}

// replyText gives an error a code if it lacks one.
func replyText(err error) string {
	text := err.Error()
	if _, exact := errors.AsType[Error](err); exact {
		return text
	}
	if code, _, _ := strings.Cut(text, " "); strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return text
	}
	return "ERR " + text
}
