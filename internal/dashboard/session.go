package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/httpaccess"
)

const (
	// sessionHeader carries the token. A cookie would also go to every other
	// port of this host, and along with requests that other pages cause.
	sessionHeader   = "Weir-Session"
	sessionLifetime = 12 * time.Hour
	maxSessions     = 1000
	maxLoginBytes   = 4096
)

// sessions remembers who logged in. The zero value is empty.
type sessions struct {
	mu sync.Mutex
	// byToken is keyed by digest, so that no lookup compares tokens.
	byToken map[[sha256.Size]byte]session
}

type session struct {
	login   httpaccess.Credentials
	expires time.Time
}

// open starts a session, ending the oldest one if there are too many.
func (s *sessions) open(login httpaccess.Credentials) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byToken == nil {
		s.byToken = map[[sha256.Size]byte]session{}
	}
	expires := time.Now().Add(sessionLifetime)
	if len(s.byToken) >= maxSessions {
		var oldest [sha256.Size]byte
		soonest := expires
		for digest, other := range s.byToken {
			if !other.expires.After(soonest) {
				oldest, soonest = digest, other.expires
			}
		}
		delete(s.byToken, oldest)
	}
	token = rand.Text()
	s.byToken[sha256.Sum256([]byte(token))] = session{login, expires}
	return token
}

// find returns a session's credentials. Without a session they are anonymous,
// which a server with a password refuses.
func (s *sessions) find(token string) httpaccess.Credentials {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.byToken[sha256.Sum256([]byte(token))]; time.Now().Before(found.expires) {
		return found.login
	}
	return httpaccess.Credentials{}
}

func (s *sessions) end(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byToken, sha256.Sum256([]byte(token)))
}

// connect returns a connection logged in as the caller. The pool checks the
// password again, so a session ends when its password changes.
func (d *dashboard) connect(r *http.Request) (login httpaccess.Credentials, conn valkey.Client, release func(), err error) {
	login = d.sessions.find(r.Header.Get(sessionHeader))
	conn, release, err = d.pool.Acquire(login)
	return login, conn, release, err
}

func (d *dashboard) logIn(w http.ResponseWriter, r *http.Request) error {
	login := httpaccess.Credentials{User: cmp.Or(r.PostForm.Get("user"), "default"), Password: r.PostForm.Get("password")}
	if len(login.User)+len(login.Password) > maxLoginBytes {
		return httpaccess.ErrUnauthorized
	}
	_, release, err := d.pool.Acquire(login)
	if err != nil {
		return err
	}
	release()
	writeJSON(w, map[string]string{"token": d.sessions.open(login)})
	return nil
}

func (d *dashboard) logOut(w http.ResponseWriter, r *http.Request) error {
	d.sessions.end(r.Header.Get(sessionHeader))
	writeJSON(w, done{})
	return nil
}

type sessionView struct {
	Server string `json:"server"`
	Weir   bool   `json:"weir"`
	User   string `json:"user,omitempty"` // empty if nobody had to log in
}

func describeSession(ctx context.Context, c *call) (sessionView, error) {
	view := sessionView{Weir: c.client.IsWeir(), User: c.login.User}
	stats, err := c.client.Stats(ctx)
	if admin.IsDenied(err) {
		return view, nil
	}
	view.Server = stats.Product + " " + stats.Version
	if c.client.IsCluster() {
		view.Server += " cluster"
	}
	return view, err
}
