package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/httpaccess"
)

// problem is an error as a caller sees it.
type problem struct {
	status  int
	code    string
	message string
}

func (p *problem) Error() string { return p.message }

// appendJSON appends the member "error".
func (p *problem) appendJSON(b []byte) []byte {
	b = appendText(append(b, `"error":{"code":`...), p.code)
	return append(appendText(append(b, `,"message":`...), strings.ToValidUTF8(p.message, "\uFFFD")), '}')
}

var (
	errExpired     = &problem{http.StatusUnauthorized, "token_expired", "the token has expired"}
	errShutdown    = &problem{http.StatusServiceUnavailable, "shutting_down", "the gateway is shutting down: reconnect"}
	errUnavailable = &problem{http.StatusServiceUnavailable, "unavailable", "the server cannot be reached"}
	errUnknown     = &problem{http.StatusBadGateway, "outcome_unknown", "the server's reply was lost: the write may or may not have happened"}
)

func badRequest(format string, args ...any) *problem {
	return &problem{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

func tooLarge(format string, args ...any) *problem {
	return &problem{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf(format, args...)}
}

func unauthorized(message string) *problem {
	return &problem{http.StatusUnauthorized, "unauthorized", message}
}

// explain translates any error for a caller. Network errors name internal
// addresses, so their text is not passed on.
func explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if httpaccess.IsLoginRefused(err) {
		return unauthorized(err.Error())
	}
	if errors.Is(err, httpaccess.ErrBusy) {
		return &problem{http.StatusServiceUnavailable, "unavailable", err.Error()}
	}
	reply, ok := errors.AsType[*valkey.ValkeyError](err)
	if !ok {
		return errUnavailable
	}
	text := reply.Error()
	switch code, _, _ := strings.Cut(text, " "); {
	case code == "NOPERM" || strings.Contains(text, "ACL failure"):
		return &problem{http.StatusForbidden, "forbidden", text}
	case code == "WRONGTYPE":
		return &problem{http.StatusConflict, "wrong_type", "the key holds something other than a stream"}
	case code == "OOM" || code == "DISKFULL":
		return &problem{http.StatusInsufficientStorage, "full", text}
	}
	return &problem{http.StatusServiceUnavailable, "unavailable", text}
}

// explainWrite is explain for a command that may have run before the connection broke.
func explainWrite(err error) *problem {
	if p := explain(err); p != errUnavailable {
		return p
	}
	return errUnknown
}

func writeProblem(w http.ResponseWriter, p *problem) {
	switch p.status {
	case http.StatusUnauthorized:
		// Offering Basic would make browsers prompt for a password, and then send it by themselves.
		w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	httpaccess.WriteError(w, p.status, p.code, p.message)
}
