package command

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/glob"
)

var configCommands = []*engine.Command{
	{Name: "config", Arity: -2, Summary: "Reads and changes settings.", Subcommands: []*engine.Command{
		{Name: "get", Arity: -3, Flags: admin | noScript, Handler: configGet,
			Summary: "Returns the settings whose names match patterns."},
		{Name: "resetstat", Arity: 2, Flags: admin | noScript, Handler: configResetStat,
			Summary: "Zeroes the counters of INFO."},
		{Name: "set", Arity: -4, Flags: admin | noScript, Handler: configSet, Secret: secretSetting,
			Summary: "Changes settings, all or none, until the server stops."},
	}},
}

// secretSetting hides the values of passwords, and of names that may be a
// misspelling of one.
func secretSetting(args [][]byte, i int) bool {
	if i < 3 {
		return false
	}
	s := config.Lookup(string(args[i-1]))
	return s != nil && s.Secret || s == nil && i%2 == 1
}

func configGet(c *engine.Call) error {
	patterns := stringsOf(c.Args[2:])
	for i := range patterns {
		patterns[i] = strings.ToLower(patterns[i])
	}
	var pairs []string
	for s := range config.Settings() {
		for _, name := range []string{s.Name, s.Alias} {
			if name != "" && slices.ContainsFunc(patterns, func(p string) bool { return glob.Match(p, name) }) {
				pairs = append(pairs, name, s.Get(c.Config()))
			}
		}
	}
	c.Map(len(pairs) / 2)
	for _, text := range pairs {
		c.String(text)
	}
	return nil
}

func configSet(c *engine.Call) error {
	if len(c.Args)%2 != 0 {
		return errSyntax
	}
	draft, changed := *c.Config(), map[*config.Setting]bool{}
	for pair := range slices.Chunk(stringsOf(c.Args[2:]), 2) {
		err := setLive(&draft, changed, pair[0], pair[1])
		if errors.Is(err, config.ErrUnknown) {
			return engine.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%.128s'", pair[0])
		} else if err != nil {
			return engine.Errorf("ERR CONFIG SET failed (possibly related to argument '%.128s') - %v", pair[0], err)
		}
	}
	users := c.Users().Clone()
	if changed[config.Lookup("requirepass")] {
		users.RequirePass(draft.RequirePass)
	}
	if err := cmp.Or(draft.CheckExposure(users), c.Config().CheckMemberChange(&draft)); err != nil {
		return err
	}
	*c.Config() = draft
	c.Users().Replace(users)
	c.Users().AllChannels = draft.ACLAllChannels
	c.Reconfigured()
	c.OK()
	return nil
}

func setLive(draft *config.Config, changed map[*config.Setting]bool, name, value string) error {
	switch s := config.Lookup(name); {
	case s == nil:
		return draft.Set(name, value) // fails, and says why
	case !s.Live:
		return errors.New("can't set immutable config")
	case changed[s]:
		return errors.New("duplicate parameter")
	default:
		changed[s] = true
		return s.Set(draft, value)
	}
}

func configResetStat(c *engine.Call) error {
	c.Stats().Reset()
	clear(c.Denials().Totals[:])
	c.OK()
	return nil
}
