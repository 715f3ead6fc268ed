package migrate_test

import (
	"testing"

	"github.com/weir/weir/weirtest"
)

func TestWeirToWeir(t *testing.T) { suite(t, weirtest.Start(t).URL(), weirtest.Start(t).URL()) }

func TestNamesWhatOnlyWeirHas(t *testing.T) {
	p := pair{t, open(t, weirtest.Start(t).URL()), open(t, weirtest.Start(t).URL()), ""}
	p.from.script(`
		XADD k:s 1-0 customer a
		XADD k:s 2-0 customer a
		XADD k:s 3-0 customer b
		XGROUP CREATE k:s g 0
		WEIR.GROUP SET k:s g ORDERBY customer
		XREADGROUP GROUP g ann STREAMS k:s >
		WEIR.STREAM SET k:s MAXLEN 100
		WEIR.SCHEDULE k:s IN 3600000 n 1
		WEIR.CAPTURE ADD news k:s`)
	totals, omissions := p.migrate(false)
	p.expect(totals.Omissions, "2")
	p.expect(omissions, `: the capture of channels "news" into "k:s"
k:s: 1 scheduled entry: run again once they are due
k:s: group "g" would skip 1 waiting entry, redriven or held back by ORDERBY: let it catch up, then run again
k:s: its retention
k:s: the policy of group "g"`)
}
