package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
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
	tx                           *sql.Tx
	columns                      []etl.TableColumn
	find, insert, update, remove *sql.Stmt
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (s store) Begin(ctx context.Context, load etl.Load) (sink.StoreTx, error) {
	var names, key []string
	for _, column := range load.Columns {
		names = append(names, quote(column.Name))
	}
	for _, i := range load.Key {
		key = append(key, names[i]+" = ?")
	}
	table := quote(s.table)
	list := strings.Join(names, ", ")
	where := strings.Join(key, " and ")

	// The pipeline rolls back by itself when ctx ends.
	tx, err := s.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return nil, err
	}
	prepare := func(format string, args ...any) (statement *sql.Stmt) {
		if err == nil {
			statement, err = tx.PrepareContext(ctx, fmt.Sprintf(format, args...))
		}
		return statement
	}
	t := &storeTx{
		tx: tx, columns: load.Columns,
		find:   prepare("select %s from %s where %s", list, table, where),
		insert: prepare("insert into %s (%s) values (?%s)", table, list, strings.Repeat(", ?", len(names)-1)),
		update: prepare("update %s set %s = ? where %s", table, strings.Join(names, " = ?, "), where),
		remove: prepare("delete from %s where %s", table, where),
	}
	if err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return t, nil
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
		for i := 0; i < len(cells) && err == nil; i++ {
			// The database may spell a value in its own way: 1.50 for 1.5.
			var v etl.Value
			v, err = t.columns[i].Type.Parse(cells[i].String, nil)
			found[key] = append(found[key], v)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (t *storeTx) Apply(ctx context.Context, changes iter.Seq[sink.Change]) (err error) {
	for change := range changes {
		row := arguments(change.Row)
		key := arguments(change.Key.Values())
		switch change.Outcome {
		case etl.Created:
			_, err = t.insert.ExecContext(ctx, row...)
		case etl.Updated:
			_, err = t.update.ExecContext(ctx, append(row, key...)...)
		default:
			_, err = t.remove.ExecContext(ctx, key...)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
