package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// A store is an existing table in a database that takes ? for a parameter.
type store struct {
	db    *sql.DB
	table string
}

type storeTx struct {
	tx      *sql.Tx
	columns []etl.TableColumn
	// table and names are quoted.
	table                string
	names                []string
	find, update, remove *sql.Stmt
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Capabilities allows dry runs.
func (store) Capabilities() etl.Capabilities { return etl.Capabilities{Undo: true} }

func (s store) Begin(ctx context.Context, load etl.Load) (sink.StoreTx, error) {
	// The pipeline rolls back by itself when ctx ends.
	tx, err := s.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return nil, err
	}
	t := &storeTx{tx: tx, columns: load.Columns, table: quote(s.table)}
	for _, column := range load.Columns {
		t.names = append(t.names, quote(column.Name))
	}
	var key []string
	for _, i := range load.Key {
		key = append(key, t.names[i]+" = ?")
	}
	where := strings.Join(key, " and ")

	prepare := func(format string, args ...any) (statement *sql.Stmt) {
		if err == nil {
			statement, err = tx.PrepareContext(ctx, fmt.Sprintf(format, args...))
		}
		return statement
	}
	t.find = prepare("select %s from %s where %s", strings.Join(t.names, ", "), t.table, where)
	t.update = prepare("update %s set %s = ? where %s", t.table, strings.Join(t.names, " = ?, "), where)
	t.remove = prepare("delete from %s where %s", t.table, where)
	if err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return t, nil
}

// Defaults leaves every default to the database, so a new row may have etl.Keep.
func (t *storeTx) Defaults(context.Context) ([]etl.Value, error) {
	return slices.Repeat([]etl.Value{etl.Keep}, len(t.columns)), nil
}

func (t *storeTx) Find(ctx context.Context, keys []sink.Key) (map[sink.Key][]etl.Value, error) {
	found := make(map[sink.Key][]etl.Value)
	cells := make([]sql.NullString, len(t.columns))
	targets := make([]any, len(t.columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for _, key := range keys {
		err := t.find.QueryRowContext(ctx, arguments(key.Values())...).Scan(targets...)
		if errors.Is(err, sql.ErrNoRows) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			// The database may spell a value in its own way: 1.50 for 1.5.
			v, err := t.columns[i].Type.Parse(cell.String, nil)
			if err != nil {
				return nil, err
			}
			found[key] = append(found[key], v)
		}
	}
	return found, nil
}

func (t *storeTx) Apply(ctx context.Context, changes iter.Seq[sink.Change]) (err error) {
	for change := range changes {
		key := arguments(change.Key.Values())
		switch change.Outcome {
		case etl.Created:
			err = t.insert(ctx, change.Row)
		case etl.Updated:
			_, err = t.update.ExecContext(ctx, append(arguments(change.Row), key...)...)
		default:
			_, err = t.remove.ExecContext(ctx, key...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// insert leaves out the columns that are to take their defaults.
func (t *storeTx) insert(ctx context.Context, row []etl.Value) error {
	var names []string
	var values []etl.Value
	for i, v := range row {
		if v != etl.Keep {
			names = append(names, t.names[i])
			values = append(values, v)
		}
	}
	statement := fmt.Sprintf("insert into %s (%s) values (?%s)", t.table, strings.Join(names, ", "), strings.Repeat(", ?", len(names)-1))
	_, err := t.tx.ExecContext(ctx, statement, arguments(values)...)
	return err
}

func arguments(values []etl.Value) []any {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = sql.NullString{String: string(v), Valid: v.IsSet()}
	}
	return args
}

func (t *storeTx) Commit(context.Context) error   { return t.tx.Commit() }
func (t *storeTx) Rollback(context.Context) error { return t.tx.Rollback() }
