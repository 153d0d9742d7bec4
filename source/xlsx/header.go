package xlsx

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/encode"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/source/internal/heading"
)

// Header implements [etl.Reader].
func (r *reader) Header(want etl.Want) (etl.Header, error) {
	if err := r.load(); err != nil {
		return etl.Header{}, err
	}
	chosen, unlessRejects := r.sheetNamed(r.Sheet)
	if unlessRejects != nil {
		var err error
		if chosen, err = r.sheetNamed(""); err != nil {
			return etl.Header{}, unlessRejects
		}
	}
	var err error
	if r.sheet, err = r.openSheet(chosen.part); err != nil {
		return etl.Header{}, err
	}
	rows, rejects, err := r.sample()
	switch {
	case unlessRejects != nil && !rejects:
		return etl.Header{}, unlessRejects
	case err != nil:
		return etl.Header{}, err
	case r.NoHeader && !rejects:
		r.layout = layout{width: positionalWidth(rows, want)}
		r.ahead = rows
		return etl.Header{Names: make([]string, r.layout.width), Positional: true, Sheet: chosen.name}, nil
	case len(rows) == 0:
		return etl.Header{}, fmt.Errorf("the sheet %q is empty: it has no header and no rows; sheet can name any of %s", chosen.name, r.sheetNames())
	}
	if want.Others && len(want.Headers) == 0 && r.Sheet == "" && len(r.sheets) > 1 && !r.HasSkipRows && isCover(rows) {
		return etl.Header{}, fmt.Errorf("the sheet %q looks like a cover, not a table; sheet must name one of %s", chosen.name, r.sheetNames())
	}

	index := 0
	if !r.HasSkipRows && !rejects {
		if index, err = findHeader(rows, want); err != nil {
			return etl.Header{}, err
		}
	}
	header := rows[index]
	r.ahead = rows[index+1:]
	first, end := header.extent()
	for _, row := range r.ahead {
		// A new table takes columns that have no header too. In a known one, a cell out there means that the row has slipped.
		if from, to := row.extent(); want.Others && !rejects {
			first = min(first, from)
			end = max(end, to)
		} else {
			first = min(first, from)
		}
	}
	r.layout = layout{first, end - first}
	return etl.Header{Names: header.spread(first, end), Line: header.number, Sheet: chosen.name}, nil
}

// sample takes the first rows that are not blank or skipped, and says whether the sheet is a reject file.
func (r *reader) sample() (rows []row, rejects bool, err error) {
	const size, mostBytes = 64 << 10, 16 << 20
	p := r.newParser()
	for seen, bytes := 0, 0; len(rows) < heading.Top+heading.Sample && bytes < mostBytes; {
		next, err := r.sheet.peek(size)
		if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
			break
		} else if err != nil {
			return nil, rejects, err
		}
		for p.reset(next); len(rows) < heading.Top+heading.Sample && bytes < mostBytes; seen++ {
			found, err := p.next()
			if err != nil {
				return nil, rejects, err
			}
			if !found {
				p.pos = len(next.text)
				break
			}
			if seen == 0 {
				rejects = rejectfile.IsHeader(p.row.spread(p.row.extent()))
			}
			if rejects || p.row.number > int64(r.SkipRows) {
				rows = append(rows, row{p.row.number, slices.Clone(p.row.cells)})
				bytes = bytes + p.bytes + 32*len(p.row.cells)
			}
		}
		r.sheet.take(p.pos, p.row.number)
	}
	return rows, rejects, nil
}

// isCover reports whether a sheet is a few lone cells under a phrase, of which no table should be made unasked.
func isCover(rows []row) bool {
	return len(rows) < heading.Top && len(strings.Fields(rows[0].cells[0].text)) > 2 && !slices.ContainsFunc(rows, func(r row) bool { return len(r.cells) > 1 })
}

func findHeader(rows []row, want etl.Want) (int, error) {
	// Where a cell stands does not matter here.
	texts := make([][]string, len(rows))
	for i, row := range rows {
		for _, c := range row.cells {
			texts[i] = append(texts[i], c.text)
		}
	}
	index, named := heading.Find(texts, want)
	if named > 0 || !want.Others {
		return index, nil
	}
	return index, heading.Doubt(texts, index, func(i int) int64 { return rows[i].number })
}

// positionalWidth is the table's own, since a sheet does not store the empty cells
// at the end of a row, unless every row is wider.
func positionalWidth(rows []row, want etl.Want) int {
	known := len(want.Headers)
	narrowest := 0
	widest := 1
	for i, row := range rows {
		_, end := row.extent()
		widest = max(widest, end)
		if i == 0 || end < narrowest {
			narrowest = end
		}
	}
	if (!want.Others && known > 0 && narrowest <= known) || len(rows) == 0 {
		return max(known, 1)
	}
	return widest
}

// extent returns the column of the first cell, and the one after the last.
func (r row) extent() (first, end int) { return r.cells[0].column, r.cells[len(r.cells)-1].column + 1 }

// spread returns a text for each of some columns, among which are all the row's.
func (r row) spread(first, end int) []string {
	texts := make([]string, end-first)
	for _, c := range r.cells {
		texts[c.column-first] = c.text
	}
	return texts
}

// A layout is the columns of the sheet that the table stands in.
type layout struct{ first, width int }

func (l *layout) add(rows *etl.Rows, r row) {
	cells := rows.Add(r.number)
	for _, c := range r.cells {
		if field := c.column - l.first; uint(field) < uint(len(cells)) {
			cells[field] = c.text
			if c.fault != 0 {
				rows.Fault(field, faults[c.fault])
			}
		} else if !(row{cells: []cell{c}}).isBlank() {
			rows.Undo()
			rows.Malformed(r.number, l.text(r), fmt.Sprintf("the row has a value in column %s, which has no header", columnName(c.column)))
			return
		}
	}
}

// text writes a row as a line. It leaves out the empty cells outside the table, of which there may be thousands.
func (l *layout) text(r row) string {
	var left, right []string
	inside := make([]string, l.width)
	for _, c := range r.cells {
		switch field := c.column - l.first; {
		case field < 0:
			left = append(left, c.text)
		case field < l.width:
			inside[field] = c.text
		default:
			right = append(right, c.text)
		}
	}
	return encode.JoinCSV(slices.Concat(left, inside, right))
}

func columnName(column int) (name string) {
	for column++; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
