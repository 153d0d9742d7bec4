package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/encode"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// A layout is where the table stands in its sheet. Once the header is known, goroutines only read it.
type layout struct {
	frame *frame.Frame
	area  area
	// first is the table's first column.
	first, width int
	table        *frame.Table
}

// byPosition lays out a sheet that has no header. The width is the table's own, since a
// sheet does not store the empty cells at the end of a row, unless every row is wider.
func (l *layout) byPosition(t *top, want etl.Want) {
	l.first = l.area.left
	body := frame.Body(l.framed(t.rows, l.first))
	known := len(want.Headers)
	narrow := slices.ContainsFunc(body, func(r frame.Row) bool { return len(r.Cells) <= known })
	l.width = 1
	for _, r := range body {
		l.width = max(l.width, len(r.Cells))
	}
	if (!want.Others && narrow) || len(body) == 0 {
		l.width = max(known, 1)
	}
	l.table = l.frame.NewTable(frame.Start{Body: body, Width: l.width}, want)
}

// byHeader lays out a sheet that has a header. The names that it returns are those of the table's columns.
func (l *layout) byHeader(t *top, want etl.Want) (frame.Head, error) {
	origin := leftmost(t.rows)
	rows := l.framed(t.rows, origin)
	head := l.frame.FindHeader(rows, frame.Open, want)
	if head.Doubt != nil {
		return head, head.Doubt
	}
	used := t.rows[head.First : head.Body+len(frame.Body(rows[head.Body:]))]
	l.first = leftmost(used)
	end := origin + len(head.Names)
	// A new table takes columns that have no header too. In a known one that takes none by position, a cell out there means that the row has slipped.
	if want.Others && !t.rejects {
		for _, r := range used {
			_, rowEnd := r.extent()
			end = max(end, rowEnd)
		}
	}
	for field := end - l.first; field < len(want.Headers) && !t.rejects; field++ {
		if slices.Contains(want.Headers, colname.Position(field)) {
			end = l.first + field + 1
		}
	}
	l.width = end - l.first
	names := make([]string, l.width)
	copy(names, head.Names[l.first-origin:])
	head.Names = names

	start := frame.Start{Preamble: rows[:head.First], Width: l.width, Stopped: frame.Stopped(rows[head.Body:])}
	rows = l.framed(used, l.first)
	start.Headers = rows[:head.Body-head.First]
	start.Body = rows[head.Body-head.First:]
	l.table = l.frame.NewTable(start, want)
	if want.Others && len(want.Headers) == 0 && l.area == wholeSheet && !t.rejects {
		return head, l.refuseSideTable(start)
	}
	return head, nil
}

// refuseSideTable returns an error if the rows of two tables would be joined only because they stand side by side.
func (l *layout) refuseSideTable(start frame.Start) error {
	first, end, found := start.Beside()
	if !found {
		return nil
	}
	columns := columnName(l.first+first) + ":" + columnName(l.first+end-1)
	return frame.Proposal("xlsx.range", columns,
		"line %d: two tables seem to stand side by side; set range to %s for the larger one, or to %s:%s if they are one",
		start.Headers[0].Line, columns, columnName(l.first), columnName(l.first+l.width-1))
}

func leftmost(rows []row) int {
	first := rows[0].cells[0].column
	for _, r := range rows {
		first = min(first, r.cells[0].column)
	}
	return first
}

// framed returns rows as package frame takes them, from a column on.
func (l *layout) framed(rows []row, first int) []frame.Row {
	framed := make([]frame.Row, len(rows))
	for i, r := range rows {
		_, end := r.extent()
		framed[i] = frame.Row{Cells: r.spread(first, max(end, first+1)), Line: r.number, Gap: i > 0 && r.number > rows[i-1].number+1, Stops: l.stops(r)}
	}
	return framed
}

func (l *layout) stops(r row) bool { return l.frame.StopAt != "" && l.frame.Stops(r.line(l.area.left)) }
func (l *layout) skips(r row) bool { return l.frame.Filters() && l.frame.Skips(r.line(l.area.left)) }

// gaps follows the numbers of the rows that are not blank.
type gaps struct {
	last  int64
	blank frame.Blank
}

func (g *gaps) see(r row) {
	if r.number > g.last+1 {
		g.blank = frame.Blank{Line: r.number - 1}
		if len(r.cells) == 1 {
			g.blank.Title = r.cells[0].text
		}
	}
	g.last = r.number
}

// add gives a load a row that is not blank, given the last blank one above it.
func (l *layout) add(rows *etl.Rows, r row, above frame.Blank, footer int64) error {
	if l.skips(r) {
		rows.SkipLines(1)
		return nil
	}
	cells := rows.Add(r.number)
	for i := range r.cells {
		c := &r.cells[i]
		field := c.column - l.first
		if uint(field) >= uint(len(cells)) {
			if c.isBlank() {
				continue
			}
			rows.Undo()
			l.malformed(rows, r, c.column, above, footer)
			return nil
		}
		cells[field] = c.text
		switch {
		case c.isNumber:
			rows.Number(field)
		case c.isTime:
			rows.Time(field)
		case c.fault != 0:
			rows.Fault(field, faults[c.fault])
		}
	}
	if l.table.IsPlain(cells, r.number, footer) {
		return nil
	}
	return l.table.Judge(rows, frame.Row{Cells: cells, Line: r.number}, above, footer)
}

func (l *layout) malformed(rows *etl.Rows, r row, column int, above frame.Blank, footer int64) {
	reason := frame.MalformedFooter
	if r.number < footer {
		reason.Rule = "long_row"
		reason.Detail = fmt.Sprintf("the row has a value in column %s, which has no header; range can leave that column out", columnName(column))
		if better, ok := l.table.Explain(frame.Row{Cells: r.spread(l.first, l.first+l.width), Line: r.number}, above, false); ok {
			reason = better
		}
	}
	rows.Malformed(r.number, l.text(r), reason.Detail)
	rows.Rule(reason.Rule)
}

// text writes a row as CSV. It leaves out the empty cells outside the table, of which there may be thousands.
func (l *layout) text(r row) string {
	var left, right []string
	for _, c := range r.cells {
		if c.column < l.first {
			left = append(left, c.text)
		} else if c.column >= l.first+l.width {
			right = append(right, c.text)
		}
	}
	return encode.JoinCSV(slices.Concat(left, r.spread(l.first, l.first+l.width), right))
}

// extent returns the column of the first cell, and the one after the last.
func (r row) extent() (first, end int) { return r.cells[0].column, r.cells[len(r.cells)-1].column + 1 }

// spread returns a text for each of some columns. A value that is merged across columns is only in the first of them.
func (r row) spread(first, end int) []string {
	texts := make([]string, end-first)
	for _, c := range r.cells {
		if first <= c.column && c.column < end && !c.repeated {
			texts[c.column-first] = c.text
		}
	}
	return texts
}

// line returns what the patterns of settings are held against: the cells from a column on, with commas between.
func (r row) line(first int) string {
	_, end := r.extent()
	return strings.Join(r.spread(first, end), ",")
}
