package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// cancelGrace is how long a statement has to end by itself once its context has. After that
// the connection is closed, and a job loses its lock and cannot record what happened.
const cancelGrace = 2 * time.Second

// A setting is a variable of the server's session, with the value that a load needs.
type setting struct {
	name, value string
	// only, if set, opens a comment whose text only one kind of server runs.
	only string
}

var settings = [...]setting{
	{name: "sql_mode", value: "'STRICT_ALL_TABLES,ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ERROR_FOR_DIVISION_BY_ZERO'"},
	{name: "character_set_client", value: "'utf8mb4'"},
	{name: "character_set_results", value: "'utf8mb4'"},
	{name: "collation_connection", value: "'utf8mb4_general_ci'"},
	{name: "lc_messages", value: "'en_US'"},
	{name: "time_zone", value: "@@time_zone"}, // see [connection.useUTC]
	{name: "foreign_key_checks", value: "1"},
	{name: "unique_checks", value: "1"},
	{name: "sql_notes", value: "1"},
	{name: "sql_quote_show_create", value: "1"},
	{name: "sql_safe_updates", value: "0"},
	{name: "sql_auto_is_null", value: "0"},
	{name: "sql_big_selects", value: "1"},
	{name: "sql_select_limit", value: "18446744073709551615"},
	{name: "max_sort_length", value: "1024"}, // see [sortedBytes]
	{name: "completion_type", value: "'NO_CHAIN'"},
	{name: "lock_wait_timeout", value: "60"},
	// A load is idle while its input stalls, and a job while it fetches a file.
	{name: "wait_timeout", value: "28800"},
	{name: "check_constraint_checks", value: "1", only: "/*M!"},
	{name: "max_statement_time", value: "0", only: "/*M!"},
	{name: "max_execution_time", value: "0", only: "/*!80000"},
}

// A connection is one to the server, with our settings.
type connection struct {
	db DB
	// pooled is nil if the connection is that of the caller's transaction.
	pooled *sql.Conn
	server server
	isUTC  bool
	// lost is set once the transaction has ended by itself. Any further statement would be committed at once.
	lost error
}

// A server is what a connection has found at its other end.
type server struct {
	version, database string
	maxPacket         int
	loadsData         bool
	foldsNames        bool
}

func (s *server) isMariaDB() bool { return strings.Contains(s.version, "MariaDB") }

// exactCollation is the one under which texts are equal just when their bytes are.
func (s *server) exactCollation() string {
	if s.isMariaDB() {
		return "utf8mb4_nopad_bin"
	}
	return "utf8mb4_0900_bin"
}

