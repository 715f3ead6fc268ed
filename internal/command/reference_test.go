package command

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/testenv"
)

const referenceHead = `# Commands

<!-- Generated from the command table: WEIRTEST_UPDATE=1 go test ./internal/command -->

Commands take the arguments and give the replies that they do in Redis 8.8, apart from the
[listed differences](compatibility.md). Those that begin with WEIR are Weir's own. Categories are for
[ACL rules](security.md#users). A command with subcommands also answers HELP.
`

var familyTitles = map[string]string{
	"stream": "Streams", "pubsub": "Pub/Sub", "generic": "Keys", "list": "Lists", "sorted-set": "Sorted sets",
	"hash": "Hashes", "set": "Sets", "string": "Strings", "transactions": "Transactions", "scripting": "Scripts",
	"connection": "Connections", "server": "Server",
}

func spelled(name string) string {
	return "`" + strings.ToUpper(strings.ReplaceAll(name, "|", " ")) + "`"
}

func TestReferenceIsCurrent(t *testing.T) {
	commands := slices.SortedFunc(slices.Values(Table().All()), func(a, b *engine.Command) int { return strings.Compare(a.Name, b.Name) })
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, f := range families {
		fmt.Fprintf(&page, "\n## %s\n\n| Command | Does | Categories |\n|---|---|---|\n", familyTitles[f.name])
		for _, cmd := range commands {
			if cmd.Handler != nil && !strings.HasSuffix(cmd.Name, "|help") && family(Table().Get(parentName(cmd))) == f.name {
				fmt.Fprintf(&page, "| %s | %s | %s |\n", spelled(cmd.Name), cmd.Summary, strings.Join(cmd.Categories.Names(), ", "))
			}
		}
	}
	page.WriteString("\n## Unsupported\n\nEach of these gets an error that gives the reason.\n\n| Commands | Reason |\n|---|---|\n")
	row := func(names []string, reason string) {
		var cells []string
		for _, name := range names {
			cells = append(cells, spelled(strings.Replace(name, ".", ".*", 1)))
		}
		fmt.Fprintf(&page, "| %s | %s |\n", strings.Join(cells, ", "), reason)
	}
	row(clusterCommands, "Weir does not run Redis Cluster")
	for _, group := range unsupportedCommands {
		row(strings.Fields(group.names), group.reason)
	}
	testenv.Generated(t, "docs/commands.md", page.String())
}

func TestTableIsConsistent(t *testing.T) {
	for _, cmd := range Table().All() {
		if cmd.Summary == "" {
			t.Errorf("%s has no summary", cmd.Name)
		}
		if explainUnsupported(cmd.Name) != nil {
			t.Errorf("%s is listed as unsupported", cmd.Name)
		}
	}
}
