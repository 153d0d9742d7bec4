package fixed

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/flatfeed/flatfeed/source/internal/lines"
)

const (
	sampleBytes = 1 << 20
	// openEnd is where the last field ends if lines are not padded, so that a longer value in a later file is not cut.
	openEnd = 9999
)

// A sample is the first lines of a file that are not blank, as characters.
type sample [][]rune

// Propose returns the fields that the columns of spaces in the first lines suggest, or none, and how many lines are a heading.
func (r *Reader) Propose() (fields []Field, headingLines int, err error) {
	if _, err := r.lines.SkipRows(); err != nil {
		return nil, 0, err
	}
	rows, numbers, err := r.sample()
	if err != nil || len(rows) < 2 {
		return nil, 0, err
	}
	columns := rows.joinWords(rows.columns())
	if len(columns) < 2 || len(columns) > r.settings.MaxColumns {
		return nil, 0, nil
	}
	heading := rows.headingRows(columns)
	fields = rows[heading:].widen(columns)
	for i := range fields {
		fields[i].Name = fmt.Sprint("column_", i+1)
		if heading > 0 {
			fields[i].Name = cell(rows[0], columns[i])
		}
	}
	if heading > 0 {
		headingLines = int(numbers[heading-1])
	}
	return fields, headingLines, nil
}

// sample returns the first rows, and their lines.
func (r *Reader) sample() (rows sample, numbers []int64, err error) {
	text, last, err := r.lines.Peek(sampleBytes)
	if last {
		text = r.lines.WithoutFooter(text)
	} else {
		text = text[:lines.LastStart(text)]
	}
	for number := r.lines.Line(); text != ""; number++ {
		var line string
		line, text = cutLine(text, true)
		if r.frame.Stops(line) {
			break
		}
		if trim(line) != "" && !r.frame.Skips(line) {
			rows = append(rows, []rune(line))
			numbers = append(numbers, number)
		}
	}
	return rows, numbers, err
}

func isFilled(row []rune, at int) bool { return at >= 0 && at < len(row) && row[at] != ' ' }

func cell(row []rune, column span) string {
	return trim(string(row[min(column.start, len(row)):min(column.end, len(row))]))
}

func (s sample) longest() int {
	return len(slices.MaxFunc(s, func(a, b []rune) int { return len(a) - len(b) }))
}

func (s sample) all(holds func(row []rune) bool) bool {
	return !slices.ContainsFunc(s, func(row []rune) bool { return !holds(row) })
}

// columns returns the runs of positions at which any row has something other than a space.
func (s sample) columns() (columns []span) {
	filled := make([]bool, s.longest())
	for _, row := range s {
		for at, c := range row {
			filled[at] = filled[at] || c != ' '
		}
	}
	for at := range filled {
		switch {
		case !filled[at]:
		case at > 0 && filled[at-1]:
			columns[len(columns)-1].end++
		default:
			columns = append(columns, span{at, at + 1})
		}
	}
	return columns
}

// joinWords takes a column for the second word of the one before, if it is empty in some rows, and in the others follows after one space.
func (s sample) joinWords(columns []span) (joined []span) {
	for _, column := range columns {
		isEmpty := func(row []rune) bool { return cell(row, column) == "" }
		follows := func(row []rune) bool { return isEmpty(row) || isFilled(row, column.start-2) }
		if len(joined) > 0 && slices.ContainsFunc(s, isEmpty) && s.all(follows) {
			joined[len(joined)-1].end = column.end
		} else {
			joined = append(joined, column)
		}
	}
	return joined
}

// headingRows returns 1 if the first row names the columns, 2 if a rule stands under it, and otherwise 0.
func (s sample) headingRows(columns []span) int {
	named := make(map[string]bool)
	for _, column := range columns {
		name := cell(s[0], column)
		if name == "" || named[name] || !unicode.IsLetter([]rune(name)[0]) {
			return 0
		}
		named[name] = true
	}
	if len(s) > 2 && strings.Trim(string(s[1]), "-=_ ") == "" {
		return 2
	}
	if slices.ContainsFunc(columns, s[1:].hasNumbers) {
		return 1
	}
	return 0
}

// hasNumbers reports whether a column has cells, and each starts as a number or a date does.
func (s sample) hasNumbers(column span) bool {
	found := false
	for _, row := range s {
		text := cell(row, column)
		if text != "" && !strings.ContainsAny(text[:1], "0123456789+-") {
			return false
		}
		found = found || text != ""
	}
	return found
}

// growsLeft reports whether a column's cells are set against its right edge, as far as the rows show.
func (s sample) growsLeft(column span) bool {
	touches := func(at int) bool {
		return s.all(func(row []rune) bool { return cell(row, column) == "" || isFilled(row, at) })
	}
	return touches(column.end-1) && (!touches(column.start) || s.hasNumbers(column))
}

// widen shares out the spaces between columns, so that a longer value in a later file still fits its field.
func (s sample) widen(columns []span) []Field {
	fields := make([]Field, len(columns))
	fields[0].From = 1
	for i, column := range columns[1:] {
		before := columns[i]
		edge := column.start
		switch {
		case !s.growsLeft(column):
		case s.growsLeft(before):
			edge = before.end
		default:
			edge = (before.end + column.start + 1) / 2
		}
		fields[i].To = edge
		fields[i+1].From = edge + 1
	}
	last := &fields[len(fields)-1]
	last.To = max(s.longest(), columns[len(columns)-1].end)
	if !s.all(func(row []rune) bool { return len(row) == last.To }) || len(s) == 1 {
		last.To = max(last.To, openEnd)
	}
	return fields
}
