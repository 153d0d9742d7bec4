package mysql

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"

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
	if len(w.unchecked) == 0 && w.loadsData(rows) {
		return w.loadData(ctx, encoded, rows)
	}
	width := len(w.load.Columns)
	w.cells = w.cells[:0]
	for rest := encoded; len(rest) > 0; rest = rest[cell.Length(rest, width):] {
		rest = rest[sqlsink.RowHeader:]
		w.cells = cell.Split(w.cells, rest, width)
	}
	split := slices.Collect(slices.Chunk(w.cells, width))
	if slices.ContainsFunc(split, func(row []cell.Cell) bool { return w.unfitColumn(row) != nil }) {
		return sqlsink.ErrUnexpected
	}
	return w.create(ctx, split)
}

// create adds rows in order. They all have a [cell.Keep] in the same columns.
func (w *writer) create(ctx context.Context, rows [][]cell.Cell) error {
	if !w.loadsData(len(rows)) || slices.ContainsFunc(rows[0], cell.Cell.IsKeep) {
		return w.session.Insert(ctx, w.load.Schema.ID.SQL(), w.load.Columns, rows)
	}
	w.encoded = w.encoded[:0]
	for _, row := range rows {
		w.encoded = append(w.encoded, make([]byte, sqlsink.RowHeader)...)
		w.encoded = cell.Join(w.encoded, row)
	}
	return w.loadData(ctx, w.encoded, len(rows))
}

func (w *writer) loadsData(rows int) bool { return w.dataCharset != "" && rows >= loadDataRows }

// dataCharset returns the character set in which LOAD DATA is to read rows, or "" if it cannot be used.
func (t *table) dataCharset(columns []*sqlsink.Column) string {
	needsConverting := func(c *sqlsink.Column) bool {
		a := codecOf(c)
		return a.kind == otherKind || a.kind == jsonKind || (a.kind == textKind && !strings.HasPrefix(a.collation, "utf8"))
	}
	switch {
	// In a trigger, too, LOAD DATA LOCAL would turn errors into warnings.
	case !t.session.conn.server.loadsData, t.schema.HasTriggers, slices.ContainsFunc(columns, needsRead):
		return ""
	case slices.ContainsFunc(columns, needsConverting):
		return "utf8mb4"
	}
	return "binary" // the server then spends less time on each character
}

// loadData uses LOAD DATA LOCAL, which passes over faults with a warning. So any warning fails it, and INSERT then finds the fault.
//
// The driver sends the server only what is registered with it, and this reader has a random name for the time of the statement.
func (w *writer) loadData(ctx context.Context, encoded []byte, rows int) error {
	name := rand.Text()
	mysql.RegisterReaderHandler(name, func() io.Reader { return &textReader{rest: encoded, width: len(w.load.Columns)} })
	defer mysql.DeregisterReaderHandler(name)
	into := w.load.Schema.ID.SQL() + " CHARACTER SET " + w.dataCharset + " (" + sqlsink.Names(w.load.Columns) + ")"
	loaded, err := w.session.Run(ctx, sqlsink.Statement{SQL: "LOAD DATA LOCAL INFILE 'Reader::" + name + "' INTO TABLE " + into})
	// The server may have changed its mind, or a proxy may have one of its own.
	if hasNumber(err, erLoadData, erLoadDataInMySQL, erLoadDataInMariaDB) {
		w.dataCharset = ""
		return sqlsink.ErrUnexpected
	}
	if err != nil {
		return err
	}
	warnings, err := w.session.conn.text(ctx, "SHOW COUNT(*) WARNINGS")
	if err == nil && warnings != "0" {
		return sqlsink.ErrUnexpected
	}
	return expect(loaded, rows, err)
}

// A textReader spells encoded rows as LOAD DATA reads them by default.
type textReader struct {
	rest   []byte
	width  int
	buffer bytes.Buffer
}

func (t *textReader) Read(p []byte) (int, error) {
	for t.buffer.Len() < len(p) && len(t.rest) > 0 {
		t.rest = t.rest[sqlsink.RowHeader:]
		line := t.buffer.AvailableBuffer()
		for range t.width {
			c := cell.Cell(t.rest[:cell.Length(t.rest, 1)])
			t.rest = t.rest[len(c):]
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
