package mysql

import (
	"context"
	"slices"
	"strings"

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

// storeDialect is the SQL of the flatfeed_* tables.
func (d *dialect) storeDialect() jobstore.Dialect {
	return jobstore.Dialect{
		KeyType:   "varbinary(1024)",
		ValueType: "longtext",
		FindTable: findOwnTable,
		Upsert:    upsert,
		ReadLedger: `SELECT l."key", l.value FROM JSON_TABLE($2, '$[*]' COLUMNS (k text CHARACTER SET utf8mb4 PATH '$')) AS asked
				STRAIGHT_JOIN flatfeed_ledger AS l ON l.table_name = $1 AND l."key" = CAST(k AS BINARY)`,
		LedgerName: d.ledgerName,
		Identify:   d.identify,
		Mark:       d.mark,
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

// ledgerIdentity starts the ledger's entry with no key, and the table's identity follows it. A restore changes both, and a drop only the second.
const ledgerIdentity = `COALESCE((SELECT FLOOR(UNIX_TIMESTAMP(create_time)) FROM information_schema.tables
	WHERE table_schema = DATABASE() AND table_name = 'flatfeed_ledger'), 0)`

func (d *dialect) identify(ctx context.Context, db jobstore.DB, id sqlsink.TableID) (jobstore.Identity, error) {
	s := db.(*session)
	found, err := s.find(ctx, id)
	if found == nil {
		return jobstore.Absent, err
	}
	rows, err := s.Query(ctx, `SELECT value, `+ledgerIdentity+` FROM flatfeed_ledger WHERE table_name = $1 AND "key" = ''`, d.ledgerName(id))
	if len(rows) == 0 {
		return jobstore.Unmarked, err
	}
	ledger, table, _ := strings.Cut(rows[0][0], " ")
	identity, markedNumber, _ := strings.Cut(table, " ")
	if ledger != rows[0][1] {
		return jobstore.Unmarked, nil
	}
	if identity == found.identity() {
		return jobstore.Same, nil
	}
	number, err := readTableNumber(ctx, s.conn, id)
	if number != "" && number == markedNumber {
		return jobstore.Unmarked, nil // it was only altered
	}
	return jobstore.Remade, err
}

func (d *dialect) mark(ctx context.Context, db jobstore.DB, id sqlsink.TableID) error {
	s := db.(*session)
	found, err := s.find(ctx, id)
	if found == nil {
		return err
	}
	number := ""
	if found.token == "" {
		if number, err = readTableNumber(ctx, s.conn, id); err != nil {
			return err
		}
		// The table is known by the second in which it was made, which a namesake must not share.
		if _, err := s.Exec(ctx, `DO SLEEP(LEAST(GREATEST($1 + 1.05 - UNIX_TIMESTAMP(NOW(3)), 0), 1.05))`, found.created); err != nil {
			return err
		}
	}
	const insert = `INSERT INTO flatfeed_ledger (table_name, "key", value) VALUES ($1, '', CONCAT_WS(' ', ` + ledgerIdentity + `, $2, $3))`
	_, err = s.Exec(ctx, insert+upsert("", "value"), d.ledgerName(id), found.identity(), number)
	return err
}

// readTableNumber returns InnoDB's own, or "" if the user may not see it or the table has none under its plain name.
// An ALTER TABLE changes a table's time of creation, but its number only if it rebuilds the table.
func readTableNumber(ctx context.Context, conn *connection, id sqlsink.TableID) (string, error) {
	list := "innodb_tables"
	if conn.server.isMariaDB() {
		list = "innodb_sys_tables"
	}
	number, err := conn.text(ctx, "SELECT table_id FROM information_schema."+list+" WHERE CAST(name AS BINARY) = "+literal(id.Schema+"/"+id.Name))
	if hasNumber(err, erNeedsRight) {
		return "", nil
	}
	return number, err
}

// Exec implements [jobstore.DB].
func (s *session) Exec(ctx context.Context, query string, args ...string) (int64, error) {
	rows, err := s.conn.change(ctx, s.bind(query, textCells(args)))
	if hasNumber(err, erDuplicate) && strings.HasSuffix(query, unlessThere) {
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
