// Package source has the inputs of a pipeline: files and streams in the formats
// that people send ([File], [Reader], [Text]), rows from Go code ([Rows], [Seq]),
// and the places to which files are delivered ([Location]).
package source

import (
	"context"
	"fmt"
	"io"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/encode"
)

// Rows gives rows from memory. The header counts as line 1.
func Rows(header []string, rows ...[]string) etl.Source {
	return opener(func(context.Context) (etl.Reader, error) {
		return &rowReader{rest: rows, chunker: newChunker(header)}, nil
	})
}

type rowReader struct {
	rest    [][]string
	chunker chunker
}

func (r *rowReader) Header(etl.Want) (etl.Header, error) { return r.chunker.header(), nil }

func (r *rowReader) Next(size int) (etl.Chunk, error) {
	if len(r.rest) == 0 {
		return nil, io.EOF
	}
	chunk := r.chunker.start(size)
	for len(r.rest) > 0 && !chunk.isFull() {
		chunk.add(r.rest[0])
		r.rest = r.rest[1:]
	}
	return r.chunker.finish(chunk), nil
}

func (r *rowReader) Close() error { return nil }

// A chunker numbers the rows that Go code gives.
type chunker struct {
	names []string
	line  int64
	cells int // in the last chunk, to size the next
}

func newChunker(names []string) chunker { return chunker{names: names, line: 2} }

func (c *chunker) header() etl.Header { return etl.Header{Names: c.names, Line: 1} }

func (c *chunker) start(size int) *rowChunk {
	return &rowChunk{width: len(c.names), line: c.line, room: max(size, 1), cells: make([]string, 0, c.cells+c.cells/16)}
}

func (c *chunker) finish(chunk *rowChunk) *rowChunk {
	c.line += int64(len(chunk.ends))
	c.cells = len(chunk.cells)
	return chunk
}

type rowChunk struct {
	width int
	line  int64
	room  int // in bytes
	cells []string
	ends  []int
}

func (c *rowChunk) add(row []string) {
	c.cells = append(c.cells, row...)
	c.ends = append(c.ends, len(c.cells))
	c.room -= len(row) + 1
	for _, cell := range row {
		c.room -= len(cell)
	}
}

func (c *rowChunk) isFull() bool { return c.room <= 0 }

func (c *rowChunk) Split(rows *etl.Rows) error {
	start := 0
	for i, end := range c.ends {
		row := c.cells[start:end]
		line := c.line + int64(i)
		if len(row) == c.width {
			copy(rows.Add(line), row)
		} else {
			rows.Malformed(line, encode.JoinCSV(row), fmt.Sprintf("the row has %d fields, not %d", len(row), c.width))
		}
		start = end
	}
	return nil
}
