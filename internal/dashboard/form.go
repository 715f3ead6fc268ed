package dashboard

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/admin"
)

const maxIDs = 1000

// form reads a request's values. It keeps the first mistake in err, so that a
// handler reads them all and checks once, before it acts.
type form struct {
	values url.Values
	err    error
}

func (f *form) fail(name string, err error) {
	if f.err == nil && err != nil {
		f.err = badInput(fmt.Errorf("%s: %w", strings.ReplaceAll(name, "_", " "), err))
	}
}

// text returns a value, or "" if it is absent.
func (f *form) text(name string) string { return f.values.Get(name) }

// name returns a value that must be present. It may be empty, as a key may.
func (f *form) name(name string) string {
	if !f.values.Has(name) {
		f.fail(name, errors.New("missing"))
	}
	return f.text(name)
}

// optional parses a value, unless it is absent or blank.
func optional[T any](f *form, name string, fallback T, parse func(string) (T, error)) T {
	text := strings.TrimSpace(f.text(name))
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	f.fail(name, err)
	return value
}

func (f *form) number(name string) int64 {
	return optional(f, name, 0, func(text string) (int64, error) {
		n, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number of 0 or more", text)
		}
		return int64(n), nil
	})
}

func (f *form) duration(name string) admin.Millis { return optional(f, name, 0, admin.ParseMillis) }

func (f *form) position(name string, fallback admin.ID) admin.ID {
	return optional(f, name, fallback, func(text string) (admin.ID, error) { return admin.ParsePosition(text, time.Now()) })
}

// ids returns the entries that the request names, of which there must be some.
func (f *form) ids() []admin.ID {
	texts := f.values["id"]
	if len(texts) == 0 || len(texts) > maxIDs {
		f.fail("id", fmt.Errorf("name between 1 and %d entries", maxIDs))
		return nil
	}
	ids := make([]admin.ID, len(texts))
	for i, text := range texts {
		var err error
		ids[i], err = admin.ParseID(text)
		f.fail("id", err)
	}
	return ids
}

func (f *form) fields() admin.Fields {
	names, values := f.values["name"], f.values["value"]
	if len(names) == 0 || len(names) != len(values) {
		f.fail("fields", errors.New("an entry needs at least one, each with a name and a value"))
		return nil
	}
	fields := make(admin.Fields, len(names))
	for i := range fields {
		fields[i] = admin.Field{Name: names[i], Value: values[i]}
	}
	return fields
}

// search returns the search box as a glob pattern. Plain text matches anywhere
// in a name.
func (f *form) search() string {
	query := strings.TrimSpace(f.text("q"))
	if strings.ContainsAny(query, "*?") {
		return query
	}
	return "*" + strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(query) + "*"
}
