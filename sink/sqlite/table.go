package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A table is one that exists, as a session found it.
type table struct {
	*schema
	session *session
}

func (t *table) Schema() *sqlsink.Schema { return &t.common }

func (*session) Resolve(_ context.Context, name string) (sqlsink.TableID, error) {
	return inMain(name), sqlsink.CheckName(name)
}

func (s *session) Describe(ctx context.Context, name string) (sqlsink.Table, error) {
	if err := sqlsink.CheckName(name); err != nil {
		return nil, err
	}
	// One transaction, so that the table is not seen half made.
	if err := s.execAll(ctx, "SAVEPOINT flatfeed_describe"); err != nil {
		return nil, err
	}
	found, err := s.schema(ctx, name)
	if err = errors.Join(err, s.execAll(ctx, "RELEASE flatfeed_describe")); err != nil || found == nil {
		return nil, err
	}
	return &table{found, s}, nil
}

func (s *session) CreateOwn(ctx context.Context, name, definitions string) error {
	options := ""
	if name == "flatfeed_ledger" || name == "flatfeed_state" {
		options = " WITHOUT ROWID" // their rows are small
	}
	return s.execAll(ctx, "CREATE TABLE IF NOT EXISTS "+name+" ("+definitions+")"+options)
}

func (s *session) Create(ctx context.Context, id sqlsink.TableID, table *etl.Table, definitions string) error {
	// SQLite keeps a table's text as it was given, so a comment can mark this very table.
	mark := rand.Text()
	if table.FromHeader {
		definitions = " /* flatfeed " + mark + " */" + definitions
	}
	if err := s.execAll(ctx, "CREATE TABLE "+sqlsink.Quote(id.Name)+" ("+definitions+")"); err != nil || !table.FromHeader {
		return err
	}
	return s.store().RememberHeaderTable(ctx, id.Name, mark)
}

func (s *session) AddColumn(ctx context.Context, id sqlsink.TableID, name, typeName, parent string) error {
	if parent != "" {
		typeName += " REFERENCES " + parent
	}
	return s.execAll(ctx, "ALTER TABLE "+id.SQL()+" ADD COLUMN "+sqlsink.Quote(name)+" "+typeName)
}

// AddIndex gives the index a name that no renamed table has kept.
func (s *session) AddIndex(ctx context.Context, id sqlsink.TableID, column string, unique bool) error {
	kind := "INDEX "
	if unique {
		kind = "UNIQUE INDEX "
	}
	name := sqlsink.Quote(id.Name + "_" + column + "_" + strings.ToLower(rand.Text()[:8]))
	return s.execAll(ctx, "CREATE "+kind+name+" ON "+sqlsink.Quote(id.Name)+" ("+sqlsink.Quote(column)+")")
}

// Recheck implements [sqlsink.Rechecker]. The data version changes only when another connection commits.
func (t *table) Recheck(ctx context.Context, name string, check func() error) error {
	s := t.session
	version, err := jobstore.Text(ctx, s, "PRAGMA data_version")
	if err != nil {
		return err
	}
	if version != s.dataVersion {
		s.dataVersion = version
		s.passed = make(map[string]bool)
	}
	name = t.common.ID.SQL() + name
	if s.passed[name] {
		return nil
	}
	err = check()
	s.passed[name] = err == nil && !t.common.HasTriggers
	return err
}

// IndexReferrer implements [sqlsink.Indexer].
func (t *table) IndexReferrer(ctx context.Context, link *sqlsink.Link) (drop func(context.Context) error, err error) {
	name := "flatfeed_" + rand.Text()
	drop = func(ctx context.Context) error { return t.session.execAll(ctx, "DROP INDEX "+name) }
	child := strings.TrimPrefix(link.Child, `"main".`)
	return drop, t.session.execAll(ctx, "CREATE INDEX "+name+" ON "+child+" ("+sqlsink.QuoteAll(link.ChildColumns)+")")
}

// Removing defers the foreign keys of a table that refers to itself, since RESTRICT would refuse a parent whose child is about to go too.
func (t *table) Removing(_ context.Context, remove func() error) error {
	s := t.session
	if !slices.ContainsFunc(t.common.Referrers, func(l *sqlsink.Link) bool { return l.Own }) {
		return remove()
	}
	if err := s.setPragma("defer_foreign_keys", "ON"); err != nil {
		return err
	}
	err := remove()
	if err == nil && s.native != nil && s.native.HasOrphans() {
		err = errors.New("removing rows has fired a trigger that left rows with no parent")
	}
	return errors.Join(err, s.setPragma("defer_foreign_keys", "OFF"))
}
