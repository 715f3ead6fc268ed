package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

const referenceHead = `# Settings

<!-- Generated from internal/config/settings.go: WEIRTEST_UPDATE=1 go test ./internal/config -->

A setting can come from four places. Each overrides those above it.

| Source | Example |
|---|---|
| A file in redis.conf syntax: 'weir serve FILE' | 'max-disk 20gb' |
| A variable; an empty one counts as unset, and an unknown one gets a warning | 'WEIR_MAX_DISK=20gb' |
| A flag; repeating one that takes a list, such as 'bind', adds to the list | '--max-disk 20gb' |
| CONFIG SET, for settings marked live; lasts until the server stops | 'CONFIG SET max-disk 20gb' |

Sizes take 'kb', 'mb', 'gb' and 'tb' (powers of 1024) or 'k', 'm', 'g' and 't' (powers of 1000).

| Setting | Default | Live | Meaning |
|---|---|---|---|
`

const referenceFiles = `
## Using a redis.conf

A file may also hold 'include PATH' (with wildcards, up to 16 deep) and 'user NAME RULE...' (see
[security](security.md)). An unknown name or a bad value stops the start, and the error gives the line.

Settings that tune parts of Redis which Weir lacks, such as 'hz', 'daemonize', 'logfile' and 'rdbcompression',
have no effect. One log line names them at start-up. Weir does not read RDB or AOF files: copy data with
'weir migrate'. The stock file says 'appendfsync everysec', and Weir obeys it; delete that line to get 'always'.

These guard access or data, so they stop the start:

| Setting | Instead |
|---|---|
`

func TestReferenceIsCurrent(t *testing.T) {
	code := strings.NewReplacer("'", "`")
	var page strings.Builder
	page.WriteString(code.Replace(referenceHead))
	for s := range Settings() {
		value, live := "", ""
		if s.Default != "" {
			value = "`" + s.Default + "`"
		}
		if s.Live {
			live = "yes"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", s.Name, value, live, s.Help)
	}
	page.WriteString(code.Replace(referenceFiles))
	for _, r := range refusals {
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(r.names, " ", "`, `"), strings.ReplaceAll(r.advice, `"`, "`"))
	}
	testenv.Generated(t, "docs/settings.md", page.String())
}
