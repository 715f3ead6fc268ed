// Package config holds the server's settings. One table (settings.go) feeds
// flags, WEIR_* variables, redis.conf files, CONFIG and docs/settings.md.
//
// A Config may be copied by assignment: setting a value never writes into
// memory that a copy shares.
package config

import (
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"
)

// Fsync says when the log is synced.
type Fsync int

// The values of appendfsync.
const (
	FsyncAlways Fsync = iota
	FsyncEverySec
)

// OutputLimit bounds the replies waiting for one client. A zero turns a limit off.
type OutputLimit struct {
	HardBytes, SoftBytes int64
	SoftSeconds          int
}

// Config is a value for every setting. The table says what each means.
type Config struct {
	Dir            string
	Bind           []string // as written; see bindAddresses
	Port           int
	UnixSocket     string
	UnixSocketPerm fs.FileMode
	TLS            TLS
	Cluster        Cluster
	HTTP           HTTP

	RequirePass    string
	ProtectedMode  bool
	ACLFile        string
	ACLUsers       []UserLine
	ACLAllChannels bool
	ACLLogMaxLen   int

	AppendFsync     Fsync
	MaxMemory       int64
	MaxDisk         int64
	DiskReserve     int64
	CacheBytes      int64
	ScratchBytes    int64
	CheckpointBytes int64

	Databases         int
	MaxClients        int
	MaxRequestBytes   int64
	PubSubLimit       OutputLimit
	IdleTimeout       time.Duration
	ScriptTimeLimit   time.Duration
	ScriptMemoryBytes int64
	TrackingMaxKeys   int

	StreamNodeMaxEntries int
	StreamIdmpDuration   int // seconds
	StreamIdmpMaxSize    int
	NotifyKeyspaceEvents Events

	LogLevel         slog.Level
	SlowlogThreshold time.Duration // negative turns the slow log off
	SlowlogMaxLen    int
}

// UserLine is one "user" directive.
type UserLine struct {
	Name  string
	Rules []string
}

// Default returns the settings of a server that was given none.
func Default() Config {
	var c Config
	for _, s := range settings {
		if err := s.Set(&c, s.Default); err != nil {
			panic(fmt.Sprintf("config: default of %s: %v", s.Name, err))
		}
	}
	return c
}

// Set changes one setting. The value is written as for CONFIG SET.
func (c *Config) Set(name, value string) error {
	s := Lookup(name)
	if s == nil {
		return notASetting(name, value)
	}
	if err := s.Set(c, value); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

// bindAddress is one address to listen on.
type bindAddress struct {
	Host     string
	Optional bool // skip it if this machine lacks the address
}

// bindAddresses interprets Bind: a leading "-" marks an optional address, and
// "*" and "::*" stand for every IPv4 and IPv6 address.
func (c *Config) bindAddresses() []bindAddress {
	addresses := make([]bindAddress, len(c.Bind))
	for i, word := range c.Bind {
		host, optional := strings.CutPrefix(word, "-")
		switch host {
		case "*":
			host = "0.0.0.0"
		case "::*":
			host = "::"
		}
		addresses[i] = bindAddress{host, optional}
	}
	return addresses
}

// Validate reports settings that contradict each other or leave the server
// open to the network. It reads the ACL file, if there is one.
func (c *Config) Validate() error {
	if err := c.TLS.validate(); err != nil {
		return err
	}
	users, err := c.LoadUsers(nil)
	if err != nil {
		return err
	}
	if err := c.validateCluster(users); err != nil {
		return err
	}
	return c.CheckExposure(users)
}

// CheckpointInterval returns how much log calls for a checkpoint. Under
// max-disk it is small enough that the log takes a minor share.
func (c *Config) CheckpointInterval() int64 {
	if c.MaxDisk > 0 {
		return min(c.CheckpointBytes, c.MaxDisk/32)
	}
	return c.CheckpointBytes
}
