// Package monitor shares surveys of all streams between the dashboard and the
// metrics, so that their cost does not grow with the number of onlookers.
//
// Each user of the server has surveys of their own, taken with their own
// rights. A survey runs in its own goroutine, only when someone asks, and for
// at most a tenth of the time. Closing the pool ends it. A Monitor is safe for
// concurrent use.
package monitor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/httpaccess"
)

const (
	minRest     = time.Second
	restFactor  = 9
	surveyLimit = 2 * time.Minute
	forgetAfter = 10 * time.Minute
	// trendStep is the least time between two surveys that are compared for growth.
	trendStep = 5 * time.Second
)

// Report is a finished survey and what follows from it. It is shared: do not
// change it.
type Report struct {
	*admin.Survey
	Time     time.Time
	Took     time.Duration
	Findings []admin.Finding

	// Lag, Pending and DeadLetters are sums over all groups.
	Lag, Pending, DeadLetters int64
	OldestPending             admin.Millis
}

// Monitor keeps the latest report of each user.
type Monitor struct {
	survey func(httpaccess.Credentials) (*admin.Survey, error)

	mu    sync.Mutex
	users map[string]*watch
}

// watch is one user's state. Monitor.mu guards all but trend, which belongs to
// the running survey.
type watch struct {
	report  *Report
	err     error
	due     time.Time
	running chan struct{} // closed when the survey ends; nil between surveys
	forget  *time.Timer
	trend   trend
}

// New returns a monitor that connects through pool.
func New(pool *httpaccess.Pool) *Monitor {
	survey := func(login httpaccess.Credentials) (*admin.Survey, error) {
		conn, release, err := pool.Acquire(login)
		if err != nil {
			return nil, err
		}
		defer release()
		ctx, cancel := context.WithTimeout(context.Background(), surveyLimit)
		defer cancel()
		client, err := admin.New(ctx, conn)
		if err != nil {
			return nil, err
		}
		return client.Survey(ctx, "", admin.Thresholds{})
	}
	return &Monitor{survey: survey, users: map[string]*watch{}}
}

// Latest starts a survey if one is due, waits for it no longer than patience,
// and returns the newest report, which is nil until there has been one. The
// caller must already have checked login with the pool.
func (m *Monitor) Latest(ctx context.Context, login httpaccess.Credentials, patience time.Duration) (*Report, error) {
	w, running := m.start(login)
	if running != nil {
		select {
		case <-running:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return w.report, w.err
}

func (m *Monitor) start(login httpaccess.Credentials) (*watch, <-chan struct{}) {
	user := cmp.Or(login.User, "default")
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.users[user]
	if w == nil {
		w = &watch{forget: time.AfterFunc(forgetAfter, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.users, user)
		})}
		m.users[user] = w
	}
	w.forget.Reset(forgetAfter)
	if w.running == nil && !time.Now().Before(w.due) {
		w.running = make(chan struct{})
		go m.run(w, login)
	}
	return w, w.running
}

func (m *Monitor) run(w *watch, login httpaccess.Credentials) {
	started := time.Now()
	survey, err := m.survey(login)
	took := time.Since(started)
	var report *Report
	rest := minRest
	if err == nil {
		report = &Report{Survey: survey, Time: started, Took: took, Findings: admin.Diagnose(w.trend.add(survey, started)...)}
		report.addUp()
		rest = max(minRest, restFactor*took)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	close(w.running)
	w.report, w.err, w.running, w.due = report, err, nil, time.Now().Add(rest)
}

func (r *Report) addUp() {
	counted := map[string]bool{}
	for _, g := range r.Groups {
		if g.Lag != admin.Unknown {
			r.Lag += g.Lag
		}
		r.Pending += g.Pending
		r.OldestPending = max(r.OldestPending, g.OldestPending)
		if g.DeadLetters > 0 && !counted[g.DeadLetterKey] {
			counted[g.DeadLetterKey] = true
			r.DeadLetters += g.DeadLetters
		}
	}
}

// trend holds surveys far enough apart for growth between them to mean something.
type trend struct {
	surveys []*admin.Survey
	stepped time.Time
}

// add returns the surveys to compare, oldest first, ending with latest.
func (t *trend) add(latest *admin.Survey, now time.Time) []*admin.Survey {
	if now.Sub(t.stepped) >= trendStep {
		t.surveys = append(slices.Clone(t.surveys[max(0, len(t.surveys)+1-admin.TrendSurveys):]), latest)
		t.stepped = now
	}
	return append(slices.Clone(t.surveys[:len(t.surveys)-1]), latest)
}
