package sqliteconn

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"strconv"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// A Host is a [Conn] through database/sql, with whatever driver the host program uses.
type Host struct {
	conn       *sql.Conn
	ctx        context.Context
	statements map[string]*hostStmt
	// changes is negative after a statement that failed, since a driver then gives no count.
	changes int64
}

// Borrow takes a connection from a pool, until it is closed.
func Borrow(ctx context.Context, db *sql.DB) (*Host, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, translate(err)
	}
	return &Host{conn: conn, ctx: context.Background(), statements: make(map[string]*hostStmt)}, nil
}

// translate returns a driver's error as an [Error], if it has SQLite's code. That is a
// method Code in modernc's driver, and a field or a method ExtendedCode in the others.
func translate(err error) error {
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if coded, ok := cause.(interface{ Code() int }); ok {
			// This driver puts the code after SQLite's own message.
			return &Error{int32(coded.Code()), strings.TrimSuffix(message(err), " ("+strconv.Itoa(coded.Code())+")")}
		}
		if code := extendedCode(reflect.ValueOf(cause)); code.IsValid() && code.CanConvert(reflect.TypeFor[int32]()) {
			return &Error{int32(code.Convert(reflect.TypeFor[int32]()).Int()), message(err)}
		}
	}
	return err
}

func extendedCode(err reflect.Value) reflect.Value {
	if method := err.MethodByName("ExtendedCode"); method.IsValid() && method.Type().NumIn() == 0 && method.Type().NumOut() == 1 {
		return method.Call(nil)[0]
	}
	if fields := reflect.Indirect(err); fields.Kind() == reflect.Struct {
		return fields.FieldByName("ExtendedCode")
	}
	return reflect.Value{}
}

// message drops what drivers put before SQLite's message about a constraint.
func message(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "constraint failed: ")
}

// Prepare implements [Conn].
func (c *Host) Prepare(text string) (Stmt, error) {
	if s := c.statements[text]; s != nil {
		return s, nil
	}
	prepared, err := c.conn.PrepareContext(c.ctx, text)
	if err != nil {
		return nil, translate(err)
	}
	s := &hostStmt{conn: c, sql: text, prepared: prepared, args: make([]any, Parameters(text))}
	c.statements[text] = s
	return s, nil
}

// Parameters returns how many arguments a statement takes.
func Parameters(sql string) (n int) {
	for _, token := range Tokens(sql) {
		if token.Is("?") {
			n++
		} else if digits, ok := strings.CutPrefix(token.Text, "?"); ok {
			number, _ := strconv.Atoi(digits) // SQLite refuses one that is too large
			n = max(n, min(number, lib.SQLITE_MAX_VARIABLE_NUMBER))
		}
	}
	return n
}

// Trim implements [Conn].
func (c *Host) Trim() {
	if len(c.statements) > maxStatements {
		c.closeStatements()
	}
}

func (c *Host) closeStatements() {
	for _, s := range c.statements {
		s.Close()
	}
}

// Pin implements [Conn].
func (*Host) Pin(_ Buffer, b []byte) ([]byte, error) { return b, nil }

// InTransaction implements [Conn]. SQL can only tell by trying to begin one.
func (c *Host) InTransaction() bool {
	if _, err := c.conn.ExecContext(context.Background(), "BEGIN"); err != nil {
		return !errors.Is(err, sql.ErrConnDone)
	}
	_, err := c.conn.ExecContext(context.Background(), "ROLLBACK")
	return err != nil
}

// Changes implements [Conn]. It is negative if the connection has failed.
func (c *Host) Changes() int64 {
	if c.changes < 0 {
		_ = c.conn.QueryRowContext(c.ctx, "SELECT changes()").Scan(&c.changes) // it then stays negative
	}
	return c.changes
}

// Watch implements [Conn].
func (c *Host) Watch(ctx context.Context) (stop func()) {
	c.ctx = ctx
	return func() { c.ctx = context.Background() }
}

// Close gives the connection back.
func (c *Host) Close() error {
	c.closeStatements()
	if err := c.conn.Close(); !errors.Is(err, sql.ErrConnDone) {
		return err
	}
	return nil
}

type hostStmt struct {
	conn     *Host
	sql      string
	prepared *sql.Stmt
	args     []any
	// rows is nil unless the query is running. Targets point to values.
	rows            *sql.Rows
	values, targets []any
}

func (s *hostStmt) Bind(first int, cells []byte) {
	for i := first - 1; len(cells) > 0 && i < len(s.args); i++ {
		size := cell.Length(cells, 1)
		s.args[i] = driverValue(cells[:size])
		cells = cells[size:]
	}
}

func (s *hostStmt) Run() error {
	s.conn.changes = -1
	result, err := s.prepared.ExecContext(s.conn.ctx, s.args...)
	if err == nil {
		s.conn.changes, err = result.RowsAffected()
	}
	return translate(err)
}

func (s *hostStmt) Step() (row bool, err error) {
	if s.rows == nil {
		err = s.start()
	}
	if err == nil {
		if row = s.rows.Next(); row {
			err = s.rows.Scan(s.targets...)
		} else {
			err = s.rows.Err()
		}
	}
	if !row || err != nil {
		s.Reset()
		return false, translate(err)
	}
	return true, nil
}

func (s *hostStmt) start() (err error) {
	if s.rows, err = s.prepared.QueryContext(s.conn.ctx, s.args...); err != nil {
		return err
	}
	columns, err := s.rows.Columns()
	if len(columns) != len(s.values) {
		s.values = make([]any, len(columns))
		s.targets = nil
		for i := range s.values {
			s.targets = append(s.targets, &s.values[i])
		}
	}
	return err
}

func (s *hostStmt) AppendRow(b []byte) []byte {
	for _, value := range s.values {
		b = AppendCell(b, value)
	}
	return b
}

func (s *hostStmt) Reset() {
	if s.rows != nil {
		_ = s.rows.Close() // its rows are not wanted
		s.rows = nil
	}
}

func (s *hostStmt) Close() {
	s.Reset()
	_ = s.prepared.Close() // the pool drops a connection that has failed
	delete(s.conn.statements, s.sql)
}
