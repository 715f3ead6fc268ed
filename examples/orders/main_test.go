package main

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(doomedVariable) != "" {
		main()
	}
	m.Run()
}

// The example checks its own outcome.
func TestEmbedded(t *testing.T) {
	if err := run(""); err != nil {
		t.Fatal(err)
	}
}
