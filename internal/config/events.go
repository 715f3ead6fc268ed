package config

import (
	"errors"
	"strings"
)

// Events is the set of keyspace notifications to publish.
type Events uint32

// The classes, in the order of eventLetters.
const (
	EventGeneric Events = 1 << iota
	EventString
	EventList
	EventSet
	EventHash
	EventZSet
	EventExpired
	EventEvicted // never fires: Weir does not evict
	EventStream
	EventModule // never fires
	EventArray  // never fires
	EventNew
	EventOverwritten
	EventTypeChanged
	EventKeyspace
	EventKeyevent
	EventKeyMiss

	// EventAll is what the letter A stands for.
	EventAll = EventNew - 1
)

const eventLetters = "g$lshzxetdanocKEm"

func (e Events) String() string {
	var letters []byte
	if e&EventAll == EventAll {
		letters, e = []byte{'A'}, e&^EventAll
	}
	for i := range len(eventLetters) {
		if e&(1<<i) != 0 {
			letters = append(letters, eventLetters[i])
		}
	}
	return string(letters)
}

func getEvents(c *Config) string { return c.NotifyKeyspaceEvents.String() }

func setEvents(c *Config, text string) error {
	var events Events
	for _, letter := range text {
		switch i := strings.IndexRune(eventLetters, letter); {
		case i >= 0:
			events |= 1 << i
		case letter == 'A':
			events |= EventAll
		case strings.ContainsRune("STIV", letter):
			return errors.New("notifications for hash fields (S, T, I and V) are not supported")
		default:
			return errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnoca'.") //nolint:staticcheck // Redis's wording
		}
	}
	c.NotifyKeyspaceEvents = events
	return nil
}
