package mysql

import (
	"context"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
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
	d.syntax = sqlsink.Syntax{DropTemporary: "DROP TEMPORARY TABLE", Store: d.storeDialect()}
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

func (d *dialect) ConnectJob(ctx context.Context, job, scope string, access etl.Access) (sqlsink.Session, error) {
	return sqlsink.AwaitJob(ctx, access, d.connect, func(s *session) (bool, error) {
		s.dry = access == etl.DryRun
		return s.locks.lockJob(ctx, job, scope)
	})
}
