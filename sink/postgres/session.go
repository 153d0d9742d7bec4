package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

const (
	// cancelGrace is how long a statement has to end once the server has been told to end it.
	cancelGrace = 2 * time.Second
	// undoTimeout bounds a rollback. Past it the connection is closed, which rolls back too.
	undoTimeout = 30 * time.Second
)

// A session is a connection in our hands.
type session struct {
	conn    *pgx.Conn
	release func()
	// dry says that the session's transaction will never be committed.
	dry bool
	// prepares is false if the caller has turned prepared statements off, as for a pooler.
	prepares bool
}

func newSession(conn *pgx.Conn, release func()) *session {
	return &session{conn: conn, release: release, prepares: conn.Config().DefaultQueryExecMode == pgx.QueryExecModeCacheStatement}
}

func (s *session) books(job string) jobstore.Books {
	return jobstore.Books{DB: s, Dialect: jobstore.Postgres, Job: job}
}

func (s *session) inTransaction() bool { return s.conn.PgConn().TxStatus() != 'I' }

// do runs one exchange with the server. Where pgx would close the connection when
// ctx ends, this cancels the statement, so that a job keeps its lock and can record what happened.
func (s *session) do(ctx context.Context, exchange func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The server would take each byte of a character for a character of its own.
	if e := s.conn.PgConn().ParameterStatus("client_encoding"); e != "UTF8" && e != "SQL_ASCII" && e != "" {
		return fmt.Errorf("postgres: the connection's client_encoding is %s, and text is sent in UTF-8: add client_encoding=UTF8 to the connection string", e)
	}
	if ctx.Done() == nil {
		return withoutValues(exchange(ctx))
	}
	inner, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		defer abandon()
		grace, end := context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
		defer end()
		// A request that comes between two statements is lost, so it is repeated.
		for grace.Err() == nil && inner.Err() == nil {
			_ = s.conn.PgConn().CancelRequest(grace) // abandoning the connection is what is left
			select {
			case <-inner.Done():
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	err := withoutValues(exchange(inner))
	if !stop() {
		abandon()
		<-cancelled
		if err != nil {
			err = fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
	return err
}

// withoutValues strips from an error of the server all that may quote a cell.
func withoutValues(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	bare := *e
	bare.Detail = ""
	bare.Hint = ""
	bare.Where = ""
	bare.InternalQuery = ""
	switch {
	case isRaised(e):
		bare.Message = "a trigger or a function raised an error, which the server's log has"
	case strings.HasPrefix(e.Code, "22"), e.Code == "42601" && e.Position == 0:
		bare.Message = "a value was refused, as the server's log tells"
	}
	return &bare
}

func isRaised(e *pgconn.PgError) bool {
	return e.Routine == "exec_stmt_raise" || strings.HasPrefix(e.Code, "P0") || strings.HasPrefix(e.Code, "38")
}

// Exec implements [jobstore.DB].
func (s *session) Exec(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = s.do(ctx, func(ctx context.Context) error {
		tag, err := s.conn.Exec(ctx, query, args...)
		n = tag.RowsAffected()
		return err
	})
	return n, err
}

// Query implements [jobstore.DB].
func (s *session) Query(ctx context.Context, query string, args []any, row func(scan func(...any) error) error) error {
	return s.do(ctx, func(ctx context.Context) error {
		rows, err := s.conn.Query(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := row(rows.Scan); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// undo runs statements that roll back or unlock, and closes the connection if they fail.
func (s *session) undo(ctx context.Context, statements string) error {
	if s.conn.IsClosed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	_, err := s.conn.Exec(ctx, statements)
	if err != nil {
		_ = s.conn.Close(ctx) // the server then does both
	}
	return withoutValues(err)
}

// A call is a statement whose parameters and results are in binary.
type call struct {
	sql  string
	args [][]byte
	// reused says that the statement is worth preparing, and that one plan suits all its arguments.
	reused bool
	// row is given each row, which expires when it returns, and done the number of rows that were found or written.
	row  func(values [][]byte)
	done func(rows int64)
}

// send makes calls in one round trip. If one fails, none of the later is made, and it returns which.
func (s *session) send(ctx context.Context, calls []call) (failed int, err error) {
	if len(calls) == 0 {
		return 0, nil
	}
	err = s.do(ctx, func(ctx context.Context) error {
		batch := new(pgconn.Batch)
		binary := []int16{pgx.BinaryFormatCode}
		for _, c := range calls {
			if !c.reused || !s.prepares {
				batch.ExecParams(c.sql, c.args, nil, binary, binary)
				continue
			}
			statement, err := s.conn.Prepare(ctx, c.sql, c.sql)
			if err != nil && (isRowFault(err) || isDeadlock(err)) {
				return errors.New(withoutValues(err).Error()) // no row has been sent, nor any savepoint set
			} else if err != nil {
				return err
			}
			batch.ExecPrepared(statement.Name, c.args, binary, binary)
		}
		results := s.conn.PgConn().ExecBatch(ctx, batch)
		for ; failed < len(calls) && results.NextResult(); failed++ {
			c := &calls[failed]
			rows := results.ResultReader()
			for rows.NextRow() {
				if c.row != nil {
					c.row(rows.Values())
				}
			}
			tag, err := rows.Close()
			if err != nil {
				break
			}
			if c.done != nil {
				c.done(tag.RowsAffected())
			}
		}
		return results.Close()
	})
	return min(failed, len(calls)-1), err
}
