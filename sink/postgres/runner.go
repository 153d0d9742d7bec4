package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

func textCall(query string, args []string) call {
	c := call{sql: query, text: true, reused: len(args) > 0}
	for _, arg := range args {
		c.args = append(c.args, append([]byte{}, arg...))
	}
	return c
}

// count makes a call, and returns the number of rows that it changed.
func (s *session) count(ctx context.Context, c call) (n int64, err error) {
	c.done = func(rows int64) { n = rows }
	err = s.run(ctx, c)
	return n, err
}

func (s *session) Exec(ctx context.Context, query string, args ...string) (int64, error) {
	return s.count(ctx, textCall(query, args))
}

func (s *session) Query(ctx context.Context, query string, args ...string) (rows [][]string, err error) {
	c := textCall(query, args)
	c.row = func(values [][]byte) {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	if err := s.run(ctx, c); err != nil {
		return nil, err
	}
	return rows, nil
}

func (s *session) Run(ctx context.Context, statement sqlsink.Statement) (int64, error) {
	c := call{sql: statement.SQL, args: payloads(statement.Args), results: resultFormats(statement.Results)}
	var row []byte
	var pace pacer
	c.row = func(values [][]byte) {
		row = appendCells(row[:0], values)
		statement.Row(row)
		pace.read(len(row))
	}
	return s.count(ctx, c)
}

// A pacer has a long result read in bursts. A reader that keeps up must be woken for
// each 8 KB, which costs a server on the same machine a seventh of a scan's time.
type pacer struct{ rows, bytes int }

func (p *pacer) read(bytes int) {
	// A server takes over twice the pause to send this much, so it is not held up.
	const rows, leastBytes, pause = 3000, 400 << 10, time.Millisecond
	p.rows++
	p.bytes += bytes
	if p.rows >= rows && p.bytes >= leastBytes {
		*p = pacer{}
		time.Sleep(pause)
	}
}

// resultFormats asks for text in the text format. The bytes are the same, and the server takes less time over them.
func resultFormats(columns []*sqlsink.Column) (formats []int16) {
	for _, c := range columns {
		format := int16(pgx.BinaryFormatCode)
		if codecOf(c).wire == "text" {
			format = pgx.TextFormatCode
		}
		formats = append(formats, format)
	}
	return formats
}

func (s *session) Count(ctx context.Context, query sqlsink.Statement) (n int64, err error) {
	query.SQL = "SELECT count(*) FROM (" + query.SQL + ") AS counted"
	query.Row = func(row []byte) { n = signed(cell.Cell(row).Payload()) }
	_, err = s.Run(ctx, query)
	return n, err
}

func payloads(cells []cell.Cell) (args [][]byte) {
	for _, c := range cells {
		args = append(args, c.Payload())
	}
	return args
}

func appendCells(b []byte, values [][]byte) []byte {
	for _, value := range values {
		b = cell.Append(b, value)
	}
	return b
}

func (s *session) Insert(ctx context.Context, table string, columns []*sqlsink.Column, rows [][]cell.Cell) error {
	set := leading(columns)
	return s.run(ctx, call{sql: "INSERT INTO " + table + " SELECT " + strings.Join(set.values(), ", ") + " FROM " + set.table(""), args: set.arrays(rows)})
}

// Find halves the rows until it has singled out those whose values the server cannot read.
func (s *session) Find(ctx context.Context, search sqlsink.Search) error {
	failure := s.run(ctx, call{sql: "SAVEPOINT flatfeed_find"}, searchCall(search), call{sql: "RELEASE flatfeed_find"})
	if failure == nil || classify(valueError{error: failure}) != sqlsink.RowFault {
		return failure
	}
	if err := s.run(ctx, call{sql: "ROLLBACK TO flatfeed_find"}, call{sql: "RELEASE flatfeed_find"}); err != nil {
		return errors.Join(failure, err)
	}
	half := len(search.Rows) / 2
	if half == 0 {
		if search.Unreadable != nil {
			search.Unreadable()
		}
		return nil
	}
	first := search
	first.Rows = search.Rows[:half]
	if err := s.Find(ctx, first); err != nil {
		return err
	}
	search.Rows = search.Rows[half:]
	search.Found = func(i int, row []byte) { first.Found(half+i, row) }
	return s.Find(ctx, search)
}

func searchCall(search sqlsink.Search) call {
	set := leading(search.Columns)
	// The LIMIT has each key looked up by itself, whatever the statistics say.
	find := "SELECT " + search.Select + " FROM " + search.From + " AS t WHERE " + search.Where(set.values()) + " LIMIT 1"
	var row []byte
	return call{reused: true, args: set.arrays(search.Rows), sql: "SELECT s.flatfeed_n, f.* FROM " + set.numbered() + ", LATERAL (" + find + ") AS f",
		row: func(values [][]byte) {
			row = appendCells(row[:0], values[1:])
			search.Found(rowIndex(values[0]), row)
		}}
}

// rowIndex reads a result's flatfeed_n as an index of the rows that were sent.
func rowIndex(n []byte) int { return int(signed(n)) - 1 }

// A set is some columns of many rows. It is sent as one array a column, and known as the table s.
type set struct {
	columns []*sqlsink.Column
	// positions has where each column is in a row.
	positions []int
}

// leading returns the set of the columns that rows start with.
func leading(columns []*sqlsink.Column) set {
	s := set{columns: columns}
	for at := range columns {
		s.positions = append(s.positions, at)
	}
	return s
}

// pick returns the set of the load's columns at some positions.
func pick(load *sqlsink.Load, positions []int) set {
	s := set{positions: positions}
	for _, at := range positions {
		s.columns = append(s.columns, load.Columns[at])
	}
	return s
}

func (s set) arrays(rows [][]cell.Cell) (args [][]byte) {
	for i, at := range s.positions {
		args = append(args, array(codecOf(s.columns[i]).oid, rows, at))
	}
	return args
}

// values spells each column's value, so that it can be stored or compared.
func (s set) values() (values []string) {
	for i, c := range s.columns {
		values = append(values, codecOf(c).fromWire(fmt.Sprint("s.flatfeed_", i+1)))
	}
	return values
}

func (s set) list(format string) string {
	return sqlsink.Join(s.columns, ", ", func(i int, c *sqlsink.Column) string { return fmt.Sprintf(format, i+1, codecOf(c).wire) })
}

// table spells the set, with any more columns. In a FROM, each array would first be stored as a table of its own.
func (s set) table(more string) string {
	return "(SELECT " + s.list("unnest($%d::%s[]) AS flatfeed_%[1]d") + more + ") AS s"
}

// numbered spells the set with each row's number, from 1, in flatfeed_n.
func (s set) numbered() string {
	return s.table(", generate_series(1, cardinality($1::" + codecOf(s.columns[0]).wire + "[])) AS flatfeed_n")
}

// named spells the numbered set with the table's own names for its columns, so that its expressions can be applied to them.
func (s set) named() string {
	values := s.values()
	columns := sqlsink.Join(s.columns, ", ", func(i int, c *sqlsink.Column) string { return c.Cast(values[i]) + " AS " + c.Quoted })
	return "(SELECT s.flatfeed_n, " + columns + " FROM " + s.numbered() + ") AS sent"
}
