package sqltable

import (
	"context"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// HeaderTables lists the tables that were made from a header, and so may gain
// columns. Beside its name each has a mark that a namesake made later would lack.
const HeaderTables = "flatfeed_header_tables"

// RememberHeader enters a table that was just made from a header. Exists says that [HeaderTables] is there.
func RememberHeader(ctx context.Context, b jobstore.Books, exists bool, name, mark string) error {
	markType := "text"
	value := "$2"
	if b.Dialect == jobstore.Postgres {
		// A regclass follows its table through a dump and a restore, and no other.
		markType = "regclass"
		value = "$2::text::regclass"
	}
	// Create refuses a newer format, and on PostgreSQL keeps others from making the list too.
	ready, err := b.Ready(ctx)
	if err == nil && (!ready || !exists) {
		if err = b.Create(ctx); err == nil {
			_, err = b.DB.Exec(ctx, `create table if not exists `+HeaderTables+` (name text not null primary key, mark `+markType+` not null)`)
		}
	}
	if err == nil {
		_, err = b.DB.Exec(ctx, `insert into `+HeaderTables+` (name, mark) values ($1, `+value+`)
			on conflict (name) do update set mark = excluded.mark`, name, mark)
	}
	return err
}

// HeaderMark returns the mark of the table of this name, or "". [HeaderTables] must be there.
func HeaderMark(ctx context.Context, b jobstore.Books, name string) (string, error) {
	if _, err := b.Ready(ctx); err != nil {
		return "", err
	}
	mark := "mark"
	if b.Dialect == jobstore.Postgres {
		mark = "mark::oid::text"
	}
	return Text(ctx, b.DB, `select `+mark+` from `+HeaderTables+` where name = $1`, name)
}

// Text returns the one value that a query gives, or "" if it gives no row.
func Text(ctx context.Context, db jobstore.DB, query string, args ...any) (value string, err error) {
	err = db.Query(ctx, query, args, func(scan func(...any) error) error { return scan(&value) })
	return value, err
}
