package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

const (
	// Each statement must see what other writers have committed, whatever the database's default.
	begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
	// A table's statistics know nothing of the rows that this transaction has added, so
	// a plan that scans it, ours or a foreign key's, would take quadratic time.
	planSettings = "SELECT current_setting('enable_seqscan'), current_setting('jit'), set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
	// schemaTrusted bounds what a table's stamp does not cover, such as its domains and the rights on its parents.
	schemaTrusted = 5 * time.Second
	// maxSchemas bounds what is remembered where table names come from data.
	maxSchemas = 1000
)

// A table is a sink.
type table struct {
	name    string
	acquire func(context.Context) (*session, error)
	// schemas has the last *schema that was read under each name.
	schemas *sync.Map
	// ledger says that the table is a job's, whose books are there.
	ledger bool
	// pushes says that its loads are pushed rows, which come many at a time.
	pushes bool
}

func (t *table) Describe(ctx context.Context) (*etl.Table, error) {
	name, err := parseName(t.name)
	if err != nil {
		return nil, err
	}
	s, err := t.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer s.release()
	stored, err := t.find(ctx, s, name)
	if stored == nil || err != nil {
		return nil, err
	}
	return sqltable.Clone(&stored.table), nil
}

// find returns nil if there is no such table.
func (t *table) find(ctx context.Context, s *session, name name) (*schema, error) {
	var at place
	if _, err := s.send(ctx, []call{name.locate(&at)}); err != nil {
		return nil, err
	}
	return t.schema(ctx, s, at)
}

func (t *table) schema(ctx context.Context, s *session, at place) (*schema, error) {
	if at.oid == "" {
		return nil, nil
	}
	entry, _ := t.schemas.Load(at.Table)
	if known, ok := entry.(*schema); ok && known.place == at && time.Since(known.readAt) < schemaTrusted {
		return known, nil
	}
	stored, err := s.readSchema(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	count := 0
	for range t.schemas.Range {
		count++
	}
	if count >= maxSchemas {
		t.schemas.Clear()
	}
	t.schemas.Store(at.Table, stored)
	return stored, nil
}

func (t *table) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	name, err := parseName(t.name)
	if err != nil {
		return nil, err
	}
	s, err := t.acquire(ctx)
	if err != nil {
		return nil, err
	}
	x := &tx{session: s, table: t, load: withFreeNames(load), nested: s.inTransaction()}
	shared := t.pushes && !x.nested && load.Mode == etl.Append && len(load.Key) == 0 && load.MaxRows == 0
	if err = x.start(ctx, name, shared); errors.Is(err, errNotAlone) {
		if _, err = s.Exec(ctx, "ROLLBACK"); err == nil {
			err = x.start(ctx, name, false)
		}
	}
	if err != nil {
		return nil, errors.Join(err, x.Rollback(ctx))
	}
	return x, nil
}

// errNotAlone sends a load that shares the table's lock back to wait for a turn of its own.
var errNotAlone = errors.New("the load needs the table to itself")

// mayShare returns errNotAlone unless the load only adds rows, whose fate no other load's rows can change.
func (x *tx) mayShare(ctx context.Context) error {
	t := x.schema
	if t == nil || t.Kind != "r" || t.Parts || t.Rules || t.Secured || len(t.Triggers)+len(t.Indexes) > 0 ||
		slices.ContainsFunc(t.Links, func(l link) bool { return l.In }) ||
		slices.ContainsFunc(x.load.Columns, func(c etl.TableColumn) bool {
			at := slices.IndexFunc(t.Attributes, func(a attribute) bool { return a.Name == c.Name })
			return at < 0 || t.Attributes[at].Sequence != ""
		}) {
		return errNotAlone
	}
	if added, err := sqltable.Additions(&x.load, &t.table); err != nil || len(added) > 0 {
		return errNotAlone
	}
	settled, err := x.session.books("").Settled(ctx, t.place.Table)
	if err == nil && !settled {
		return errNotAlone
	}
	return err
}

