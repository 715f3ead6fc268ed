// Package httpaccess decides who may use the HTTP port. It holds no passwords
// or rules of its own: every caller gets a connection logged in as that
// caller, so the server's ACLs apply and HTTP never gives more than the
// protocol port. A Guard keeps foreign web pages out.
//
// Everything here is safe for concurrent use.
package httpaccess

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/dial"
)

const (
	// A connection outlives a change of password, so the server is asked again this often.
	verifyEvery = time.Second
	verifyLimit = 10 * time.Second
	idleLimit   = time.Minute
	maxLogins   = 256
)

var (
	// ErrUnauthorized means that the credentials are missing or wrong.
	ErrUnauthorized = errors.New("missing or wrong credentials")
	// ErrBusy means that too many different logins are in use.
	ErrBusy = errors.New("too many different logins in use: try again later")
)

// Credentials name a user of the server. The zero value is an anonymous caller.
type Credentials struct{ User, Password string }

// BasicAuth returns a request's Basic credentials, or the zero value.
func BasicAuth(r *http.Request) Credentials {
	user, password, _ := r.BasicAuth()
	return Credentials{user, password}
}

// normal gives the default user one spelling.
func (c Credentials) normal() Credentials {
	if c.User == "default" {
		c.User = ""
	}
	return c
}

// digest is the pool's map key, so that no lookup compares passwords.
func (c Credentials) digest() [sha256.Size]byte {
	return sha256.Sum256([]byte(strconv.Itoa(len(c.User)) + ":" + c.User + c.Password))
}

// Pool shares one client among all requests with the same credentials.
type Pool struct {
	option          valkey.ClientOption
	requirePassword bool

	mu     sync.Mutex
	logins map[[sha256.Size]byte]*login
	closed bool
}

type login struct {
	key   [sha256.Size]byte
	users int // guarded by Pool.mu, like idle
	idle  *time.Timer

	mu       sync.Mutex
	client   valkey.Client
	verified time.Time
	verdict  error
}

// NewPool returns a pool that connects with option, replacing its user name
// and password with each caller's. With requirePassword, a default user that
// needs no password is closed to callers.
func NewPool(option valkey.ClientOption, requirePassword bool) *Pool {
	return &Pool{option: option, requirePassword: requirePassword, logins: map[[sha256.Size]byte]*login{}}
}

// Acquire returns a client logged in with a caller's credentials. Call release
// once when done with it, and never close it. The error is ErrUnauthorized,
// ErrBusy, or the reason the server could not be reached.
func (p *Pool) Acquire(c Credentials) (client valkey.Client, release func(), err error) {
	// A default user with no password accepts any password, not only the empty one.
	if p.requirePassword && c.normal().User == "" {
		switch open, err := p.serverIsOpen(); {
		case err != nil:
			return nil, nil, err
		case open:
			return nil, nil, fmt.Errorf("%w: the server has no password, and with a token secret or protected mode this port then takes only tokens", ErrUnauthorized)
		}
	}
	return p.AcquireTrusted(c)
}

// AcquireTrusted is Acquire for credentials from the operator's own settings.
func (p *Pool) AcquireTrusted(c Credentials) (client valkey.Client, release func(), err error) {
	c = c.normal()
	l, err := p.hold(c.digest())
	if err != nil {
		return nil, nil, err
	}
	if client, err = l.verify(p.option, c); err != nil {
		p.release(l)
		return nil, nil, err
	}
	return client, func() { p.release(l) }, nil
}

// admitsAnonymous reports whether a caller needs no password.
func (p *Pool) admitsAnonymous() (bool, error) {
	if p.requirePassword {
		return false, nil
	}
	return p.serverIsOpen()
}

func (p *Pool) serverIsOpen() (bool, error) {
	_, release, err := p.AcquireTrusted(Credentials{})
	if errors.Is(err, ErrUnauthorized) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	release()
	return true, nil
}

// Close closes every client, including those in use.
func (p *Pool) Close() {
	p.mu.Lock()
	logins := p.logins
	p.logins, p.closed = nil, true
	p.mu.Unlock()
	for _, l := range logins {
		l.close()
	}
}

func (p *Pool) hold(key [sha256.Size]byte) (*login, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, valkey.ErrClosing
	}
	l := p.logins[key]
	if l == nil {
		if len(p.logins) >= maxLogins && !p.evict() {
			return nil, ErrBusy
		}
		l = &login{key: key}
		l.idle = time.AfterFunc(idleLimit, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.dropIfIdle(l)
		})
		p.logins[key] = l
	}
	l.users++
	return l, nil
}

func (p *Pool) release(l *login) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.users--; l.users == 0 && !p.closed {
		l.idle.Reset(idleLimit)
	}
}

func (p *Pool) evict() bool {
	for _, l := range p.logins {
		if p.dropIfIdle(l) {
			return true
		}
	}
	return false
}

func (p *Pool) dropIfIdle(l *login) bool {
	if l.users > 0 || p.logins[l.key] != l {
		return false
	}
	delete(p.logins, l.key)
	go l.close() // closing waits on the network, and p.mu is held
	return true
}

func (l *login) close() {
	l.idle.Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client != nil {
		l.client.Close()
	}
	l.client, l.verdict = nil, valkey.ErrClosing
}

// verify returns the client if the server has accepted c recently. Failures
// are remembered too, so waiting requests share one attempt.
func (l *login) verify(option valkey.ClientOption, c Credentials) (valkey.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.verified) >= verifyEvery && !errors.Is(l.verdict, valkey.ErrClosing) {
		if l.verdict = l.authenticate(option, c); IsLoginRefused(l.verdict) {
			l.verdict = ErrUnauthorized
		}
		l.verified = time.Now()
	}
	return l.client, l.verdict
}

func (l *login) authenticate(option valkey.ClientOption, c Credentials) error {
	if l.client == nil {
		option.Username, option.Password = c.User, c.Password
		client, err := dial.Connect(option)
		if err != nil {
			return err
		}
		l.client = client
	}
	if c.User == "" {
		c.User = "default"
	}
	ctx, cancel := context.WithTimeout(context.Background(), verifyLimit)
	defer cancel()
	// AUTH is safe to repeat, and as a read it is retried on a connection the server has dropped.
	return l.client.Do(ctx, l.client.B().Arbitrary("AUTH").Args(c.User, c.Password).ReadOnly()).Error()
}

// IsLoginRefused reports whether err is the server's refusal of a login.
func IsLoginRefused(err error) bool {
	var reply *valkey.ValkeyError
	if !errors.As(err, &reply) {
		return errors.Is(err, ErrUnauthorized)
	}
	return strings.HasPrefix(reply.Error(), "NOAUTH") || strings.HasPrefix(reply.Error(), "WRONGPASS")
}
