package sinktest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/sinktest"
	"github.com/flatfeed/flatfeed/source"
)

// A journal is a sink that appends.
type journal struct{ rows []map[string]etl.Value }

type journalTx struct {
	journal *journal
	pending []map[string]etl.Value
}

func (j *journal) Begin(context.Context, etl.Load) (etl.Tx, error) {
	return &journalTx{journal: j}, nil
}

func (tx *journalTx) Write(_ context.Context, b *etl.Batch) error {
	for i := range b.Len() {
		row := make(map[string]etl.Value)
		for c, v := range b.Row(i) {
			if v.IsSet() {
				row[b.Load().Columns[c].Name] = v
			}
		}
		tx.pending = append(tx.pending, row)
	}
	return nil
}

func (tx *journalTx) Commit(context.Context) error {
	tx.journal.rows = append(tx.journal.rows, tx.pending...)
	return nil
}

func (tx *journalTx) Rollback(context.Context) error { return nil }

func TestJournal(t *testing.T) {
	sinktest.Run(t, func(*testing.T, []etl.Column) sinktest.Table {
		j := new(journal)
		return sinktest.Table{Sink: j, Rows: func() ([]map[string]etl.Value, error) { return j.rows, nil }}
	}, sinktest.Keys, sinktest.Unique, sinktest.Replace, sinktest.ReplaceFile)
}

// This sink only appends. TestJournal, in the same file, holds it to that much of the contract.
func Example() {
	var j journal
	_, err := etl.Pipeline{Source: source.Text("day,note\n2024-03-15,opened\n"), Mode: etl.Append, Sink: &j}.Run(context.Background())
	fmt.Println(j.rows, err)
	// Output: [map[day:2024-03-15 note:opened]] <nil>
}
