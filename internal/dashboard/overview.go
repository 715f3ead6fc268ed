package dashboard

import (
	"context"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/monitor"
)

// surveyPatience is how long a page waits before it makes do with the survey before.
const surveyPatience = 100 * time.Millisecond

func (c *call) latestReport(ctx context.Context) (*monitor.Report, error) {
	return c.monitor.Latest(ctx, c.login, surveyPatience)
}

type overviewView struct {
	// Stats has only its Time if the user may not run INFO.
	Stats  admin.Stats `json:"stats"`
	Survey *surveyView `json:"survey"`
}

type surveyView struct {
	Age           admin.Millis    `json:"age_ms"`
	Streams       int             `json:"streams"`
	Entries       int64           `json:"entries"`
	Groups        int             `json:"groups"`
	Lag           int64           `json:"lag"`
	Pending       int64           `json:"pending"`
	OldestPending admin.Millis    `json:"oldest_pending_ms"`
	DeadLetters   int64           `json:"dead_letters"`
	Problems      int             `json:"problems"`
	Findings      []admin.Finding `json:"findings"` // the most urgent of the Problems
}

func overview(ctx context.Context, c *call) (view overviewView, err error) {
	if view.Stats, err = c.client.Stats(ctx); admin.IsDenied(err) {
		view.Stats.Time = time.Now()
	} else if err != nil {
		return view, err
	}
	r, err := c.latestReport(ctx)
	if r != nil {
		view.Survey = &surveyView{
			Age:     admin.Millis(time.Since(r.Time).Milliseconds()),
			Streams: r.Streams, Entries: r.Entries, Groups: len(r.Groups),
			Lag: r.Lag, Pending: r.Pending, OldestPending: r.OldestPending, DeadLetters: r.DeadLetters,
			Problems: len(r.Findings), Findings: pageOf(r.Findings, 0).Items,
		}
	}
	return view, err
}
