package httpaccess_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/weirtest"
)

// The gateway's tests cover what the guard and the pool let through.

func TestGuardRefusesListsThatCouldNeverMatch(t *testing.T) {
	for _, origin := range []string{"*", "null", "app.example", "https://*.example", "https://app.example/page", "https://user@app.example"} {
		if _, err := httpaccess.NewGuard(nil, []string{origin}, nil); err == nil {
			t.Errorf("origin %q was accepted", origin)
		}
	}
	for _, host := range []string{"*", "app.example:8379", "http://app.example"} {
		if _, err := httpaccess.NewGuard(nil, nil, []string{host}); err == nil {
			t.Errorf("host %q was accepted", host)
		}
	}
}

func TestPoolBoundsLogins(t *testing.T) {
	option, err := dial.Option(weirtest.Start(t).URL())
	if err != nil {
		t.Fatal(err)
	}
	pool := httpaccess.NewPool(option, false)
	defer pool.Close()
	// A server with no password accepts any, so each is a login of its own.
	acquire := func(n int) (func(), error) {
		_, release, err := pool.Acquire(httpaccess.Credentials{Password: strconv.Itoa(n)})
		return release, err
	}
	var release func()
	for n := range 256 {
		if release, err = acquire(n); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := acquire(256); !errors.Is(err, httpaccess.ErrBusy) {
		t.Fatalf("one login too many: %v", err)
	}
	if _, err := acquire(0); err != nil {
		t.Fatalf("a login already in use: %v", err)
	}
	release()
	if _, err := acquire(256); err != nil {
		t.Fatalf("in place of an idle login: %v", err)
	}
}
