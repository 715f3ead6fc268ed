package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
)

// Value reads and writes one setting as text. A Set that fails changes
// nothing, and its error never repeats the text, which may be a secret.
type Value struct {
	Get func(c *Config) string
	Set func(c *Config, text string) error
}

func field[T any](at func(*Config) *T, format func(T) string, parse func(string) (T, error)) Value {
	return Value{
		Get: func(c *Config) string { return format(*at(c)) },
		Set: func(c *Config, text string) error {
			v, err := parse(text)
			if err == nil {
				*at(c) = v
			}
			return err
		},
	}
}

func text(at func(*Config) *string) Value {
	return field(at, func(s string) string { return s }, func(s string) (string, error) { return s, nil })
}

// filePath refuses the ~ that only a shell expands. Taken as it stands, it would put
// the data in a directory that is named ~, and dangerous to delete.
func filePath(at func(*Config) *string) Value {
	return field(at, func(s string) string { return s }, func(s string) (string, error) {
		if s == "~" || strings.HasPrefix(s, "~/") {
			return "", errors.New("~ is not expanded here: write the whole path")
		}
		return s, nil
	})
}

func integer(low, high int, at func(*Config) *int) Value {
	return field(at, strconv.Itoa, func(s string) (int, error) {
		n, err := parseInteger(s, int64(low), int64(high))
		return int(n), err
	})
}

func duration(unit time.Duration, low int64, at func(*Config) *time.Duration) Value {
	return field(at, func(d time.Duration) string { return formatInt(int64(d / unit)) }, func(s string) (time.Duration, error) {
		n, err := parseInteger(s, low, min(maxCount, int64(math.MaxInt64/unit)))
		return time.Duration(n) * unit, err
	})
}

func size(low int64, at func(*Config) *int64) Value { return sizeUpTo(low, math.MaxInt64, at) }

func sizeUpTo(low, high int64, at func(*Config) *int64) Value {
	return field(at, formatInt, func(s string) (int64, error) {
		n, err := parseSize(s)
		if err != nil {
			return 0, err
		}
		return n, checkRange(n, low, high)
	})
}

func permissions(at func(*Config) *fs.FileMode) Value {
	return field(at, func(m fs.FileMode) string { return strconv.FormatUint(uint64(m), 8) }, func(s string) (fs.FileMode, error) {
		n, err := strconv.ParseUint(s, 8, 9)
		if err != nil {
			return 0, errors.New("argument must be an octal number between 0 and 777")
		}
		return fs.FileMode(n), nil
	})
}

type option[T comparable] struct {
	name  string
	value T
}

func choice[T comparable](at func(*Config) *T, options ...option[T]) Value {
	names, byName, byValue := []string{}, map[string]T{}, map[T]string{}
	for _, o := range options {
		names, byName[o.name], byValue[o.value] = append(names, o.name), o.value, o.name
	}
	return field(at, func(v T) string { return byValue[v] }, func(s string) (T, error) {
		v, ok := byName[strings.ToLower(s)]
		if !ok {
			return v, errors.New("argument(s) must be one of the following: " + strings.Join(names, ", "))
		}
		return v, nil
	})
}

func yesNo(at func(*Config) *bool) Value {
	v := choice(at, option[bool]{"yes", true}, option[bool]{"no", false})
	return Value{v.Get, func(c *Config, text string) error {
		if v.Set(c, text) != nil {
			return errors.New("argument must be 'yes' or 'no'")
		}
		return nil
	}}
}

// only is a setting of Redis that has one value in Weir, and that clients read.
func only(value string, otherwise error) Value {
	return Value{func(*Config) string { return value }, func(_ *Config, text string) error {
		if !strings.EqualFold(text, value) {
			return otherwise
		}
		return nil
	}}
}

var errEviction = errors.New("only noeviction is supported: a broker must not discard messages to free memory")

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

func parseInteger(s string, low, high int64) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, errors.New("argument couldn't be parsed into an integer")
	}
	return n, checkRange(n, low, high)
}

func checkRange(n, low, high int64) error {
	if n < low || n > high {
		return fmt.Errorf("argument must be between %d and %d inclusive", low, high)
	}
	return nil
}

var errNotSize = errors.New("argument must be a memory value")

var sizeUnits = map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30, "t": 1e12, "tb": 1 << 40}

func parseSize(s string) (int64, error) {
	suffix := strings.TrimLeft(s, "0123456789")
	n, err := strconv.ParseInt(s[:len(s)-len(suffix)], 10, 64)
	unit, ok := sizeUnits[strings.ToLower(suffix)]
	if err != nil || !ok || n > math.MaxInt64/unit {
		return 0, errNotSize
	}
	return n * unit, nil
}

func getBind(c *Config) string { return strings.Join(c.Bind, " ") }

func setBind(c *Config, text string) error {
	words := splitList(text)
	if len(words) == 0 {
		return errors.New("needs at least one address")
	}
	for _, word := range words {
		if _, port, err := net.SplitHostPort(word); err == nil && port != "" {
			return errors.New("takes addresses with no port: the port is a setting of its own")
		}
	}
	c.Bind = words
	return nil
}

func getOutputLimit(c *Config) string {
	l := c.PubSubLimit
	return fmt.Sprintf("normal 0 0 0 slave 0 0 0 pubsub %d %d %d", l.HardBytes, l.SoftBytes, l.SoftSeconds)
}

//nolint:staticcheck // the capitalised errors are Redis's
func setOutputLimit(c *Config, text string) error {
	words, pubsub := strings.Fields(text), c.PubSubLimit
	if len(words) == 0 || len(words)%4 != 0 {
		return errors.New("Wrong number of arguments in buffer limit configuration.")
	}
	for ; len(words) > 0; words = words[4:] {
		hard, hardErr := parseSize(words[1])
		soft, softErr := parseSize(words[2])
		seconds, secondsErr := parseInteger(words[3], 0, maxCount)
		if hardErr != nil || softErr != nil || secondsErr != nil {
			return errors.New("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		switch strings.ToLower(words[0]) {
		case "pubsub":
			pubsub = OutputLimit{hard, soft, int(seconds)}
		case "normal":
			if hard != 0 || soft != 0 {
				return noEffect("a client that does not read its replies is paused instead")
			}
		case "replica", "slave": // no client is of this class, so any limit holds
		default:
			return errors.New("Invalid client class specified in buffer limit configuration.")
		}
	}
	c.PubSubLimit = pubsub
	return nil
}
