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

// loadDataRows is how many rows repay the further round trips of LOAD DATA.
const loadDataRows = 20

// Copy implements [sqlsink.WindowRows].
func (w *writer) Copy(ctx context.Context, encoded []byte, rows int) error {
	if err := w.setSavepoint(ctx); err != nil {
		return err
	}
	width := len(w.load.Columns)
	w.cells = slices.Grow(w.cells[:0], rows*width)
	w.rows = w.rows[:0]
	for n := range rows {
		w.cells = cell.Split(w.cells, encoded[sqlsink.RowHeader:], width)
		row := w.cells[n*width:]
		if w.unfitColumn(row) != nil {
			return sqlsink.ErrUnexpected
		}
		w.rows = append(w.rows, row)
		encoded = encoded[sqlsink.RowHeader+cell.Length(encoded[sqlsink.RowHeader:], width):]
	}
	return w.create(ctx, w.rows)
}

// create adds rows in order. They all have a [cell.Keep] in the same columns.
func (w *writer) create(ctx context.Context, rows [][]cell.Cell) error {
	if w.loadsData && len(rows) >= loadDataRows && !slices.ContainsFunc(rows[0], cell.Cell.IsKeep) {
		err := w.loadData(ctx, rows)
		// The server may have changed its mind, or a proxy may have one of its own.
		if !hasNumber(err, erLoadData, erLoadDataInMySQL, erLoadDataInMariaDB) {
			return err
		}
		w.loadsData = false
	}
	return w.session.Insert(ctx, w.load.Schema.ID.SQL(), w.load.Columns, rows)
}

// loadData uses LOAD DATA LOCAL, which passes over faults with a warning. So any warning fails it, and INSERT then finds the fault.
//
// The driver sends the server only what is registered with it, and this reader has a random name for the time of the statement.
func (w *writer) loadData(ctx context.Context, rows [][]cell.Cell) error {
	name := rand.Text()
	mysql.RegisterReaderHandler(name, func() io.Reader { return &textReader{rows: rows} })
	defer mysql.DeregisterReaderHandler(name)
	into := w.load.Schema.ID.SQL() + " CHARACTER SET utf8mb4 (" + sqlsink.Names(w.load.Columns) + ")"
	loaded, err := w.session.Run(ctx, sqlsink.Statement{SQL: "LOAD DATA LOCAL INFILE 'Reader::" + name + "' INTO TABLE " + into})
	if err != nil {
		return err
	}
	warnings, err := w.session.conn.text(ctx, "SHOW COUNT(*) WARNINGS")
	if err == nil && warnings != "0" {
		return sqlsink.ErrUnexpected
	}
	return expect(loaded, rows, err)
}

// A textReader spells rows as LOAD DATA reads them by default.
type textReader struct {
	rows   [][]cell.Cell
	buffer bytes.Buffer
}

func (t *textReader) Read(p []byte) (int, error) {
	for ; t.buffer.Len() < len(p) && len(t.rows) > 0; t.rows = t.rows[1:] {
		line := t.buffer.AvailableBuffer()
		for _, c := range t.rows[0] {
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
