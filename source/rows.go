// Package source has the inputs of a pipeline: files and streams in the formats
// that people send ([File], [Reader], [Text]), rows from Go code ([Rows], [Seq]),
// and the places to which files are delivered ([Location]).
package source

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/encode"
)

// Rows gives rows from memory. The header counts as line 1.
func Rows(header []string, rows ...[]string) etl.Source {
	return opener(func(context.Context) (etl.Reader, error) {
		rest := rows
		next := func() (row []string, err error, ok bool) {
			if ok = len(rest) > 0; ok {
				row = rest[0]
				rest = rest[1:]
			}
			return row, nil, ok
		}
		return &rowReader{header: header, next: next, stop: func() {}, line: 2}, nil
	})
}

// Seq gives the rows of an iterator, which may reuse its slice. The header counts
// as line 1. An error from the iterator fails the load.
func Seq(header []string, rows iter.Seq2[[]string, error]) etl.Source {
	return opener(func(ctx context.Context) (etl.Reader, error) {
		next, stop := iter.Pull2(rows)
		return &rowReader{header: header, stop: stop, line: 2, next: func() ([]string, error, bool) {
			if err := ctx.Err(); err != nil {
				return nil, err, true
			}
			return next()
		}}, nil
	})
}

type rowReader struct {
	header []string
	next   func() ([]string, error, bool)
	stop   func()
	line   int64
	cells  int // in the last chunk, to size the next
}

func (r *rowReader) Header(etl.Want) (etl.Header, error) {
	return etl.Header{Names: r.header, Line: 1}, nil
}

func (r *rowReader) Next(size int) (etl.Chunk, error) {
	c := &rowChunk{width: len(r.header), line: r.line, cells: make([]string, 0, r.cells+r.cells/16)}
	for size > 0 {
		row, err, ok := r.next()
		if err != nil {
			return nil, &etl.Error{Phase: etl.Retrieve, Err: err}
		}
		if !ok {
			break
		}
		c.cells = append(c.cells, row...)
		c.ends = append(c.ends, len(c.cells))
		for size -= len(row) + 1; len(row) > 0; row = row[1:] {
			size -= len(row[0])
		}
	}
	if len(c.ends) == 0 {
		return nil, io.EOF
	}
	r.line = r.line + int64(len(c.ends))
	r.cells = len(c.cells)
	return c, nil
}

func (r *rowReader) Close() error {
	r.stop()
	return nil
}

type rowChunk struct {
	width int
	line  int64
	cells []string
	ends  []int
}

func (c *rowChunk) Split(rows *etl.Rows) error {
	start := 0
	for i, end := range c.ends {
		if row, line := c.cells[start:end], c.line+int64(i); len(row) == c.width {
			copy(rows.Add(line), row)
		} else {
			rows.Malformed(line, encode.JoinCSV(row), fmt.Sprintf("the row has %d fields, not %d", len(row), c.width))
		}
		start = end
	}
	return nil
}
