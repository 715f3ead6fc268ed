package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/backoff"
)

// These flag types refuse a bad value before any server is contacted.

// millisFlag is a duration that can be written in days too.
type millisFlag admin.Millis

func (f *millisFlag) duration() time.Duration { return admin.Millis(*f).Duration() }

func (f *millisFlag) Type() string { return "duration" }

func (f *millisFlag) String() string {
	if *f == 0 {
		return "0" // which --help takes for no default
	}
	return admin.Millis(*f).String()
}

func (f *millisFlag) Set(s string) error {
	m, err := admin.ParseMillis(s)
	*f = millisFlag(m)
	return err
}

// backoffFlag is the first and the longest delay of an exponential backoff.
type backoffFlag struct{ base, max admin.Millis }

func (f *backoffFlag) Type() string { return "range" }

func (f *backoffFlag) String() string {
	if f.max == 0 {
		return "0"
	}
	return fmt.Sprint(f.base, "..", f.max)
}

func (f *backoffFlag) Set(s string) error {
	if s == "0" {
		s = "0..0"
	}
	low, high, _ := strings.Cut(s, "..")
	base, baseErr := admin.ParseMillis(low)
	limit, limitErr := admin.ParseMillis(high)
	if baseErr != nil || limitErr != nil || base > limit {
		return errors.New("want the first and the longest delay, such as 1s..5m")
	}
	*f = backoffFlag{base, limit}
	return nil
}

// delay returns the wait after a failed attempt.
func (f *backoffFlag) delay(attempt int) time.Duration {
	return backoff.Exponential(attempt, f.base.Duration(), f.max.Duration())
}

// countFlag is a number that is not negative.
type countFlag int64

func (f *countFlag) Type() string   { return "n" }
func (f *countFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *countFlag) Set(s string) error {
	n, err := strconv.ParseUint(s, 10, 63)
	if err != nil {
		return errors.New("want a whole number, 0 or more")
	}
	*f = countFlag(n)
	return nil
}

// sizeFlag is a number of bytes, such as 500MB or 2GiB.
type sizeFlag int64

func (f *sizeFlag) Type() string   { return "size" }
func (f *sizeFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *sizeFlag) Set(s string) error {
	n, err := humanize.ParseBytes(s)
	if err != nil || n > math.MaxInt64 {
		return errors.New("want a size such as 500MB or 2GiB")
	}
	*f = sizeFlag(n)
	return nil
}

// positionFlag is a place in a stream: an ID, an age or a time.
type positionFlag struct {
	id    admin.ID
	given bool
}

func (f *positionFlag) Type() string   { return "when" }
func (f *positionFlag) String() string { return "" }

func (f *positionFlag) Set(s string) (err error) {
	f.id, err = admin.ParsePosition(s, time.Now())
	f.given = true
	return err
}

// overlay stores a flag's value in setting if the command line named the flag.
func overlay[T any](cmd *cobra.Command, name string, setting *T, value T) {
	if cmd.Flags().Changed(name) {
		*setting = value
	}
}

// rowLimit keeps a listing of millions from flooding a terminal.
type rowLimit struct {
	cmd        *cobra.Command
	max, shown countFlag
}

func addLimitFlag(cmd *cobra.Command) *rowLimit {
	l := &rowLimit{cmd: cmd, max: 100}
	cmd.Flags().Var(&l.max, "limit", "list no more than this many; 0 lists all")
	return l
}

// allows counts one more row. If that is one too many, it tells the user.
func (l *rowLimit) allows() bool {
	if l.shown++; l.max == 0 || l.shown <= l.max {
		return true
	}
	l.cmd.PrintErrf("Only the first %d are listed. --limit 0 lists all.\n", l.max)
	return false
}
