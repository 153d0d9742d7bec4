package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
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
	l.table = l.frame.NewTable(nil, body, l.width, want)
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
	// A new table takes columns that have no header too. In a known one, a cell out there means that the row has slipped.
	if want.Others && !t.rejects {
		for _, r := range used {
			_, rowEnd := r.extent()
			end = max(end, rowEnd)
		}
	}
	l.width = end - l.first
	names := make([]string, l.width)
	copy(names, head.Names[l.first-origin:])
	head.Names = names

	rows = l.framed(used, l.first)
	headers := head.Body - head.First
	l.table = l.frame.NewTable(rows[:headers], rows[headers:], l.width, want)
	return head, nil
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
type gaps struct{ last, blank int64 }

func (g *gaps) see(number int64) {
	if number > g.last+1 {
		g.blank = number - 1
	}
	g.last = number
}

// add gives a load a row that is not blank, given the last blank one above it.
func (l *layout) add(rows *etl.Rows, r row, blank, footer int64) error {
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
			l.malformed(rows, r, c.column, footer)
			return nil
		}
		cells[field] = c.text
		if c.isNumber {
			rows.Number(field)
		} else if c.fault != 0 {
			rows.Fault(field, faults[c.fault])
		}
	}
	if l.table.IsPlain(cells, r.number, footer) {
		return nil
	}
	if l.table.Judge(rows, cells, r.number, footer) && r.number-blank <= frame.Apart {
		return frame.AnotherTable(r.number)
	}
	return nil
}

func (l *layout) malformed(rows *etl.Rows, r row, column int, footer int64) {
	reason := frame.MalformedFooter
	if r.number < footer {
		reason.Rule = "long_row"
		reason.Detail = fmt.Sprintf("the row has a value in column %s, which has no header; range can leave that column out", columnName(column))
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
