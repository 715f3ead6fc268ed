package acl

import (
	"slices"
	"strings"
	"testing"
)

func testCatalog(name string) (known, hasSubcommands bool) {
	return slices.Contains(strings.Fields("get set keys select client client|list client|kill"), name), name == "client"
}

func userWith(t *testing.T, rules string) (*Users, *User) {
	t.Helper()
	users := NewUsers("", testCatalog)
	if err := users.SetUser("u", strings.Fields(rules)...); err != nil {
		t.Fatal(err)
	}
	return users, users.Get("u")
}

// The descriptions are those that Redis 8.8 gives.
func TestDescription(t *testing.T) {
	for rules, want := range map[string]string{
		"": "off sanitize-payload resetchannels -@all",
		"on >p1 ~a* %R~b* %W~c* %RW~d &ch* +@read -get +client|list (+set ~x*) +select|0": "on sanitize-payload " +
			"#f64551fcd6f07823cb87971cfb91446425da18286b3ab1ef935e0cbd7a69f68a ~a* %R~b* %W~c* ~d resetchannels &ch* " +
			"-@all +@read -get +client|list +select|0 (~x* resetchannels -@all +set)",
		"+get +@all -@dangerous +keys -set +set -get +client -client|kill +client": "off sanitize-payload resetchannels +@all -@dangerous +keys +set -get +client",
		"%R~a %W~a ~b ~b &x &x %R~* skip-sanitize-payload":                         "off skip-sanitize-payload ~a ~b %R~* resetchannels &x -@all",
		"reset ~a ~* &a &* nopass (+get ~a) () -@all +@read +@write -@read":        "off nopass sanitize-payload ~* &* -@all +@write -@read (~a resetchannels -@all +get) (resetchannels -@all)",
	} {
		if _, u := userWith(t, rules); u.String() != "user u "+want {
			t.Errorf("%s\n got %s\nwant user u %s", rules, u, want)
		}
	}
}

func TestBadRuleChangesNothing(t *testing.T) {
	for rules, want := range map[string]error{
		"allkeys ~x": errAfterKeys, "allchannels &x": errAfterChannel, "#abc": errBadHash, "<nope": errNoPassword,
		"+nope": errUnknown, "+@nope": errUnknown, "+client|nope": errUnknown, "-select|0": errUnknown,
		"foo": errSyntax, "%X~a": errSyntax, "%~a": errSyntax, "(on)": errSyntax, "+get|": errSyntax,
		"+client|list|x": errNestedArg,
	} {
		users, u := userWith(t, "+get ~a >p")
		before := u.String()
		err := users.SetUser("u", strings.Fields("on -get <p %R~b "+rules)...)
		if err == nil || !strings.HasSuffix(err.Error(), want.Error()) || u.String() != before {
			t.Errorf("%s: error %v, user %s", rules, err, u)
		}
	}
}

func TestPermissions(t *testing.T) {
	_, u := userWith(t, "+@read -keys +client -client|kill +select|0 %R~r* %W~rw* ~all* &news.* (+set ~*)")
	for i, c := range []struct{ got, want bool }{
		{u.CanRunWith("get", Read|Fast, nil), true},
		{u.CanRunWith("keys", Read, nil), false},
		{u.CanRunWith("set", Write, nil), false},
		{u.Selectors()[1].CanRunWith("set", Write, nil), true},
		{u.CanRunWith("client|list", Admin, nil), true},
		{u.CanRunWith("client|kill", Admin, nil), false},
		{u.CanRunWith("select", Fast, nil), false},
		{u.CanRunWith("select", Fast, []byte("0")), true},
		{u.CanRunWith("select", Fast, []byte("1")), false},
		{u.CanKey([]byte("r1"), ReadKey), true},
		{u.CanKey([]byte("r1"), WriteKey), false},
		{u.CanKey([]byte("rw1"), ReadKey|WriteKey), false},
		{u.CanKey([]byte("all1"), ReadKey|WriteKey), true},
		{u.CanKey([]byte("other"), 0), false},
		{u.CanAllKeys(ReadKey), false},
		{u.CanChannel([]byte("news.uk"), false), true},
		{u.CanChannel([]byte("news.*"), true), true},
		{u.CanChannel([]byte("news.u*"), true), false},
		{u.Unrestricted(), false},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %v", i, c.got)
		}
	}
}

