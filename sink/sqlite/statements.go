package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

const (
	// bulkCells is about how many values one statement inserts.
	bulkCells = 1024
	// maxOmitting is how many inserts that leave columns out are kept prepared.
	maxOmitting = 256
)

// statements are a load's. Their parameters are numbered as its columns are.
type statements struct {
	conn sqliteconn.Conn
	load *sqlsink.Load
	// abort overrides a table's ON CONFLICT. It is left out where it can be, since it overrides those in triggers too.
	abort string

	find, insert, update, updateKeeping, remove, bulk sqliteconn.Stmt
	savepoint, undo, release                          sqliteconn.Stmt
	// omitting has an insert for each set of columns that are left to their defaults.
	omitting map[string]sqliteconn.Stmt
}

func (s *statements) prepare() (err error) {
	load := s.load
	operations := load.Spec.Operations
	prepare := func(statement *sqliteconn.Stmt, needed bool, sql string) {
		if needed && err == nil {
			*statement, err = s.conn.Prepare(sql)
		}
	}
	prepare(&s.insert, operations.Creates(), s.insertSQL(nil))
	prepare(&s.savepoint, true, "SAVEPOINT flatfeed_row")
	prepare(&s.undo, true, "ROLLBACK TO flatfeed_row")
	prepare(&s.release, true, "RELEASE flatfeed_row")
	if load.Keys == 0 {
		return err
	}
	table := load.Schema.ID.SQL()
	where := " WHERE " + load.WhereKey(sqlsink.Params(load.Columns))
	updates := operations.Updates() && len(load.Assigned) > 0
	prepare(&s.find, true, "SELECT "+sqlsink.Selected(load.Columns[:load.Fetched])+" FROM "+table+where)
	prepare(&s.remove, operations.Deletes(), "DELETE FROM "+table+where)
	prepare(&s.update, updates, s.updateSQL("%s = ?%d")+where)
	prepare(&s.updateKeeping, updates, s.updateSQL("%s = CASE WHEN ?%d = "+sqliteconn.KeepSQL+" THEN %[1]s ELSE ?%[2]d END")+where)
	return err
}

// insertSQL leaves out the columns that have a mark in omitted.
func (s *statements) insertSQL(omitted []byte) string {
	var names, values []string
	for i, c := range s.load.Columns {
		if omitted == nil || omitted[i] == 0 {
			names = append(names, c.Quoted)
			values = append(values, c.Param(i+1))
		}
	}
	insert := "INSERT " + s.abort + "INTO " + s.load.Schema.ID.SQL()
	if len(names) == 0 {
		return insert + " DEFAULT VALUES"
	}
	return insert + " (" + strings.Join(names, ", ") + ") VALUES (" + strings.Join(values, ", ") + ")"
}

func (s *statements) updateSQL(assignment string) string {
	return "UPDATE " + s.abort + s.load.Schema.ID.SQL() + " SET " + sqlsink.Join(s.load.Assigned, ", ", func(_, i int) string {
		return fmt.Sprintf(assignment, s.load.Columns[i].Quoted, i+1)
	})
}

// bulkRows is how many rows the bulk insert takes.
func (s *statements) bulkRows() int { return max(bulkCells/len(s.load.Columns), 1) }

// prepareBulk prepares the insert of many rows. OR FAIL stops at one that a constraint refuses, and keeps those before it.
func (s *statements) prepareBulk() (err error) {
	if s.bulk == nil {
		row := "(?" + strings.Repeat(", ?", len(s.load.Columns)-1) + ")"
		rows := row + strings.Repeat(", "+row, s.bulkRows()-1)
		s.bulk, err = s.conn.Prepare("INSERT OR FAIL INTO " + s.load.Schema.ID.SQL() + " (" + sqlsink.Names(s.load.Columns) + ") VALUES " + rows)
	}
	return err
}

// forRow returns the statement that gives a row its outcome, or nil if that changes nothing.
func (s *statements) forRow(outcome etl.Outcome, row []etl.Value) (sqliteconn.Stmt, error) {
	keeps := s.load.HasKeep() && slices.Contains(row, etl.Keep)
	switch {
	case outcome == etl.Created && keeps:
		return s.insertKeeping(row)
	case outcome == etl.Created:
		return s.insert, nil
	case outcome == etl.Updated && keeps:
		return s.updateKeeping, nil
	case outcome == etl.Updated:
		return s.update, nil
	case outcome == etl.Deleted:
		return s.remove, nil
	}
	return nil, nil
}

// insertKeeping returns the insert for a row that has a Keep.
func (s *statements) insertKeeping(row []etl.Value) (sqliteconn.Stmt, error) {
	omitted := make([]byte, len(row), max(len(row), 64))
	for i, at := range s.load.Order {
		if row[at] == etl.Keep {
			omitted[i] = 1
		}
	}
	if insert := s.omitting[string(omitted)]; insert != nil {
		return insert, nil
	}
	if s.omitting == nil || len(s.omitting) == maxOmitting {
		for _, insert := range s.omitting {
			insert.Close()
		}
		s.omitting = make(map[string]sqliteconn.Stmt)
	}
	insert, err := s.conn.Prepare(s.insertSQL(omitted))
	if err == nil {
		s.omitting[string(omitted)] = insert
	}
	return insert, err
}
