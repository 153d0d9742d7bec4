// Package xlsx reads Excel workbooks, as Excel, LibreOffice and Google Sheets save them.
//
// It gives the values that a sheet stores, not the text that it displays. The sheet is
// streamed and its rows are parsed in parallel; shared strings past 16 MiB go to a temporary file.
package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// Format reads .xlsx and .xlsm files. Hand it to [source.Formats].
var Format = source.Format{Name: "xlsx", Extensions: []string{"xlsx", "xlsm"}, Open: open}

// A reader reads one sheet. Once the header is known, workers only read it, but for its pool and its count.
type reader struct {
	source.Settings
	*book
	sheet  *cutter
	layout layout
	// ahead has the rows that were parsed to find the header, and have not been handed out.
	ahead   []row
	parsers sync.Pool
	// resolved counts the bytes of the cells so far, since one shared string can fill any number of them.
	resolved atomic.Int64
}

func open(ctx context.Context, content *io.SectionReader, settings source.Settings) (etl.Reader, error) {
	var start [2]byte
	if _, err := content.ReadAt(start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if string(start[:]) != "PK" {
		return nil, errors.New("the file is corrupt, or not a workbook at all; if it is text, end its name in .csv, or set format")
	}
	l := settings.Limits
	growth := limits.Growth{Size: l.Size, Expansion: l.Expansion}
	z, err := archive.OpenZip(content, l.Entries, growth)
	if err != nil {
		return nil, err
	}
	return &reader{Settings: settings, book: &book{ctx: ctx, zip: z, size: content.Size(), growth: growth, maxLine: l.Line}}, nil
}

// Next implements [etl.Reader].
func (r *reader) Next(size int) (etl.Chunk, error) {
	most := limits.Rows(size, r.layout.width)
	if n := min(len(r.ahead), most); n > 0 {
		parsed := parsedChunk{&r.layout, r.ahead[:n]}
		if r.ahead = r.ahead[n:]; len(r.ahead) == 0 {
			r.ahead = nil
		}
		return parsed, nil
	}
	// A cell of a few bytes may stand for the longest shared string.
	const shortestCell, mostResolved = len(`<c t="s"><v>0</v></c>`), 16 << 20
	size = min(size, max(mostResolved/max(r.shared.longest, 1), 1)*shortestCell)
	rows, err := r.sheet.peek(size)
	for err == nil && len(rows.text) > most*shortestCell && strings.Count(rows.text, r.sheet.rowStart) > 2*most && size > 1 {
		size /= 2
		rows, err = r.sheet.peek(size)
	}
	if err != nil {
		return nil, err
	}
	r.sheet.take(len(rows.text), rows.last)
	return &chunk{r, rows}, nil
}

// Position implements [etl.Positioner], as the share of the sheet that has been read.
func (r *reader) Position() (done, total int64) {
	return int64(float64(r.size) * float64(r.sheet.taken) / float64(max(r.sheet.size, 1))), r.size
}

// Close implements [etl.Reader].
func (r *reader) Close() error { return r.shared.spilled.Close() }

type chunk struct {
	*reader
	run run
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	p, ok := c.parsers.Get().(*parser)
	if !ok {
		p = c.newParser()
	}
	defer c.parsers.Put(p)
	resolved := 0
	for p.reset(c.run); ; resolved += p.bytes {
		found, err := p.next()
		if err != nil {
			return err
		}
		if !found {
			break
		}
		c.layout.add(rows, p.row)
	}
	if !p.unsound && !c.shared.unsound {
		rows.CutFrom(c.run.text)
	}
	return c.growth.Check(c.resolved.Add(int64(resolved)), c.size)
}

type parsedChunk struct {
	layout *layout
	rows   []row
}

// Split implements [etl.Chunk].
func (c parsedChunk) Split(rows *etl.Rows) error {
	for _, r := range c.rows {
		c.layout.add(rows, r)
	}
	return nil
}

// corrupt is the error of a part that is not as any spreadsheet writes it.
func corrupt(place, problem string) error {
	return fmt.Errorf("%s: the workbook is corrupt: %s; open it in a spreadsheet and save it again", cmp.Or(place, "a part"), problem)
}
