package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/weir/weir/internal/admin"
)

// printer writes results as tables for people or as JSON Lines for scripts.
// Nothing it writes can drive a terminal. The first failed write is kept, and
// flush returns it.
type printer struct {
	json   bool
	out    *bufio.Writer
	table  *tabwriter.Writer
	titles []string
	rows   int
	err    error
}

// rowsPerBlock bounds the memory that aligning a table takes.
const rowsPerBlock = 10_000

func newPrinter(w io.Writer, asJSON bool) *printer {
	out := bufio.NewWriterSize(w, 64<<10)
	return &printer{json: asJSON, out: out, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

// columns starts a table. Its titles appear with the first row.
func (p *printer) columns(titles ...string) { p.titles = titles }

// row prints a record: whole as JSON, or its cells in the table.
func (p *printer) row(record any, cells ...string) {
	if p.json {
		p.object(record)
		return
	}
	if p.rows%rowsPerBlock == 0 {
		_ = p.table.Flush() // out keeps the error
		fmt.Fprintln(p.table, strings.Join(p.titles, "\t"))
	}
	p.rows++
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}

// result prints a record: whole as JSON, or as lines of text.
func (p *printer) result(record any, lines ...string) {
	if p.json {
		p.object(record)
		return
	}
	p.remark(lines...)
}

// remark prints lines that only people need.
func (p *printer) remark(lines ...string) {
	if p.json {
		return
	}
	_ = p.table.Flush() // out keeps the error
	for _, line := range lines {
		fmt.Fprintln(p.out, printable(line))
	}
}

// ifEmpty makes a remark in place of a table that has no rows.
func (p *printer) ifEmpty(line string) {
	if p.rows == 0 {
		p.remark(line)
	}
}

func (p *printer) object(record any) {
	text, err := json.Marshal(record)
	if err != nil {
		p.err = err
		return
	}
	// Package json leaves DEL and the C1 controls as they are.
	p.write(appendJSONRunes(p.out.AvailableBuffer(), string(text), false))
}

func (p *printer) entry(e admin.Entry) {
	if p.json {
		p.write(appendEntryJSON(p.out.AvailableBuffer(), e))
		return
	}
	p.write(appendFieldsText(append(e.ID.Append(p.out.AvailableBuffer()), ' '), e.Fields))
}

func (p *printer) write(line []byte) {
	_, _ = p.out.Write(append(line, '\n')) // out keeps the error
}

func (p *printer) flush() error {
	_ = p.table.Flush() // out keeps the error
	if err := p.out.Flush(); err != nil {
		return err
	}
	return p.err
}

// countCell shows a count, which the server may not know.
func countCell(n int64) string {
	if n == admin.Unknown {
		return "?"
	}
	return fmt.Sprint(n)
}

// settingList writes the settings that are set, as in "max-len=5 max-age=1h".
type settingList []string

func (l *settingList) add(set bool, name string, value any) {
	if set {
		*l = append(*l, fmt.Sprint(name, "=", value))
	}
}

func (l *settingList) String() string {
	if len(*l) == 0 {
		return "-"
	}
	return strings.Join(*l, " ")
}

// shorten cuts free text to the width of a table cell.
func shorten(s string) string {
	if short := fmt.Sprintf("%.80s", s); len(short) < len(s) {
		return short + "…"
	}
	return s
}
