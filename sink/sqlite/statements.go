package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

// statements are a load's. Their parameters are numbered as its layout is.
type statements struct {
	names, match []string // of the layout's columns, quoted, and the condition of each of the key's
	// abort overrides a table's ON CONFLICT. It is left out where it can be, since it overrides those in triggers too.
	abort string
	// exactKey says that equal keys have equal bytes.
	exactKey bool
	// guarded says that a write may have to be undone although it has not failed, or has failed only in part.
	guarded bool
	// scannable says that a snapshot may stand in for looking rows up, and bulky that rows may be inserted together.
	scannable, bulky bool

	find, insert, update, updateKeeping, remove, bulk *sqliteconn.Stmt
	savepoint, undo, release                          *sqliteconn.Stmt
	// omitting has an insert for each set of columns that are left to their defaults.
	omitting map[string]*sqliteconn.Stmt
}

func (x *tx) prepare() (err error) {
	t := x.schema
	load := &x.load
	x.Layout = sqltable.NewLayout(load)
	x.exactKey = true
	keyIndex := t.keyIndex(load.Table.Key)
	untyped := false
	for i, at := range x.Order {
		c := &load.Columns[at]
		kind := t.affinities[t.Index(c.Name)]
		x.forms = append(x.forms, formOf(c.Type, kind))
		x.names = append(x.names, sqltable.Quote(c.Name))
		if i >= x.Keys {
			continue
		}
		name := x.names[i]
		if keyIndex != nil {
			collation := keyIndex.collations[slices.Index(keyIndex.columns, c.Name)]
			name += " COLLATE " + sqltable.Quote(collation)
			x.exactKey = x.exactKey && strings.EqualFold(collation, "BINARY")
		}
		match := "%s = ?%d"
		if kind == noAffinity {
			// Such a column keeps 7 and '7' apart, which a file cannot.
			match = "%s IN (?%d, CAST(?%[2]d AS TEXT), iif(CAST(CAST(?%[2]d AS NUMERIC) AS TEXT) = ?%[2]d, CAST(?%[2]d AS NUMERIC), NULL))"
			untyped = true
		}
		x.match = append(x.match, fmt.Sprintf(match, name, i+1))
	}
	if t.resolves {
		x.abort = "OR ABORT "
	}
	x.guarded = t.setsOff || (t.deferred && len(t.references)+len(t.referrers) > 0)
	x.scannable = load.Mode.Updates() && x.exactKey && !untyped && !t.triggers && len(t.references)*len(t.referrers) == 0
	x.bulky = sqltable.Creates(load.Mode) && !untyped && !t.triggers && !t.mistypes && len(t.references) == 0

	prepare := func(s **sqliteconn.Stmt, needed bool, sql string) {
		if needed && err == nil {
			*s, err = x.session.Prepare(sql)
		}
	}
	where := " WHERE " + strings.Join(x.match, " AND ")
	prepare(&x.find, x.Keys > 0, x.selectSQL()+where)
	prepare(&x.insert, sqltable.Creates(load.Mode), x.insertSQL(nil))
	prepare(&x.remove, load.Mode == etl.Delete, "DELETE FROM "+t.sql()+where)
	if updates := load.Mode.Updates() && (x.Compared > x.Keys || !x.exactKey); updates {
		prepare(&x.update, true, x.updateSQL("%s = ?%d")+where)
		prepare(&x.updateKeeping, true, x.updateSQL("%s = CASE WHEN ?%d = x'' THEN %[1]s ELSE ?%[2]d END")+where)
	}
	prepare(&x.savepoint, true, "SAVEPOINT flatfeed_row")
	prepare(&x.undo, true, "ROLLBACK TO flatfeed_row")
	prepare(&x.release, true, "RELEASE flatfeed_row")
	return err
}

func (x *tx) selectSQL() string {
	columns := "1"
	if x.load.Mode.Updates() {
		columns = strings.Join(x.names[:x.Compared], ", ")
	}
	return "SELECT " + columns + " FROM " + x.schema.sql()
}

// insertSQL leaves out the columns that have a mark in omitted.
func (x *tx) insertSQL(omitted []byte) string {
	var names, values []string
	for i, name := range x.names {
		if omitted == nil || omitted[i] == 0 {
			names = append(names, name)
			values = append(values, fmt.Sprintf("?%d", i+1))
		}
	}
	if len(names) == 0 {
		return "INSERT " + x.abort + "INTO " + x.schema.sql() + " DEFAULT VALUES"
	}
	return "INSERT " + x.abort + "INTO " + x.schema.sql() + " (" + strings.Join(names, ", ") + ") VALUES (" + strings.Join(values, ", ") + ")"
}

// updateSQL sets the key too, where a row may spell it otherwise than the table does.
func (x *tx) updateSQL(assignment string) string {
	first := 0
	if x.exactKey {
		first = x.Keys
	}
	return "UPDATE " + x.abort + x.schema.sql() + " SET " + sqltable.Join(x.names[first:], ", ", func(i int, name string) string {
		return fmt.Sprintf(assignment, name, first+i+1)
	})
}

// insertKeeping returns the insert for a row that has a Keep.
func (x *tx) insertKeeping(row []etl.Value) (*sqliteconn.Stmt, error) {
	const most = 256
	omitted := make([]byte, len(x.Order), max(len(x.Order), 64))
	for i, at := range x.Order {
		if row[at] == etl.Keep {
			omitted[i] = 1
		}
	}
	if s := x.omitting[string(omitted)]; s != nil {
		return s, nil
	}
	if x.omitting == nil || len(x.omitting) == most {
		for _, s := range x.omitting {
			s.Close()
		}
		x.omitting = make(map[string]*sqliteconn.Stmt)
	}
	s, err := x.session.Prepare(x.insertSQL(omitted))
	if err == nil {
		x.omitting[string(omitted)] = s
	}
	return s, err
}
