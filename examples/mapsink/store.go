package main

import (
	"context"
	"iter"
	"maps"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// A store keeps rows in a map, for one load at a time.
type store struct {
	rows map[sink.Key]map[string]etl.Value
}

// A storeTx works on a copy, so that only Commit has an effect.
type storeTx struct {
	store   *store
	rows    map[sink.Key]map[string]etl.Value
	columns []etl.TableColumn
}

func (s *store) Begin(_ context.Context, load etl.Load) (sink.StoreTx, error) {
	tx := &storeTx{s, make(map[sink.Key]map[string]etl.Value), load.Columns}
	maps.Copy(tx.rows, s.rows)
	return tx, nil
}

// Capabilities allows dry runs, since rolling back leaves no trace, and the empty text, since values are kept as they come.
func (*store) Capabilities() etl.Capabilities { return etl.Capabilities{Undo: true, EmptyText: true} }

// values returns the load's columns of a stored row.
func (tx *storeTx) values(row map[string]etl.Value) (values []etl.Value) {
	for _, column := range tx.columns {
		values = append(values, row[column.Name])
	}
	return values
}

func (tx *storeTx) Find(_ context.Context, keys []sink.Key) (map[sink.Key][]etl.Value, error) {
	found := make(map[sink.Key][]etl.Value)
	for _, key := range keys {
		if row, ok := tx.rows[key]; ok {
			found[key] = tx.values(row)
		}
	}
	return found, nil
}

func (tx *storeTx) Apply(_ context.Context, changes iter.Seq[sink.Change]) error {
	for change := range changes {
		if change.Outcome == etl.Deleted {
			delete(tx.rows, change.Key)
			continue
		}
		row := make(map[string]etl.Value)
		maps.Copy(row, tx.rows[change.Key]) // the columns that this file does not have
		for i, column := range tx.columns {
			row[column.Name] = change.Row[i]
		}
		tx.rows[change.Key] = row
	}
	return nil
}

// Clear adds the mode REPLACE.
func (tx *storeTx) Clear(context.Context) (int64, error) {
	defer clear(tx.rows)
	return int64(len(tx.rows)), nil
}

// List adds the mode SYNC.
func (tx *storeTx) List(_ context.Context, each func(row []etl.Value) error) error {
	for _, row := range tx.rows {
		if err := each(tx.values(row)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *storeTx) Commit(context.Context) error {
	tx.store.rows = tx.rows
	return nil
}

func (tx *storeTx) Rollback(context.Context) error { return nil }
