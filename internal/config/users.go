package config

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/vfs"
)

// CheckExposure fails if, with these users, protected mode forbids the bind addresses.
func (c *Config) CheckExposure(users *acl.Users) error {
	if !c.ProtectedMode || !users.Open() {
		return nil
	}
	for _, a := range c.bindAddresses() {
		if !isLoopback(a.Host) {
			return fmt.Errorf("refusing to listen on %s with no password: set requirepass, bind to 127.0.0.1, "+
				"or set protected-mode to no if everyone on that network is trusted", a.Host)
		}
	}
	return nil
}

// LoadUsers returns the users that requirepass, the "user" directives and the
// ACL file declare.
func (c *Config) LoadUsers(catalog acl.Catalog) (*acl.Users, error) {
	users := acl.NewUsers(c.RequirePass, catalog)
	users.AllChannels = c.ACLAllChannels
	for _, line := range c.ACLUsers {
		if err := users.Declare(line.Name, line.Rules); err != nil {
			return nil, err
		}
	}
	if c.ACLFile != "" {
		if len(c.ACLUsers) > 0 {
			return nil, errors.New(`both aclfile and "user" directives declare users: keep one of the two`)
		}
		text, err := os.ReadFile(c.ACLFile)
		if err != nil {
			return nil, fmt.Errorf("aclfile: %w", err)
		}
		if err := users.Load(string(text)); err != nil {
			return nil, fmt.Errorf("%s, %w", c.ACLFile, err)
		}
	}
	return users, c.checkRequirePass(users)
}

func (c *Config) checkRequirePass(users *acl.Users) error {
	if c.RequirePass != "" && users.Open() {
		return errors.New(`requirepass is set, but the default user is declared with "nopass": keep one of the two`)
	}
	return nil
}

// SaveUsers replaces the ACL file in one step, with one that only its owner can read.
func (c *Config) SaveUsers(users *acl.Users) error {
	if err := c.checkRequirePass(users); err != nil {
		return err // the next start would refuse the file
	}
	var text strings.Builder
	for _, u := range users.All() {
		text.WriteString(u.String() + "\n")
	}
	path, err := filepath.EvalSymlinks(c.ACLFile)
	if err != nil {
		path = c.ACLFile
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".weir-acl-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text.String())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return vfs.SyncDir(filepath.Dir(path))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
