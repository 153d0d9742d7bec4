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

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/scratch"
)

// A reader reads one sheet.
type reader struct {
	settings
	frame     *frame.Frame
	sheetName string
	book      *book
	// body is nil until the header has been found.
	body *body
}

func open(ctx context.Context, content *io.SectionReader, common source.Settings, own settings) (etl.Reader, error) {
	var start [2]byte
	if _, err := content.ReadAt(start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start[:]) != "PK" {
		return nil, frame.Refusal("format", "the file is corrupt, or not a workbook at all; if it is text, end its name in .csv, or set format")
	}
	f, err := frame.New(frame.Settings(common.Framing), frame.Compile)
	if err != nil {
		return nil, err
	}
	l := common.Limits
	b := &book{
		ctx:        ctx,
		size:       content.Size(),
		growth:     limits.Growth{Size: l.Size, Expansion: l.Expansion},
		maxLine:    l.Line,
		maxColumns: l.Columns,
		trim:       !own.KeepSpaces,
	}
	if common.Confidential {
		b.shared.spilled.NewKey = scratch.NewKey
	}
	b.zip, err = archive.OpenZip(content, l.Entries, b.growth)
	if err != nil {
		return nil, err
	}
	return &reader{settings: own, frame: f, sheetName: common.Sheet, book: b}, nil
}

// Next implements [etl.Reader].
func (r *reader) Next(size int) (etl.Chunk, error) { return r.body.next(size) }

// Position implements [etl.Positioner], as the share of the sheet that has been read.
func (r *reader) Position() (done, total int64) {
	sheet := r.body.sheet
	share := float64(sheet.taken) / float64(max(sheet.size, 1))
	return int64(share * float64(r.book.size)), r.book.size
}

// Close implements [etl.Reader].
func (r *reader) Close() error { return r.book.shared.close() }

// corrupt is the error of a part that is not as any spreadsheet writes it.
func corrupt(place, problem string) error {
	return fmt.Errorf("%s: the workbook is corrupt: %s; open it in a spreadsheet and save it again", cmp.Or(place, "a part"), problem)
}
