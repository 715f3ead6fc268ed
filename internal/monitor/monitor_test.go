package monitor

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/httpaccess"
)

var anonymous httpaccess.Credentials

func monitorOf(survey func(httpaccess.Credentials) (*admin.Survey, error)) *Monitor {
	return &Monitor{survey: survey, users: map[string]*watch{}}
}

func TestSlowSurveysTakeATenthOfTheTimeAndHoldNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var surveys atomic.Int64
		m := monitorOf(func(httpaccess.Credentials) (*admin.Survey, error) {
			surveys.Add(1)
			time.Sleep(2 * time.Second)
			return &admin.Survey{}, nil
		})
		began := time.Now()
		if report, err := m.Latest(t.Context(), anonymous, time.Second); report != nil || err != nil || time.Since(began) != time.Second {
			t.Fatalf("during the first survey: %v, %v after %v", report, err, time.Since(began))
		}
		for time.Since(began) < 95*time.Second {
			time.Sleep(1100 * time.Millisecond)
			if report, _ := m.Latest(t.Context(), anonymous, 0); report == nil {
				t.Fatal("the last report was not kept")
			}
		}
		if n := surveys.Load(); n != 5 {
			t.Errorf("%d surveys of 2s in 95s, want 5", n)
		}
	})
}

func TestUsersNeverShareAReport(t *testing.T) {
	m := monitorOf(func(login httpaccess.Credentials) (*admin.Survey, error) {
		return &admin.Survey{Groups: []admin.Group{{Name: login.User}}}, nil
	})
	for _, user := range []string{"ann", "bob", "ann"} {
		if report, _ := m.Latest(t.Context(), httpaccess.Credentials{User: user}, time.Minute); report.Groups[0].Name != user {
			t.Errorf("%s got the report of %s", user, report.Groups[0].Name)
		}
	}
}

func TestAFailureReplacesTheReportUntilASurveySucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failure error
		m := monitorOf(func(httpaccess.Credentials) (*admin.Survey, error) { return &admin.Survey{}, failure })
		for _, failure = range []error{nil, errors.New("down"), nil} {
			report, err := m.Latest(t.Context(), anonymous, time.Minute)
			if !errors.Is(err, failure) || (report == nil) != (failure != nil) {
				t.Errorf("got %v, %v; want error %v", report, err, failure)
			}
			time.Sleep(minRest)
		}
	})
}

func TestGrowthIsJudgedOverSecondsHoweverOftenItIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lag := int64(1000)
		m := monitorOf(func(httpaccess.Credentials) (*admin.Survey, error) {
			lag++
			return &admin.Survey{Groups: []admin.Group{{Stream: "s", Name: "g", Lag: lag}}}, nil
		})
		for elapsed := time.Duration(0); elapsed < time.Minute; elapsed += time.Second {
			report, _ := m.Latest(t.Context(), anonymous, time.Minute)
			if got, want := len(report.Findings) == 1, elapsed >= 2*trendStep; got != want {
				t.Fatalf("after %v: findings %v", elapsed, report.Findings)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestSumsSkipUnknownLagAndCountASharedDeadLetterStreamOnce(t *testing.T) {
	r := Report{Survey: &admin.Survey{Groups: []admin.Group{
		{Lag: 5, Pending: 1, OldestPending: 9, DeadLetterKey: "s:dead", DeadLetters: 3},
		{Lag: admin.Unknown, Pending: 2, OldestPending: 4, DeadLetterKey: "s:dead", DeadLetters: 3},
	}}}
	if r.addUp(); r.Lag != 5 || r.Pending != 3 || r.DeadLetters != 3 || r.OldestPending != 9 {
		t.Errorf("got %+v", r)
	}
}
