package fixed

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/internal/text/swar"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

type chunk struct {
	reader *Reader
	run    lines.Run
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	r := c.reader
	c.run.Report(rows)
	rows.CutFrom(c.run.Text)
	offsets := make([]int, len(r.edges))
	rest := c.run.Text
	hasCR := strings.IndexByte(rest, '\r') >= 0
	for number := c.run.Line; rest != ""; number++ {
		var line string
		line, rest = cutLine(rest, hasCR)
		switch {
		case len(line) > r.settings.MaxLine:
			return limits.Line(number, r.settings.MaxLine)
		case trim(line) == "":
		case r.frame.Skips(line):
			rows.SkipLines(1)
		default:
			r.split(rows, line, number, offsets)
		}
	}
	return nil
}

// Recycle lets the text's memory be filled again.
func (c *chunk) Recycle() { c.run.Recycle() }

func cutLine(text string, hasCR bool) (line, rest string) {
	line, rest, _ = strings.Cut(text, "\n")
	if hasCR {
		if i := strings.IndexByte(line, '\r'); i >= 0 && i < len(line)-1 {
			return text[:i], text[i+1:]
		}
		line = strings.TrimSuffix(line, "\r")
	}
	return line, rest
}

// split adds a line as a row. Offsets is room for where each edge is in the line's bytes.
func (r *Reader) split(rows *etl.Rows, line string, number int64, offsets []int) {
	if problem := r.findEdges(line, offsets); problem != "" {
		rows.Malformed(number, line, problem)
		return
	}
	cells := rows.Add(number)
	for i, field := range r.spans {
		cell := line[offsets[field.start]:offsets[field.end]]
		if !r.settings.KeepSpaces {
			cell = trim(cell)
		}
		cells[i] = cell
	}
}

// findEdges fills in the offsets, or says why the line has no such places.
func (r *Reader) findEdges(line string, offsets []int) (problem string) {
	if r.ruler.asciiIsOne && swar.IsASCII(line) {
		for i, edge := range r.edges {
			offsets[i] = min(edge, len(line))
		}
		return ""
	}
	if !r.ruler.canMeasure(line) {
		return "the line has bytes that its encoding cannot decode, so its fields cannot be found"
	}
	offset := 0
	position := 0
	for i, edge := range r.edges {
		n, short := r.ruler.measure(line[offset:], edge-position)
		if short < 0 {
			return fmt.Sprintf("a character lies across the edge of a field, after byte %d: check the positions and their unit", edge)
		}
		offset += n
		position = edge
		offsets[i] = offset
	}
	return ""
}

// trim drops the spaces around a cell, no-break ones too. Most of a cell is padding, so that goes a word at a time.
func trim(cell string) string {
	for len(cell) >= 8 {
		if word := swar.Load(cell, len(cell)-8) ^ ' '*swar.Ones; word != 0 {
			cell = cell[:len(cell)-bits.LeadingZeros64(word)/8]
			break
		}
		cell = cell[:len(cell)-8]
	}
	for cell != "" && cell[len(cell)-1] == ' ' {
		cell = cell[:len(cell)-1]
	}
	for cell != "" && cell[0] == ' ' {
		cell = cell[1:]
	}
	const noBreak = "\u00a0"
	if cell != "" && (cell[0] == '\t' || cell[0] == noBreak[0] || cell[len(cell)-1] == '\t' || cell[len(cell)-1] == noBreak[1]) {
		return strings.Trim(cell, " \t"+noBreak)
	}
	return cell
}
