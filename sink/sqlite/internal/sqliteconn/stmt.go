package sqliteconn

import (
	"errors"
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

var errSeveral = errors.New("sqlite: only one statement can be run at a time")

type nativeStmt struct {
	conn    *Native
	handle  uintptr
	sql     string
	columns int32
}

// Prepare implements [Conn].
func (c *Native) Prepare(sql string) (Stmt, error) {
	if s := c.statements[sql]; s != nil {
		return s, nil
	}
	s := &nativeStmt{conn: c, sql: sql}
	rest := ""
	err := c.withText(sql, func(text, out uintptr) int32 {
		tail := c.tls.Alloc(8)
		defer c.tls.Free(8)
		code := lib.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, lib.SQLITE_PREPARE_PERSISTENT, out, tail)
		if code == lib.SQLITE_OK {
			s.handle = *at[uintptr](out)
			rest = libc.GoString(*at[uintptr](tail))
		}
		return code
	})
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(rest) != "" {
		s.Close()
		return nil, errSeveral
	}
	c.statements[sql] = s
	return s, nil
}

// Trim implements [Conn].
func (c *Native) Trim() {
	if len(c.statements) > maxStatements {
		for _, s := range c.statements {
			s.Close()
		}
	}
}

func (s *nativeStmt) Close() {
	lib.Xsqlite3_finalize(s.conn.tls, s.handle)
	delete(s.conn.statements, s.sql)
	s.handle = 0
}

func (s *nativeStmt) Bind(first int, cells []byte) {
	tls := s.conn.tls
	// The results say only that the statement has no such parameter, which is then not needed.
	for i := int32(first); len(cells) > 0; i++ {
		c := cell.Cell(cells[:cell.Length(cells, 1)])
		cells = cells[len(c):]
		if !c.IsSet() {
			if c.IsKeep() {
				lib.Xsqlite3_bind_zeroblob(tls, s.handle, i, 1)
			} else {
				lib.Xsqlite3_bind_null(tls, s.handle, i)
			}
			continue
		}
		switch v := Value(c[cell.Header:]); v.Kind() {
		case Text:
			lib.Xsqlite3_bind_text(tls, s.handle, i, uintptr(unsafe.Pointer(&v[0]))+1, int32(len(v)-1), lib.SQLITE_STATIC)
		case Blob:
			lib.Xsqlite3_bind_blob(tls, s.handle, i, uintptr(unsafe.Pointer(&v[0]))+1, int32(len(v)-1), lib.SQLITE_STATIC)
		case Int:
			lib.Xsqlite3_bind_int64(tls, s.handle, i, v.Int())
		case Float:
			lib.Xsqlite3_bind_double(tls, s.handle, i, v.Float())
		}
	}
}

func (s *nativeStmt) Step() (row bool, err error) {
	switch code := lib.Xsqlite3_step(s.conn.tls, s.handle); code {
	case lib.SQLITE_ROW:
		s.columns = lib.Xsqlite3_data_count(s.conn.tls, s.handle)
		return true, nil
	case lib.SQLITE_DONE:
	default:
		err = s.conn.check(code)
	}
	s.Reset()
	return false, err
}

func (s *nativeStmt) Run() error {
	row, err := s.Step()
	if row {
		s.Reset()
	}
	return err
}

func (s *nativeStmt) Reset() { lib.Xsqlite3_reset(s.conn.tls, s.handle) }

func (s *nativeStmt) AppendRow(b []byte) []byte {
	tls := s.conn.tls
	for i := range s.columns {
		value := lib.Xsqlite3_column_value(tls, s.handle, i)
		switch kind := Kind(lib.Xsqlite3_value_type(tls, value)); kind {
		case Int:
			b = AppendInt(cell.AppendHeader(b, numberSize), lib.Xsqlite3_value_int64(tls, value))
		case Float:
			b = AppendFloat(cell.AppendHeader(b, numberSize), lib.Xsqlite3_value_double(tls, value))
		case Text, Blob:
			// Asked for its length first, text is in UTF-8 whatever the database's encoding.
			n := int(lib.Xsqlite3_value_bytes(tls, value))
			b = AppendBytes(cell.AppendHeader(b, 1+n), kind, libc.GoBytes(lib.Xsqlite3_value_blob(tls, value), n))
		default:
			b = append(b, cell.Null...)
		}
	}
	return b
}
