package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	findOwnTable = `SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = $1`
	// unlessThere ends an insert that a row with the same key is to stop with no error.
	// The server's own ways to say so count that row as changed, if the pool has clientFoundRows.
	unlessThere = " /* unless it is there */"
)

// A dialect is the way into one database.
type dialect struct {
	db     DB
	syntax sqlsink.Syntax
	// database is the name of the connections' own, once one has been made.
	database atomic.Value
}

func newDialect(db DB) *dialect {
	d := &dialect{db: db}
	d.syntax = sqlsink.Syntax{
		DropTemporary: "DROP TEMPORARY TABLE",
		Store: jobstore.Dialect{
			KeyType:   "varbinary(1024)",
			ValueType: "longtext",
			FindTable: findOwnTable,
			Upsert:    upsert,
			ReadLedger: `SELECT l."key", l.value FROM JSON_TABLE($2, '$[*]' COLUMNS (k text CHARACTER SET utf8mb4 PATH '$')) AS asked
				STRAIGHT_JOIN flatfeed_ledger AS l ON l.table_name = $1 AND l."key" = CAST(k AS BINARY)`,
			LedgerName: d.ledgerName,
			Identify:   d.identify,
			Mark:       d.mark,
		},
	}
	return d
}

func (d *dialect) Syntax() *sqlsink.Syntax { return &d.syntax }

func (d *dialect) Connect(ctx context.Context) (sqlsink.Session, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *dialect) connect(ctx context.Context) (*session, error) {
	conn, err := connect(ctx, d.db)
	if err != nil {
		return nil, err
	}
	d.database.Store(conn.server.database)
	return &session{dialect: d, conn: conn, locks: locker{conn: conn}}, nil
}

// ConnectJob waits here, since one that waited in the server would keep a connection from the holder's pool.
func (d *dialect) ConnectJob(ctx context.Context, job, scope string, access etl.Access) (sqlsink.Session, error) {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		s, err := d.connect(ctx)
		if err != nil {
			return nil, err
		}
		s.dry = access == etl.DryRun
		locked, err := s.locks.lockJob(ctx, job, scope)
		if locked {
			return s, nil
		}
		if err = errors.Join(err, s.Close()); err != nil {
			return nil, err
		}
		if access == etl.NoWait {
			return nil, etl.ErrBusy
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

func upsert(_, column string) string {
	if column == "" {
		return unlessThere
	}
	return " ON DUPLICATE KEY UPDATE " + column + " = VALUES(" + column + ")"
}

// ledgerName leaves out the ledger's own database, so that the ledger holds in a copy under another name.
func (d *dialect) ledgerName(id sqlsink.TableID) string {
	if id.Schema == d.database.Load() {
		return sqlsink.Quote(id.Name)
	}
	return id.SQL()
}

// ledgerIdentity starts the ledger's entry with no key, and the table's identity ends it. A restore changes both, and a drop only the second.
const ledgerIdentity = `COALESCE((SELECT FLOOR(UNIX_TIMESTAMP(create_time)) FROM information_schema.tables
	WHERE table_schema = DATABASE() AND table_name = 'flatfeed_ledger'), 0)`

func (d *dialect) identify(ctx context.Context, db jobstore.DB, id sqlsink.TableID) (jobstore.Identity, error) {
	found, err := db.(*session).find(ctx, id)
	if found == nil {
		return jobstore.Absent, err
	}
	rows, err := db.Query(ctx, `SELECT value, `+ledgerIdentity+` FROM flatfeed_ledger WHERE table_name = $1 AND "key" = ''`, d.ledgerName(id))
	if len(rows) == 0 {
		return jobstore.Unmarked, err
	}
	ledger, table, _ := strings.Cut(rows[0][0], " ")
	switch {
	case ledger != rows[0][1]:
		return jobstore.Unmarked, err
	case table != found.identity():
		return jobstore.Remade, err
	}
	return jobstore.Same, err
}

func (d *dialect) mark(ctx context.Context, db jobstore.DB, id sqlsink.TableID) error {
	found, err := db.(*session).find(ctx, id)
	if found == nil {
		return err
	}
	if found.token == "" && found.isYoung {
		// The table is known by the second in which it was made, which a namesake must not share.
		if _, err := db.Exec(ctx, `DO SLEEP(LEAST(GREATEST($1 + 1.05 - UNIX_TIMESTAMP(NOW(3)), 0), 1.05))`, found.created); err != nil {
			return err
		}
	}
	const insert = `INSERT INTO flatfeed_ledger (table_name, "key", value) VALUES ($1, '', CONCAT(` + ledgerIdentity + `, ' ', $2))`
	_, err = db.Exec(ctx, insert+upsert("", "value"), d.ledgerName(id), found.identity())
	return err
}

// Exec implements [jobstore.DB].
func (s *session) Exec(ctx context.Context, query string, args ...string) (int64, error) {
	rows, err := s.conn.change(ctx, s.bind(query, textCells(args)))
	if serverError(err).Number == erDuplicate && strings.HasSuffix(query, unlessThere) {
		return 0, nil
	}
	return rows, err
}

// Query implements [jobstore.DB].
func (s *session) Query(ctx context.Context, query string, args ...string) ([][]string, error) {
	if query == findOwnTable && slices.Contains(s.temporaries, args[0]) {
		return [][]string{{"1"}}, nil // the catalog lists no temporary table
	}
	return s.conn.texts(ctx, s.bind(query, textCells(args)))
}

// CreateOwn implements [jobstore.DB].
func (s *session) CreateOwn(ctx context.Context, name, definitions string) error {
	definitions = "(" + definitions + ")" + s.conn.server.tableOptions()
	if s.dry && slices.Contains(s.temporaries, name) {
		return nil
	}
	if s.dry {
		return s.createTemporary(ctx, name, definitions)
	}
	return s.aside(ctx, func(conn *connection) error {
		return conn.exec(ctx, "CREATE TABLE IF NOT EXISTS "+name+" "+definitions)
	})
}

func textCells(texts []string) (cells []cell.Cell) {
	for _, text := range texts {
		cells = append(cells, append(cell.AppendHeader(nil, len(text)), text...))
	}
	return cells
}
