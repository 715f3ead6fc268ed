package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// TLS holds the tls-* settings.
type TLS struct {
	Port                   int
	CertFile, KeyFile      string
	CAFile, CADir          string
	ClientAuth             tls.ClientAuthType
	MinVersion, MaxVersion uint16
}

var tlsAuthClients = choice(func(c *Config) *tls.ClientAuthType { return &c.TLS.ClientAuth },
	option[tls.ClientAuthType]{"no", tls.NoClientCert},
	option[tls.ClientAuthType]{"yes", tls.RequireAndVerifyClientCert},
	option[tls.ClientAuthType]{"optional", tls.VerifyClientCertIfGiven})

var tlsVersionNames = map[uint16]string{tls.VersionTLS12: "TLSv1.2", tls.VersionTLS13: "TLSv1.3"}

func getTLSProtocols(c *Config) string {
	if c.TLS.MinVersion == c.TLS.MaxVersion {
		return tlsVersionNames[c.TLS.MinVersion]
	}
	return tlsVersionNames[c.TLS.MinVersion] + " " + tlsVersionNames[c.TLS.MaxVersion]
}

func setTLSProtocols(c *Config, text string) error {
	var low, high uint16 = tls.VersionTLS13, tls.VersionTLS12
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		switch word {
		case "tlsv1.2":
			low = tls.VersionTLS12
		case "tlsv1.3":
			high = tls.VersionTLS13
		default:
			return errors.New("only TLSv1.2 and TLSv1.3 are supported")
		}
	}
	c.TLS.MinVersion, c.TLS.MaxVersion = min(low, high), max(low, high) // naming none allows both
	return nil
}

func (t *TLS) validate() error {
	switch {
	case t.Port == 0:
		return nil
	case t.CertFile == "" || t.KeyFile == "":
		return errors.New("tls-port needs tls-cert-file and tls-key-file")
	case t.ClientAuth != tls.NoClientCert && t.CAFile == "" && t.CADir == "":
		return errors.New("checking client certificates needs tls-ca-cert-file or tls-ca-cert-dir; to go without, set tls-auth-clients to no")
	}
	return nil
}

// ServerConfig loads the certificates. It returns nil if TLS is off.
func (t *TLS) ServerConfig() (*tls.Config, error) {
	if err := t.validate(); err != nil || t.Port == 0 {
		return nil, err
	}
	pair := &keyPair{certFile: t.CertFile, keyFile: t.KeyFile}
	if _, err := pair.current(nil); err != nil {
		return nil, err
	}
	authorities, err := t.authorities()
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		GetCertificate: pair.current,
		ClientAuth:     t.ClientAuth,
		ClientCAs:      authorities,
		MinVersion:     t.MinVersion,
		MaxVersion:     t.MaxVersion,
	}, nil
}

// authorities never returns a nil pool, which would trust the system's roots.
func (t *TLS) authorities() (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		}
		if !pool.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls-ca-cert-file: no PEM certificate in %s", t.CAFile)
		}
	}
	if t.CADir != "" {
		files, err := os.ReadDir(t.CADir)
		if err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
		found := false
		for _, file := range files {
			// Such directories also hold subdirectories, keys and dead links.
			pem, _ := os.ReadFile(filepath.Join(t.CADir, file.Name()))
			found = pool.AppendCertsFromPEM(pem) || found
		}
		if !found {
			return nil, fmt.Errorf("tls-ca-cert-dir: no readable PEM certificate in %s", t.CADir)
		}
	}
	return pool, nil
}

// keyPair follows a certificate on disk, so that renewing it needs no restart.
type keyPair struct {
	certFile, keyFile string

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

func (p *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var modified time.Time
	if info, err := os.Stat(p.certFile); err == nil {
		modified = info.ModTime()
	}
	if p.loaded != nil && modified.Equal(p.modified) {
		return p.loaded, nil
	}
	// Midway through a renewal the two files disagree; the old pair serves until they agree.
	if cert, err := tls.LoadX509KeyPair(p.certFile, p.keyFile); err == nil {
		p.loaded, p.modified = &cert, modified
	} else if p.loaded == nil {
		return nil, fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	return p.loaded, nil
}
