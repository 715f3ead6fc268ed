package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Generated checks that a file, named from the checkout's top, holds exactly
// text. With WEIRTEST_UPDATE set, it writes the file first.
func Generated(t testing.TB, name, text string) {
	t.Helper()
	path := filepath.Join(Root(), name)
	if os.Getenv("WEIRTEST_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if have, err := os.ReadFile(path); err != nil || string(have) != text {
		t.Errorf("%s is stale or missing: run this test with WEIRTEST_UPDATE=1", name)
	}
}
