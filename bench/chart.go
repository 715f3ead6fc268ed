//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"os"
)

// bar is one row of the chart: Weir's throughput over the faster peer's.
type bar struct {
	title string
	ratio float64
}

// writeChart draws the bars as SVG, in colours that suit light and dark pages.
func writeChart(path string, bars []bar) error {
	const left, width, rowHeight, top = 390.0, 330.0, 26, 34
	longest := 1.0
	for _, b := range bars {
		longest = max(longest, b.ratio)
	}
	unit, height := width/longest, top+rowHeight*len(bars)+8

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 %d" font-family="sans-serif" font-size="13" fill="#7d8590">`+"\n", height)
	fmt.Fprintf(&svg, `<text x="%.0f" y="18" text-anchor="middle">the faster of Redis and Valkey</text>`+"\n", left+unit)
	for i, b := range bars {
		y := top + rowHeight*i
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text>`, left-10, y+14, html.EscapeString(b.title))
		fmt.Fprintf(&svg, `<rect x="%.0f" y="%d" width="%.1f" height="18" rx="3" fill="#1f9ea8"/>`, left, y, b.ratio*unit)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d" font-weight="bold">%.1f×</text>`+"\n", left+b.ratio*unit+8, y+14, b.ratio)
	}
	fmt.Fprintf(&svg, `<path d="M%.1f 24V%d" stroke="#7d8590" stroke-dasharray="4 3"/>`+"\n</svg>\n", left+unit, height)
	return os.WriteFile(path, svg.Bytes(), 0o600)
}
