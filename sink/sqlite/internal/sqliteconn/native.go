package sqliteconn

import (
	"context"
	"errors"
	"sync"
	"unsafe"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	_ "modernc.org/sqlite" // sets the library up for the platform
	lib "modernc.org/sqlite/lib"
)

var errMemory = &Error{lib.SQLITE_NOMEM, "out of memory"}

// A Native is a [Conn] that calls SQLite's own interface, as modernc.org/sqlite/lib has it. Going through
// database/sql would allocate for each value and copy it twice, which takes longer than SQLite does to store it.
type Native struct {
	tls        *libc.TLS
	db         uintptr
	statements map[string]*nativeStmt
	// pinned is memory outside Go's heap, which SQLite may hold on to between calls.
	pinned [buffers]struct {
		address uintptr
		size    int
	}
}

// Open opens a file, and makes it if it is not there. An empty path is a temporary database.
func Open(path string) (*Native, error) {
	c := &Native{tls: libc.NewTLS(), statements: make(map[string]*nativeStmt)}
	err := c.withText(path, func(name, out uintptr) int32 {
		const flags = lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE | lib.SQLITE_OPEN_NOMUTEX | lib.SQLITE_OPEN_EXRESCODE
		code := lib.Xsqlite3_open_v2(c.tls, name, out, flags, 0)
		c.db = *at[uintptr](out)
		return code
	})
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// UseTriggers says whether the file's triggers fire. Temporary ones always do.
func (c *Native) UseTriggers(on bool) {
	arguments := libc.NewVaList(libc.Bool32(on), uintptr(0))
	defer libc.Xfree(c.tls, arguments)
	lib.Xsqlite3_db_config(c.tls, c.db, lib.SQLITE_DBCONFIG_ENABLE_TRIGGER, arguments)
}

// Close rolls back any transaction, and frees the connection.
func (c *Native) Close() error {
	for _, s := range c.statements {
		s.Close()
	}
	err := c.check(lib.Xsqlite3_close_v2(c.tls, c.db))
	for _, block := range c.pinned {
		libc.Xfree(c.tls, block.address)
	}
	c.tls.Close()
	*c = Native{}
	return err
}

// at returns a pointer to memory that SQLite or libc has allocated.
func at[T any](address uintptr) *T {
	var size T
	return (*T)(unsafe.Pointer(unsafe.SliceData(libc.GoBytes(address, int(unsafe.Sizeof(size))))))
}

// withText calls a function of SQLite that takes a string and hands back a pointer.
func (c *Native) withText(text string, call func(text, out uintptr) int32) error {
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

func (c *Native) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return &Error{code, libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db))}
}

// Pin implements [Conn].
func (c *Native) Pin(buffer Buffer, b []byte) ([]byte, error) {
	block := &c.pinned[buffer]
	if len(b) >= block.size {
		libc.Xfree(c.tls, block.address)
		block.size = len(b) + len(b)/4 + 256
		if block.address = libc.Xmalloc(c.tls, types.Size_t(block.size)); block.address == 0 {
			block.size = 0
			return nil, errMemory
		}
	}
	return append(libc.GoBytes(block.address, block.size)[:0], b...), nil
}

// InTransaction implements [Conn].
func (c *Native) InTransaction() bool { return lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }

// Changes implements [Conn].
func (c *Native) Changes() int64 { return lib.Xsqlite3_changes64(c.tls, c.db) }

// HasOrphans reports whether a commit would now fail for a deferred foreign key.
func (c *Native) HasOrphans() bool { return c.status(lib.SQLITE_DBSTATUS_DEFERRED_FKS) != 0 }

// Misses returns how many pages have been read from the file since the last call.
func (c *Native) Misses() int { return c.status(lib.SQLITE_DBSTATUS_CACHE_MISS) }

// status reads a counter, and starts it again.
func (c *Native) status(which int32) int {
	out := c.tls.Alloc(8)
	defer c.tls.Free(8)
	lib.Xsqlite3_db_status(c.tls, c.db, which, out, out+4, 1)
	return int(*at[int32](out))
}

// Watch implements [Conn].
func (c *Native) Watch(ctx context.Context) (stop func()) {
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
