package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.conf")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "SELF", path)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	c := Default()
	if _, err := c.LoadFile(write(t, text)); err != nil {
		return c, err
	}
	return c, c.Validate()
}

func TestDebianFile(t *testing.T) {
	c := Default()
	ignored, err := c.LoadFile("testdata/debian.conf")
	if err != nil || c.Validate() != nil {
		t.Fatal(err, c.Validate())
	}
	if want := []bindAddress{{"127.0.0.1", false}, {"::1", true}}; !slices.Equal(c.bindAddresses(), want) {
		t.Errorf("bind %v", c.bindAddresses())
	}
	if c.Dir != "/var/lib/redis" || c.AppendFsync != FsyncEverySec || c.PubSubLimit != (OutputLimit{32 << 20, 8 << 20, 60}) {
		t.Errorf("%+v", c)
	}
	if !slices.Contains(ignored, "daemonize") || !slices.Contains(ignored, "appendonly") || slices.Contains(ignored, "port") {
		t.Errorf("ignored %v", ignored)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	included := write(t, "MaxMemory 2GB")
	c, err := load(t, "\ufeff# note\r\n\r\n\tPORT\t7000  \r\nrequirepass \"a b#\\x21\"\r\ninclude "+included+"*\nappendfsync EverySec")
	if err != nil || c.Port != 7000 || c.RequirePass != "a b#!" || c.MaxMemory != 2<<30 || c.AppendFsync != FsyncEverySec {
		t.Errorf("%v: %+v", err, c)
	}
}

func TestBadFileNamesTheCauseAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"port 1\n\nrequirpass hunter2":                  `line 3: unknown setting "requirpass"`,
		"requirepass=hunter2":                           "with a space",
		"requirepass hunter2 # mine":                    "takes one value, not 3",
		"requirepass":                                   "takes one value, not 0",
		`requirepass "hunter2`:                          "line 1: a quote is not closed",
		"# old\rrequirepass hunter2\r":                  "line ends",
		"p\x00o\x00":                                    "UTF-8",
		"port 70000":                                    "port: argument must be between 0 and 65535",
		"maxmemory 99999999999gb":                       "memory value",
		"max-disk 1.5GiB":                               "such as 500mb",
		"dir ~/data":                                    "~ is not expanded",
		"aclfile ~/users.acl":                           "~ is not expanded",
		"bind 127.0.0.1:6379":                           "with no port",
		"bind [::1]:6379":                               "with no port",
		"bind 127.0.0.1,192.0.2.1":                      "refusing to listen on 192.0.2.1 ",
		"maxmemory-policy allkeys-lru":                  "only noeviction",
		"rename-command CONFIG hunter2":                 "not safe to ignore",
		"cluster-enabled yes":                           "not safe to ignore",
		"user u on hunter2":                             "line 1: user u, rule 2: Syntax error",
		"user u\nuser u":                                "line 2: user u is declared twice",
		"user u\naclfile x":                             "keep one",
		"requirepass hunter2\nuser default on nopass":   "keep one",
		"include SELF":                                  "include itself",
		"include SELF.missing":                          "line 1: open",
		"tls-port 1":                                    "needs tls-cert-file",
		"tls-port 1\ntls-cert-file a\ntls-key-file b":   "needs tls-ca-cert-file",
		"tls-protocols TLSv1.1":                         "only TLSv1.2",
		"bind 127.0.0.1 192.0.2.1":                      "refusing to listen on 192.0.2.1",
		"bind -::*\nuser other on >hunter2 allcommands": "refusing to listen on ::",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWaysToListenBeyondLoopback(t *testing.T) {
	for _, guard := range []string{"requirepass x", "protected-mode no", "user default off", "aclfile " + write(t, "user default on >x")} {
		if _, err := load(t, "bind *\n"+guard); err != nil {
			t.Errorf("%s: %v", guard, err)
		}
	}
}

func TestFlagsOverrideVariables(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags)
	c := Default()
	c.RequirePass = "kept"
	env := map[string]string{"WEIR_PORT": "1", "WEIR_MAX_DISK": "1k", "WEIR_REQUIREPASS": ""}
	for _, err := range []error{flags.Parse([]string{"--port", "2"}), c.LoadEnvironment(func(n string) string { return env[n] }), c.LoadFlags(flags)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if c.Port != 2 || c.MaxDisk != 1000 || c.RequirePass != "kept" {
		t.Errorf("%+v", c)
	}
}

func TestRepeatedListFlagsAddUp(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags)
	c := Default()
	args := strings.Fields("--http-origins https://a.test --http-origins https://b.test --bind ::1 --bind 127.0.0.2")
	if err := errors.Join(flags.Parse(args), c.LoadFlags(flags)); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(c.HTTP.Origins, []string{"https://a.test", "https://b.test"}) || !slices.Equal(c.Bind, []string{"::1", "127.0.0.2"}) {
		t.Errorf("origins %q, bind %q", c.HTTP.Origins, c.Bind)
	}
}

func TestKubernetesServiceVariablesAreNotSettings(t *testing.T) {
	const link = "tcp://192.0.2.1:6379"
	env := map[string]string{"WEIR_PORT": link, "WEIR_HTTP_PORT": link, "WEIR_TLS_PORT": link, "WEIR_REQUIREPASS": link}
	c := Default()
	err := c.LoadEnvironment(func(name string) string { return env[name] })
	if err != nil || c.Port != 6379 || c.HTTP.Port != HTTPPortAuto || c.TLS.Port != 0 || c.RequirePass != link {
		t.Errorf("%v: %+v", err, c)
	}
}

func TestEvents(t *testing.T) {
	for text, want := range map[string]string{"KEA": "AKE", "Ex": "xE", "KEg$lshzxetdmnoc": "g$lshzxetdnocKEm", "nA": "An", "": ""} {
		c := Default()
		if err := c.Set("notify-keyspace-events", text); err != nil || c.NotifyKeyspaceEvents.String() != want {
			t.Errorf("%q: %v, %q", text, err, c.NotifyKeyspaceEvents)
		}
	}
}

// A value is refused and changes nothing, or else reads back as itself.
func FuzzSet(f *testing.F) {
	for _, text := range []string{"", "0", "-1", "777", "3mb", "no", "Ex", "pubsub 1 2 3 x 0 0 0", "tlsv1.3", "warning"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for s := range Settings() {
			c, again := Default(), Default()
			if s.Set(&c, text) == nil {
				if err := s.Set(&again, s.Get(&c)); err != nil {
					t.Errorf("%s %q: %v", s.Name, text, err)
				}
			}
			if !reflect.DeepEqual(c, again) {
				t.Errorf("%s %q: %+v, then %+v", s.Name, text, c, again)
			}
		}
	})
}

func TestARequestCannotOutgrowTheDiskFormat(t *testing.T) {
	c := Default()
	if fits, tooLarge := c.Set("proto-max-bulk-len", "2gb"), c.Set("proto-max-bulk-len", "4gb"); fits != nil || tooLarge == nil {
		t.Errorf("2gb: %v; 4gb: %v", fits, tooLarge)
	}
}

func TestUnknownVariables(t *testing.T) {
	got := UnknownVariables([]string{"HOME=/", "WEIR_MAX_DISK=1g", "WEIR_REQUIRE_PASS=a=b", "WEIR_BLANK=", "WEIR_port=1"})
	if want := []string{"WEIR_REQUIRE_PASS", "WEIR_port"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
