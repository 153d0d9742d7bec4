package sink

import (
	"context"
	"errors"
	"fmt"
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
func CSVFolder(path string) etl.Destination {
	return folder{path: path, extension: ".csv", format: newCSV}
}

// JSONLFolder is [CSVFolder] for TABLE.jsonl, as [JSONLFile] writes it.
func JSONLFolder(path string) etl.Destination {
	return folder{path: path, extension: ".jsonl", format: newJSONL}
}

type folder struct {
	textCapabilities
	path, extension string
	format          func(*etl.Load) textFormat
}

// Restrict implements [etl.Restricter].
func (f folder) Restrict(table string, p etl.Pipeline) (setting string, err error) {
	if err := f.checkName(table); err != nil {
		return "table", err
	}
	scheme := f.extension[1:]
	has := func(rule func(etl.Column) bool) bool { return slices.ContainsFunc(p.Columns, rule) }
	switch {
	case p.Mode != etl.Replace:
		return "mode", fmt.Errorf("a %s: destination takes REPLACE only, not %s: the other modes need a database", scheme, p.Mode)
	case len(p.Key) > 0 || has(func(c etl.Column) bool { return c.Key }):
		setting = "key"
	case has(func(c etl.Column) bool { return c.Unique }):
		setting = "unique"
	case has(func(c etl.Column) bool { return c.References != "" }):
		setting = "references"
	case p.MaxRows > 0:
		setting = "max_rows"
	case len(p.Scope) > 0:
		setting = "scope"
	case has(func(c etl.Column) bool { return c.Lookup != etl.Lookup{} }):
		setting = "lookup"
	default:
		return "", nil
	}
	return setting, fmt.Errorf("a %s: destination cannot enforce %s: leave it out, or use a database", scheme, setting)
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
	store := folderStore{root: root, job: filepath.Join(root, "jobs", fsutil.DistinctName(job))}
	c := &folderConn{folderStore: store, folder: f, unlock: func() error { return nil }}
	there, err := store.ready()
	if err != nil {
		return nil, err
	}
	if access == etl.DryRun {
		c.dryRows = make(map[string]int64)
	}
	// Where there is no folder, no execution has ever held a lock for a dry run to wait for.
	if access == etl.Shared || (access == etl.DryRun && !there) {
		return c, nil
	}
	if err := store.create(); err != nil {
		return nil, err
	}
	c.unlock, err = filelock.ForJob(ctx, filepath.Join(root, fsutil.DistinctName(job)+".lock"), access)
	if err != nil {
		return nil, err
	}
	return c, nil
}

type folderConn struct {
	folderStore
	folder folder
	unlock func() error
	// dryRows has, in a dry run, the number of rows that each table loaded so far would have.
	dryRows map[string]int64
}

func (c *folderConn) Close() error { return c.unlock() }

func (c *folderConn) Table(name string) etl.Sink { return folderTable{conn: c, name: name} }

type folderTable struct {
	textCapabilities
	conn *folderConn
	name string
}

func (t folderTable) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	f := t.conn.folder
	if err := f.checkName(t.name); err != nil {
		return nil, fmt.Errorf("%w: %w", etl.ErrInvalid, err)
	}
	file := fileSink{path: filepath.Join(f.path, t.name+f.extension), format: f.format}
	if t.conn.dryRows != nil {
		return t.beginDry(file, &load)
	}
	if load.DryRun {
		return file.beginDry(&load)
	}
	if err := t.conn.create(); err != nil {
		return nil, err
	}
	// Pushed rows, and other jobs, would otherwise each add to a copy of their own, and the last would win.
	unlock, err := filelock.Lock(ctx, filepath.Join(t.conn.root, fsutil.DistinctName(t.name)+f.extension+".table.lock"))
	if err != nil {
		return nil, err
	}
	fsutil.Sweep(f.path)
	tx, err := file.begin(&load)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	return lockedTx{tx, unlock}, nil
}

// beginDry lets a load of a dry run see those before it.
func (t folderTable) beginDry(file fileSink, load *etl.Load) (etl.Tx, error) {
	tx, err := file.beginDry(load)
	if err != nil {
		return nil, err
	}
	rows, loaded := t.conn.dryRows[t.name]
	if loaded && load.Clear == etl.ClearTable {
		tx.cleared = rows
	} else if loaded {
		tx.rows = rows
	}
	tx.committed = func(rows int64) { t.conn.dryRows[t.name] = rows }
	return tx, nil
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
