package acl

import (
	"slices"
	"strings"
)

// Category is a set of command categories.
type Category uint32

// The categories, in Redis's order.
const (
	Keyspace Category = 1 << iota
	Read
	Write
	Set
	SortedSet
	List
	Hash
	String
	// Weir has no commands in the next four, but rules may name them.
	_ // array
	_ // bitmap
	_ // hyperloglog
	_ // geo
	Stream
	PubSub
	Admin
	Fast
	Slow
	Blocking
	Dangerous
	Connection
	Transaction
	Scripting

	// All holds every category.
	All Category = 1<<iota - 1
)

var categoryNames = strings.Fields(`keyspace read write set sortedset list hash string array bitmap
	hyperloglog geo stream pubsub admin fast slow blocking dangerous connection transaction scripting`)

// ParseCategory returns the category with this name, in any letter case.
func ParseCategory(name string) (Category, bool) {
	i := slices.Index(categoryNames, strings.ToLower(name))
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// Names returns the names of the categories in the set.
func (c Category) Names() []string {
	var names []string
	for i, name := range categoryNames {
		if c&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Access is what a command does with a key. A command that only tests a key's
// existence, type or size needs neither bit, only a pattern that matches.
type Access uint8

// The kinds of access.
const (
	ReadKey Access = 1 << iota
	WriteKey
)
