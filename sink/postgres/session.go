package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	// cancelGrace is how long a statement has to end once the server has been told to end it.
	cancelGrace = 2 * time.Second
	// undoTimeout bounds a rollback. Past it the connection is closed, which rolls back too.
	undoTimeout = 30 * time.Second
)

// A session is a connection that a load or a job is using.
type session struct {
	conn *pgx.Conn
	route
	// release, if set, gives the connection back.
	release func()
	// begun is the transaction that a caller's wrapper has begun for the session, if any.
	begun pgx.Tx
	// ownsTransaction says that the session itself began the outermost transaction.
	ownsTransaction bool
	// optimistic says that the last load to begin gives way to other writers.
	optimistic bool
	// loading is the transaction of the load that is open, or nil.
	loading *transaction
	// lock is the job's, if the session holds it.
	lock *jobLock
	// schemas has a *knownTable for each table, by its ID and by the names that users have given it.
	schemas *sync.Map
}

// A route is what is known of the way to the server. It is found out once for each connection.
type route struct {
	// pooled says that a pooler is in between, which may give each transaction another server process.
	pooled bool
	// prepares says that statements may be prepared.
	prepares bool
}

func (s *session) inspect(ctx context.Context) error {
	const key = "flatfeed"
	known := s.conn.PgConn().CustomData()
	if route, ok := known[key].(route); ok {
		s.route = route
		return nil
	}
	// A pooler gives its clients process numbers of its own.
	rows, err := s.Query(ctx, "SELECT pg_backend_pid()")
	if err != nil {
		return err
	}
	s.pooled = rows[0][0] != fmt.Sprint(s.conn.PgConn().PID())
	s.prepares = !s.pooled && s.conn.Config().DefaultQueryExecMode == pgx.QueryExecModeCacheStatement
	known[key] = s.route
	return nil
}

// Close implements [sqlsink.Session].
func (s *session) Close() (err error) {
	if s.ownsTransaction && s.inTransaction() {
		err = s.undo(context.Background(), "ROLLBACK")
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.release(s))
	}
	if s.release != nil {
		s.release()
	}
	return err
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
		return s.classified(exchange(ctx))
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
	err := s.classified(exchange(inner))
	if !stop() {
		abandon()
		<-cancelled
		if err != nil {
			err = fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
	return err
}

// classified also marks the error with which an optimistic load gives way.
func (s *session) classified(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && s.optimistic && e.Code == lockNotAvailable {
		return fmt.Errorf("%w: %w", etl.ErrConflict, classified(err))
	}
	return classified(err)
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
	return classified(err)
}

// A call is one statement. Its parameters and results are in binary, unless it says text.
type call struct {
	sql  string
	args [][]byte
	text bool
	// results, if set, has the format of each result.
	results []int16
	// reused says that the statement is worth preparing, and that one plan suits all its arguments.
	reused bool
	// row is given each row, which expires when it returns, and done the number of rows that were found or written.
	row  func(values [][]byte)
	done func(rows int64)
}

// run makes calls in one round trip.
func (s *session) run(ctx context.Context, calls ...call) error {
	_, err := s.send(ctx, calls)
	return err
}

// send makes calls in one round trip. If one fails, none of the later is made, and it returns which.
func (s *session) send(ctx context.Context, calls []call) (failed int, err error) {
	if len(calls) == 0 {
		return 0, nil
	}
	err = s.do(ctx, func(ctx context.Context) error {
		batch := new(pgconn.Batch)
		for i := range calls {
			if err := s.queue(ctx, batch, &calls[i]); err != nil {
				return err
			}
		}
		results := s.conn.PgConn().ExecBatch(ctx, batch)
		for failed < len(calls) && results.NextResult() && calls[failed].read(results.ResultReader()) {
			failed++
		}
		return results.Close()
	})
	if err != nil && s.conn.IsClosed() && ctx.Err() == nil {
		err = sqlsink.Temporary(err)
	}
	return min(failed, len(calls)-1), err
}

func (s *session) queue(ctx context.Context, batch *pgconn.Batch, c *call) error {
	formats := []int16{pgx.BinaryFormatCode}
	if c.text {
		formats = nil
	}
	results := c.results
	if results == nil {
		results = formats
	}
	if !c.reused || !s.prepares {
		batch.ExecParams(c.sql, c.args, nil, formats, results)
		return nil
	}
	statement, err := s.conn.Prepare(ctx, c.sql, c.sql)
	if err == nil {
		batch.ExecPrepared(statement.Name, c.args, formats, results)
	} else if classify(err) != sqlsink.Fatal {
		// No row has been sent, nor any savepoint set, so the error must not be taken for a row's.
		return errors.New(classified(err).Error())
	}
	return err
}

// read hands a result to the call, and reports whether the statement succeeded.
func (c *call) read(rows *pgconn.ResultReader) bool {
	for rows.NextRow() {
		if c.row != nil {
			c.row(rows.Values())
		}
	}
	tag, err := rows.Close()
	if err == nil && c.done != nil {
		c.done(tag.RowsAffected())
	}
	return err == nil
}
