package script

import (
	"container/list"
	"crypto/sha1"
	"encoding/hex"
)

const (
	maxCacheBytes = 64 << 20
	// entryBytes is what a script costs the cache, whatever its size.
	entryBytes = 1024
	// SHALength is the length of a script's name.
	SHALength = 2 * sha1.Size
)

// cache holds compiled scripts up to a size. It drops the least recently used,
// and drops a loaded script only when no other is left, so that a client that
// builds a new script for each EVAL cannot push out those of other clients.
type cache struct {
	maxBytes, bytes   int
	bySHA             map[string]*cached
	evaluated, loaded list.List // of *cached, most recently used first
}

type cached struct {
	script  *Script
	queue   *list.List
	element *list.Element
}

func digest(source []byte) (name [SHALength]byte) {
	sum := sha1.Sum(source)
	hex.Encode(name[:], sum[:])
	return name
}

// Compile returns the script for source, from the cache if it is there. Set
// loaded for SCRIPT LOAD. An error is the text of an error reply.
func (r *Runner) Compile(source []byte, loaded bool) (*Script, error) {
	c, sha := &r.cache, digest(source)
	if entry := c.bySHA[string(sha[:])]; entry != nil {
		if loaded && entry.queue != &c.loaded {
			c.remove(entry)
			c.add(entry.script, &c.loaded)
		}
		return r.Lookup(sha[:]), nil
	}
	script, err := r.compile(string(sha[:]), string(source))
	if err != nil {
		return nil, err
	}
	queue := &c.evaluated
	if loaded {
		queue = &c.loaded
	}
	c.add(script, queue)
	return script, nil
}

// Lookup returns the cached script of that name, in either letter case, or nil.
func (r *Runner) Lookup(sha []byte) *Script {
	if len(sha) != SHALength {
		return nil
	}
	var lower [SHALength]byte
	for i, c := range sha {
		if 'A' <= c && c <= 'F' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	entry := r.cache.bySHA[string(lower[:])]
	if entry == nil {
		return nil
	}
	entry.queue.MoveToFront(entry.element)
	return entry.script
}

// Flush empties the cache.
func (r *Runner) Flush() { r.cache = cache{maxBytes: r.cache.maxBytes} }

// Cached returns how many scripts are cached, and about how much memory they hold.
func (r *Runner) Cached() (scripts, bytes int) { return len(r.cache.bySHA), r.cache.bytes }

func (s *Script) bytes() int { return s.program.Bytes + entryBytes }

func (c *cache) add(script *Script, queue *list.List) {
	for c.bytes+script.bytes() > c.maxBytes && len(c.bySHA) > 0 {
		oldest := c.evaluated.Back()
		if oldest == nil {
			oldest = c.loaded.Back()
		}
		c.remove(oldest.Value.(*cached))
	}
	if c.bySHA == nil {
		c.bySHA = map[string]*cached{}
	}
	entry := &cached{script: script, queue: queue}
	entry.element = queue.PushFront(entry)
	c.bySHA[script.SHA] = entry
	c.bytes += script.bytes()
}

func (c *cache) remove(entry *cached) {
	entry.queue.Remove(entry.element)
	delete(c.bySHA, entry.script.SHA)
	c.bytes -= entry.script.bytes()
}
