package dashboard

import (
	"context"
	"errors"
	"net/http"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/httpaccess"
)

// apiError is a failure as the browser is told of it.
type apiError struct {
	status        int
	code, message string
}

func (e *apiError) Error() string { return e.message }

var (
	errNoRoute         = &apiError{http.StatusNotFound, "not_found", "there is nothing at this path for this method"}
	errNoSessionHeader = &apiError{http.StatusForbidden, "forbidden", "the " + sessionHeader + " header is missing"}
	errTooManyListen   = &apiError{http.StatusTooManyRequests, "busy", "Too many people are listening to channels here. Try again later."}
)

func badInput(err error) error {
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		return &apiError{http.StatusRequestEntityTooLarge, "too_large", "The dashboard takes at most 4 MiB at once."}
	}
	return &apiError{http.StatusBadRequest, "bad_request", err.Error()}
}

func classify(err error) *apiError {
	var known *apiError
	var reply *valkey.ValkeyError
	switch {
	case errors.As(err, &known):
		return known
	case httpaccess.IsLoginRefused(err):
		return &apiError{http.StatusUnauthorized, "unauthorized", "Wrong user or password."}
	case admin.IsDenied(err):
		return &apiError{http.StatusForbidden, "forbidden", err.Error()}
	case errors.Is(err, admin.ErrNotFound):
		return &apiError{http.StatusNotFound, "not_found", err.Error()}
	case errors.Is(err, admin.ErrNeedsWeir), errors.As(err, &reply):
		return &apiError{http.StatusBadRequest, "refused", err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return &apiError{http.StatusGatewayTimeout, "timeout", "The server did not finish in time. Part of the action may have been done."}
	case errors.Is(err, httpaccess.ErrBusy):
		return &apiError{http.StatusServiceUnavailable, "busy", err.Error()}
	}
	// The cause can name an internal address, and the caller may be a stranger.
	return &apiError{http.StatusServiceUnavailable, "unavailable", "The server cannot be reached."}
}

func writeError(w http.ResponseWriter, err error) {
	e := classify(err)
	httpaccess.WriteError(w, e.status, e.code, e.message)
}
