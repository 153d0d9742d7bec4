package postgres

import (
	"context"
	"errors"
	"sync"

	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// A dialect is the way into one database.
type dialect struct {
	acquire func(context.Context) (*session, error)
	schemas sync.Map
}

var syntax = sqlsink.Syntax{
	ColumnType:    typeName,
	PrimaryKey:    "PRIMARY KEY",
	SystemColumns: []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
	DropTemporary: "DROP TABLE",
	Store: jobstore.Dialect{
		KeyType:   `text collate "C"`,
		ValueType: "text",
		// Unlike to_regclass, this sees what was committed while a lock was waited for.
		FindTable: `select 1 from pg_class c join pg_namespace n on n.oid = c.relnamespace
			where relname = $1::text::name and nspname = any(current_schemas(false))`,
		LockFormat: `select pg_advisory_xact_lock(hashtextextended('flatfeed_format', 0))`,
		Upsert:     jobstore.OnConflict,
		// The subquery has each key looked up in the index, whatever the statistics say of the table.
		ReadLedger: `select k, l.value from json_array_elements_text($2::text::json) k,
			lateral (select value from flatfeed_ledger where table_name = $1 and key = k limit 1) l`,
		LedgerName: jobstore.Table.SQL,
		Identify:   identify,
		Mark:       mark,
		// A regclass follows its table through a dump and a restore, and no other.
		HeaderMarkType:  "regclass",
		WriteHeaderMark: "$2::text::regclass",
		ReadHeaderMark:  "mark::oid",
	},
}

func (*dialect) Syntax() *sqlsink.Syntax { return &syntax }

func (d *dialect) Connect(ctx context.Context) (sqlsink.Session, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d *dialect) connect(ctx context.Context) (*session, error) {
	s, err := d.acquire(ctx)
	if err != nil {
		return nil, err
	}
	s.schemas = &d.schemas
	if err := s.inspect(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// mark writes the ledger's entry with no key, which has the oids of the ledger and
// of the table. A restore changes both, and a drop only the second.
func mark(ctx context.Context, db jobstore.DB, t jobstore.Table) error {
	_, err := db.Exec(ctx, `insert into flatfeed_ledger (table_name, key, value)
		values ($1::text, '', 'flatfeed_ledger'::regclass::oid::text || ' ' || $1::text::regclass::oid::text)`+
		jobstore.OnConflict("table_name, key", "value"), t.SQL())
	return err
}

// identify spares a stream of pushes the question while their table's schema is trusted. A push has
// written nothing when it asks, so the mark that it finds has been committed.
func identify(ctx context.Context, db jobstore.DB, t jobstore.Table) (jobstore.Identity, error) {
	loading := db.(*session).loading
	if loading == nil || loading.shared == nil {
		return readIdentity(ctx, db, t)
	}
	if loading.shared.marked.Load() {
		return jobstore.Same, nil
	}
	identity, err := readIdentity(ctx, db, t)
	loading.shared.marked.Store(identity == jobstore.Same)
	return identity, err
}

func readIdentity(ctx context.Context, db jobstore.DB, t jobstore.Table) (jobstore.Identity, error) {
	found, err := jobstore.Text(ctx, db, `select
			case when m.value is null or split_part(m.value, ' ', 1) <> 'flatfeed_ledger'::regclass::oid::text then 'unmarked'
			when split_part(m.value, ' ', 2) = c.oid::text then 'same' else 'remade' end
		from pg_class c join pg_namespace n on n.oid = c.relnamespace
		left join flatfeed_ledger m on m.table_name = $3 and m.key = ''
		where n.nspname = $1 and c.relname = $2`, t.Schema, t.Name, t.SQL())
	return jobstore.Identity(found), err
}