// start waits for the table's turn, and makes, grows and clears it.
func (x *tx) start(ctx context.Context, name name, shared bool) (err error) {
	s := x.session
	load := &x.load
	opening := []call{{sql: begin}, {sql: "SET CONSTRAINTS ALL IMMEDIATE"}}
	if x.nested {
		opening = []call{{sql: "SAVEPOINT flatfeed_load"}}
	}
	opening[0].done = func(int64) { x.begun = true }
	var at place
	settings := call{sql: planSettings, row: func(v [][]byte) {
		x.restore = fmt.Sprintf("SET LOCAL enable_seqscan = %s; SET LOCAL jit = %s; ", v[0], v[1])
	}}
	if _, err := s.send(ctx, append(opening, settings, name.lock(shared), name.locate(&at))); err != nil {
		return err
	}
	if x.table.ledger && !shared {
		if err := s.books("").Begin(ctx, at.Table); err != nil {
			return err
		}
	}
	if x.schema, err = x.table.schema(ctx, s, at); err != nil {
		return err
	}
	if shared {
		if err := x.mayShare(ctx); err != nil {
			return err
		}
	}
	if x.schema != nil && (load.Mode == etl.Delete || load.Mode.Clears()) {
		if _, err := s.send(ctx, []call{at.lockReferrers()}); err != nil {
			return err
		}
	}
	added := load.Table.Columns
	if x.schema == nil {
		err = x.create(ctx, at)
	} else if added, err = sqltable.Additions(load, &x.schema.table); err == nil {
		err = x.grow(ctx, at, added)
	}
	if err == nil && len(added) > 0 {
		x.schema, err = x.table.find(ctx, s, name)
	}
	if err != nil {
		return err
	}
	// Each row is to be judged when it is written. The caller's other constraints stay as they are.
	if t := x.schema; x.nested && !s.dry && len(t.Deferrable) > 0 {
		if _, err := s.Exec(ctx, "SET CONSTRAINTS "+strings.Join(t.Deferrable, ", ")+" IMMEDIATE"); err != nil {
			return err
		}
		if len(t.Deferred) > 0 {
			x.restore += "SET CONSTRAINTS " + strings.Join(t.Deferred, ", ") + " DEFERRED; "
		}
	}
	if load.Mode.Clears() {
		if err := x.clear(ctx); err != nil {
			return err
		}
	}
	if x.room, err = sqltable.Room(ctx, s, load, at.sql()); err != nil {
		return err
	}
	x.prepare()
	x.hopeful = !load.Mode.Updates() || at.oid == ""
	return nil
}

// clear deletes, since TRUNCATE would block readers, and show older snapshots an empty table.
func (x *tx) clear(ctx context.Context) (err error) {
	t := x.schema
	lock := ""
	var links []sqltable.Link
	for _, l := range t.Links {
		if l.In {
			links = append(links, l.Link)
			if l.Cascades && t.Lockable {
				lock = " FOR UPDATE"
			}
		}
	}
	// Here a pass over the table is the right plan.
	if _, err := x.session.Exec(ctx, "SET LOCAL enable_seqscan = on"); err != nil {
		return err
	}
	if x.cleared, err = sqltable.Clear(ctx, x.session, &x.load, t.place.sql(), links, lock); err != nil {
		return err
	}
	if len(t.Triggers) > 0 || t.Rules || t.Secured {
		if err := sqltable.CheckCleared(ctx, x.session, &x.load, t.place.sql()); err != nil {
			return err
		}
	}
	_, err = x.session.Exec(ctx, "SET LOCAL enable_seqscan = off")
	return err
}

func (x *tx) dialect(ctx context.Context, at place) sqltable.Dialect {
	return sqltable.Dialect{Type: typeName, PrimaryKey: "PRIMARY KEY", Parent: func(c *etl.Column) (string, error) {
		text, column := c.Parent()
		name, err := parseName(text)
		if err != nil {
			return "", err
		}
		parent := &x.load.Table
		parentAt := at
		if name.table[0] != at.Name || (name.schema[0] != "" && name.schema[0] != at.Schema) {
			stored, err := x.table.find(ctx, x.session, name)
			if err != nil {
				return "", err
			}
			if stored == nil {
				return "", sqltable.ErrNoParent
			}
			parent = &stored.table
			parentAt = stored.place
		}
		column, err = sqltable.ParentColumn(parent, column)
		return parentAt.sql() + " (" + sqltable.Quote(column) + ")", err
	}}
}

func (x *tx) create(ctx context.Context, at place) error {
	table := &x.load.Table
	definitions, err := x.dialect(ctx, at).Definitions(table)
	if err != nil {
		return err
	}
	if err := x.define(ctx, at, table.Columns, "CREATE TABLE "+at.sql()+" ("+definitions+")"); err != nil {
		return fmt.Errorf("making the table %s: %w", at.sql(), err)
	}
	if !table.FromHeader {
		return nil
	}
	found, err := sqltable.Text(ctx, x.session, "SELECT coalesce(to_regclass($1::text)::text, '')", sqltable.HeaderTables)
	if err != nil {
		return err
	}
	return sqltable.RememberHeader(ctx, x.session.books(""), found != "", at.sql(), at.sql())
}

func (x *tx) grow(ctx context.Context, at place, added []etl.TableColumn) error {
	if len(added) == 0 {
		return nil
	}
	var changes []string
	for i := range added {
		definition, err := x.dialect(ctx, at).Column(&added[i].Column, nil)
		if err != nil {
			return err
		}
		changes = append(changes, "ADD COLUMN "+definition)
	}
	if err := x.define(ctx, at, added, "ALTER TABLE "+at.sql()+" "+strings.Join(changes, ", ")); err != nil {
		return fmt.Errorf("adding columns to %s: %w", at.sql(), err)
	}
	return nil
}

// define runs the statement that makes columns, and indexes those that need it.
func (x *tx) define(ctx context.Context, at place, columns []etl.TableColumn, sql string) error {
	for _, c := range columns {
		if err := checkLength(c.Name); err != nil {
			return err
		}
	}
	for _, child := range sqltable.Children(&x.load.Table, columns) {
		sql += "; CREATE INDEX ON " + at.sql() + " (" + sqltable.Quote(child) + ")"
	}
	_, err := x.session.Exec(ctx, sql)
	return err
}
