package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/sink/internal/filelock"
)

// CSVFolder is a destination that writes each table to TABLE.csv in a folder, as
// [CSVFile] does. It takes [etl.Replace] only, and keeps no ledger, so every run
// loads its files again. The jobs' locks, history and state are in .flatfeed in the folder.
func CSVFolder(path string) etl.Destination { return folder{path, ".csv", newCSV} }

// JSONLFolder is [CSVFolder] for TABLE.jsonl, as [JSONLFile] writes it.
func JSONLFolder(path string) etl.Destination { return folder{path, ".jsonl", newJSONL} }

type folder struct {
	path, extension string
	format          func(*etl.Load) textFormat
}

// Restrict implements [etl.Restricter].
func (f folder) Restrict(table string, p etl.Pipeline) (setting string, err error) {
	has := func(rule func(etl.Column) bool) bool { return slices.ContainsFunc(p.Columns, rule) }
	switch {
	case f.checkName(table) != nil:
		return "table", f.checkName(table)
	case p.Mode != etl.Replace:
		return "mode", fmt.Errorf("a %s: destination takes REPLACE only, not %s: the other modes need a database", f.extension[1:], p.Mode)
	case len(p.Key) > 0 || has(func(c etl.Column) bool { return c.Key }):
		setting = "key"
	case has(func(c etl.Column) bool { return c.Unique }):
		setting = "unique"
	case has(func(c etl.Column) bool { return c.References != "" }):
		setting = "references"
	case p.MaxRows > 0:
		setting = "max_rows"
	default:
		return "", nil
	}
	return setting, fmt.Errorf("a %s: destination cannot enforce %s: leave it out, or use a database", f.extension[1:], setting)
}

func (f folder) checkName(table string) error {
	if table == "" || table[0] == '.' || strings.ContainsAny(table, "/\\\x00") || !filepath.IsLocal(table+f.extension) {
		return fmt.Errorf("the table %q is to be a file in the destination's folder, so its name cannot start with a dot or have a slash", table)
	}
	return nil
}

// Open implements [etl.Destination].
func (f folder) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	root := filepath.Join(f.path, ".flatfeed")
	c := &folderConn{folder: f, folderBooks: folderBooks{root, filepath.Join(root, "jobs", fsutil.DistinctName(job))}, unlock: func() error { return nil }}
	there, err := c.ready()
	if err != nil || access == etl.Shared {
		return c.unlessFailed(err)
	}
	if access == etl.DryRun {
		c.rehearsed = map[string]int64{}
		if !there {
			return c, nil // no execution has ever held a lock here
		}
	} else if !there {
		if err := c.create(); err != nil {
			return nil, err
		}
	}
	c.unlock, err = filelock.ForJob(ctx, filepath.Join(root, fsutil.DistinctName(job)+".lock"), access)
	return c.unlessFailed(err)
}

type folderConn struct {
	folder
	folderBooks
	unlock func() error
	// rehearsed has, in a dry run, the rows that each table would now have.
	rehearsed map[string]int64
}

func (c *folderConn) unlessFailed(err error) (etl.Conn, error) {
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *folderConn) Close() error { return c.unlock() }

func (c *folderConn) Table(name string) etl.Sink { return folderTable{c, name} }

type folderTable struct {
	conn *folderConn
	name string
}

func (t folderTable) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	c := t.conn
	if err := c.checkName(t.name); err != nil {
		return nil, fmt.Errorf("%w: %w", etl.ErrInvalid, err)
	}
	path := filepath.Join(c.path, t.name+c.extension)
	if c.rehearsed != nil {
		return t.rehearse(path, &load)
	}
	// Pushed rows, and other jobs, would otherwise each add to a copy of their own, and the last would win.
	if err := c.create(); err != nil {
		return nil, err
	}
	unlock, err := filelock.Lock(ctx, filepath.Join(c.root, fsutil.DistinctName(t.name)+c.extension+".table.lock"))
	if err != nil {
		return nil, err
	}
	fsutil.Sweep(c.path)
	tx, err := fileSink{path, c.format}.Begin(ctx, load)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	return lockedTx{tx.(*fileTx), unlock}, nil
}

type lockedTx struct {
	*fileTx
	unlock func() error
}

func (t lockedTx) Commit(ctx context.Context) error {
	defer t.unlock() //nolint:errcheck // the file is in place, and the lock goes with its descriptor
	return t.fileTx.Commit(ctx)
}

func (t lockedTx) Rollback(ctx context.Context) error {
	return errors.Join(t.fileTx.Rollback(ctx), t.unlock())
}

// A rehearsal counts what a load would do to a file.
type rehearsal struct {
	table         folderTable
	rows, cleared int64
}

func (t folderTable) rehearse(path string, load *etl.Load) (etl.Tx, error) {
	text, err := beginText(load, t.conn.format)
	if err != nil {
		return nil, err
	}
	r := &rehearsal{table: t}
	var known bool
	if r.rows, known = t.conn.rehearsed[t.name]; !known {
		if r.rows, err = countRows(path, text); err != nil {
			return nil, err
		}
	}
	if load.Mode.Clears() {
		r.cleared = r.rows
		r.rows = 0
	}
	return r, nil
}

func countRows(path string, text textTx) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	rows := rowCounter{quote: text.quote()}
	_, err = file.WriteTo(&rows)
	return max(rows.n-int64(min(len(text.header()), 1)), 0), err
}

func (r *rehearsal) Write(_ context.Context, b *etl.Batch) error {
	r.rows += int64(b.Len())
	return nil
}

func (r *rehearsal) Cleared() int64 { return r.cleared }

func (r *rehearsal) Commit(context.Context) error {
	r.table.conn.rehearsed[r.table.name] = r.rows
	return nil
}

func (*rehearsal) Rollback(context.Context) error { return nil }
