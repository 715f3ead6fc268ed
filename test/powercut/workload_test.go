package powercut

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weir/weir/internal/randcmd"
)

// weirFamily is what Redis lacks, so the differential test cannot cover it.
var weirFamily = &randcmd.Family{
	Name:  "weir",
	Setup: []string{"XGROUP CREATE s g 0 MKSTREAM", "WEIR.GROUP SET s g ACKWAIT 30 MAXDELIVERIES 2 ORDERBY k"},
	Commands: []string{
		"XADD s * k a|b|c f <value>", "XADD s * k a|b|c f <value>", "XADD s [<trim>] * k a|b|c f <big>",
		"XREADGROUP GROUP g ann|bob [COUNT 1|3] [BLOCK 20] STREAMS s >", "XREADGROUP GROUP g ann|bob COUNT 2 STREAMS s >|0",
		"XAUTOCLAIM s g cy 0 0 COUNT 2", "<script>",
		"WEIR.GROUP SET s g [ACKWAIT 0|30] [BACKOFF 10 400] [ORDERBY k|f|<empty>] [MAXPENDING 0|4] [CONSUMERTTL 0|200]",
		"WEIR.GROUP RESUME|RESUME|PAUSE|RESET s g", "WEIR.REDRIVE s g [COUNT 1]",
		"WEIR.SCHEDULE s|t IN 0|30|20000 k a f <value>", "WEIR.STREAM SET s|t MAXLEN|MAXAGE|MAXBYTES 0|6|9000",
		"WEIR.CAPTURE ADD|ADD|DEL c*|__keyevent* t", "PUBLISH c <value>", "SET e <value> PX 10|20000", "RENAME t u",
	},
	Words: map[string][]string{
		"big":  {strings.Repeat("compressible", 200), "<value>"},
		"trim": {"MAXLEN ~|= 2|8"},
		"script": {
			"EVAL for@_,e@in@ipairs(redis.call('XPENDING','s','g','-','+',2))@do@redis.call('XACK','s','g',e[1])@end 0",
			"EVAL for@_,e@in@ipairs(redis.call('XPENDING','s','g','-','+',1))@do@redis.call('XNACK','s','g',ARGV[1],'IDS',1,e[1])@end 0 FAIL|FATAL",
		},
	},
}

// unshared holds writes that randcmd's families leave out: most depend on the
// clock or on chance, or reach other databases.
var unshared = &randcmd.Family{
	Name: "unshared",
	Commands: []string{
		"SETEX k|j 1|9000 <value>", "PSETEX k|j 10|20000 <value>", "MSETEX 2 k <value> j <value> [NX|XX] [PX 10|20000]",
		"INCREX n [PX 10|20000]", "DELEX k|j|n", "EXPIRE|PEXPIRE s|k|j|a 10|20000",
		"SADD a <value> <value> <value>", "SADD a <value> <value> <value>", "SPOP a [2]",
		"MOVE s|k|j|a 0|1", "SELECT 0|0|1", "SWAPDB 0 1", "FLUSHDB|FLUSHDB|FLUSHALL",
	},
}

// workload makes requests: a command, or a transaction.
type workload struct {
	generator randcmd.Generator
	families  []*randcmd.Family
	setup     []string
	count     int
}

// newWorkload always has streams, and takes the other families in turn.
func newWorkload(random *rand.Rand, seed uint64) *workload {
	w := &workload{generator: randcmd.Generator{Rand: random}}
	others := append(slices.Clone(randcmd.Families), unshared)
	w.families = []*randcmd.Family{weirFamily, others[seed/2%uint64(len(others))]}
	if seed%2 == 0 {
		w.families[0] = randcmd.Streams
	}
	for _, f := range w.families {
		w.setup = append(w.setup, f.Setup...)
	}
	return w
}

func (w *workload) next() [][]string {
	random := w.generator.Rand
	if w.count++; len(w.setup) > 0 {
		line := w.setup[0]
		w.setup = w.setup[1:]
		return [][]string{strings.Fields(line)}
	}
	switch n := random.IntN(40); {
	case n == 0:
		return [][]string{{"BGSAVE"}}
	case n < 3:
		return [][]string{{"WAITAOF", "1", "0", "0"}}
	case n < 7:
		return [][]string{{"MULTI"}, w.command(), w.command(), w.command(), {"EXEC"}}
	}
	return [][]string{w.command()}
}

func (w *workload) command() []string {
	for {
		args := w.generator.Command(w.families[w.generator.Rand.IntN(len(w.families))])
		if args[0] == "EVAL" {
			args[1] = strings.ReplaceAll(args[1], "@", " ")
		}
		if !strings.Contains(args[0], "SUBSCRIBE") {
			return args
		}
	}
}
