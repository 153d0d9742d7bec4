package sqltable

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// A Link is a foreign key.
type Link struct {
	// Child and Parent are tables, as SQL spells them.
	Child, Parent               string
	ChildColumns, ParentColumns []string
}

// Clear removes the rows that a load's mode clears, and counts them. It fails
// if any row that stays refers to one of them, by one of the links.
// Lock ends a query so that no other writer can then refer to the rows that it finds.
func Clear(ctx context.Context, db jobstore.DB, load *etl.Load, table string, links []Link, lock string) (int64, error) {
	cleared := func(string) string { return "true" }
	args := []any(nil)
	if load.Mode == etl.ReplaceFile {
		cleared = func(alias string) string { return alias + "." + Quote(string(etl.SourceFile)) + " = $1" }
		args = []any{load.Header.File}
	}
	rows := " FROM " + table + " AS p WHERE " + cleared("p")
	if len(links) > 0 && lock != "" {
		if _, err := db.Exec(ctx, "SELECT count(*) FROM (SELECT 1"+rows+lock+") AS locked", args...); err != nil {
			return 0, err
		}
	}
	for _, link := range links {
		join := Join(link.ChildColumns, " AND ", func(i int, name string) string {
			return "p." + Quote(link.ParentColumns[i]) + " = c." + Quote(name)
		})
		if link.Child == table {
			join += " AND (" + cleared("c") + ") IS NOT TRUE"
		}
		found, err := Text(ctx, db, "SELECT 'row' FROM "+link.Child+" AS c WHERE EXISTS (SELECT 1"+rows+" AND "+join+") LIMIT 1", args...)
		if err != nil {
			return 0, err
		}
		if found != "" {
			return 0, fmt.Errorf("%s would clear rows of %s that rows of %s refer to, and clearing never cascades or leaves orphans: remove those first, or use CREATE_OR_UPDATE",
				load.Mode, table, link.Child)
		}
	}
	// With no condition at all, SQLite frees whole pages.
	statement := "DELETE FROM " + table
	if len(args) > 0 {
		statement = "DELETE" + rows
	}
	n, err := db.Exec(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return n, nil
}

// CheckCleared fails if a trigger has kept rows that [Clear] was to remove.
func CheckCleared(ctx context.Context, db jobstore.DB, load *etl.Load, table string) error {
	query := "SELECT 'row' FROM " + table
	args := []any(nil)
	if load.Mode == etl.ReplaceFile {
		query = query + " WHERE " + Quote(string(etl.SourceFile)) + " = $1"
		args = []any{load.Header.File}
	}
	left, err := Text(ctx, db, query+" LIMIT 1", args...)
	if left != "" {
		return errors.New("a trigger kept rows that " + string(load.Mode) + " has to clear: use CREATE_OR_UPDATE")
	}
	return err
}

// Count returns the rows in a table, but stops counting at most.
func Count(ctx context.Context, db jobstore.DB, table string, most int64) (int64, error) {
	n, err := Text(ctx, db, "SELECT cast(count(*) AS text) FROM (SELECT 1 FROM "+table+" LIMIT cast(cast($1 AS text) AS bigint)) AS counted", strconv.FormatInt(most, 10))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(n, 10, 64)
}

// Room returns how many more rows a load may create, or -1 if there is no limit.
func Room(ctx context.Context, db jobstore.DB, load *etl.Load, table string) (int64, error) {
	if load.MaxRows == 0 || !Creates(load.Mode) {
		return -1, nil
	}
	n, err := Count(ctx, db, table, load.MaxRows)
	return load.MaxRows - n, err
}

// Creates reports whether a mode makes new rows.
func Creates(mode etl.Mode) bool { return mode.Outcome(etl.Absent) == etl.Created }
