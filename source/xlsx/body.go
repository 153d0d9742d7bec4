package xlsx

import (
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// footerBytes is how much of the XML of a sheet's last rows a footer is looked for in.
const footerBytes = 64 << 10

// A body cuts the rows under the header into chunks.
type body struct {
	*splitter
	sheet  *cutter
	parser *parser
	merged Merged
	// inOrder is nil unless the settings need each row to be parsed here, before the next.
	inOrder *inOrder
	// firstLine is the first on which data may stand.
	firstLine int64
	footer    int64
	// seen is right for the last [frame.Apart] rows that were cut.
	seen gaps

	held frame.Holdback[*chunk]
	// after is what next returns after the chunks that are held, once no more will come.
	after error
}

func openBody(b *book, chosen sheet, l *layout, start place, merged Merged) (*body, error) {
	sheet, err := b.openSheet(chosen.part)
	if err != nil {
		return nil, err
	}
	if err := sheet.skipTo(start); err != nil {
		return nil, err
	}
	y := &body{
		splitter:  &splitter{book: b, layout: l},
		sheet:     sheet,
		parser:    b.newParser(true),
		merged:    merged,
		firstLine: max(start.number+1, l.table.DataLine()),
		footer:    frame.NoFooter,
		seen:      gaps{last: start.number, blank: frame.NoBlank},
	}
	y.held.Keep = footerBytes
	if l.frame.StopAt == "" && l.frame.SkipFooter == 0 && l.area.bottom == wholeSheet.bottom && merged != MergedFill {
		return y, nil
	}
	y.held.Keep = l.frame.SkipFooter + frame.Sample
	y.inOrder = &inOrder{layout: l}
	if merged == MergedFill {
		y.inOrder.filler, err = newFiller(b, chosen, l)
	}
	return y, err
}

func (y *body) next(size int) (etl.Chunk, error) {
	for {
		if c, ok := y.held.Pop(y.after != nil); ok {
			c.footer = y.footer
			return c, nil
		}
		if y.after != nil {
			return nil, y.after
		}
		rows, err := y.cut(size)
		switch {
		case err == io.EOF: //nolint:errorlint // only io.EOF itself is the end
			y.after = y.settleEnd()
		case err != nil:
			y.after = err
		case y.inOrder != nil:
			y.after = y.holdParsed(rows)
		default:
			y.after = y.hold(rows)
		}
	}
}

// cut takes about size bytes of XML, or less if its cells would take far more memory than that.
func (y *body) cut(size int) (run, error) {
	// A preview must not wait for all the shared strings, and a load must not pull them in row by row.
	const previewBytes = 1 << 20
	if y.sheet.taken+int64(size) > previewBytes {
		if err := y.book.shared.loadAll(); err != nil {
			return run{}, err
		}
	}
	for {
		rows, err := y.sheet.peek(size)
		if err != nil {
			return run{}, err
		}
		y.pullShared(rows)
		if size == 1 || y.isSmallEnough(rows.text, size) {
			y.sheet.take(len(rows.text), rows.last)
			return rows, nil
		}
		size = max(min(size, len(rows.text))/2, 1)
	}
}

// pullShared loads the shared strings that a run refers to.
func (y *body) pullShared(rows run) {
	if y.book.shared.complete() {
		return
	}
	for _, err := range y.parser.rows(rows) {
		if err != nil {
			return // which the chunk meets again
		}
	}
}

func (y *body) isSmallEnough(text string, size int) bool {
	// A cell of a few bytes may stand for the longest shared string.
	const shortestCell, mostResolved = len(`<c t="s"><v>0</v></c>`), 16 << 20
	if len(text)/shortestCell > mostResolved/max(y.book.shared.longest, 1) {
		return false
	}
	most := 2 * limits.Rows(max(size, footerBytes), y.layout.width)
	// Each row has a w in its tag, and one byte is counted far faster than a word.
	return strings.Count(text, "w") <= most || strings.Count(text, y.sheet.rowStart) <= most
}

func (y *body) hold(rows run) error {
	c := &chunk{splitter: y.splitter, run: rows, shared: y.book.shared.sharedStrings, above: y.seen}
	y.held.Push(c, len(rows.text), y.filledTo(rows))
	return y.book.shared.err
}

// filledTo returns the length of a run up to the end of its last row that is not blank. Mostly it need parse only the last few.
func (y *body) filledTo(rows run) int {
	const few = frame.Apart + 1
	start := len(rows.text)
	for range few {
		start = max(strings.LastIndex(rows.text[:start], y.sheet.rowStart), 0)
	}
	above := y.seen
	if start > 0 {
		if n, ok := y.lastFilled(run{text: rows.text[start:], before: max(rows.last-few, 0)}); ok && n > 0 {
			return start + n
		}
	}
	y.seen = above
	if n, ok := y.lastFilled(rows); ok {
		return n
	}
	return len(rows.text) // and the chunk will say what is wrong
}

func (y *body) lastFilled(rows run) (end int, ok bool) {
	for r, err := range y.parser.rows(rows) {
		if err != nil {
			return 0, false
		}
		if r = y.layout.area.clip(r); !r.isBlank() {
			end = y.parser.pos
			y.seen.see(r)
		}
	}
	return end, true
}

func (y *body) holdParsed(rows run) error {
	c := &chunk{splitter: y.splitter, above: y.seen}
	var cells []cell
	resolved := 0
	for r, err := range y.parser.rows(rows) {
		if err != nil {
			return err
		}
		r, ok := y.inOrder.take(r)
		if !ok {
			continue
		}
		y.seen.see(r)
		start := len(cells)
		cells = append(cells, r.cells...)
		c.rows = append(c.rows, row{r.number, slices.Clip(cells[start:])})
		for i := range r.cells {
			resolved += len(r.cells[i].text)
		}
	}
	if len(c.rows) > 0 {
		y.held.Push(c, len(c.rows), len(c.rows))
	}
	return y.count(resolved)
}

// settleEnd deals with the chunks that were held back, now that they are known to be the last. It returns io.EOF if the sheet is sound.
func (y *body) settleEnd() error {
	if y.inOrder != nil {
		y.dropFooter()
	}
	last, err := y.lastRows()
	if err != nil {
		return err
	}
	if y.layout.frame.SeeksFooter() {
		y.footer = y.layout.table.FindFooter(y.layout.framed(last, y.layout.first))
	}
	data := area{left: y.layout.first, right: y.layout.first + y.layout.width - 1, top: y.firstLine}
	for _, r := range last {
		if r.number < y.footer {
			data.bottom = r.number
		}
	}
	if y.footer != frame.NoFooter && data.bottom == 0 {
		data.bottom = y.footer - 1
	}
	err = y.sheet.eachMerged(func(merged area) error {
		if y.merged != "" {
			return nil
		}
		return refuseMerged(merged, data)
	})
	if err != nil {
		return err
	}
	return io.EOF
}

// dropFooter takes the rows that skip_footer passes over out of the last chunks, and reports them with those after the table's end.
func (y *body) dropFooter() {
	report := &chunk{splitter: y.splitter, skipped: y.inOrder.stopped + y.inOrder.outside}
	left := y.layout.frame.SkipFooter - y.inOrder.stopped
	for c := range y.held.Backward() {
		n := max(min(left, len((*c).rows)), 0)
		(*c).rows = (*c).rows[:len((*c).rows)-n]
		left -= n
		report.skipped += n
	}
	y.held.Push(report, 0, 0)
}

// lastRows returns the last rows of the sheet that no setting passes over.
func (y *body) lastRows() ([]row, error) {
	var last []row
	for c, from := range y.held.Backward() {
		rows := slices.Clone((*c).rows[min(max(from, 0), len((*c).rows)):])
		for r, err := range y.parser.rows((*c).run) {
			if err != nil {
				return nil, err
			}
			if r = y.layout.area.clip(r); y.parser.pos > from && !r.isBlank() {
				rows = append(rows, row{r.number, slices.Clone(r.cells)})
			}
		}
		last = append(rows, last...)
	}
	last = slices.DeleteFunc(last, y.layout.skips)
	return last[max(len(last)-frame.Sample, 0):], nil
}

// An inOrder applies the settings under which a row depends on those above it.
type inOrder struct {
	layout *layout
	filler *filler // or nil
	// stopped counts the rows from the one that matched stop_at, and outside those below the range.
	stopped, outside int
}

// take returns a row as it is to be loaded, or false if it is no row.
func (o *inOrder) take(r row) (row, bool) {
	if o.filler != nil {
		r = o.filler.fill(r)
	}
	r = o.layout.area.clip(r)
	switch {
	case r.isBlank():
	case r.number > o.layout.area.bottom:
		o.outside++
	case o.stopped > 0 || o.layout.stops(r):
		o.stopped++
	default:
		return r, true
	}
	return r, false
}
