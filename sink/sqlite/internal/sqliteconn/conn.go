// Package sqliteconn calls SQLite's own interface, as modernc.org/sqlite/lib has it.
// Going through database/sql would allocate for each value and copy it twice,
// which takes longer than SQLite does to store it.
package sqliteconn

import (
	"context"
	"errors"
	"sync"
	"time"
	"unsafe"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	_ "modernc.org/sqlite" // sets the library up for the platform
	lib "modernc.org/sqlite/lib"
)

// An Error is what SQLite said, with its extended result code.
type Error struct {
	Code    int32
	Message string
}

func (e *Error) Error() string { return "sqlite: " + e.Message }

var errMemory = &Error{lib.SQLITE_NOMEM, "out of memory"}

// A Conn is a connection, for one goroutine at a time.
type Conn struct {
	tls        *libc.TLS
	db         uintptr
	statements map[string]*Stmt
	// pinned is memory outside Go's heap, which SQLite may hold on to between calls.
	pinned     uintptr
	pinnedSize int
}

// Open opens a file, and makes it if it is not there. An empty path is a temporary database.
func Open(path string) (*Conn, error) {
	c := &Conn{tls: libc.NewTLS(), statements: make(map[string]*Stmt)}
	err := c.withText(path, func(name, out uintptr) int32 {
		const flags = lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE | lib.SQLITE_OPEN_NOMUTEX | lib.SQLITE_OPEN_EXRESCODE
		code := lib.Xsqlite3_open_v2(c.tls, name, out, flags, 0)
		c.db = *at[uintptr](out)
		return code
	})
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	// Otherwise the quoted name of a column that is not there would be taken for text.
	c.configure(lib.SQLITE_DBCONFIG_DQS_DML, false)
	return c, nil
}

// UseTriggers says whether the file's triggers fire. Temporary ones always do.
func (c *Conn) UseTriggers(on bool) { c.configure(lib.SQLITE_DBCONFIG_ENABLE_TRIGGER, on) }

func (c *Conn) configure(option int32, on bool) {
	arguments := libc.NewVaList(libc.Bool32(on), uintptr(0))
	defer libc.Xfree(c.tls, arguments)
	lib.Xsqlite3_db_config(c.tls, c.db, option, arguments)
}

// Close rolls back any transaction, and frees the connection.
func (c *Conn) Close() error {
	for _, s := range c.statements {
		s.Close()
	}
	err := c.check(lib.Xsqlite3_close_v2(c.tls, c.db))
	libc.Xfree(c.tls, c.pinned)
	c.tls.Close()
	*c = Conn{}
	return err
}

// at returns a pointer to memory that SQLite or libc has allocated.
func at[T any](address uintptr) *T {
	var size T
	return (*T)(unsafe.Pointer(unsafe.SliceData(libc.GoBytes(address, int(unsafe.Sizeof(size))))))
}

// withText calls a function of SQLite that takes a string and hands back a pointer.
func (c *Conn) withText(text string, call func(text, out uintptr) int32) error {
	p, err := libc.CString(text)
	if err != nil {
		return err
	}
	defer libc.Xfree(c.tls, p)
	out := c.tls.Alloc(8)
	defer c.tls.Free(8)
	*at[uintptr](out) = 0
	return c.check(call(p, out))
}

func (c *Conn) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return &Error{code, libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db))}
}

// Pin returns a copy of b that statements can be bound to. It lasts until the next call.
func (c *Conn) Pin(b []byte) ([]byte, error) {
	if len(b) >= c.pinnedSize {
		libc.Xfree(c.tls, c.pinned)
		c.pinnedSize = len(b) + len(b)/4 + 256
		if c.pinned = libc.Xmalloc(c.tls, types.Size_t(c.pinnedSize)); c.pinned == 0 {
			c.pinnedSize = 0
			return nil, errMemory
		}
	}
	return append(libc.GoBytes(c.pinned, c.pinnedSize)[:0], b...), nil
}

// InTransaction reports whether a transaction is open. Some errors end one.
func (c *Conn) InTransaction() bool { return lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }

// Changes returns the number of rows that the last statement wrote, without those of its triggers.
func (c *Conn) Changes() int64 { return lib.Xsqlite3_changes64(c.tls, c.db) }

// HasOrphans reports whether a commit would now fail for a deferred foreign key.
func (c *Conn) HasOrphans() bool { return c.status(lib.SQLITE_DBSTATUS_DEFERRED_FKS) != 0 }

// Misses returns how many pages have been read from the file since the last call.
func (c *Conn) Misses() int { return c.status(lib.SQLITE_DBSTATUS_CACHE_MISS) }

// status reads a counter, and starts it again.
func (c *Conn) status(which int32) int {
	out := c.tls.Alloc(8)
	defer c.tls.Free(8)
	lib.Xsqlite3_db_status(c.tls, c.db, which, out, out+4, 1)
	return int(*at[int32](out))
}

// Watch ends whatever statement is running when ctx ends, until stop is called.
// If that statement writes, SQLite rolls the whole transaction back.
func (c *Conn) Watch(ctx context.Context) (stop func()) {
	var done sync.WaitGroup
	done.Add(1)
	cancel := context.AfterFunc(ctx, func() {
		defer done.Done()
		tls := libc.NewTLS()
		defer tls.Close()
		lib.Xsqlite3_interrupt(tls, c.db)
	})
	return func() {
		if !cancel() {
			done.Wait()
		}
	}
}

// whileBusy tries again for as long as another connection's lock is in the way.
// SQLite's own busy handler cannot be cancelled.
func whileBusy(ctx context.Context, try func() error) error {
	const longest = 20 * time.Millisecond
	for wait := 200 * time.Microsecond; ; wait = min(2*wait, longest) {
		err := try()
		if e, ok := errors.AsType[*Error](err); !ok || e.Code&0xff != lib.SQLITE_BUSY {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(wait):
		}
	}
}
