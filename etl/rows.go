package etl

import (
	"slices"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// Rows collects the rows of a [Chunk], as they were sent. It expires when Split returns.
// The strings given to it must never change, unless a [Recycler] is told that they may.
type Rows struct {
	width     int
	cells     []string
	lines     []int64
	objects   []string // by row, as far as the last that has one
	numbers   cellSet
	times     cellSet
	notes     []note // in row order
	malformed []malformedRow
	sound     bool // no cell has invalid bytes or a NUL

	skippedLines int64
	unterminated bool
}

// A cellSet says of each cell whether it is a member, as far as the last row that has one.
type cellSet []bool

// add takes the number of cells that there are, and the place of one among them.
func (s *cellSet) add(cells, cell int) {
	if short := cells - len(*s); short > 0 {
		*s = append(*s, make([]bool, short)...)
	}
	(*s)[cell] = true
}

func (s cellSet) has(cell int) bool { return cell < len(s) && s[cell] }

// A note is what the source says of one cell: that it is absent, or else what is wrong with it.
// The field is wholeRow or notData for a note on the row.
type note struct {
	row, field int
	fault      string
	rule       string // see Rows.Rule
}

// notData stands in for the field of a note that says that a row is no data.
const notData = -2

// A malformedRow takes no cells, or a file of short lines under a wide header would exhaust memory.
type malformedRow struct {
	before       int // the row that follows it
	line         int64
	text, detail string
	rule         string
	origin       rowOrigin // in a reject file
}

// Add starts a row that begins on a line of the file, and returns its cells to
// be filled in, one for each of the header's names. They expire at the next Add.
func (r *Rows) Add(line int64) []string {
	start := len(r.cells)
	end := len(r.cells) + r.width
	if end > cap(r.cells) {
		r.cells = slices.Grow(r.cells, max(r.width, start, 160))
	}
	r.cells = r.cells[:end]
	r.lines = append(r.lines, line)
	return r.cells[start:end:end]
}

// Undo takes back the row that was last added, with all that was said of it.
func (r *Rows) Undo() {
	row := len(r.lines) - 1
	clear(r.cells[row*r.width:])
	r.cells = r.cells[:row*r.width]
	r.lines = r.lines[:row]
	r.objects = r.objects[:min(row, len(r.objects))]
	r.numbers = r.numbers[:min(len(r.cells), len(r.numbers))]
	r.times = r.times[:min(len(r.cells), len(r.times))]
	for len(r.notes) > 0 && r.notes[len(r.notes)-1].row == row {
		r.notes = r.notes[:len(r.notes)-1]
	}
}

// Omit says that the last row does not have a field at all, so that the stored value is kept.
func (r *Rows) Omit(field int) { r.Fault(field, "") }

// Fault says what is wrong with a field of the last row, without repeating its
// value. The row is rejected if that field is loaded.
func (r *Rows) Fault(field int, detail string) {
	r.notes = append(r.notes, note{row: len(r.lines) - 1, field: field, fault: detail})
}

// Number says that the format stored a field of the last row as a number, so that it has no local spelling.
func (r *Rows) Number(field int) { r.numbers.add(len(r.cells), len(r.cells)-r.width+field) }

// Time is [Rows.Number] for a date, or a date and time.
func (r *Rows) Time(field int) { r.times.add(len(r.cells), len(r.cells)-r.width+field) }

// NotData says that the last row is a total, a note or a second header. It is rejected as such.
func (r *Rows) NotData(detail string) { r.Fault(notData, detail) }

// SkipLines counts lines of the chunk that were passed over, and are no rows.
func (r *Rows) SkipLines(n int) { r.skippedLines += int64(n) }

// Unterminated says that the chunk ends the text, and that its last line has no line end.
func (r *Rows) Unterminated() { r.unterminated = true }

// SetObject gives the JSON text of the last row, for its reject file.
func (r *Rows) SetObject(text string) {
	for len(r.objects) < len(r.lines) {
		r.objects = append(r.objects, "")
	}
	r.objects[len(r.lines)-1] = text
}

// Malformed adds a row that cannot be split into cells, with its whole text and what is wrong.
func (r *Rows) Malformed(line int64, text, detail string) {
	r.malformed = append(r.malformed, malformedRow{before: len(r.lines), line: line, text: text, detail: detail})
}

// Rule gives a stable id to what has just been said with Malformed or NotData. The default is the code, in lower case.
func (r *Rows) Rule(id string) {
	if n := len(r.malformed); n > 0 && r.malformed[n-1].before == len(r.lines) {
		r.malformed[n-1].rule = id
	} else if n := len(r.notes); n > 0 {
		r.notes[n-1].rule = id
	}
}

// CutFrom says that every cell of the chunk is made of whole characters of text.
// That spares checking each cell for invalid bytes, which is slower than checking text once.
func (r *Rows) CutFrom(text string) { r.sound = plain.IsText(text) }

func (r *Rows) row(i int) []string { return r.cells[i*r.width : (i+1)*r.width] }

// numbersOf returns which cells of a row are numbers, or nil.
func (r *Rows) numbersOf(i int) []bool {
	if (i+1)*r.width > len(r.numbers) {
		return nil
	}
	numbers := r.numbers[i*r.width : (i+1)*r.width]
	if !slices.Contains(numbers, true) {
		return nil
	}
	return numbers
}

func (r *Rows) isNumber(row, field int) bool { return r.numbers.has(row*r.width + field) }
func (r *Rows) isTime(row, field int) bool   { return r.times.has(row*r.width + field) }

// omits reports whether a row does not have a field at all.
func (r *Rows) omits(row, field int) bool {
	return slices.ContainsFunc(r.notesOf(row, row+1), func(n note) bool { return n.field == field && n.fault == "" })
}

// notesOf returns the notes of the rows from up to, but not including, to.
func (r *Rows) notesOf(from, to int) []note {
	byRow := func(n note, row int) int { return n.row - row }
	first, _ := slices.BinarySearchFunc(r.notes, from, byRow)
	end, _ := slices.BinarySearchFunc(r.notes, to, byRow)
	return r.notes[first:end]
}

func (r *Rows) object(i int) string {
	if i < len(r.objects) {
		return r.objects[i]
	}
	return ""
}

// reset empties the cells, which Add relies on, and lets go of the chunk.
func (r *Rows) reset(width int) {
	clear(r.cells)
	clear(r.objects)
	clear(r.malformed)
	*r = Rows{
		width:     width,
		cells:     r.cells[:0],
		lines:     r.lines[:0],
		objects:   r.objects[:0],
		numbers:   r.numbers[:0],
		times:     r.times[:0],
		notes:     r.notes[:0],
		malformed: r.malformed[:0],
	}
}
