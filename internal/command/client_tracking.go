package command

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/engine"
)

// maxPrefixes bounds the prefixes of one client, which are compared in pairs.
const maxPrefixes = 1024

func parseTracking(c *engine.Call) (t engine.Tracking, prefixes []string, err error) {
	o := options{args: c.Args[3:]}
	for o.more() {
		switch {
		case o.take("REDIRECT", 1):
			o.require(t.Redirect == 0, engine.Error("ERR A client can only redirect to a single other client"))
			t.Redirect = o.int()
			o.require(c.FindClient(t.Redirect) != nil, engine.Error("ERR The client ID you want redirect to does not exist"))
		case o.take("PREFIX", 1):
			prefixes = append(prefixes, string(o.next()))
		case o.take("BCAST", 0):
			t.Broadcast = true
		case o.take("OPTIN", 0):
			t.OptIn = true
		case o.take("OPTOUT", 0):
			t.OptOut = true
		case o.take("NOLOOP", 0):
			t.NoLoop = true
		default:
			o.fail(errSyntax)
		}
	}
	t.On = is(c.Args[2], "ON")
	o.require(t.On || is(c.Args[2], "OFF"), errSyntax)
	return t, prefixes, o.err
}

func clientTracking(c *engine.Call) error {
	t, prefixes, err := parseTracking(c)
	switch old := c.Client.Tracking; {
	case err != nil:
		return err
	case !t.On:
		c.Untrack()
		c.OK()
		return nil
	case len(prefixes) > 0 && !t.Broadcast:
		return engine.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case old.On && old.Broadcast != t.Broadcast:
		return engine.Error("ERR You can't switch BCAST mode on/off before disabling tracking for this client, and then re-enabling it with a different mode.")
	case t.Broadcast && (t.OptIn || t.OptOut):
		return engine.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case t.OptIn && t.OptOut:
		return engine.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case t.OptIn && old.OptOut || t.OptOut && old.OptIn:
		return engine.Error("ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then re-enabling it with a different mode.")
	}
	if t.Broadcast && len(prefixes) == 0 && !slices.Contains(c.TrackedPrefixes(), "") {
		prefixes = []string{""}
	}
	if err := checkPrefixes(c.TrackedPrefixes(), prefixes); err != nil {
		return err
	}
	c.Track(t, prefixes)
	c.OK()
	return nil
}

func checkPrefixes(existing, added []string) error {
	if len(existing)+len(added) > maxPrefixes {
		return engine.Errorf("ERR a client may follow at most %d prefixes", maxPrefixes)
	}
	const format = "ERR Prefix '%.128s' overlaps with %s prefix '%.128s'. Prefixes for a single client must not overlap."
	for i, prefix := range added {
		overlaps := func(other string) bool { return strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) }
		if j := slices.IndexFunc(existing, overlaps); j >= 0 {
			return engine.Errorf(format, prefix, "an existing", existing[j])
		}
		if j := slices.IndexFunc(added[i+1:], overlaps); j >= 0 {
			return engine.Errorf(format, prefix, "another provided", added[i+1+j])
		}
	}
	return nil
}

func clientCaching(c *engine.Call) error {
	t := &c.Client.Tracking
	switch yes, no := is(c.Args[2], "YES"), is(c.Args[2], "NO"); {
	case !t.On:
		return engine.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case yes && !t.OptIn:
		return engine.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case no && !t.OptOut:
		return engine.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !yes && !no:
		return errSyntax
	}
	t.Excepted = true
	c.OK()
	return nil
}

func clientGetRedirect(c *engine.Call) error {
	c.Int64(c.Client.Tracking.RedirectID())
	return nil
}

func clientTrackingInfo(c *engine.Call) error {
	t := c.Client.Tracking
	c.Map(3)
	c.String("flags")
	writeFlags(c, c.String, []namedFlag{
		{"on", t.On}, {"off", !t.On}, {"bcast", t.Broadcast},
		{"optin", t.OptIn}, {"caching-yes", t.OptIn && t.Excepted},
		{"optout", t.OptOut}, {"caching-no", t.OptOut && t.Excepted},
		{"noloop", t.NoLoop}, {"broken_redirect", c.Client.RedirectBroken()},
	})
	intField(c, "redirect", t.RedirectID())
	c.String("prefixes")
	c.Strings(slices.Sorted(slices.Values(c.TrackedPrefixes()))...)
	return nil
}