func TestAuthenticate(t *testing.T) {
	users := NewUsers("secret", nil)
	if err := users.Load("user two on >a >b\r\n\r\n# note\nuser off >a\nuser any on nopass\nuser none on"); err != nil {
		t.Fatal(err)
	}
	for login, want := range map[string]bool{
		"default:secret": true, "default:": false, "two:a": true, "two:b": true, "two:c": false,
		"off:a": false, "any:x": true, "none:": false, "nobody:secret": false,
	} {
		name, password, _ := strings.Cut(login, ":")
		if _, ok := users.Authenticate(name, password); ok != want {
			t.Errorf("%s: got %v", login, ok)
		}
	}
}

func TestHeldUserFollowsChanges(t *testing.T) {
	users, u := userWith(t, "allcommands allkeys allchannels")
	draft := users.Clone()
	if err := draft.SetUser("u", "-get"); err != nil || !u.Unrestricted() {
		t.Fatalf("a change to the clone reached the original, or failed: %v", err)
	}
	if users.Replace(draft); u.Unrestricted() || u.CanRunWith("get", Read, nil) || !u.CanRunWith("set", Write, nil) {
		t.Errorf("after Replace: %s", u)
	}
	if !users.Delete("u") || u.CanRunWith("set", Write, nil) || users.Delete(DefaultUser) {
		t.Errorf("after Delete: %s", u)
	}
}

func TestFileErrorHidesTheRule(t *testing.T) {
	err := NewUsers("", nil).Load("\nuser u on hunter2")
	if err == nil || err.Error() != "line 2: user u, rule 2: Syntax error" {
		t.Errorf("got %v", err)
	}
}

// After a first comment, such a file would otherwise load as empty and leave the server open.
func TestFileWithCRLineEndsIsRefused(t *testing.T) {
	for _, text := range []string{"user a on >x\ruser b on >y\r", "# users\ruser default off\r"} {
		if err := NewUsers("", nil).Load(text); err == nil || !strings.Contains(err.Error(), "LF or CRLF line ends") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestFileInUTF16IsRefused(t *testing.T) {
	if err := NewUsers("", nil).Load("\xff\xfe#\x00\r\x00\n\x00"); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v", err)
	}
}

func FuzzDescriptionLoadsAsTheSameUser(f *testing.F) {
	f.Add("on >p ~a* %R~b &c +@read -get +client|list (+set ~x*)")
	f.Add("%R~* %W~* () nopass")
	f.Add("~a\x00b")
	f.Add("&a\rb")
	f.Add("+select|\x00")
	f.Add("+select|a\rb")
	f.Fuzz(func(t *testing.T, rules string) {
		users, again := NewUsers("", testCatalog), NewUsers("", testCatalog)
		if users.SetUser("u", strings.Split(rules, " ")...) != nil {
			return
		}
		line := users.Get("u").String()
		if err := again.Load(line); err != nil || again.Get("u").String() != line {
			t.Errorf("%q: %v, loaded as %q", line, err, again.Get("u"))
		}
	})
}

func TestLogGroupsRepeatsAndStaysBounded(t *testing.T) {
	var log Log
	for i, key := range []string{"old", "a", "b", "a"} {
		log.Add(Denial{Reason: DeniedKey, Object: key}, "", int64(i), 2)
	}
	if e := log.Entries; len(e) != 2 || e[0].Object != "b" || e[1].Count != 2 || e[1].ID != 1 || e[1].CreatedMs != 1 {
		t.Errorf("%+v", e)
	}
	log.Add(Denial{Reason: DeniedKey, Object: "a"}, "", 2*groupWithinMs, 2)
	if e := log.Entries[1]; e.Count != 1 || e.ID != 3 || log.Totals[DeniedKey] != 5 {
		t.Errorf("a minute later: %+v", log)
	}
}
