package sqliteconn

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// A Stmt is a prepared statement. It lasts until it is closed, or its connection is trimmed.
type Stmt struct {
	conn   *Conn
	handle uintptr
	sql    string
}

// Prepare returns the same statement for the same text.
func (c *Conn) Prepare(sql string) (*Stmt, error) {
	if s := c.statements[sql]; s != nil {
		return s, nil
	}
	s := &Stmt{conn: c, sql: sql}
	err := c.withText(sql, func(text, out uintptr) int32 {
		code := lib.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, lib.SQLITE_PREPARE_PERSISTENT, out, 0)
		s.handle = *at[uintptr](out)
		return code
	})
	if err != nil {
		return nil, err
	}
	c.statements[sql] = s
	return s, nil
}

// Trim closes every statement, if there are many.
func (c *Conn) Trim() {
	if len(c.statements) > 200 {
		for _, s := range c.statements {
			s.Close()
		}
	}
}

// Close frees the statement.
func (s *Stmt) Close() {
	lib.Xsqlite3_finalize(s.conn.tls, s.handle)
	delete(s.conn.statements, s.sql)
	s.handle = 0
}

// Bind gives cells to the parameters, counted from 1, starting at first. The
// cells must lie in what [Conn.Pin] returned.
func (s *Stmt) Bind(first int, cells []byte) {
	tls := s.conn.tls
	// The results say only that the statement has no such parameter, which is then not needed.
	for i := int32(first); len(cells) > 0; i++ {
		switch kind := Kind(cells[0]); kind {
		case Text, Blob:
			n := binary.LittleEndian.Uint32(cells[1:])
			if address := uintptr(unsafe.Pointer(&cells[0])) + textHeader; kind == Text {
				lib.Xsqlite3_bind_text(tls, s.handle, i, address, int32(n), lib.SQLITE_STATIC)
			} else {
				lib.Xsqlite3_bind_blob(tls, s.handle, i, address, int32(n), lib.SQLITE_STATIC)
			}
			cells = cells[textHeader+n:]
		case Int:
			lib.Xsqlite3_bind_int64(tls, s.handle, i, Cell(cells).Int())
			cells = cells[numberSize:]
		case Float:
			lib.Xsqlite3_bind_double(tls, s.handle, i, Cell(cells).Float())
			cells = cells[numberSize:]
		default:
			lib.Xsqlite3_bind_null(tls, s.handle, i)
			cells = cells[1:]
		}
	}
}

// Step runs the statement up to its next row. Once there is none, it is ready to run again.
func (s *Stmt) Step() (row bool, err error) {
	switch code := lib.Xsqlite3_step(s.conn.tls, s.handle); code {
	case lib.SQLITE_ROW:
		return true, nil
	case lib.SQLITE_DONE:
	default:
		err = s.conn.check(code)
	}
	s.Reset()
	return false, err
}

// Run runs a statement that gives no rows.
func (s *Stmt) Run() error {
	_, err := s.Step()
	return err
}

// Reset abandons the rows that are left.
func (s *Stmt) Reset() { lib.Xsqlite3_reset(s.conn.tls, s.handle) }

// AppendColumns appends the current row's columns from up to, but not including, to.
func (s *Stmt) AppendColumns(b []byte, from, to int) []byte {
	tls := s.conn.tls
	for i := from; i < to; i++ {
		value := lib.Xsqlite3_column_value(tls, s.handle, int32(i))
		switch kind := Kind(lib.Xsqlite3_value_type(tls, value)); kind {
		case Int:
			b = AppendInt(b, lib.Xsqlite3_value_int64(tls, value))
		case Float:
			b = AppendFloat(b, lib.Xsqlite3_value_double(tls, value))
		case Null:
			b = append(b, byte(Null))
		default:
			// Asked for its length first, text is in UTF-8 whatever the database's encoding.
			n := lib.Xsqlite3_value_bytes(tls, value)
			b = append(binary.LittleEndian.AppendUint32(append(b, byte(kind)), uint32(n)), libc.GoBytes(lib.Xsqlite3_value_blob(tls, value), int(n))...)
		}
	}
	return b
}

// Exec runs one statement, waiting for any lock, and returns the rows that it changed.
func (c *Conn) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	err := c.Query(ctx, query, args, func(func(...any) error) error { return nil })
	return c.Changes(), err
}

// Query runs one statement, waiting for any lock, and calls row for each row. Its
// parameters are $1, $2 and so on. They are strings, and so is all that is scanned.
func (c *Conn) Query(ctx context.Context, query string, args []any, row func(scan func(...any) error) error) error {
	var s *Stmt
	var more bool
	err := whileBusy(ctx, func() (err error) {
		if s, err = c.Prepare(query); err == nil {
			if err = s.bindStrings(args); err == nil {
				more, err = s.Step()
			}
		}
		return err
	})
	for more && err == nil {
		if err = row(s.scan); err != nil {
			s.Reset()
			break
		}
		more, err = s.Step()
	}
	return err
}

func (s *Stmt) bindStrings(args []any) error {
	c := s.conn
	for i, arg := range args {
		text, isString := arg.(string)
		if !isString || len(text) > math.MaxInt32 {
			return fmt.Errorf("sqlite: parameter %d is not text", i+1)
		}
		var place int32
		err := c.withText("$"+strconv.Itoa(i+1), func(name, _ uintptr) int32 {
			place = lib.Xsqlite3_bind_parameter_index(c.tls, s.handle, name)
			return lib.SQLITE_OK
		})
		if err == nil {
			err = c.withText(text, func(p, _ uintptr) int32 {
				return lib.Xsqlite3_bind_text(c.tls, s.handle, place, p, int32(len(text)), lib.SQLITE_TRANSIENT)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Stmt) scan(targets ...any) error {
	for i, target := range targets {
		text, isString := target.(*string)
		if !isString {
			return fmt.Errorf("sqlite: cannot scan into %T", target)
		}
		*text = libc.GoString(lib.Xsqlite3_column_text(s.conn.tls, s.handle, int32(i)))
	}
	return nil
}
