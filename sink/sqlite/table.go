package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// A table is a sink.
type table struct {
	name     string
	sessions sessions
	// ledger says that the table is a job's, whose books are there.
	ledger bool
}

func (t *table) Describe(ctx context.Context) (_ *etl.Table, err error) {
	if err := sqltable.CheckName(t.name); err != nil {
		return nil, err
	}
	s, err := t.sessions.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.sessions.release(s)) }()
	// One transaction, so that the table is not seen half made.
	if err := s.run(ctx, "SAVEPOINT flatfeed_describe"); err != nil {
		return nil, err
	}
	stored, err := s.schema(ctx, t.name)
	if err = errors.Join(err, s.run(ctx, "RELEASE flatfeed_describe")); err != nil || stored == nil {
		return nil, err
	}
	return sqltable.Clone(&stored.Table), nil
}

func (t *table) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	if err := sqltable.CheckName(t.name); err != nil {
		return nil, err
	}
	s, err := t.sessions.acquire(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.begin(ctx); err != nil {
		return nil, errors.Join(err, t.sessions.release(s))
	}
	x := &tx{session: s, table: t, load: load}
	stop := s.Watch(ctx)
	err = x.start(ctx)
	stop()
	if err != nil {
		return nil, errors.Join(err, x.Rollback(ctx))
	}
	return x, nil
}

// start makes, grows and clears the table.
func (x *tx) start(ctx context.Context) (err error) {
	s := x.session
	load := &x.load
	if x.table.ledger {
		if err := s.books("").Begin(ctx, jobstore.Table{Name: x.table.name}); err != nil {
			return err
		}
	}
	stored, err := s.schema(ctx, x.table.name)
	if err != nil {
		return err
	}
	if stored == nil {
		err = x.create(ctx)
	} else {
		err = x.grow(ctx, stored)
	}
	if err != nil {
		return err
	}
	if x.schema, err = s.schema(ctx, x.table.name); err != nil {
		return err
	}
	if err := x.standIn(ctx); err != nil {
		return err
	}
	if load.Mode.Clears() {
		if err := x.clear(ctx); err != nil {
			return fmt.Errorf("clearing %s: %w", sqltable.Quote(x.schema.name), withoutValues(err))
		}
	}
	if x.room, err = sqltable.Room(ctx, s, load, x.schema.sql()); err != nil {
		return err
	}
	return x.prepare()
}

func (x *tx) clear(ctx context.Context) (err error) {
	s := x.session
	t := x.schema
	recursive := slices.ContainsFunc(t.referrers, func(l sqltable.Link) bool { return l.Child == l.Parent })
	var before int64
	if recursive {
		// SQLite does not count the rows that a delete cascades to, and RESTRICT would refuse a parent whose child is about to go too.
		if before, err = sqltable.Count(ctx, s, t.sql(), math.MaxInt64); err != nil {
			return err
		}
		if err := s.deferKeys("ON"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.deferKeys("OFF")) }()
	}
	if x.cleared, err = sqltable.Clear(ctx, s, &x.load, t.sql(), t.referrers, ""); err == nil && t.triggers {
		err = sqltable.CheckCleared(ctx, s, &x.load, t.sql())
	}
	if err != nil || !recursive {
		return err
	}
	if s.HasOrphans() {
		return errors.New("a trigger left rows with no parent")
	}
	after, err := sqltable.Count(ctx, s, t.sql(), math.MaxInt64)
	x.cleared = before - after
	return err
}

// deferKeys prepares its statement afresh, since that is when it takes effect.
func (s *session) deferKeys(setting string) error {
	pragma, err := s.Prepare("PRAGMA defer_foreign_keys = " + setting)
	if err != nil {
		return err
	}
	defer pragma.Close()
	return pragma.Run()
}

func (x *tx) dialect(ctx context.Context) sqltable.Dialect {
	return sqltable.Dialect{Type: typeName, PrimaryKey: ownKey, Parent: func(c *etl.Column) (string, error) {
		name, column := c.Parent()
		parent := &x.load.Table
		if !strings.EqualFold(name, x.table.name) {
			stored, err := x.session.schema(ctx, name)
			if err != nil {
				return "", err
			}
			if stored == nil {
				return "", sqltable.ErrNoParent
			}
			parent = &stored.Table
		}
		column, err := sqltable.ParentColumn(parent, column)
		return sqltable.Quote(name) + " (" + sqltable.Quote(column) + ")", err
	}}
}

func (x *tx) create(ctx context.Context) error {
	table := &x.load.Table
	name := x.table.name
	definitions, err := x.dialect(ctx).Definitions(table)
	if err != nil {
		return err
	}
	// SQLite keeps a table's text as it was given, so a comment can mark this very table.
	mark := rand.Text()
	if table.FromHeader {
		definitions = " /* flatfeed " + mark + " */" + definitions
	}
	if err := x.session.run(ctx, "CREATE TABLE "+sqltable.Quote(name)+" ("+definitions+")"); err != nil {
		return fmt.Errorf("making the table %s: %w", sqltable.Quote(name), err)
	}
	if table.FromHeader {
		if err := sqltable.RememberHeader(ctx, x.session.books(""), false, name, mark); err != nil {
			return err
		}
	}
	return x.index(ctx, "INDEX", sqltable.Children(table, table.Columns)...)
}

func (x *tx) grow(ctx context.Context, stored *schema) error {
	added, err := sqltable.Additions(&x.load, &stored.Table)
	if err != nil {
		return err
	}
	for _, c := range added {
		// SQLite cannot add a column with its UNIQUE.
		unique := c.Unique
		c.Unique = false
		definition, err := x.dialect(ctx).Column(&c.Column, nil)
		if err == nil {
			err = x.session.run(ctx, "ALTER TABLE "+stored.sql()+" ADD COLUMN "+definition)
		}
		if err == nil && unique {
			err = x.index(ctx, "UNIQUE INDEX", c.Name)
		}
		if err != nil {
			return fmt.Errorf("adding the column %q: %w", c.Name, err)
		}
	}
	return x.index(ctx, "INDEX", sqltable.Children(&x.load.Table, added)...)
}

// index gives each column an index, under a name that no renamed table has kept.
func (x *tx) index(ctx context.Context, kind string, columns ...string) error {
	for _, column := range columns {
		name := x.table.name + "_" + column + "_" + strings.ToLower(rand.Text()[:8])
		if err := x.session.run(ctx, "CREATE "+kind+" "+sqltable.Quote(name)+" ON "+sqltable.Quote(x.table.name)+" ("+sqltable.Quote(column)+")"); err != nil {
			return err
		}
	}
	return nil
}
