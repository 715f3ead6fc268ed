package command

import (
	"slices"

	"github.com/weir/weir/internal/engine"
)

// commonRun is a stretch that two strings share, by where it starts in each.
type commonRun struct{ a, b, length int }

// commonRuns returns the runs of a longest common subsequence, last first, and its length.
func commonRuns(a, b []byte) (runs []commonRun, length int) {
	width := len(b) + 1
	lengths := make([]uint32, (len(a)+1)*width) // for each pair of prefixes
	for i := range a {
		above, row := lengths[i*width:], lengths[(i+1)*width:]
		for j := range b {
			if a[i] == b[j] {
				row[j+1] = above[j] + 1
			} else {
				row[j+1] = max(above[j+1], row[j])
			}
		}
	}
	for i, j := len(a), len(b); i > 0 && j > 0; {
		n := 0
		for ; i > 0 && j > 0 && a[i-1] == b[j-1]; n++ {
			i, j = i-1, j-1
		}
		switch {
		case n > 0:
			runs = append(runs, commonRun{i, j, n})
		case lengths[(i-1)*width+j] > lengths[i*width+j-1]:
			i--
		default:
			j--
		}
	}
	return runs, int(lengths[len(lengths)-1])
}

func lcs(c *engine.Call) error {
	a, errA := c.DB().String(c.Args[1])
	b, errB := c.DB().String(c.Args[2])
	var lengthOnly, indexes, withLengths bool
	var shortest int64
	o := options{args: c.Args[3:]}
	o.require(errA == nil && errB == nil, engine.Error("ERR The specified keys must contain string values"))
	for o.more() {
		switch {
		case o.take("LEN", 0):
			lengthOnly = true
		case o.take("IDX", 0):
			indexes = true
		case o.take("WITHMATCHLEN", 0):
			withLengths = true
		case o.take("MINMATCHLEN", 1):
			shortest = o.int()
		default:
			o.fail(errSyntax)
		}
	}
	o.require(!lengthOnly || !indexes, engine.Error("ERR If you want both the length and indexes, please just use IDX."))
	o.require(int64(len(a.Bytes())+1) <= c.Config().MaxRequestBytes/4/int64(len(b.Bytes())+1),
		engine.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len"))
	if o.err != nil {
		return o.err
	}
	runs, length := commonRuns(a.Bytes(), b.Bytes())
	switch {
	case lengthOnly:
		c.Int(length)
	case indexes:
		c.Map(2)
		c.String("matches")
		writeRuns(c, slices.DeleteFunc(runs, func(r commonRun) bool { return int64(r.length) < shortest }), withLengths)
		intField(c, "len", length)
	default:
		var common []byte
		for _, r := range slices.Backward(runs) {
			common = append(common, a.Bytes()[r.a:r.a+r.length]...)
		}
		c.Bulk(common)
	}
	return nil
}

func writeRuns(c *engine.Call, runs []commonRun, withLengths bool) {
	c.Array(len(runs))
	for _, r := range runs {
		if withLengths {
			c.Array(3)
		} else {
			c.Array(2)
		}
		for _, start := range [...]int{r.a, r.b} {
			c.Array(2)
			c.Int(start)
			c.Int(start + r.length - 1)
		}
		if withLengths {
			c.Int(r.length)
		}
	}
}
