package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/resp"
)

// maxIncludeDepth ends a file that includes itself.
const maxIncludeDepth = 16

// LoadFile applies a file in redis.conf syntax. It returns the names of the
// settings in it that have no effect in Weir, once each.
func (c *Config) LoadFile(path string) (ignored []string, err error) {
	l := fileLoader{config: c}
	err = l.load(path, 0)
	return l.ignored, err
}

type fileLoader struct {
	config  *Config
	ignored []string
}

// lineError is an error that names its file and line.
type lineError struct{ error }

func (l *fileLoader) load(path string, depth int) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return fmt.Errorf("%s holds NUL bytes: save it as plain UTF-8 text", path)
	}
	for i, line := range bytes.Split(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n")) {
		err := l.line(bytes.TrimSpace(line), depth)
		if _, located := errors.AsType[lineError](err); located {
			return err
		} else if err != nil {
			return lineError{fmt.Errorf("%s, line %d: %w", path, i+1, withExample(err))}
		}
	}
	return nil
}

func (l *fileLoader) line(line []byte, depth int) error {
	if bytes.ContainsRune(line, '\r') {
		return errors.New("carriage return inside a line: save the file with LF or CRLF line ends")
	}
	if len(line) == 0 || line[0] == '#' {
		return nil
	}
	words, ok := resp.SplitLine(line)
	if !ok {
		return errors.New("a quote is not closed, or is not followed by a space")
	}
	name, args := strings.ToLower(string(words[0])), make([]string, len(words)-1)
	for i, word := range words[1:] {
		args[i] = string(word)
	}
	takesOne := name == "include" || Lookup(name) != nil && !slices.Contains(listSettings, name)
	switch {
	case takesOne && len(args) != 1:
		return fmt.Errorf("%s takes one value, not %d: quote a value with spaces, and put a comment on its own line", name, len(args))
	case name == "include":
		return l.include(args[0], depth+1)
	case name == "user":
		return l.config.addUser(args)
	}
	err := l.config.Set(name, strings.Join(args, " "))
	if _, harmless := errors.AsType[noEffect](err); !harmless {
		return err
	}
	if !slices.Contains(l.ignored, name) {
		l.ignored = append(l.ignored, name)
	}
	return nil
}

// listSettings take several words in a file, and their flags can be repeated.
var listSettings = []string{"bind", "client-output-buffer-limit", "http-hosts", "http-origins", "save", "tls-protocols"}

func (l *fileLoader) include(pattern string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("includes nest more than %d deep: does a file include itself?", maxIncludeDepth)
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return l.load(pattern, depth)
	}
	paths, err := filepath.Glob(pattern)
	for i := 0; err == nil && i < len(paths); i++ {
		err = l.load(paths[i], depth)
	}
	return err
}

func (c *Config) addUser(args []string) error {
	if len(args) == 0 {
		return errors.New("user needs a name")
	}
	line := UserLine{args[0], args[1:]}
	if slices.ContainsFunc(c.ACLUsers, func(u UserLine) bool { return u.Name == line.Name }) {
		return fmt.Errorf("user %s is declared twice", line.Name)
	}
	// Tried now, while the line's number is at hand.
	if err := acl.NewUsers("", nil).Declare(line.Name, line.Rules); err != nil {
		return err
	}
	c.ACLUsers = append(slices.Clip(c.ACLUsers), line)
	return nil
}

// LoadEnvironment applies the WEIR_* variables. An empty one counts as unset,
// so that a template's blank cannot remove a password.
func (c *Config) LoadEnvironment(getenv func(name string) string) error {
	for _, s := range settings {
		if value := s.FromEnvironment(getenv); value != "" {
			if err := s.Set(c, value); err != nil {
				return fmt.Errorf("%s: %w", s.Variable(), withExample(err))
			}
		}
	}
	return nil
}

// FromEnvironment returns the value of the setting's variable. It passes over
// WEIR_PORT=tcp://10.0.0.1:6379, which Kubernetes sets in every pod beside a
// Service named weir, and the like for weir-http and weir-tls.
func (s *Setting) FromEnvironment(getenv func(name string) string) string {
	value := getenv(s.Variable())
	if strings.HasSuffix(s.Name, "port") && strings.HasPrefix(value, "tcp://") {
		return ""
	}
	return value
}

// withExample adds to an error whose words CONFIG SET has to share with Redis.
func withExample(err error) error {
	if errors.Is(err, errNotSize) {
		return fmt.Errorf("%w: a whole number and a unit, such as 500mb or 20gb", err)
	}
	return err
}

// UnknownVariables returns the names of the WEIR_* variables in environ that
// are set and belong to no setting.
func UnknownVariables(environ []string) (names []string) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "WEIR_") && value != "" &&
			!slices.ContainsFunc(settings, func(s *Setting) bool { return s.Variable() == name }) {
			names = append(names, name)
		}
	}
	return names
}

// AddFlags adds a flag for each setting.
func AddFlags(flags *pflag.FlagSet) {
	for _, s := range settings {
		AddFlag(flags, s.Name, s.Default, s.Help)
	}
}

// AddFlag adds the flag of one setting.
func AddFlag(flags *pflag.FlagSet, name, defaultValue, help string) {
	help = strings.ReplaceAll(help, "`", "")
	if slices.Contains(listSettings, name) {
		flags.Var(&listFlag{text: defaultValue}, name, help)
	} else {
		flags.String(name, defaultValue, help)
	}
}

// listFlag keeps the words of every use, where a string flag would keep the last.
type listFlag struct {
	text  string
	given bool
}

func (f *listFlag) String() string { return f.text }
func (f *listFlag) Type() string   { return "string" }

func (f *listFlag) Set(text string) error {
	if f.given {
		text = f.text + " " + text
	}
	f.text, f.given = text, true
	return nil
}

// LoadFlags applies those flags from AddFlags that were given.
func (c *Config) LoadFlags(flags *pflag.FlagSet) error {
	for _, s := range settings {
		if flag := flags.Lookup(s.Name); flag.Changed {
			if err := s.Set(c, flag.Value.String()); err != nil {
				return fmt.Errorf("--%s: %w", s.Name, withExample(err))
			}
		}
	}
	return nil
}
