package worker

import (
	"embed"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// A server that is out of memory must still let workers work, since only that
// lets retention free any.
const allowOOM = "#!lua flags=allow-oom\n"

var (
	trimScript    = script(allowOOM, "trim")
	backlogScript = script(allowOOM, "backlog")
	redriveScript = script("", "redrive")
	membersScript = script(allowOOM, "members")
	acquireScript = script(allowOOM, "acquire")

	readScript    = script(allowOOM, "session", "read")
	reclaimScript = script(allowOOM, "session", "reclaim")
	dueScript     = script(allowOOM, "session", "due")
	beginScript   = script(allowOOM, "session", "begin")
	renewScript   = script(allowOOM, "session", "renew")
	ackScript     = script(allowOOM, "session", "ack")
	retryScript   = script(allowOOM, "session", "retry")
	buryScript    = script(allowOOM, "session", "bury")
	releaseScript = script(allowOOM, "session", "release")
)

// script joins common.lua and the named files.
func script(header string, names ...string) *valkey.Lua {
	source := []byte(header)
	for _, name := range append([]string{"common"}, names...) {
		part, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, part...)
	}
	return valkey.NewLuaScript(string(source))
}

func ms(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
