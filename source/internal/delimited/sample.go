package delimited

import (
	"slices"

	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/lines"
)

// A sampler reads rows at the top or the bottom of a file, whatever their number of fields.
type sampler struct {
	scanner *scanner
	cells   []string
	// kept is the block that the cells of rows are copied to.
	kept []string
	// expected is about how many rows will be read.
	expected int
	// line is that of the next row, and below the one after the last row that was not blank.
	line, below int64
	// skipped counts the lines that the frame has passed over.
	skipped int64
}

func (s *sampler) start(d *dialect, text string, line int64, final bool) {
	s.scanner.reset(d, text, final)
	s.line = line
	if s.cells == nil {
		s.cells = make([]string, max(d.width, 16))
	}
}

// skipTo goes past the rows that end at or before a position.
func (s *sampler) skipTo(pos int) {
	scan := s.scanner
	for scan.pos < min(pos, len(scan.text)) {
		if scan.next(nil) == tooLong || scan.pos > pos {
			scan.pos = scan.start
			return
		}
		s.line += 1 + int64(scan.breaks)
	}
}

// next returns the next row that is neither blank nor passed over, and whole even if its
// quoting is broken. At the end of the text it returns unfinished.
func (s *sampler) next() (frame.Row, kind) {
	scan := s.scanner
	for scan.pos < len(scan.text) {
		found := s.scan()
		if found == tooLong || found == unfinished {
			return frame.Row{}, found
		}
		row := frame.Row{Line: s.line, Gap: s.below > 0 && s.line > s.below}
		s.line += 1 + int64(scan.breaks)
		if found == whole && scan.isBlank(s.cells) {
			continue
		}
		s.below = s.line
		if scan.Frame.Skips(scan.firstLine()) {
			s.skipped++
			continue
		}
		row.Stops = scan.Frame.Stops(scan.firstLine())
		if found == whole {
			row.Cells = s.keep(s.cells[:min(scan.fields, len(s.cells))])
		}
		return row, whole
	}
	return frame.Row{}, unfinished
}

func (s *sampler) keep(cells []string) []string {
	const largestBlock = 4 << 10
	if cap(s.kept)-len(s.kept) < len(cells) {
		s.kept = make([]string, 0, max(len(cells), min(s.expected*len(cells), largestBlock)))
	}
	start := len(s.kept)
	s.kept = append(s.kept, cells...)
	return slices.Clip(s.kept[start:])
}

// scan reads a row into cells, of which it makes more if need be.
func (s *sampler) scan() kind {
	scan := s.scanner
	found := scan.next(s.cells)
	// A header one past the limit may only end in a separator; two past, it is too wide.
	if n := min(scan.fields, scan.MaxColumns+2); found == whole && n > len(s.cells) {
		s.cells = make([]string, n)
		scan.pos = scan.start
		scan.next(s.cells)
	}
	return found
}

// firstLine returns the first line of the row that was last read.
func (s *scanner) firstLine() string {
	row := s.text[s.start:s.end]
	if s.breaks == 0 {
		return row
	}
	end, _ := lines.First(row)
	return row[:end]
}
