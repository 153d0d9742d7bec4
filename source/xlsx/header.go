package xlsx

import (
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

const sheetSetting = "xlsx.sheet"

// Header implements [etl.Reader]. It gives the names of the sheets with any error too.
func (r *reader) Header(want etl.Want) (etl.Header, error) {
	if err := r.book.load(); err != nil {
		return etl.Header{}, err
	}
	header := etl.Header{Sheets: r.book.sheetNames()}
	chosen, t, err := r.chooseSheet()
	if err != nil {
		return header, err
	}
	header.Sheet = chosen.name
	if len(t.rows) == 0 && !r.frame.NoHeader {
		return header, r.refuseEmpty(chosen, t)
	}
	if want.Others && len(want.Headers) == 0 && r.mayBeCover(t) {
		return header, frame.Refusal(sheetSetting, "the sheet %q looks like a cover, not a table; sheet must name one of %s", chosen.name, r.book.someSheets())
	}

	l := &layout{frame: r.frame, area: r.area}
	start := t.start
	if r.frame.NoHeader {
		l.byPosition(t, want)
		header.Positional = true
		header.Names = make([]string, l.width)
	} else {
		head, err := l.byHeader(t, want)
		if err != nil {
			return header, err
		}
		start = t.ends[head.Body-1]
		start.skipped += int64(head.First)
		header.Names = head.Names
		header.Line = t.rows[head.First].number
	}
	header.SkippedLines = start.skipped
	header.PlacedBy = r.frame.HeaderSetting(start.skipped)
	if r.Range != "" {
		header.PlacedBy = "range"
	}
	r.body, err = openBody(r.book, chosen, l, start, r.Merged)
	if err == nil && !t.rejects {
		header.IgnoredSheets = r.book.othersWithData(chosen)
	}
	return header, err
}

func (r *reader) refuseEmpty(chosen sheet, t *top) error {
	if err := r.frame.RefuseEmpty(); err != nil && t.start.skipped > 0 {
		return err
	}
	if r.Range != "" {
		return frame.Refusal("xlsx.range", "the range %s of the sheet %q is empty: it has no header and no rows", r.Range, chosen.name)
	}
	return frame.Refusal(sheetSetting, "the sheet %q is empty: it has no header and no rows; sheet can name any of %s", chosen.name, r.book.someSheets())
}

// chooseSheet returns the sheet to read, and its top. A reject file has not the feed's sheets, so its first is read.
func (r *reader) chooseSheet() (sheet, *top, error) {
	chosen, missing := r.book.sheetNamed(r.sheetName)
	if missing != nil {
		var err error
		chosen, err = r.book.sheetNamed("")
		if err != nil {
			return chosen, nil, missing
		}
	}
	t, err := r.sample(chosen)
	if missing != nil && !t.rejects {
		return chosen, nil, missing
	}
	return chosen, t, err
}

// A top is the first rows of a sheet that are neither blank nor passed over.
type top struct {
	rows []row
	// ends has the place after each row, and start the one before the first.
	ends  []place
	start place
	// rejects says that the sheet is a reject file.
	rejects bool
}

// A place is a point between the rows of a sheet.
type place struct {
	offset int64 // in its XML
	number int64 // of the row before
	// skipped counts the rows before it that settings passed over.
	skipped int64
}

func (r *reader) sample(chosen sheet) (*top, error) {
	const size, mostBytes, cellBytes = 32 << 10, 16 << 20, 32
	t := new(top)
	c, err := r.book.openSheet(chosen.part)
	if err != nil {
		return t, err
	}
	t.start.offset = c.taken
	p := r.book.newParser(true)
	var here place
	var seen, bytes int
	for {
		next, err := c.peek(size)
		if err == io.EOF { //nolint:errorlint // only io.EOF itself is the end
			t.dropFooter(r.frame.SkipFooter)
			return t, nil
		}
		if err != nil {
			return t, err
		}
		for found, err := range p.rows(next) {
			if err != nil {
				return t, err
			}
			if seen == 0 && rejectfile.IsHeader(found.spread(found.extent())) {
				t.rejects = true
				r.frame = frame.OfRejects()
				r.settings = settings{Options: Options{Merged: MergedFirst}, area: wholeSheet}
			}
			seen++
			here = place{c.taken + int64(p.pos), found.number, here.skipped}
			found = r.area.clip(found)
			switch {
			case found.number > r.area.bottom:
				t.dropFooter(r.frame.SkipFooter)
				return t, nil
			case found.isBlank():
			case r.passesOver(found):
				here.skipped++
				if len(t.rows) == 0 {
					t.start = here
				}
			default:
				t.rows = append(t.rows, row{found.number, slices.Clone(found.cells)})
				t.ends = append(t.ends, here)
				bytes += p.bytes + cellBytes*len(found.cells)
			}
			if len(t.rows) == frame.Top+frame.Sample || bytes > mostBytes {
				return t, nil
			}
		}
		c.take(len(next.text), p.row.number)
	}
}

// dropFooter leaves out the last rows, but for one that may be the header.
func (t *top) dropFooter(rows int) {
	t.rows = t.rows[:max(len(t.rows)-rows, min(len(t.rows), 1))]
}

func (r *reader) passesOver(found row) bool {
	if found.number <= int64(r.frame.SkipRows) || found.number < r.area.top {
		return true
	}
	return r.frame.Filters() && r.frame.Skips(found.line(r.area.left))
}

// mayBeCover reports whether the first of several sheets is a few lone cells under a phrase, of which no table should be made unasked.
func (r *reader) mayBeCover(t *top) bool {
	const mostRows = 20
	if r.sheetName != "" || len(r.book.sheets) == 1 || r.frame.HasSkipRows || r.frame.NoHeader || r.Range != "" || len(t.rows) >= mostRows {
		return false
	}
	isPhrase := len(strings.Fields(t.rows[0].cells[0].text)) > 2
	return isPhrase && !slices.ContainsFunc(t.rows, func(r row) bool { return len(r.cells) > 1 })
}
