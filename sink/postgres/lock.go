package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	// jobKey is the key of a job's advisory lock. Jobs of one name in different schemas are different jobs.
	jobKey = `hashtextextended('flatfeed job ' || coalesce(current_schema(), '') || '.' || $1::text, 0)`
	// watchClient has the server end a waiting statement whose client is gone. It gives no row, or an error, where the server cannot.
	watchClient = `SELECT set_config(name, '500', false) FROM pg_settings WHERE name = 'client_connection_check_interval'`
)

// A jobLock is an advisory lock that ends with the process that holds it.
//
// As a rule it is the session's own. Behind a pooler that would stay with some server process, and a server
// that cannot watch its client would keep it while a statement waits. There it is held by an idle
// transaction on a second connection, and each commit first makes sure that this is still there.
type jobLock struct {
	// key is "" until the lock is held.
	key    string
	holder *session
}

func (d *dialect) ConnectJob(ctx context.Context, job, scope string, access etl.Access) (sqlsink.Session, error) {
	if scope != "" {
		job += "\n" + scope
	}
	return sqlsink.AwaitJob(ctx, access, d.connect, func(s *session) (bool, error) {
		s.lock = new(jobLock)
		err := s.lock.try(ctx, s, job)
		return s.lock.key != "", err
	})
}

func (l *jobLock) try(ctx context.Context, s *session, job string) (err error) {
	if !s.pooled {
		if watched, _ := s.Query(ctx, watchClient); len(watched) > 0 { // after an error, the other way is left
			l.key, err = jobstore.Text(context.WithoutCancel(ctx), s, `SELECT k FROM `+jobKey+` k WHERE pg_try_advisory_lock(k)`, job)
			return err
		}
	}
	conn, err := pgx.ConnectConfig(ctx, s.conn.Config())
	if err != nil {
		return classified(err)
	}
	l.holder = &session{conn: conn}
	if err := l.holder.run(ctx, call{sql: begin}, call{sql: "SET LOCAL idle_in_transaction_session_timeout = 0"}); err != nil {
		return err
	}
	l.key, err = jobstore.Text(ctx, l.holder, `SELECT k FROM `+jobKey+` k WHERE pg_try_advisory_xact_lock(k)`, job)
	if l.key == "" {
		return err
	}
	// The last holder may have been killed during a commit, whose ledger entries must be seen.
	if _, err := s.Exec(ctx, "SELECT pg_advisory_xact_lock(~$1::bigint)", l.key); err != nil {
		return err
	}
	// An open portal would keep its snapshot from vacuum.
	return l.holder.undo(ctx, "SELECT")
}

// confirm is called before a commit. It fails if the lock was lost, and otherwise has the next holder wait for the commit.
func (l *jobLock) confirm(ctx context.Context, s *session) error {
	if l == nil || l.holder == nil {
		return nil
	}
	if _, err := s.Exec(ctx, "SELECT pg_advisory_xact_lock_shared(~$1::bigint)", l.key); err != nil {
		return err
	}
	if _, err := l.holder.conn.Exec(ctx, "SELECT"); err != nil {
		return sqlsink.Temporary(fmt.Errorf("postgres: the job's lock was lost: %w", err))
	}
	return nil
}

func (l *jobLock) release(s *session) error {
	ctx := context.Background()
	switch {
	case l.holder != nil:
		return errors.Join(l.holder.undo(ctx, "ROLLBACK"), l.holder.conn.Close(ctx))
	case s.pooled:
		return nil
	case l.key != "":
		return s.undo(ctx, "SELECT pg_advisory_unlock('"+l.key+"'::bigint); RESET client_connection_check_interval")
	}
	return s.undo(ctx, "SELECT set_config(name, reset_val, false) FROM pg_settings WHERE name = 'client_connection_check_interval'")
}

// turnLocks spells the advisory locks of a turn at the table p. A scope shares the table's lock, and has one of its own.
func turnLocks(turn sqlsink.Turn, scope string) string {
	const table = `'flatfeed table ' || lower(p.schema || '.' || p.name)`
	lock := "pg_advisory_xact_lock"
	if turn.Shared {
		lock += "_shared"
	}
	if turn.Scope == "" {
		return fmt.Sprintf("%s(hashtextextended(%s, 0))", lock, table)
	}
	return fmt.Sprintf("pg_advisory_xact_lock_shared(hashtextextended(%s, 0)), %s(hashtextextended(%[1]s || %[3]s::text, 1))", table, lock, scope)
}

func withScope(args [][]byte, turn sqlsink.Turn) [][]byte {
	if turn.Scope == "" {
		return args
	}
	return append(args, []byte(turn.Scope))
}

// lock waits for a turn at the table, whether or not it exists yet.
func (n name) lock(turn sqlsink.Turn) call {
	return call{reused: true, args: withScope(n.args(), turn), sql: "SELECT " + turnLocks(turn, "$5") + placeSQL}
}

// lockReferrers waits for a turn at the tables that refer to this one. Their loads
// lock parents in their own order, and would deadlock with one that deletes those.
func (p place) lockReferrers(turn sqlsink.Turn) call {
	return call{args: withScope([][]byte{[]byte(p.oid)}, turn), sql: "SELECT " + turnLocks(turn, "$2") + ` FROM (SELECT DISTINCT nspname::text AS schema, relname::text AS name
		FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace WHERE confrelid = $1::text::oid ORDER BY 1, 2) p`}
}
