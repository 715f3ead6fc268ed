package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/dashboard"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/monitor"
)

const (
	maxHeaderBytes = 32 << 10
	writeTimeout   = time.Minute // for one delivery
	idleTimeout    = 2 * time.Minute
	commandTimeout = 30 * time.Second
	// closeGrace is how long requests and farewells may take once a token or the gateway has ended.
	closeGrace = 2 * time.Second
	// On a cluster, each followed slot holds a connection.
	maxBlockingConnections = 20_000
)

// timing holds the intervals that tests shorten.
type timing struct {
	header    time.Duration // for a request's headers
	request   time.Duration // for its headers and body
	heartbeat time.Duration
	recheck   time.Duration // how long a deleted stream can go unnoticed
	linger    time.Duration // how long a stream is read after its last follower
}

var defaultTiming = timing{
	header: 10 * time.Second, request: 30 * time.Second,
	heartbeat: 15 * time.Second, recheck: 5 * time.Second, linger: 10 * time.Second,
}

// Options configure a gateway.
type Options struct {
	// Settings gives the http-* and tls-* settings, bind and protected-mode.
	Settings config.Config
	// Server says how to connect. Its user name and password are not used.
	Server valkey.ClientOption
	// TokenLogin returns the login that token holders act under, within their scope.
	TokenLogin func() httpaccess.Credentials
	Logger     *slog.Logger
}

// Gateway is an HTTP server in front of a Redis-protocol server.
type Gateway struct {
	options Options
	timing  timing
	url     string
	pool    *httpaccess.Pool
	hubs    *hubs
	server  *http.Server

	// serving ends when Close begins, and alive when its grace runs out.
	serving, alive context.Context
	stopServing    context.CancelCauseFunc
	kill           context.CancelFunc

	admitMu    sync.RWMutex // orders callers.Add before Close's callers.Wait
	callers    sync.WaitGroup
	accepting  sync.WaitGroup
	lastOutage atomic.Int64
}

// Start listens on a port of the bind addresses, or with 0 on any that is free,
// and serves until Close. It connects to the server only when a request needs it.
func Start(o Options, port int) (*Gateway, error) {
	listeners, err := o.Settings.ListenTCP(port)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("http-port: %w: choose another", err)
	}
	if err != nil {
		return nil, fmt.Errorf("http-port: %w", err)
	}
	if len(listeners) == 0 {
		return nil, errors.New("http-port: this machine has none of the bind addresses")
	}
	return start(o, defaultTiming, listeners)
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		l.Close()
	}
}

func start(o Options, t timing, listeners []net.Listener) (*Gateway, error) {
	o.Server.BlockingPoolSize = maxBlockingConnections
	// A token's scope would restrict nothing if its holder could just leave it out.
	requirePassword := o.Settings.NeedsPassword() || o.Settings.HTTP.TokenSecret != ""
	g := &Gateway{options: o, timing: t, pool: httpaccess.NewPool(o.Server, requirePassword)}
	guard, guardErr := httpaccess.NewGuard(g.pool, o.Settings.HTTP.Origins, o.Settings.HTTP.Hosts)
	tlsConfig, err := o.Settings.TLS.ServerConfig()
	if secret := o.Settings.HTTP.TokenSecret; secret != "" {
		err = errors.Join(err, checkSecret(secret))
	}
	if err := errors.Join(err, guardErr); err != nil {
		closeAll(listeners)
		return nil, err
	}
	g.serving, g.stopServing = context.WithCancelCause(context.Background())
	g.alive, g.kill = context.WithCancel(context.Background())
	g.hubs = newHubs(g.serving, t)
	g.server = &http.Server{
		Handler:           g.handler(guard),
		TLSConfig:         tlsConfig,
		ReadHeaderTimeout: t.header,
		ReadTimeout:       t.request,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(o.Logger.Handler(), slog.LevelDebug),
	}
	scheme, serve := "http://", g.server.Serve
	if tlsConfig != nil {
		scheme, serve = "https://", func(l net.Listener) error { return g.server.ServeTLS(l, "", "") }
	}
	g.url = scheme + listeners[0].Addr().String()
	for _, l := range listeners {
		g.accepting.Go(func() {
			if err := serve(l); !errors.Is(err, http.ErrServerClosed) {
				o.Logger.Error("HTTP has stopped listening", "address", l.Addr().String(), "error", err)
			}
		})
	}
	return g, nil
}

func (g *Gateway) handler(guard *httpaccess.Guard) http.Handler {
	watcher := monitor.New(g.pool)
	mux := http.NewServeMux()
	mux.Handle("/v1/", guard.CORS(g.api()))
	mux.HandleFunc("GET /healthz", serveOK)
	mux.HandleFunc("GET /readyz", g.serveReady)
	mux.Handle("GET /metrics", guard.SameOrigin(metrics.New(g.pool, watcher)))
	mux.Handle("/", guard.SameOrigin(g.untilClose(dashboard.New(g.pool, watcher))))
	return mux
}

// untilClose ends a request's context when Close begins, for handlers that stream.
func (g *Gateway) untilClose(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(g.serving, cancel)()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// URL returns the first address that the gateway listens on, such as http://127.0.0.1:8379.
func (g *Gateway) URL() string { return g.url }

// Close tells followers to reconnect, gives other requests a moment to finish,
// and drops whatever remains.
func (g *Gateway) Close() {
	g.admitMu.Lock()
	g.stopServing(errShutdown)
	g.admitMu.Unlock()
	defer g.kill()
	defer time.AfterFunc(closeGrace, g.kill).Stop()
	if err := g.server.Shutdown(g.alive); err != nil {
		g.server.Close()
	}
	g.accepting.Wait()
	g.callers.Wait()
	g.hubs.pumps.Wait()
	g.pool.Close()
}

// admit counts a caller in, unless the gateway is closing.
func (g *Gateway) admit() bool {
	g.admitMu.RLock()
	defer g.admitMu.RUnlock()
	if g.serving.Err() != nil {
		return false
	}
	g.callers.Add(1)
	return true
}

// logOutage records, at most once in ten seconds, why callers are being turned away.
func (g *Gateway) logOutage(err error) {
	if period := time.Now().Unix() / 10; g.lastOutage.Swap(period) != period {
		g.options.Logger.Warn("HTTP requests cannot reach the server", "error", err)
	}
}

func serveOK(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, func(b []byte) []byte { return append(b, `{"status":"ok"}`...) })
}

// serveReady reports whether the server answers, if only to ask for a password.
func (g *Gateway) serveReady(w http.ResponseWriter, r *http.Request) {
	client, release, err := g.pool.AcquireTrusted(g.options.TokenLogin())
	if err == nil {
		defer release()
		ctx, cancel := context.WithTimeout(r.Context(), closeGrace)
		defer cancel()
		err = client.Do(ctx, client.B().Ping().Build()).Error()
	}
	if err != nil && explain(err).status == http.StatusServiceUnavailable {
		g.logOutage(err)
		writeProblem(w, errUnavailable)
		return
	}
	serveOK(w, r)
}
