package sqlite

import (
	"context"
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

var errRolledBack = errors.New("sqlite: an earlier fault rolled the whole transaction back")

// A session is a connection, with what it knows of the tables.
type session struct {
	conn sqliteconn.Conn
	// native is conn if that is the built-in SQLite, which can do more than SQL can ask for, and otherwise nil.
	native  *sqliteconn.Native
	release func(*session) error
	// unlock releases the job's lock, if the session holds it.
	unlock func() error
	// depth counts the transaction and the savepoints that are open.
	depth int
	memo
	// args and row are memory for one statement.
	args, row []byte
}

func newSession(conn sqliteconn.Conn, release func(*session) error) *session {
	return &session{conn: conn, release: release}
}

func (s *session) store() jobstore.Store { return jobstore.Store{DB: s, Dialect: &syntax.Store} }

func (s *session) Close() (err error) {
	if s.depth > 0 {
		s.depth = 1
		err = s.Rollback(context.Background())
	}
	unlock := s.unlock
	s.unlock = nil
	err = errors.Join(err, s.release(s))
	if unlock != nil {
		err = errors.Join(err, unlock())
	}
	return err
}

// Begin waits for the file's write lock. The session is its own [sqlsink.Transaction], which ends the innermost.
func (s *session) Begin(ctx context.Context) (sqlsink.Transaction, error) {
	statement := "BEGIN IMMEDIATE"
	if s.depth > 0 {
		statement = "SAVEPOINT flatfeed_load"
	}
	if err := s.execAll(ctx, statement); err != nil {
		return nil, err
	}
	s.depth++
	return s, nil
}

// BeginLoad gives every load the whole file.
func (s *session) BeginLoad(ctx context.Context, name string, _ sqlsink.Turn) (start sqlsink.Start, err error) {
	if start.ID, err = s.Resolve(ctx, name); err != nil {
		return start, err
	}
	if start.Transaction, err = s.Begin(ctx); err != nil {
		return start, err
	}
	if start.Table, err = s.Describe(ctx, name); err != nil {
		return start, errors.Join(err, s.Rollback(context.WithoutCancel(ctx)))
	}
	return start, nil
}

func (s *session) Commit(ctx context.Context) error {
	statement := "COMMIT"
	if s.depth > 1 {
		statement = "RELEASE flatfeed_load"
	}
	if err := s.execAll(ctx, statement); err != nil {
		return errors.Join(err, s.Rollback(context.WithoutCancel(ctx)))
	}
	s.depth--
	s.conn.Trim()
	return nil
}

func (s *session) Rollback(ctx context.Context) error {
	// Another change of the schema may get the version that an undone one had.
	s.memo = memo{}
	s.depth--
	defer s.conn.Trim()
	switch {
	case !s.conn.InTransaction():
		return nil
	case s.depth > 0:
		return s.execAll(ctx, "ROLLBACK TO flatfeed_load", "RELEASE flatfeed_load")
	}
	return s.execAll(ctx, "ROLLBACK")
}

// run runs one statement, waiting for any lock. Without row it returns the number of rows that were changed.
func (s *session) run(ctx context.Context, sql string, args []byte, row func([]byte)) (int64, error) {
	// What is meant for a transaction must never be written outside it.
	if s.depth > 0 && !s.conn.InTransaction() {
		return 0, errRolledBack
	}
	var statement sqliteconn.Stmt
	more := false
	err := sqliteconn.WhileBusy(ctx, func() (err error) {
		if statement, err = s.conn.Prepare(sql); err != nil {
			return err
		}
		if err := s.bind(statement, args); err != nil {
			return err
		}
		if row == nil {
			return statement.Run()
		}
		more, err = statement.Step()
		return err
	})
	for more {
		s.row = statement.AppendRow(s.row[:0])
		row(s.row)
		more, err = statement.Step()
	}
	if err != nil || row != nil {
		return 0, classified(err)
	}
	return s.conn.Changes(), nil
}

func (s *session) bind(statement sqliteconn.Stmt, args []byte) error {
	pinned, err := s.conn.Pin(sqliteconn.Args, args)
	statement.Bind(1, pinned)
	return err
}

// runText runs a statement whose parameters are text, and are written $1, $2 and so on.
func (s *session) runText(ctx context.Context, sql string, args []string, row func([]byte)) (int64, error) {
	s.args = s.args[:0]
	for _, arg := range args {
		s.args = sqliteconn.AppendCell(s.args, arg)
	}
	if len(args) > 0 {
		sql = strings.ReplaceAll(sql, "$", "?")
	}
	return s.run(ctx, sql, s.args, row)
}

func (s *session) Exec(ctx context.Context, query string, args ...string) (int64, error) {
	return s.runText(ctx, query, args, nil)
}

func (s *session) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Query(ctx context.Context, query string, args ...string) (rows [][]string, err error) {
	_, err = s.runText(ctx, query, args, func(row []byte) { rows = append(rows, texts(row)) })
	return rows, err
}

// texts spells the cells of a row.
func texts(row []byte) (values []string) {
	for len(row) > 0 {
		c := cell.Cell(row[:cell.Length(row, 1)])
		row = row[len(c):]
		text := ""
		if c.IsSet() {
			text = string(codec{declared: etl.String}.Decode(nil, c.Payload()))
		}
		values = append(values, text)
	}
	return values
}

// setPragma prepares its statement afresh, since that is when some take effect.
func (s *session) setPragma(name, value string) error {
	pragma, err := s.conn.Prepare("PRAGMA " + name + " = " + value)
	if err != nil {
		return err
	}
	defer pragma.Close()
	return pragma.Run()
}

func (s *session) Run(ctx context.Context, statement sqlsink.Statement) (int64, error) {
	defer s.conn.Watch(ctx)()
	return s.run(ctx, statement.SQL, cell.Join(nil, statement.Args), statement.Row)
}

func (s *session) Count(ctx context.Context, query sqlsink.Statement) (n int64, err error) {
	query.SQL = "SELECT count(*) FROM (" + query.SQL + ")"
	query.Row = func(row []byte) { n = sqliteconn.Value(cell.Cell(row).Payload()).Int() }
	_, err = s.Run(ctx, query)
	return n, err
}

func (s *session) Find(ctx context.Context, search sqlsink.Search) error {
	query := "SELECT " + search.Select + " FROM " + search.From + " WHERE " + search.Where(sqlsink.Params(search.Columns))
	return s.forEach(ctx, query, search.Rows, len(search.Columns), func(i int, find sqliteconn.Stmt) error {
		found, err := find.Step()
		if found {
			s.row = find.AppendRow(s.row[:0])
			find.Reset()
			search.Found(i, s.row)
		}
		return err
	})
}

func (s *session) Insert(ctx context.Context, table string, columns []*sqlsink.Column, rows [][]cell.Cell) error {
	insert := "INSERT INTO " + table + " VALUES (" + strings.Join(sqlsink.Params(columns), ", ") + ")"
	return s.forEach(ctx, insert, rows, len(columns), func(_ int, insert sqliteconn.Stmt) error { return insert.Run() })
}

// forEach calls run with a statement that is bound to the leading cells of each row in turn.
func (s *session) forEach(ctx context.Context, sql string, rows [][]cell.Cell, cells int, run func(int, sqliteconn.Stmt) error) error {
	defer s.conn.Watch(ctx)()
	statement, err := s.conn.Prepare(sql)
	for i := 0; i < len(rows) && err == nil; i++ {
		s.args = cell.Join(s.args[:0], rows[i][:cells])
		if err = s.bind(statement, s.args); err == nil {
			err = run(i, statement)
		}
	}
	return classified(err)
}
