package postgres

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	// schemaTrusted bounds what a table's stamp does not cover, such as its domains and the rights on its parents.
	schemaTrusted = 5 * time.Second
	// maxSchemas bounds what is remembered where table names come from data.
	maxSchemas = 1000
)

// A table is one that exists, as a session found it.
type table struct {
	*schema
	session *session
	known   *knownTable
}

// A knownTable is what all the sessions of a dialect remember of a table.
type knownTable struct {
	schema *schema
	// marked says that the ledger was seen to know the table as it is.
	marked atomic.Bool
}

func (t *table) Schema() *sqlsink.Schema { return &t.common }

func (s *session) store() jobstore.Store { return jobstore.Store{DB: s, Dialect: &syntax.Store} }

func (s *session) locate(ctx context.Context, text string) (at place, err error) {
	name, err := parseName(text)
	if err == nil {
		err = s.run(ctx, name.locate(&at))
	}
	return at, err
}

func (s *session) Resolve(ctx context.Context, name string) (sqlsink.TableID, error) {
	at, err := s.locate(ctx, name)
	return at.id, err
}

func (s *session) Describe(ctx context.Context, name string) (sqlsink.Table, error) {
	at, err := s.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	found, err := s.table(ctx, at)
	if t, ok := found.(*table); ok && t.common.Ordinary {
		s.schemas.Store(name, t.known)
	}
	return found, err
}

// Recall implements [sqlsink.Recaller].
func (s *session) Recall(name string) sqlsink.Table {
	if known := s.trusted(name); known != nil {
		return &table{known.schema, s, known}
	}
	return nil
}

// trusted returns the table that is remembered under an ID or a user's name for it, unless that was read too long ago.
func (s *session) trusted(key any) *knownTable {
	entry, _ := s.schemas.Load(key)
	if known, ok := entry.(*knownTable); ok && time.Since(known.schema.readAt) < schemaTrusted {
		return known
	}
	return nil
}

// table returns nil if there is no such table.
func (s *session) table(ctx context.Context, at place) (sqlsink.Table, error) {
	if at.oid == "" {
		return nil, nil
	}
	if known := s.trusted(at.id); known != nil && known.schema.place == at {
		return &table{known.schema, s, known}, nil
	}
	read, err := s.readSchema(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}
	remembered := 0
	for range s.schemas.Range {
		remembered++
	}
	if remembered >= maxSchemas {
		s.schemas.Clear()
	}
	known := &knownTable{schema: read}
	s.schemas.Store(at.id, known)
	return &table{read, s, known}, nil
}

func (s *session) CreateOwn(ctx context.Context, name, definitions string) error {
	return s.run(ctx, call{sql: "CREATE TABLE IF NOT EXISTS " + name + " (" + definitions + ")"})
}

func (s *session) Create(ctx context.Context, id sqlsink.TableID, table *etl.Table, definitions string) error {
	for _, c := range table.Columns {
		if err := checkLength(c.Name); err != nil {
			return err
		}
	}
	calls := []call{{sql: "CREATE TABLE " + id.SQL() + " (" + definitions + ")"}}
	if len(table.Key) == 0 {
		// Otherwise no row could be deleted once the table is in a publication.
		calls = append(calls, call{sql: "ALTER TABLE " + id.SQL() + " REPLICA IDENTITY FULL"})
	}
	if err := s.run(ctx, calls...); err != nil || !table.FromHeader {
		return err
	}
	return s.store().RememberHeaderTable(ctx, id.SQL(), id.SQL())
}

func (s *session) AddColumn(ctx context.Context, id sqlsink.TableID, name, typeName, parent string) error {
	if err := checkLength(name); err != nil {
		return err
	}
	if parent != "" {
		typeName += " REFERENCES " + parent
	}
	return s.run(ctx, call{sql: "ALTER TABLE " + id.SQL() + " ADD COLUMN " + sqlsink.Quote(name) + " " + typeName})
}

func (s *session) AddIndex(ctx context.Context, id sqlsink.TableID, column string, unique bool) error {
	if unique {
		return s.run(ctx, call{sql: "ALTER TABLE " + id.SQL() + " ADD UNIQUE (" + sqlsink.Quote(column) + ")"})
	}
	return s.run(ctx, call{sql: "CREATE INDEX ON " + id.SQL() + " (" + sqlsink.Quote(column) + ")"})
}

// Removing lets the planner pass over tables, which here is the right plan.
func (t *table) Removing(ctx context.Context, remove func() error) error {
	was, err := jobstore.Text(ctx, t.session, "SELECT current_setting('enable_seqscan'), set_config('enable_seqscan', 'on', true)")
	if err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	return t.session.run(ctx, call{sql: "SET LOCAL enable_seqscan = " + was})
}

// Estimate goes by the table's statistics and its size now, as the planner does.
func (t *table) Estimate(ctx context.Context) (int64, error) {
	text, err := jobstore.Text(ctx, t.session, `SELECT (reltuples / relpages * pg_relation_size(oid) / current_setting('block_size')::int)::int8
		FROM pg_class WHERE oid = $1::text::oid AND reltuples > 0 AND relpages > 0 AND NOT relhassubclass`, t.place.oid)
	if text == "" {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}
