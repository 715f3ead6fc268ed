// Package metrics serves /metrics for Prometheus, for any server that package
// admin can inspect.
//
// A scrape logs in as its caller, so it reveals no more than that user could
// ask the server. The number of series and the length of each label are
// bounded. The handler keeps no state of its own.
package metrics

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/internal/monitor"
)

// Both are well inside Prometheus's default scrape timeout of 10 s.
const (
	surveyPatience = 3 * time.Second
	statsLimit     = 5 * time.Second
)

type handler struct {
	pool    *httpaccess.Pool
	monitor *monitor.Monitor
}

// New returns the handler for /metrics.
func New(pool *httpaccess.Pool, m *monitor.Monitor) http.Handler {
	return handler{pool, m}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	login := httpaccess.BasicAuth(r)
	stats, err := h.stats(r.Context(), login)
	if err != nil {
		refuse(w, err)
		return
	}
	// When the survey fails, weir_survey_ok says so and the rest still helps.
	report, _ := h.monitor.Latest(r.Context(), login, surveyPatience)

	registry := prometheus.NewRegistry()
	registry.MustRegister(scrape{stats, report, cmp.Or(r.URL.Query().Get("match"), "*")})
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (h handler) stats(ctx context.Context, login httpaccess.Credentials) (admin.Stats, error) {
	conn, release, err := h.pool.Acquire(login)
	if err != nil {
		return admin.Stats{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, statsLimit)
	defer cancel()
	client, err := admin.New(ctx, conn)
	if err != nil {
		return admin.Stats{}, err
	}
	return client.Stats(ctx)
}

func refuse(w http.ResponseWriter, err error) {
	var reply *valkey.ValkeyError
	switch {
	case httpaccess.IsLoginRefused(err):
		w.Header().Set("WWW-Authenticate", `Basic realm="weir", charset="UTF-8"`)
		httpaccess.WriteError(w, http.StatusUnauthorized, "unauthorized", err.Error())
	case !errors.As(err, &reply):
		httpaccess.WriteError(w, http.StatusServiceUnavailable, "unavailable", "the server cannot be reached")
	case admin.IsDenied(err):
		httpaccess.WriteError(w, http.StatusForbidden, "forbidden", err.Error())
	default:
		httpaccess.WriteError(w, http.StatusServiceUnavailable, "unavailable", err.Error())
	}
}
