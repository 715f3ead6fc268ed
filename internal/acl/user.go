package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
)

type digest = [sha256.Size]byte

// User is an account. Its CanRunWith, CanKey and CanChannel methods consult the
// root selector alone; Selectors gives the others too.
type User struct {
	Name string
	*Selector

	selectors    []*Selector // the root, then those given in parentheses
	passwords    []digest
	enabled      bool
	noPass       bool
	skipSanitize bool // only reported: it concerns RESTORE, which Weir lacks
	unrestricted bool
}

// Unrestricted reports whether the user may do anything, so that no check is needed.
func (u *User) Unrestricted() bool { return u.unrestricted }

// NoPass reports whether any password will do.
func (u *User) NoPass() bool { return u.noPass }

// Selectors returns the root selector, followed by the additional ones.
func (u *User) Selectors() []*Selector { return u.selectors }

// accepts takes the same time whichever password matches, or none.
func (u *User) accepts(password string) bool {
	given, matches := sha256.Sum256([]byte(password)), 0
	for _, known := range u.passwords {
		matches |= subtle.ConstantTimeCompare(given[:], known[:])
	}
	return u.enabled && (u.noPass || matches == 1)
}

func (u *User) clone() *User {
	c := *u
	c.passwords, c.selectors = slices.Clone(u.passwords), slices.Clone(u.selectors)
	c.Selector = u.Selector.clone()
	c.selectors[0] = c.Selector
	return &c
}

func (u *User) apply(rule string, users *Users) error {
	switch strings.ToLower(rule) {
	case "":
	case "on":
		u.enabled = true
	case "off":
		u.enabled = false
	case "nopass":
		u.noPass, u.passwords = true, nil
	case "resetpass":
		u.noPass, u.passwords = false, nil
	case "sanitize-payload":
		u.skipSanitize = false
	case "skip-sanitize-payload":
		u.skipSanitize = true
	case "clearselectors":
		u.selectors = u.selectors[:1]
	case "reset":
		*u = *users.newUser(u.Name)
	default:
		switch rule[0] {
		case '>', '<', '#', '!':
			return u.applyPassword(rule[0], rule[1:])
		case '(':
			return u.addSelector(rule, users)
		}
		return u.Selector.apply(rule, users.catalog)
	}
	return nil
}

func (u *User) applyPassword(op byte, text string) error {
	hash := sha256.Sum256([]byte(text))
	if op == '#' || op == '!' {
		raw, err := hex.DecodeString(text)
		if err != nil || len(raw) != len(hash) || text != strings.ToLower(text) {
			return errBadHash
		}
		hash = digest(raw)
	}
	i := slices.Index(u.passwords, hash)
	switch add := op == '>' || op == '#'; {
	case add && i < 0:
		u.noPass, u.passwords = false, append(u.passwords, hash)
	case !add && i < 0:
		return errNoPassword
	case !add:
		u.passwords = slices.Delete(u.passwords, i, i+1)
	}
	return nil
}

func (u *User) addSelector(rule string, users *Users) error {
	s := &Selector{allChannels: users.AllChannels}
	for _, inner := range splitWords(rule[1 : len(rule)-1]) {
		if err := s.apply(inner, users.catalog); err != nil {
			return err
		}
	}
	u.selectors = append(u.selectors, s)
	return nil
}

// Flags returns the user's flags, as ACL GETUSER does.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPass {
		flags = append(flags, "nopass")
	}
	if u.skipSanitize {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// Passwords returns the SHA-256 of each password, in hexadecimal.
func (u *User) Passwords() []string {
	hashes := make([]string, len(u.passwords))
	for i, hash := range u.passwords {
		hashes[i] = hex.EncodeToString(hash[:])
	}
	return hashes
}

// String returns the line of an ACL file that recreates the user.
func (u *User) String() string {
	words := append([]string{"user", u.Name}, u.Flags()...)
	for _, hash := range u.Passwords() {
		words = append(words, "#"+hash)
	}
	words = append(words, u.describe())
	for _, s := range u.selectors[1:] {
		words = append(words, "("+s.describe()+")")
	}
	return strings.Join(words, " ")
}
