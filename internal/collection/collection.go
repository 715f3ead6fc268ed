// Package collection holds the in-memory values behind lists, hashes, sets and
// sorted sets. It does no I/O and knows nothing of commands or the log.
//
// The zero value of each type is empty and ready to use. Methods copy the bytes
// that they are given. One goroutine at a time may use a value.
//
// Clone takes constant time: the two copies share their nodes, and each copies
// a node before it first changes it. A clone may therefore be handed to another
// goroutine, such as a checkpoint's, while the original keeps changing.
package collection

import "sync/atomic"

// owner marks the nodes that one collection may change in place. Clone gives
// both sides a new owner, which leaves every existing node read-only.
type owner uint64

var lastOwner atomic.Uint64

func newOwner() owner { return owner(lastOwner.Add(1)) }

// End is one end of a list.
type End uint8

// The ends of a list. LPUSH adds at the Front.
const (
	Front End = iota
	Back
)
