package memfs

import (
	"maps"
	"slices"
)

// Of returns a directory that holds the given files, durably.
func Of(files map[string][]byte) *FS {
	d := New()
	for name, data := range files {
		d.names[name] = &inode{data: slices.Clone(data), durable: slices.Clone(data)}
	}
	d.durable = maps.Clone(d.names)
	return d
}

// Files returns a copy of each file, as a reader would see it.
func (d *FS) Files() map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	files := map[string][]byte{}
	for name, f := range d.names {
		files[name] = slices.Clone(f.data)
	}
	return files
}
