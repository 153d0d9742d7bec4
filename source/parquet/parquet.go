// Package parquet reads Parquet files, as Polars, DuckDB, Spark and Arrow write them.
//
// It takes the format's structures from parquet-go, and reads the pages itself: so that they are decoded
// on the workers, straight to text, and so that no size which a file claims is allocated before it has been checked.
package parquet

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// Format reads .parquet files. Hand it to [source.Formats].
var Format = source.Format{Name: "parquet", Extensions: []string{"parquet", "parq"}, Open: open}

// A reader goes through the row groups, and cuts chunks at the ends of pages.
type reader struct {
	ctx    context.Context
	file   *file
	schema *schema
	fields []*node
	// numbers and times have the places in fields of those that hold such values.
	numbers, times []int
	// decoding has the goroutines of decodeAhead.
	decoding sync.WaitGroup
	// groups are the row groups that have not been begun.
	groups []format.RowGroup
	// columns read the current row group, of which left rows have not been handed out.
	columns []*column
	left    int64
	// done of total rows have been handed out.
	done, total int64
}

func open(ctx context.Context, content *io.SectionReader, settings source.Settings) (etl.Reader, error) {
	if err := frame.Settings(settings.Framing).RefuseFor("Parquet"); err != nil {
		return nil, err
	}
	f := &file{content: content, limits: settings.Limits}
	footer, err := f.footer()
	if err != nil {
		return nil, err
	}
	s, err := newSchema(footer.Schema, settings.Limits)
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, file: f, schema: s, groups: footer.RowGroups}
	for _, group := range r.groups {
		if group.NumRows < 0 || len(group.Columns) != len(s.leaves) {
			return nil, corrupt("a row group does not fit the schema")
		}
		if group.NumRows > settings.Limits.Size-r.total { // a row takes a byte at the least
			return nil, limits.TooLarge(settings.Limits.Size)
		}
		r.total += group.NumRows
	}
	if r.total != footer.NumRows {
		return nil, corrupt("its row groups have %d rows, and its footer says %d", r.total, footer.NumRows)
	}
	return r, nil
}

// Header implements [etl.Reader].
func (r *reader) Header(want etl.Want) (etl.Header, error) {
	header := etl.Header{JSON: true}
	r.fields = r.schema.fields(want)
	for i, field := range r.fields {
		header.Names = append(header.Names, field.path)
		if field.isFlat() && field.kind.class == number {
			r.numbers = append(r.numbers, i)
		}
		if field.isFlat() && field.kind.class == moment {
			r.times = append(r.times, i)
		}
	}
	return header, nil
}

// Next implements [etl.Reader].
func (r *reader) Next(size int) (etl.Chunk, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	for r.left == 0 {
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	rows, err := r.rowsFor(size)
	if err != nil {
		return nil, err
	}
	c, err := r.take(rows)
	if err != nil {
		return nil, err
	}
	r.left -= int64(rows)
	r.done += int64(rows)
	return c, nil
}

func (r *reader) take(rows int) (_ *chunk, err error) {
	c := &chunk{reader: r, first: r.done + 1, rows: rows, cursors: make([]cursor, len(r.columns))}
	for i, column := range r.columns {
		c.cursors[i].spans, err = column.take(rows)
		if err != nil {
			return nil, err
		}
	}
	return c, r.decodeAhead(rows)
}

// decodeAhead starts on one page that later chunks will need. A page takes as long
// as many chunks do, and those behind a chunk that decoded it would all have to wait.
func (r *reader) decodeAhead(rows int) error {
	const chunksAhead = 16
	for _, column := range r.columns {
		p, err := column.dueSoon(chunksAhead * rows)
		if err != nil {
			return err
		}
		if p != nil {
			r.decoding.Go(func() { _ = p.load() }) // the chunks that need it meet the error
			return nil
		}
	}
	return nil
}

// nextGroup checks that the last row group has been used up, and begins the next.
func (r *reader) nextGroup() error {
	for _, column := range r.columns {
		if !column.isAtEnd() {
			return corrupt("column %q has more values than its row group has rows", column.leaf.path)
		}
	}
	r.columns = nil
	if len(r.groups) == 0 {
		return io.EOF
	}
	group := r.groups[0]
	r.groups = r.groups[1:]
	r.left = group.NumRows
	if r.left == 0 {
		return nil
	}
	for i, leaf := range r.schema.leaves {
		column, err := newColumn(r.file, leaf, &group.Columns[i])
		if err != nil {
			return err
		}
		r.columns = append(r.columns, column)
	}
	return nil
}

// rowsFor returns how many rows make a chunk of about size bytes, within the current page of each column.
func (r *reader) rowsFor(size int) (int, error) {
	rows := r.left
	var rowBytes, held int64
	for _, column := range r.columns {
		p, err := column.current()
		if err != nil {
			return 0, err
		}
		held += p.memory()
		if held > r.file.mostHeld() {
			return 0, r.file.pageTooLarge()
		}
		if column.leaf.repetition == 0 {
			rows = min(rows, int64(p.slots-column.used))
		}
		rowBytes += column.rowBytes()
	}
	return int(min(rows, max(int64(size)/rowBytes, 1))), nil
}

// Position implements [etl.Positioner], as the share of the rows that has been read.
func (r *reader) Position() (done, total int64) {
	size := r.file.content.Size()
	return int64(float64(size) * float64(r.done) / float64(max(r.total, 1))), size
}

// Close implements [etl.Reader].
func (r *reader) Close() error {
	r.decoding.Wait()
	return nil
}

func corrupt(problem string, args ...any) error {
	return fmt.Errorf("the Parquet file is corrupt: %s; have it sent again", fmt.Sprintf(problem, args...))
}
