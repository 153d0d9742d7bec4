package jobstore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

// A Table is a table that jobs load, spelled the same way whether or not it exists.
type Table struct {
	// Schema is empty on SQLite. On PostgreSQL it is the one that has the table, or that would get it.
	Schema string
	Name   string
}

func (t Table) quoted() string {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	if t.Schema == "" {
		return quote(t.Name)
	}
	return quote(t.Schema) + "." + quote(t.Name)
}

// name returns the table as flatfeed_ledger spells it.
func (b Books) name(t Table) string {
	if b.Dialect == Postgres {
		return t.quoted()
	}
	// SQLite ignores the case of ASCII letters, and of no others.
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		}
		return r
	}, t.Name)
}

// A standing is what a table is to the one that the ledger speaks of.
type standing string

const (
	absent   standing = ""
	same     standing = "same"
	unmarked standing = "unmarked" // the ledger does not know which table it was, as after a restore
	remade   standing = "remade"   // another table has taken the name
)

// On SQLite a table is marked by an empty index that is made after it: sqlite_schema
// keeps that order through VACUUM and a dump, but not if the table is made anew.
// On PostgreSQL the mark is the ledger's entry with no key, which has the oids of
// the ledger and of the table: a restore changes both, and a drop only the second.
func (b Books) standing(ctx context.Context, t Table) (standing, error) {
	query := `select case when m.rowid is null then 'unmarked' when m.rowid > t.rowid then 'same' else 'remade' end
		from sqlite_schema t left join sqlite_schema m on m.name = $2
		where t.name = $1 collate nocase and t.type in ('table', 'view')`
	args := []any{t.Name, b.markName(t)}
	if b.Dialect == Postgres {
		query = `select case when m.value is null or split_part(m.value, ' ', 1) <> 'flatfeed_ledger'::regclass::oid::text then 'unmarked'
				when split_part(m.value, ' ', 2) = c.oid::text then 'same' else 'remade' end
			from pg_class c join pg_namespace n on n.oid = c.relnamespace
			left join flatfeed_ledger m on m.table_name = $3 and m.key = ''
			where n.nspname = $1 and c.relname = $2`
		args = []any{t.Schema, t.Name, b.name(t)}
	}
	found, err := b.text(ctx, query, args...)
	return standing(found), err
}

func (b Books) markName(t Table) string {
	return fmt.Sprintf("flatfeed_mark_%.8x", sha256.Sum256([]byte(b.name(t))))
}

func (b Books) mark(ctx context.Context, t Table) error {
	if b.Dialect == Postgres {
		_, err := b.DB.Exec(ctx, `insert into flatfeed_ledger (table_name, key, value)
			values ($1::text, '', 'flatfeed_ledger'::regclass::oid::text || ' ' || $1::text::regclass::oid::text)`+replacing, b.name(t))
		return err
	}
	_, err := b.DB.Exec(ctx, `drop index if exists `+b.markName(t))
	if err == nil {
		_, err = b.DB.Exec(ctx, `create index `+b.markName(t)+` on flatfeed_format (version) where version < 0`)
	}
	return err
}

// dropped reports whether the ledger's entries are void. A table that was remade
// and has rows is taken for a migration's copy, whose files must not load again.
func (b Books) dropped(ctx context.Context, t Table) (bool, error) {
	s, err := b.standing(ctx, t)
	if err != nil || s != remade {
		return s == absent, err
	}
	row, err := b.text(ctx, `select 'row' from `+t.quoted()+` limit 1`)
	return row == "", err
}

// Begin forgets the entries of a table that was dropped. It is called inside a
// load's transaction, once no other load can be making the table, and before this one makes or clears it.
func (b Books) Begin(ctx context.Context, t Table) error {
	dropped, err := b.dropped(ctx, t)
	if err == nil && dropped {
		_, err = b.DB.Exec(ctx, `delete from flatfeed_ledger where table_name = $1`, b.name(t))
	}
	return err
}

// Settled reports whether the table is there and is the one that the ledger speaks of, so that Begin has nothing to do.
func (b Books) Settled(ctx context.Context, t Table) (bool, error) {
	s, err := b.standing(ctx, t)
	return s == same, err
}

// ReadLedger is [etl.Ledger]'s.
func (b Books) ReadLedger(ctx context.Context, t Table, keys []string) (map[string]string, error) {
	if dropped, err := b.dropped(ctx, t); dropped || err != nil {
		return nil, err
	}
	list, err := json.Marshal(keys)
	if err != nil {
		return nil, err
	}
	query := `select key, value from flatfeed_ledger where table_name = $1 and key in (select value from json_each($2))`
	if b.Dialect == Postgres {
		// The subquery has each key looked up in the index, whatever the statistics say of the table.
		query = `select k, l.value from json_array_elements_text($2::text::json) k,
			lateral (select value from flatfeed_ledger where table_name = $1 and key = k limit 1) l`
	}
	values := make(map[string]string, len(keys))
	err = b.each(ctx, 2, func(row []string) { values[row[0]] = row[1] }, query, b.name(t), string(list))
	return values, err
}

const replacing = ` on conflict (table_name, key) do update set value = excluded.value`

// WriteLedger is [etl.LedgerTx]'s. The table must exist by then.
func (b Books) WriteLedger(ctx context.Context, t Table, entries []etl.LedgerEntry) error {
	const insert = `insert into flatfeed_ledger (table_name, key, value) values `
	var rows []string
	args := []any{b.name(t)}
	for _, e := range entries {
		if !e.Once {
			args = append(args, e.Key, e.Value)
			rows = append(rows, fmt.Sprintf("($1, $%d, $%d)", len(args)-1, len(args)))
			continue
		}
		added, err := b.DB.Exec(ctx, insert+`($1, $2, $3) on conflict do nothing`, args[0], e.Key, e.Value)
		if err != nil {
			return err
		}
		if added == 0 {
			return etl.ErrEntered
		}
	}
	if len(rows) == 0 {
		return nil
	}
	if _, err := b.DB.Exec(ctx, insert+strings.Join(rows, ", ")+replacing, args...); err != nil {
		return err
	}
	s, err := b.standing(ctx, t)
	if err != nil || s == same {
		return err
	}
	return b.mark(ctx, t)
}
