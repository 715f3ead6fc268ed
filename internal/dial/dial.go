// Package dial turns a server URL into a client. Every part of Weir that is a
// client of the protocol connects through it, so that they all accept the
// same URLs:
//
//	redis://[user:password@]host[:port][/db]     one server, or any node of a Cluster
//	redis://host:port?addr=host:port             a Cluster, with more nodes to try
//	redis://host:26379?master_set=name           Sentinel; addr adds sentinels
//	rediss://host?tls_ca=ca.pem                  TLS; tls_cert and tls_key name a client certificate
//	unix:///path/to/socket[?db=n]
//
// A client never sends a write twice, and no error repeats a password.
package dial

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// Each blocked reader holds a connection, so the client's default of
	// 1 MiB of buffers a connection adds up.
	bufferBytes = 64 << 10
	// The client would otherwise retry a read for as long as a server is down.
	readRetries = 3
	// What the client says of a reply that starts with the H of "HTTP/1.1".
	httpReply = "unknown message type: 72"
	// The same of the W with which one member of a Weir cluster greets another.
	peerReply = "unknown message type: 87"
)

var (
	schemes        = []string{"redis", "rediss", "unix", "valkey", "valkeys"}
	commonParams   = []string{"addr", "client_name", "db", "dial_timeout", "master_set", "protocol", "write_timeout"}
	sentinelParams = []string{"sentinel_password", "sentinel_username"}
	tlsParams      = []string{"skip_verify", "tls_ca", "tls_cert", "tls_key"}
)

// Open connects to the server, Sentinel set or Cluster that the URL names.
func Open(rawURL string) (valkey.Client, error) {
	return OpenWith(rawURL, func(*valkey.ClientOption) {})
}

// OpenWith is Open for a caller that adjusts the client's options.
func OpenWith(rawURL string, adjust func(*valkey.ClientOption)) (valkey.Client, error) {
	opt, err := Option(rawURL)
	if err != nil {
		return nil, err
	}
	adjust(&opt)
	client, err := Connect(opt)
	if err != nil {
		return nil, connectError(opt, err)
	}
	return client, nil
}

// connectError names the server, and the remedy where the client's words hide it.
func connectError(opt valkey.ClientOption, err error) error {
	address := strings.Join(opt.InitAddress, ", ")
	if remedy := remedyFor(opt, err); remedy != "" {
		return fmt.Errorf("connect to %s: %s (%w)", address, remedy, err)
	}
	return fmt.Errorf("connect to %s: %w", address, err)
}

func remedyFor(opt valkey.ClientOption, err error) string {
	switch text := err.Error(); {
	case strings.Contains(text, "NOAUTH") && opt.Sentinel.MasterSet != "":
		return "the URL needs a password, as in redis://[user]:password@host?sentinel_password=password"
	case strings.Contains(text, "NOAUTH"):
		return "the URL needs a password, as in redis://[user]:password@host"
	case strings.Contains(text, "WRONGPASS") && opt.Password == "":
		return "the URL has a user and no password: a password alone needs a colon before it, as in redis://:password@host"
	case strings.HasSuffix(text, peerReply):
		return "that port is for the members of a cluster: use the node's own port, which is 6379 by default"
	case strings.HasSuffix(text, httpReply):
		return "that port speaks HTTP: use the port of the Redis protocol, which is 6379 by default"
	case opt.TLSConfig == nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return "the server hung up without a reply: if that port speaks TLS, use rediss://"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "that port does not speak TLS: use redis://, or the TLS port"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "the server's certificate is not trusted: name its authority with ?tls_ca=FILE"
	case strings.Contains(text, "tls: certificate required"):
		return "the server wants a client certificate: add tls_cert=FILE and tls_key=FILE to the URL"
	}
	return ""
}

// Option parses a URL.
func Option(rawURL string) (valkey.ClientOption, error) {
	opt, err := parse(rawURL)
	if err != nil {
		return valkey.ClientOption{}, fmt.Errorf("server URL: %w", err)
	}
	opt.DisableCache = true
	opt.ReadBufferEachConn = bufferBytes
	opt.WriteBufferEachConn = bufferBytes
	opt.BlockingPoolCleanup = time.Minute
	opt.RetryDelay = func(attempts int, _ valkey.Completed, _ error) time.Duration {
		if attempts > readRetries {
			return -1
		}
		return time.Duration(attempts-1) * 50 * time.Millisecond
	}
	return opt, nil
}

func parse(rawURL string) (opt valkey.ClientOption, err error) {
	// The errors of net/url quote their input, so they are not passed on.
	u, err := url.Parse(rawURL)
	if err != nil || u.Opaque != "" || u.Scheme == "" || u.Fragment != "" || (u.Scheme != "unix" && strings.Contains(u.Path, "@")) {
		return opt, errors.New("want redis://[user:password@]host[:port][/db], with special characters percent-encoded")
	}
	if !slices.Contains(schemes, u.Scheme) {
		return opt, fmt.Errorf("the scheme is %.20q: want redis://, rediss:// for TLS, or unix://", u.Scheme)
	}
	if u.Scheme == "unix" && (u.Host != "" || u.Path == "") {
		return opt, errors.New("a socket needs three slashes and its whole path, as in unix:///run/weir/weir.sock")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return opt, errors.New("malformed parameters: percent-encode special characters")
	}
	if opt, err = valkey.ParseURL(rawURL); err != nil {
		return opt, err
	}
	if err := checkParams(query, opt); err != nil {
		return opt, err
	}
	if opt.TLSConfig != nil {
		if err := loadCertificates(opt.TLSConfig, query); err != nil {
			return opt, err
		}
	}
	if opt.Sentinel.MasterSet != "" {
		opt.Sentinel.Username = query.Get("sentinel_username")
		opt.Sentinel.Password = query.Get("sentinel_password")
		opt.Sentinel.TLSConfig = opt.TLSConfig
		// Without polling, one missed announcement leaves the client on the old primary.
		opt.Sentinel.TopologyRefreshInterval = 5 * time.Second
	}
	return opt, nil
}

// checkParams refuses parameters that would have no effect.
func checkParams(query url.Values, opt valkey.ClientOption) error {
	for name := range query {
		switch {
		case slices.Contains(commonParams, name):
		case slices.Contains(tlsParams, name):
			if opt.TLSConfig == nil {
				return fmt.Errorf("%s needs a rediss:// URL", name)
			}
		case slices.Contains(sentinelParams, name):
			if opt.Sentinel.MasterSet == "" {
				return fmt.Errorf("%s needs master_set", name)
			}
		default:
			known := slices.Concat(commonParams, sentinelParams, tlsParams)
			return fmt.Errorf("unknown parameter %q (known: %s)", name, strings.Join(known, ", "))
		}
	}
	if p := query.Get("protocol"); p != "" && p != "2" && p != "3" {
		return fmt.Errorf("protocol is %q: want 2 or 3", p)
	}
	return nil
}

func loadCertificates(config *tls.Config, query url.Values) error {
	if path := query.Get("tls_ca"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("tls_ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("tls_ca: %s holds no PEM certificate", path)
		}
	}
	if query.Has("tls_cert") != query.Has("tls_key") {
		return errors.New("tls_cert and tls_key go together")
	}
	if query.Has("tls_cert") {
		cert, err := tls.LoadX509KeyPair(query.Get("tls_cert"), query.Get("tls_key"))
		if err != nil {
			return fmt.Errorf("tls_cert and tls_key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return nil
}
