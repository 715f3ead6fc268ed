// Package weirtest starts a Weir broker for a test.
package weirtest

import (
	"log/slog"
	"testing"

	"github.com/weir/weir"
)

// Start runs a broker on a free loopback port, with a temporary directory, until
// the test ends. Settings are names and values, alternating.
func Start(t testing.TB, settings ...string) *weir.Broker {
	t.Helper()
	if len(settings)%2 != 0 {
		t.Fatalf("weirtest.Start: setting %q has no value", settings[len(settings)-1])
	}
	options := weir.Options{
		Dir:      t.TempDir(),
		Settings: map[string]string{"disk-reserve": "0"},
		Logger:   slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	for i := 0; i < len(settings); i += 2 {
		options.Settings[settings[i]] = settings[i+1]
	}
	b, err := weir.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}
