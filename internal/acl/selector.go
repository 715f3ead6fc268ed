package acl

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/glob"
)

// Selector is one set of permissions. A command is allowed when a single
// selector allows it together with all of its keys and channels.
type Selector struct {
	allCommands bool          // the verdict when no rule applies
	commands    []commandRule // the last one that applies decides
	allKeys     bool
	keys        []keyRule
	allChannels bool
	channels    []string
}

type commandRule struct {
	allow    bool
	category Category // set for "@read"
	command  string   // set for "get", "client", "client|list" and "select|0"
	sub      string   // the part after the bar
}

type keyRule struct {
	pattern string
	access  Access
}

// CanRunWith reports whether the command is allowed. Its name is in lower case,
// with any subcommand after a bar: "get", "client|list". Its first argument, if
// it has one, is for rules such as +select|0.
func (s *Selector) CanRunWith(name string, categories Category, firstArg []byte) bool {
	command, sub, isSub := strings.Cut(name, "|")
	for i := len(s.commands) - 1; i >= 0; i-- {
		r := &s.commands[i]
		if r.category&categories != 0 {
			return r.allow
		}
		if r.command == command && (r.sub == "" || r.sub == sub || !isSub && strings.EqualFold(r.sub, string(firstArg))) {
			return r.allow
		}
	}
	return s.allCommands
}

// CanKey reports whether one pattern grants all of access to key.
func (s *Selector) CanKey(key []byte, access Access) bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(r keyRule) bool {
		return r.access&access == access && glob.MatchBytes(r.pattern, key)
	})
}

// CanAllKeys reports whether every key is open to access, as a command that
// computes its key names from data requires.
func (s *Selector) CanAllKeys(access Access) bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(r keyRule) bool {
		return r.access&access == access && r.pattern == "*"
	})
}

// CanChannel reports whether the channel is allowed. A pattern is allowed only
// if a rule spells exactly that pattern.
func (s *Selector) CanChannel(channel []byte, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(rule string) bool {
		if isPattern {
			return rule == string(channel)
		}
		return glob.MatchBytes(rule, channel)
	})
}

func (s *Selector) unrestricted() bool {
	return s.allCommands && len(s.commands) == 0 && s.allKeys && s.allChannels
}

func (s *Selector) clone() *Selector {
	c := *s
	c.commands, c.keys, c.channels = slices.Clone(s.commands), slices.Clone(s.keys), slices.Clone(s.channels)
	return &c
}

// These texts are Redis's, which clients show and match.
//
//nolint:staticcheck // capitalised on the wire
var (
	errSyntax       = errors.New("Syntax error")
	errUnknown      = errors.New("Unknown command or category name in ACL")
	errNestedArg    = errors.New("Allowing first-arg of a subcommand is not supported")
	errAfterKeys    = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. Try 'resetkeys' to start with an empty list of patterns")
	errAfterChannel = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. Try 'resetchannels' to start with an empty list of channels")
	errBadHash      = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errNoPassword   = errors.New("The password you are trying to remove from the user does not exist")
	errBadName      = errors.New("Usernames can't contain spaces or null characters")
)

func (s *Selector) apply(rule string, catalog Catalog) error {
	switch strings.ToLower(rule) {
	case "allkeys", "~*":
		s.allKeys, s.keys = true, nil
	case "resetkeys":
		s.allKeys, s.keys = false, nil
	case "allchannels", "&*":
		s.allChannels, s.channels = true, nil
	case "resetchannels":
		s.allChannels, s.channels = false, nil
	case "allcommands", "+@all":
		s.allCommands, s.commands = true, nil
	case "nocommands", "-@all":
		s.allCommands, s.commands = false, nil
	default:
		if !isWord(rule) {
			return errSyntax
		}
		switch rule[0] {
		case '~', '%':
			return s.addKeys(rule)
		case '&':
			return s.addChannels(rule[1:])
		case '+', '-':
			return s.addCommands(rule[0] == '+', strings.ToLower(rule[1:]), catalog)
		}
		return errSyntax
	}
	return nil
}