func connect(ctx context.Context, db DB) (*connection, error) {
	c := &connection{db: db}
	switch db := db.(type) {
	case *sql.Tx:
	case *sql.DB:
		pooled, err := db.Conn(ctx)
		if err != nil {
			return nil, wrap(err)
		}
		c.db = pooled
		c.pooled = pooled
	default:
		return nil, fmt.Errorf("%w: mysql.Table needs a *sql.DB or a *sql.Tx, and was given %T", etl.ErrInvalid, db)
	}
	if err := c.setUp(ctx); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

func (c *connection) setUp(ctx context.Context) error {
	if err := c.set(ctx, "@flatfeed_%[1]s = @@%[1]s, %[1]s = %[2]s"); err != nil {
		return err
	}
	rows, err := c.texts(context.WithoutCancel(ctx), "SELECT @@version, DATABASE(), @@max_allowed_packet, @@local_infile, @@lower_case_table_names")
	if err != nil {
		return err
	}
	found := rows[0]
	c.server = server{version: found[0], database: found[1], loadsData: found[3] == "1", foldsNames: found[4] != "0"}
	c.server.maxPacket, err = strconv.Atoi(found[2])
	return err
}

// set assigns all the settings in one statement. The format is given each one's name and value.
func (c *connection) set(ctx context.Context, format string) error {
	all := settings[:]
	if c.pooled != nil {
		all = append(all, setting{name: "autocommit", value: "1"})
	}
	statement := "SET @flatfeed = NULL"
	for _, s := range all {
		assignment := ", " + fmt.Sprintf(format, s.name, s.value)
		if s.only != "" {
			assignment = " " + s.only + " " + assignment + " */"
		}
		statement += assignment
	}
	return c.exec(ctx, statement)
}

// useUTC sets the session's zone to UTC, or back to its own. Only TIMESTAMP values need UTC,
// and it would change what NOW() gives in the defaults and triggers of other columns.
func (c *connection) useUTC(ctx context.Context, utc bool) error {
	if utc == c.isUTC {
		return nil
	}
	zone := "@flatfeed_time_zone"
	if utc {
		zone = "'+00:00'"
	}
	if err := c.exec(ctx, "SET time_zone = "+zone); err != nil {
		return err
	}
	c.isUTC = utc
	return nil
}

// withoutKeyChecks runs statements whose foreign keys the caller has checked.
func (c *connection) withoutKeyChecks(ctx context.Context, run func() error) error {
	if err := c.exec(ctx, "SET foreign_key_checks = 0"); err != nil {
		return err
	}
	return errors.Join(run(), c.exec(context.WithoutCancel(ctx), "SET foreign_key_checks = 1"))
}

// close gives the connection back as it was.
func (c *connection) close() error {
	c.lost = nil
	err := c.set(context.Background(), "%[1]s = @flatfeed_%[1]s")
	if c.pooled == nil {
		return err
	}
	if err != nil {
		c.discard()
		return nil
	}
	return c.pooled.Close()
}

// discard closes a pool's connection, so that the server rolls back and releases its locks.
func (c *connection) discard() {
	if c.pooled != nil {
		_ = c.pooled.Raw(func(any) error { return driver.ErrBadConn }) // it returns that error
	}
}

// do runs one exchange with the server.
func (c *connection) do(ctx context.Context, statement string, exchange func(context.Context) error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.lost != nil:
		return c.lost
	case c.server.maxPacket > 0 && len(statement)+packetHeader > c.server.maxPacket:
		return fmt.Errorf("mysql: a row needs a statement of %d bytes, and the server's max_allowed_packet is %d: raise it", len(statement), c.server.maxPacket)
	case ctx.Done() == nil:
		return wrap(exchange(ctx))
	}
	patient, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, abandon) })
	defer stop()
	err := exchange(patient)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return wrap(err)
}

// change runs a statement, and returns the number of rows that it changed.
func (c *connection) change(ctx context.Context, statement string) (rows int64, err error) {
	err = c.do(ctx, statement, func(ctx context.Context) error {
		result, err := c.db.ExecContext(ctx, statement)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

// exec runs statements until one fails.
func (c *connection) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.change(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// query calls visit with each row, which expires when it returns. NULL is nil.
func (c *connection) query(ctx context.Context, statement string, visit func(row []sql.RawBytes)) error {
	return c.do(ctx, statement, func(ctx context.Context) error {
		rows, err := c.db.QueryContext(ctx, statement)
		if err != nil {
			return err
		}
		defer rows.Close()
		names, err := rows.Columns()
		row := make([]sql.RawBytes, len(names))
		targets := make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(targets...); err == nil {
				visit(row)
			}
		}
		return errors.Join(err, rows.Err())
	})
}

// texts returns all that a query gives. NULL is "".
func (c *connection) texts(ctx context.Context, statement string) (rows [][]string, err error) {
	err = c.query(ctx, statement, func(row []sql.RawBytes) { rows = append(rows, toStrings(row)) })
	return rows, err
}

// text returns the first value that a query gives, or "".
func (c *connection) text(ctx context.Context, statement string) (string, error) {
	rows, err := c.texts(ctx, statement)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

func toStrings(row []sql.RawBytes) []string {
	texts := make([]string, len(row))
	for i, value := range row {
		texts[i] = string(value)
	}
	return texts
}
