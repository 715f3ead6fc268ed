package vfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestFreeingAFileSparesThoseWhoStillHaveIt(t *testing.T) {
	const size = 10 << 20
	for who, keep := range map[string]func(t *testing.T, path string) (stat func() (os.FileInfo, error)){
		"a reader": func(t *testing.T, path string) func() (os.FileInfo, error) {
			f, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = f.Close() })
			return f.Stat
		},
		"a link": func(t *testing.T, path string) func() (os.FileInfo, error) {
			if err := os.Link(path, path+".link"); err != nil {
				t.Fatal(err)
			}
			return func() (os.FileInfo, error) { return os.Stat(path + ".link") }
		},
	} {
		t.Run(who, func(t *testing.T) {
			d := &Dir{path: t.TempDir()}
			path := filepath.Join(d.path, "old")
			if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size)); err != nil {
				t.Fatal(err)
			}
			stat, free := keep(t, path), d.Hold("old")
			if err := d.Remove("old"); err != nil {
				t.Fatal(err)
			}
			free(true)
			if info, err := stat(); err != nil || info.Size() != size {
				t.Errorf("got %+v: %v", info, err)
			}
		})
	}
}
