package dashboard

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/admin"
)

const (
	pageSize = 50

	// How much of one message is sent: in a list, and when asked for alone.
	listedBytes = 16 << 10
	singleBytes = 1 << 20
	// fieldCost is charged for each field, so that empty ones are bounded too.
	fieldCost = 128
)

// list is one page of something. Next is the "from" of the following page.
type list[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
	Total int64  `json:"total,omitempty"`
	// Surveying says that the items come from a survey that has not ended yet.
	Surveying bool `json:"surveying,omitempty"`
}

// pageOf cuts a page out of a list that is held whole.
func pageOf[T any](all []T, from int64) list[T] {
	rest := all[min(from, int64(len(all))):]
	page := list[T]{Items: rest[:min(pageSize, len(rest))], Total: int64(len(all))}
	if len(rest) > pageSize {
		page.Next = strconv.FormatInt(from+pageSize, 10)
	}
	return page
}

// done is the result of an action, with how many things it affected if that
// can vary.
type done struct {
	Count int64 `json:"count"`
}

func counted(n int64, err error) (done, error) { return done{n}, err }

// content is the start of a message, in a form that JSON can carry.
type content struct {
	Fields  []fieldView `json:"fields"`
	Omitted int         `json:"omitted,omitempty"`
}

type fieldView struct {
	Name  excerpt `json:"name"`
	Value excerpt `json:"value"`
}

// excerpt is the start of a string. Text is hexadecimal if it is not UTF-8.
type excerpt struct {
	Text    string `json:"text"`
	Size    int    `json:"size"`
	Binary  bool   `json:"binary,omitempty"`
	Clipped bool   `json:"clipped,omitempty"`
}

// contentOf shows about budget bytes. No field gets more than half, so that a
// large one does not hide those after it.
func contentOf(fields admin.Fields, budget int) content {
	c := content{Fields: []fieldView{}}
	for left := budget; left > 0 && len(c.Fields) < len(fields); {
		f := fields[len(c.Fields)]
		view := fieldView{excerptOf(f.Name, 256), excerptOf(f.Value, min(left, budget/2))}
		left -= fieldCost + len(view.Name.Text) + len(view.Value.Text)
		c.Fields = append(c.Fields, view)
	}
	c.Omitted = len(fields) - len(c.Fields)
	return c
}

func excerptOf(s string, maxBytes int) excerpt {
	e := excerpt{Size: len(s), Binary: !utf8.ValidString(s)}
	n := min(len(s), maxBytes)
	if e.Binary {
		n = min(n, maxBytes/2)
		e.Text = hex.EncodeToString([]byte(s[:n]))
	} else {
		for n < len(s) && !utf8.RuneStart(s[n]) {
			n--
		}
		// A copy lets go of the rest of a large message.
		e.Text = strings.Clone(s[:n])
	}
	e.Clipped = n < len(s)
	return e
}