// isWord reports whether text can be written to an ACL file and read back.
func isWord(text string) bool {
	return text != "" && !strings.ContainsAny(text, " \t\n\v\f\r\x00")
}

func (s *Selector) addKeys(rule string) error {
	if s.allKeys {
		return errAfterKeys
	}
	flags, pattern, _ := strings.Cut(rule, "~")
	var access Access
	switch strings.ToUpper(flags) {
	case "", "%RW", "%WR":
		access = ReadKey | WriteKey
	case "%R":
		access = ReadKey
	case "%W":
		access = WriteKey
	default:
		return errSyntax
	}
	i := slices.IndexFunc(s.keys, func(r keyRule) bool { return r.pattern == pattern })
	if i < 0 {
		i, s.keys = len(s.keys), append(s.keys, keyRule{pattern: pattern})
	}
	s.keys[i].access |= access
	if s.keys[i] == (keyRule{"*", ReadKey | WriteKey}) {
		s.allKeys, s.keys = true, nil
	}
	return nil
}

func (s *Selector) addChannels(pattern string) error {
	if s.allChannels {
		return errAfterChannel
	}
	if !slices.Contains(s.channels, pattern) {
		s.channels = append(s.channels, pattern)
	}
	return nil
}

func (s *Selector) addCommands(allow bool, name string, catalog Catalog) error {
	rule, err := parseCommandRule(allow, name, catalog)
	if err != nil {
		return err
	}
	// Rules that the new one hides are dropped, so the list cannot grow without end.
	s.commands = slices.DeleteFunc(s.commands, func(old commandRule) bool {
		return old.category == rule.category && old.command == rule.command && (rule.sub == "" || old.sub == rule.sub)
	})
	s.commands = append(s.commands, rule)
	return nil
}

func parseCommandRule(allow bool, name string, catalog Catalog) (commandRule, error) {
	rule := commandRule{allow: allow}
	if categoryName, ok := strings.CutPrefix(name, "@"); ok {
		if rule.category, ok = ParseCategory(categoryName); !ok {
			return rule, errUnknown
		}
		return rule, nil
	}
	var hasBar bool
	rule.command, rule.sub, hasBar = strings.Cut(name, "|")
	switch {
	case rule.command == "":
		return rule, errUnknown
	case hasBar && rule.sub == "":
		return rule, errSyntax
	case strings.Contains(rule.sub, "|"):
		return rule, errNestedArg
	case catalog == nil:
		return rule, nil
	}
	if known, _ := catalog(name); known {
		return rule, nil
	}
	// What follows the bar may be a first argument, which can be allowed but not denied.
	if known, hasSubcommands := catalog(rule.command); known && !hasSubcommands && allow {
		return rule, nil
	}
	return rule, errUnknown
}

// Commands describes the command rules, as ACL GETUSER does.
func (s *Selector) Commands() string {
	sign := map[bool]string{true: "+", false: "-"}
	words := []string{sign[s.allCommands] + "@all"}
	for _, r := range s.commands {
		name := r.command
		if r.category != 0 {
			name = "@" + r.category.Names()[0]
		} else if r.sub != "" {
			name += "|" + r.sub
		}
		words = append(words, sign[r.allow]+name)
	}
	return strings.Join(words, " ")
}

// Keys describes the key rules.
func (s *Selector) Keys() string {
	if s.allKeys {
		return "~*"
	}
	prefix := [...]string{ReadKey: "%R~", WriteKey: "%W~", ReadKey | WriteKey: "~"}
	var words []string
	for _, r := range s.keys {
		words = append(words, prefix[r.access]+r.pattern)
	}
	return strings.Join(words, " ")
}

// Channels describes the channel rules.
func (s *Selector) Channels() string {
	switch {
	case s.allChannels:
		return "&*"
	case len(s.channels) == 0:
		return ""
	}
	return "&" + strings.Join(s.channels, " &")
}

func (s *Selector) describe() string {
	words := []string{s.Keys(), "resetchannels", s.Channels(), s.Commands()}
	if s.allChannels {
		words[1] = ""
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}
