package jobstore

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

// entriesAtOnce keeps a statement within every database's limit on parameters.
const entriesAtOnce = 100

// A Table is a table that jobs load, spelled the same way whether or not it exists.
type Table struct {
	// Schema is the one that has the table, or that would get it.
	Schema string
	Name   string
}

// Quote returns a name as SQL spells it, whatever is in it.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// SQL returns the table as a statement names it.
func (t Table) SQL() string { return Quote(t.Schema) + "." + Quote(t.Name) }

// An Identity is what a table is to the one that the ledger speaks of.
type Identity string

// The identities.
const (
	Absent   Identity = ""
	Same     Identity = "same"
	Unmarked Identity = "unmarked" // the ledger does not know which table it was, as after a restore
	Remade   Identity = "remade"   // another table has taken the name
)

// Dropped reports whether the ledger's entries for a table are void. A table that was
// remade and has rows is taken for a migration's copy, whose files must not load again.
func (s Store) Dropped(ctx context.Context, t Table) (bool, error) {
	identity, err := s.Dialect.Identify(ctx, s.DB, t)
	if err != nil || identity != Remade {
		return identity == Absent, err
	}
	rows, err := s.DB.Query(ctx, `select 1 from `+t.SQL()+` limit 1`)
	return len(rows) == 0, err
}

// Forget removes the entries of a table that was dropped. It is called inside a load's
// transaction, once no other load can be making the table, and before this one makes it.
func (s Store) Forget(ctx context.Context, t Table) error {
	_, err := s.DB.Exec(ctx, `delete from flatfeed_ledger where table_name = $1`, s.Dialect.LedgerName(t))
	return err
}

// Read is [etl.Ledger.ReadLedger].
func (s Store) Read(ctx context.Context, t Table, keys []string) (map[string]string, error) {
	if dropped, err := s.Dropped(ctx, t); dropped || err != nil {
		return nil, err
	}
	list, err := json.Marshal(append([]string{}, keys...))
	if err != nil {
		return nil, err
	}
	rows, err := s.DB.Query(ctx, s.Dialect.ReadLedger, s.Dialect.LedgerName(t), string(list))
	values := make(map[string]string, len(rows))
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	return values, err
}

// Scan returns, in the order of their keys, the first entries whose keys start with prefix and come after after.
func (s Store) Scan(ctx context.Context, t Table, prefix, after string, limit int) (entries []etl.LedgerEntry, err error) {
	if dropped, err := s.Dropped(ctx, t); dropped || err != nil {
		return nil, err
	}
	const query = `select "key", value from flatfeed_ledger where table_name = $1 and "key" >= $2 and "key" > $3 order by "key" limit `
	rows, err := s.DB.Query(ctx, query+strconv.Itoa(max(limit, 0)), s.Dialect.LedgerName(t), prefix, after)
	for _, row := range rows {
		if strings.HasPrefix(row[0], prefix) {
			entries = append(entries, etl.LedgerEntry{Key: row[0], Value: row[1]})
		}
	}
	return entries, err
}

// Remove removes a table's entries.
func (s Store) Remove(ctx context.Context, t Table, keys []string) error {
	for some := range slices.Chunk(keys, entriesAtOnce) {
		args := []string{s.Dialect.LedgerName(t)}
		var list []string
		for _, key := range some {
			args = append(args, key)
			list = append(list, "$"+strconv.Itoa(len(args)))
		}
		statement := `delete from flatfeed_ledger where table_name = $1 and "key" in (` + strings.Join(list, ", ") + `)`
		if _, err := s.DB.Exec(ctx, statement, args...); err != nil {
			return err
		}
	}
	return nil
}

// Write is [etl.LedgerTx.WriteLedger]. The table must exist by then.
func (s Store) Write(ctx context.Context, t Table, entries []etl.LedgerEntry) error {
	var replacing []etl.LedgerEntry
	for _, entry := range entries {
		if !entry.Once {
			replacing = append(replacing, entry)
			continue
		}
		statement, args := s.insertion(t, []etl.LedgerEntry{entry}, "")
		added, err := s.DB.Exec(ctx, statement, args...)
		if err != nil {
			return err
		}
		if added == 0 {
			return etl.ErrEntered
		}
	}
	if len(replacing) == 0 {
		return nil
	}
	for some := range slices.Chunk(replacing, entriesAtOnce) {
		statement, args := s.insertion(t, some, "value")
		if err := execByCommit(ctx, s.DB, statement, args...); err != nil {
			return err
		}
	}
	if s.Marked {
		return nil
	}
	identity, err := s.Dialect.Identify(ctx, s.DB, t)
	if err != nil || identity == Same {
		return err
	}
	return s.Dialect.Mark(ctx, s.DB, t)
}

// insertion returns the statement that adds entries. Where a key is there, it sets the column that is named as replaced, if any.
func (s Store) insertion(t Table, entries []etl.LedgerEntry, replaced string) (statement string, args []string) {
	args = []string{s.Dialect.LedgerName(t)}
	var rows []string
	for _, entry := range entries {
		args = append(args, entry.Key, entry.Value)
		rows = append(rows, fmt.Sprintf("($1, $%d, $%d)", len(args)-1, len(args)))
	}
	statement = `insert into flatfeed_ledger (table_name, "key", value) values ` + strings.Join(rows, ", ")
	return statement + s.Dialect.Upsert(`table_name, "key"`, replaced), args
}
