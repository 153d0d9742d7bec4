package mysql

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

func (r *windowRows) Copy(ctx context.Context, encoded []byte, rows int) error {
	if err := r.setSavepoint(ctx); err != nil {
		return err
	}
	reader := &rowReader{rest: encoded, width: len(r.load.Columns)}
	if r.judge.hasTooLong(*reader) {
		return sqlsink.ErrUnexpected
	}
	if r.loadsData && rows > 1 {
		err := r.loadData(ctx, *reader, rows)
		// The server may have changed its mind, or a proxy may have one of its own.
		if !slices.Contains([]uint16{erLoadData, erLoadDataInMySQL, erLoadDataInMariaDB}, serverError(err).Number) {
			return err
		}
		r.loadsData = false
	}
	return r.session.insert(ctx, r.load.Schema.ID.SQL(), r.load.Columns, rows, reader.row)
}

// loadData uses LOAD DATA LOCAL, which passes over faults with a warning. So any warning fails it, and INSERT then finds the fault.
//
// The driver sends the server only what is registered with it, and this reader has a random name for the time of the statement.
func (r *windowRows) loadData(ctx context.Context, reader rowReader, rows int) error {
	name := rand.Text()
	mysql.RegisterReaderHandler(name, func() io.Reader { return &textReader{rows: reader} })
	defer mysql.DeregisterReaderHandler(name)
	s := r.session
	into := r.load.Schema.ID.SQL() + " CHARACTER SET utf8mb4 (" + sqlsink.Names(r.load.Columns) + ")"
	loaded, err := s.Run(ctx, sqlsink.Statement{SQL: "LOAD DATA LOCAL INFILE 'Reader::" + name + "' INTO TABLE " + into})
	if err != nil {
		return err
	}
	warnings, err := s.conn.text(ctx, "SHOW COUNT(*) WARNINGS")
	if err == nil && (warnings != "0" || loaded != int64(rows)) {
		return sqlsink.ErrUnexpected
	}
	return err
}

// A rowReader splits encoded rows into their cells.
type rowReader struct {
	rest  []byte
	width int
	// cells are those of the last row, and read counts the rows so far.
	cells []cell.Cell
	read  int
}

func (r *rowReader) next() bool {
	if len(r.rest) == 0 {
		return false
	}
	r.rest = r.rest[sqlsink.RowHeader:]
	r.cells = cell.Split(r.cells[:0], r.rest, r.width)
	for _, c := range r.cells {
		r.rest = r.rest[len(c):]
	}
	r.read++
	return true
}

// row returns the last row or the next.
func (r *rowReader) row(i int) []cell.Cell {
	if i == r.read {
		r.next()
	}
	return r.cells
}

// A textReader spells rows as LOAD DATA reads them by default.
type textReader struct {
	rows   rowReader
	buffer bytes.Buffer
}

func (t *textReader) Read(p []byte) (int, error) {
	for t.buffer.Len() < len(p) && t.rows.next() {
		line := t.buffer.AvailableBuffer()
		for _, c := range t.rows.cells {
			if c.IsSet() {
				line = loadEscapes.append(line, c.Payload())
			} else {
				line = append(line, `\N`...)
			}
			line = append(line, '\t')
		}
		line[len(line)-1] = '\n'
		t.buffer.Write(line)
	}
	return t.buffer.Read(p)
}
