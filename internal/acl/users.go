// Package acl holds users and decides what they may do, by Redis's rules.
//
// A *User stays valid while its rules change, so a connection that holds one
// sees a change at once. A change applies in full or not at all. Passwords are
// kept only as SHA-256 digests. Nothing here is safe for concurrent use.
package acl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DefaultUser names the user that new connections start as.
const DefaultUser = "default"

// Catalog looks up a command by its lower-case name, such as "get" or
// "client|list", so that a misspelt rule is refused. A nil Catalog knows every name.
type Catalog func(name string) (known, hasSubcommands bool)

// Users is the set of accounts. It always includes the default user.
type Users struct {
	// AllChannels gives every channel to users and selectors created from now on.
	AllChannels bool

	byName      map[string]*User
	defaultUser *User
	catalog     Catalog
}

// NewUsers returns a set with only the default user, who may do anything, and
// needs requirePass to log in unless that is empty.
func NewUsers(requirePass string, catalog Catalog) *Users {
	root := &Selector{allCommands: true, allKeys: true, allChannels: true}
	user := &User{Name: DefaultUser, Selector: root, selectors: []*Selector{root}, enabled: true, unrestricted: true}
	us := &Users{byName: map[string]*User{DefaultUser: user}, defaultUser: user, catalog: catalog}
	us.RequirePass(requirePass)
	return us
}

func (us *Users) newUser(name string) *User {
	root := &Selector{allChannels: us.AllChannels}
	return &User{Name: name, Selector: root, selectors: []*Selector{root}}
}

// RequirePass makes password the default user's only one. Empty means none is needed.
func (us *Users) RequirePass(password string) {
	u := us.defaultUser
	u.noPass, u.passwords = true, nil
	if password != "" {
		_ = u.applyPassword('>', password) // adding a password cannot fail
	}
}

// Default returns the default user.
func (us *Users) Default() *User { return us.defaultUser }

// Open reports whether new connections are logged in without a password.
func (us *Users) Open() bool { return us.defaultUser.enabled && us.defaultUser.noPass }

// Get returns the named user, or nil.
func (us *Users) Get(name string) *User { return us.byName[name] }

// All returns the users, ordered by name.
func (us *Users) All() []*User {
	return slices.SortedFunc(maps.Values(us.byName), func(a, b *User) int { return strings.Compare(a.Name, b.Name) })
}

// Authenticate returns the user if it is enabled and the password is right.
func (us *Users) Authenticate(name, password string) (*User, bool) {
	u := us.byName[name]
	if u == nil {
		// The same work as for a wrong password, so that timing reveals no names.
		u = &User{passwords: make([]digest, 1)}
	}
	if !u.accepts(password) {
		return nil, false
	}
	return u, true
}

// Delete removes a user other than the default one, and reports whether it did.
// Whoever still holds the user can do nothing more with it.
func (us *Users) Delete(name string) bool {
	u := us.byName[name]
	if u == nil || u == us.defaultUser {
		return false
	}
	delete(us.byName, name)
	*u = *us.newUser(name)
	return true
}

// ruleError is a rule that cannot be applied. Rule may hold a password.
type ruleError struct {
	Rule  string
	Index int // the rule's place among those given, from 0
	Err   error
}

func (e *ruleError) Error() string {
	return fmt.Sprintf("Error in ACL SETUSER modifier '%s': %v", e.Rule, e.Err)
}

// SetUser applies rules to a user, creating it if need be.
func (us *Users) SetUser(name string, rules ...string) error {
	if !isWord(name) {
		return errBadName
	}
	draft := us.newUser(name)
	if u := us.byName[name]; u != nil {
		draft = u.clone()
	}
	for i := 0; i < len(rules); i++ {
		first, rule := i, rules[i]
		if strings.HasPrefix(rule, "(") {
			// A selector may arrive as several words.
			n := slices.IndexFunc(rules[i:], func(word string) bool { return strings.HasSuffix(word, ")") })
			if n < 0 {
				return fmt.Errorf("Unmatched parenthesis in acl selector starting at '%s'.", rule) //nolint:staticcheck // Redis's text
			}
			i += n
			rule = strings.Join(rules[first:i+1], " ")
		}
		if err := draft.apply(rule, us); err != nil {
			return &ruleError{Rule: rule, Index: first, Err: err}
		}
	}
	draft.unrestricted = draft.Selector.unrestricted()
	us.install(draft)
	return nil
}

// install gives the user of that name the draft's contents.
func (us *Users) install(draft *User) {
	if u := us.byName[draft.Name]; u != nil {
		*u = *draft
	} else {
		us.byName[draft.Name] = draft
	}
}

// Clone returns an independent copy, on which a change can be tried.
func (us *Users) Clone() *Users {
	c := *us
	c.byName = make(map[string]*User, len(us.byName))
	for name, u := range us.byName {
		c.byName[name] = u.clone()
	}
	c.defaultUser = c.byName[DefaultUser]
	return &c
}

// Replace makes the set equal to other, which must not be used again. Users
// present in both keep their identity.
func (us *Users) Replace(other *Users) {
	for name := range us.byName {
		if other.byName[name] == nil {
			us.Delete(name)
		}
	}
	for _, u := range other.byName {
		us.install(u)
	}
}

// Declare defines a user from nothing, as a line of a file does. Its error is
// safe to log: it gives the place of a bad rule, which may be a mistyped password.
func (us *Users) Declare(name string, rules []string) error {
	err := us.SetUser(name, append([]string{"reset"}, rules...)...)
	if bad, ok := errors.AsType[*ruleError](err); ok {
		return fmt.Errorf("user %s, rule %d: %w", name, bad.Index, bad.Err)
	}
	return err
}

// Load declares the users in the text of an ACL file. After an error the set
// holds only some of them.
func (us *Users) Load(text string) error {
	if strings.ContainsRune(text, 0) {
		return errors.New("NUL bytes in the file: save it as plain UTF-8 text")
	}
	seen := map[string]bool{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		words := splitWords(line)
		switch {
		case strings.ContainsRune(strings.TrimSpace(line), '\r'):
			return fmt.Errorf("line %d: carriage return inside a line: save the file with LF or CRLF line ends", i+1)
		case len(words) == 0 || words[0][0] == '#':
			continue
		case len(words) < 2 || !strings.EqualFold(words[0], "user"):
			return fmt.Errorf(`line %d: want "user NAME RULE..."`, i+1)
		case seen[words[1]]:
			return fmt.Errorf("line %d: user %s is declared twice", i+1, words[1])
		}
		seen[words[1]] = true
		if err := us.Declare(words[1], words[2:]); err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

// splitWords splits at ASCII blanks only: any other byte may be part of a pattern.
func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' })
}
