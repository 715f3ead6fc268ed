package dashboard_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/dashboard"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/internal/monitor"
)

// site is a dashboard in front of a server, and a caller of its API.
type site struct {
	t     testing.TB
	url   string
	token string
}

func serve(t testing.TB, serverURL string) *site {
	t.Helper()
	option, err := dial.Option(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	pool := httpaccess.NewPool(option, false)
	guard, err := httpaccess.NewGuard(pool, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(guard.SameOrigin(dashboard.New(pool, monitor.New(pool))))
	t.Cleanup(server.Close)
	t.Cleanup(pool.Close)
	return &site{t, server.URL, "none"}
}

// send makes a request written as "GET streams?q=a" or "POST add?key=s". A
// POST carries the query in its body, as the page does.
func (s *site) send(line string, headers ...string) *http.Response {
	s.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	body := ""
	if method == http.MethodPost {
		target, body, _ = strings.Cut(target, "?")
	}
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+"/ui/api/"+target, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set(dashboard.SessionHeader, s.token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

func (s *site) call(line string, headers ...string) (status int, body string) {
	s.t.Helper()
	response := s.send(line, headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

// expect fails the test unless the answer has that status and contains want.
func (s *site) expect(line string, wantStatus int, want string) string {
	s.t.Helper()
	status, body := s.call(line)
	if status != wantStatus || !strings.Contains(body, want) {
		s.t.Fatalf("%.200s: got %d %.500s, want %d with %s", line, status, body, wantStatus, want)
	}
	return body
}

// await repeats a request until its answer contains want.
func (s *site) await(line, want string) string {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		_, body := s.call(line)
		if strings.Contains(body, want) {
			return body
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s: got %.500s, want %s", line, body, want)
		}
	}
}

func fetch[T any](s *site, line string) (result T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.expect(line, http.StatusOK, "")), &result); err != nil {
		s.t.Fatal(err)
	}
	return result
}

// as returns a caller logged in with form values such as "password=x".
func (s *site) as(credentials string) *site {
	s.t.Helper()
	return &site{s.t, s.url, fetch[map[string]string](s, "POST login?"+credentials)["token"]}
}
