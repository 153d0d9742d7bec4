package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/mysql"
)

var id = etl.Column{Name: "id", Type: etl.Integer, Key: true}

// columns lists those of the user's tables, as table.column.
func (db database) columns(t testing.TB) []string {
	return db.Rows(t, `select concat(table_name, '.', column_name) from information_schema.columns
		where table_schema = database() and table_name not like 'flatfeed\_%' order by table_name, ordinal_position`)
}

func (db database) into(sink etl.Sink, mode etl.Mode, text string, columns ...etl.Column) etl.Pipeline {
	p := db.Pipeline(mode, text, columns...)
	p.Sink = sink
	return p
}

func failing(p etl.Pipeline) etl.Pipeline {
	p.BeforeCommit = func(context.Context, etl.Tx, etl.Result) error { return assert.AnError }
	return p
}

func run(t *testing.T, p etl.Pipeline) error {
	_, err := p.Run(t.Context())
	return err
}

func isTemporary(err error) bool {
	temporary, ok := errors.AsType[interface {
		error
		Temporary() bool
	}](err)
	return ok && temporary.Temporary()
}

func TestURL(t *testing.T) {
	for _, address := range []string{
		"mysql://u:se/cret@host/db", "mysql://u:1/secret@host/db", "mysql://u:1#secret@host/db", "mysql://u:secret@host", "mysql:secret",
		"mysql://u:secret@host/db?timeout=secret", "mysql://u:secret@host/db?allowAllFiles=true", "mysql://u:secret@host/db?ca_file=mysql.go",
	} {
		_, err := mysql.URL(address)
		require.Error(t, err, address)
		require.NotContains(t, err.Error(), "cret")
	}
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		address := s.url(t)
		address.Path = db.name
		destination, err := mysql.URL(address.String())
		require.NoError(t, err)
		db.Destination = destination
		require.Equal(t, "created 1", dbtest.Summary(t, db.into(db.Connect(t, etl.Exclusive).Table(db.name+".`t`"), etl.Append, "a\n1\n")))
		require.Equal(t, []string{"1"}, db.Rows(t, "select a from t"))
	})
}

func TestOnlyInnoDBIsLoaded(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (a int) engine = MyISAM; create table i (a int); create view v as select * from i")
		require.ErrorContains(t, run(t, db.Pipeline(etl.Append, "a\n1\n")), "MyISAM")
		require.ErrorContains(t, run(t, db.into(db.Table("v"), etl.Append, "a\n1\n")), "a view")
		require.Empty(t, db.Rows(t, "select a from t union all select a from i"))
	})
}

func TestOneConnectionIsEnoughAndIsLeftAsItWas(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		db.pool.SetMaxOpenConns(1)
		own := dbtest.DB{SQL: db.pool}
		const settings = "select connection_id(), @@sql_mode, @@time_zone, @@character_set_client, @@character_set_connection, @@collation_connection, @@character_set_results, @@autocommit, @@foreign_key_checks, @@sql_select_limit, @@lock_wait_timeout"
		before := own.Rows(t, settings)
		db.Exec(t, "create table stamped (at timestamp)")
		dbtest.Summary(t, db.into(db.Table("stamped"), etl.Append, "at\n2024-01-01\n"))
		db.Load(t, etl.Append, "a\n1\n")
		db.Load(t, etl.Append, "a,b\n1,2\n")
		require.ErrorIs(t, run(t, failing(db.Pipeline(etl.Append, "c\n1\n"))), assert.AnError)
		require.Equal(t, before, own.Rows(t, settings))
		require.Equal(t, []string{"stamped.at", "t.a", "t.b"}, db.columns(t))
	})
}

func TestCallersTransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (id int primary key, n int); insert into t values (1, 1), (2, 1)")
		tx, err := db.pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer tx.Rollback() //nolint:errcheck // it fails only once the transaction has ended
		var n int
		require.NoError(t, tx.QueryRow("select count(*) from t").Scan(&n))
		// The transaction's snapshot does not have this.
		db.Exec(t, "update t set n = 2")

		sink := mysql.Table(tx, "t")
		require.Equal(t, "created 1; updated 2", dbtest.Summary(t, db.into(sink, etl.CreateOrUpdate, "id,n\n1,1\n2,1\n3,1\n")))
		require.ErrorIs(t, run(t, failing(db.into(sink, etl.Replace, "id,n\n4,1\n"))), assert.AnError)
		require.ErrorContains(t, run(t, db.into(mysql.Table(tx, "other"), etl.Append, "id\n1\n", id)), "would commit")
		require.Equal(t, "created 1; unchanged 2; removed 1", dbtest.Summary(t, db.into(sink, etl.Sync, "id,n\n1,1\n3,1\n5,1\n")))
		require.Equal(t, []string{"1|2", "2|2"}, db.Rows(t, "select * from t"))
		require.NoError(t, tx.Commit())
		require.Equal(t, []string{"1|1", "3|1", "5|1"}, db.Rows(t, "select * from t"))
	})
}

func TestClearingSeesChildrenThatAreHiddenOrNew(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (id int primary key); insert into t values (1)")
		db.Exec(t, "create table c (t int, foreign key (t) references t (id) on delete cascade)")
		tx, err := db.pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer tx.Rollback() //nolint:errcheck // it fails only once the transaction has ended
		var n int
		require.NoError(t, tx.QueryRow("select count(*) from t").Scan(&n))
		db.Exec(t, "insert into t values (2); insert into c values (2)")
		require.ErrorContains(t, run(t, db.into(mysql.Table(tx, "t"), etl.Replace, "id\n3\n")), "never cascades")
		require.NoError(t, tx.Rollback())

		sink := mysql.Table(db.limitedPool(t, s, "select, insert, update, delete on t"), "t")
		require.ErrorContains(t, run(t, db.into(sink, etl.Replace, "id\n3\n")), "cannot see")
		require.Equal(t, "created 1; unchanged 1", dbtest.Summary(t, db.into(sink, etl.CreateOrUpdate, "id\n2\n3\n")))
		require.Equal(t, []string{"2"}, db.Rows(t, "select t from c"))
	})
}

// limitedPool connects as a new user who has only some rights.
func (db database) limitedPool(t *testing.T, s server, rights ...string) *sql.DB {
	config := s.config(t, db.name, "")
	config.User = db.name
	config.Passwd = ""
	// MariaDB may have a user with no name on localhost, who would come before one on any host.
	users := fmt.Sprintf("%s@'%%', %[1]s@localhost", db.name)
	db.Exec(t, "create user "+users)
	t.Cleanup(func() {
		_, err := db.SQL.Exec("drop user " + users)
		assert.NoError(t, err)
	})
	for _, right := range rights {
		db.Exec(t, "grant "+right+" to "+users)
	}
	connector, err := gomysql.NewConnector(config)
	require.NoError(t, err)
	return connect(t, connector)
}

func TestClearingNeverCascadesIntoAHiddenDatabase(t *testing.T) {
	for _, rights := range [][]string{{"all on *"}, {"all on *", "process on *.*"}} {
		t.Run(strings.Join(rights, ", "), func(t *testing.T) {
			onBoth(t, func(t *testing.T, s server) {
				db := s.create(t, "")
				hidden := s.create(t, "")
				db.Exec(t, `create table "é t" (id int primary key); insert into "é t" values (1); create table free (id int primary key)`)
				hidden.Exec(t, "create table c (t int, foreign key (t) references "+db.name+`."é t" (id) on delete cascade); insert into c values (1)`)
				pool := db.limitedPool(t, s, rights...)
				require.ErrorContains(t, run(t, db.into(mysql.Table(pool, "é t"), etl.Replace, "id\n2\n")), "cannot see")
				require.Equal(t, []string{"1"}, hidden.Rows(t, "select t from c"))

				err := run(t, db.into(mysql.Table(pool, "free"), etl.Replace, "id\n2\n"))
				if s.isMariaDB() && len(rights) == 1 {
					require.ErrorContains(t, err, "PROCESS")
				} else {
					require.NoError(t, err)
				}
			})
		})
	}
}

// The trigger changes what the first row stores, so that the second is an update after all.
func TestTriggersCountForAUserWhoCannotSeeThem(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (id int primary key, v varchar(9)); create trigger i before insert on t for each row set new.v = 'new'")
		sink := mysql.Table(db.limitedPool(t, s, "select, insert, update on t"), "t")
		require.Equal(t, "created 1; updated 1", dbtest.Summary(t, db.into(sink, etl.CreateOrUpdate, "id,v\n1,a\n1,a\n")))
		require.Equal(t, []string{"1|a"}, db.Rows(t, "select * from t"))
	})
}

// A staging table is emptied by its reader, and its files must not load again.
func TestTheLedgerOutlastsAnEmptiedOrAlteredTable(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (id int auto_increment primary key, a int)")
		conn := db.Connect(t, etl.Exclusive)
		p := db.into(conn.Table("t"), etl.Append, "a\n1\n")
		p.BeforeCommit = func(ctx context.Context, tx etl.Tx, _ etl.Result) error {
			return tx.(etl.LedgerTx).WriteLedger(ctx, []etl.LedgerEntry{{Key: "k", Value: "1"}})
		}
		dbtest.Summary(t, p)
		for _, change := range []string{"delete from t; alter table t add index (a)", "truncate t"} {
			db.Exec(t, change)
			dry := p
			dry.DryRun = true
			dbtest.Summary(t, dry)
			entries, err := conn.(etl.Ledger).ReadLedger(t.Context(), "t", []string{"k"})
			require.NoError(t, err)
			require.Len(t, entries, 1, change)
			dbtest.Summary(t, p)
		}
	})
}

func TestFailedLoadsAndDryRunsLeaveTheSchemaAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		dry := db.Pipeline(etl.Append, "a\n1\n")
		dry.DryRun = true
		require.Equal(t, "created 1", dbtest.Summary(t, dry))
		require.Empty(t, db.Rows(t, "show tables"))
		require.ErrorIs(t, run(t, failing(db.Pipeline(etl.Append, "id\n1\n", id))), assert.AnError)
		require.Empty(t, db.Rows(t, "show tables"))

		upsert := func(sink etl.Sink, text string) etl.Pipeline {
			p := db.into(sink, etl.CreateOrUpdate, text, id)
			p.KeepUnlisted = true
			return p
		}
		dbtest.Summary(t, upsert(db.Table("t"), "id,a\n1,1\n"))
		db.Exec(t, "create table counted (id int auto_increment primary key) auto_increment = 7")
		conn := db.Connect(t, etl.DryRun)
		require.Equal(t, "created 1", dbtest.Summary(t, upsert(conn.Table("t"), "id,a\n2,1\n")))
		require.Equal(t, "updated 1; unchanged 1", dbtest.Summary(t, upsert(conn.Table("t"), "id,a,b\n1,1,1\n2,1,\n")))
		require.ErrorIs(t, run(t, failing(upsert(conn.Table("t"), "id,c\n3,1\n"))), assert.AnError)
		require.Equal(t, "created 1; unchanged 2", dbtest.Summary(t, upsert(conn.Table("t"), "id,b,c\n1,1,\n2,,\n3,,\n")))
		require.Equal(t, "deleted 2", dbtest.Summary(t, db.into(conn.Table("t"), etl.Delete, "id\n1\n2\n")))
		require.Equal(t, "created 1", dbtest.Summary(t, db.into(conn.Table("counted"), etl.Append, "id\n2147483647\n")))
		require.NoError(t, conn.Close())
		require.Equal(t, []string{"counted.id", "t.id", "t.a"}, db.columns(t))
		db.Exec(t, "insert into counted values ()")
		require.Equal(t, []string{"7", "1"}, db.Rows(t, "select id from counted union all select id from t"))
	})
}

// A child is made while the transaction holds its parent, so its foreign key must wait for the end.
func TestRelatedTablesAreMadeInOneTransaction(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		loads := func(conn etl.Conn) {
			columns := []etl.Column{id, {Name: "p", Type: etl.Integer, References: "p.id"}, {Name: "up", Type: etl.Integer, References: "t.id"}}
			dbtest.Summary(t, db.into(conn.Table("p"), etl.Append, "id\n1\n2\n", id))
			require.Equal(t, "created 3; 3 UNKNOWN_REFERENCE p; 4 UNKNOWN_REFERENCE up",
				dbtest.Summary(t, db.into(conn.Table("t"), etl.Append, "id,p,up\n1,1,1\n2,3,\n3,1,4\n4,1,1\n5,,4\n", columns...)))
			require.Equal(t, "deleted 1; 2 CONSTRAINT_VIOLATION", dbtest.Summary(t, db.into(conn.Table("p"), etl.Delete, "id\n1\n2\n")))
			require.Equal(t, "deleted 2; 2 CONSTRAINT_VIOLATION", dbtest.Summary(t, db.into(conn.Table("t"), etl.Delete, "id\n4\n5\n4\n")))
			require.ErrorContains(t, run(t, db.into(conn.Table("p"), etl.Replace, "id\n9\n")), "never cascades")
		}
		dry := db.Connect(t, etl.DryRun)
		loads(dry)
		require.NoError(t, dry.Close())
		conn := db.Connect(t, etl.Exclusive)
		for _, end := range []error{assert.AnError, nil} {
			require.Empty(t, db.columns(t))
			require.ErrorIs(t, conn.(etl.Transactor).Atomically(t.Context(), func() error {
				loads(conn)
				return end
			}), end)
		}
		_, err := db.SQL.Exec("insert into t values (9, 9, null)")
		require.ErrorContains(t, err, "foreign key")
		require.Empty(t, db.Rows(t, "select 1 from information_schema.tables where table_schema = database() and table_comment like '%unfinished%'"))
	})
}

// syncThen is an atomic job whose SYNC of t removes rows only after a further load.
func (db database) syncThen(t *testing.T, text string, further func(etl.Conn) etl.Pipeline) error {
	conn := db.Connect(t, etl.Exclusive)
	return conn.(etl.Transactor).Atomically(t.Context(), func() error {
		var removal etl.Removal
		p := db.into(conn.Table("t"), etl.Sync, text)
		p.DeferRemoval = func(r etl.Removal) { removal = r }
		dbtest.Summary(t, p)
		dbtest.Summary(t, further(conn))
		return removal.Apply(t.Context())
	})
}

func TestADeferredRemovalReadsItsKeysInUTC(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		db.Exec(t, "create table t (at timestamp default '2000-01-01' primary key); insert into t values ('2024-01-01 00:00'), ('2024-01-01 05:30')")
		other := func(conn etl.Conn) etl.Pipeline { return db.into(conn.Table("other"), etl.Append, "a\n1\n") }
		require.NoError(t, db.syncThen(t, "at\n2024-01-01\n", other))
		require.Equal(t, []string{"2024-01-01 00:00:00"}, db.Rows(t, "select concat(at) from t"))
	})
}

func TestADeferredRemovalLeavesNoOrphanInANewChild(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		db.Exec(t, "create table t (id bigint primary key); insert into t values (1), (2)")
		child := func(conn etl.Conn) etl.Pipeline {
			return db.into(conn.Table("c"), etl.Append, "t\n2\n", etl.Column{Name: "t", Type: etl.Integer, References: "t.id"})
		}
		require.ErrorContains(t, db.syncThen(t, "id\n1\n", child), "were then removed")
		require.Equal(t, []string{"1", "2"}, db.Rows(t, "select id from t"))
	})
}

// A stand-in has no foreign keys, and this one is not to the table's key.
func TestADryRunChecksReferencesToAUniqueColumn(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		p := db.Pipeline(etl.CreateOrUpdate, "id,code,up\n1,a,a\n2,b,c\n3,c,a\n4,d,c\n4,e,c\n5,f,d\n", id, etl.Column{Name: "code", Unique: true}, etl.Column{Name: "up", References: "t.code"})
		for _, p.DryRun = range []bool{true, false} {
			require.Equal(t, "created 3; updated 1; 3 UNKNOWN_REFERENCE up; 7 UNKNOWN_REFERENCE up", dbtest.Summary(t, p))
		}
	})
}

func TestAtomicLoadsAddColumns(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, careless)
		db.Load(t, etl.Append, "a\n1\n")
		conn := db.Connect(t, etl.Exclusive)
		atomically := func(texts ...string) error {
			return conn.(etl.Transactor).Atomically(t.Context(), func() (err error) {
				for _, text := range texts {
					err = errors.Join(err, run(t, db.into(conn.Table("t"), etl.Append, text)))
				}
				return err
			})
		}
		require.ErrorContains(t, atomically("a,b\n2,2\n", "a,c\n3,3\n"), "first run ALTER TABLE `t` ADD `c` longtext")
		require.Equal(t, []string{"t.a"}, db.columns(t))
		db.Exec(t, "ALTER TABLE `t` ADD `c` longtext")
		require.NoError(t, atomically("a,b\n2,2\n", "a,c\n3,3\n"))
		require.Equal(t, []string{"1||", "2||2", "3|3|"}, db.Rows(t, "select * from t"))
	})
}

// InnoDB ends the whole transaction, after which a dry run's next load would be committed.
func TestNothingIsWrittenAfterADeadlock(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (id int primary key, n int); create table heavy (n int); insert into t values (1, 0), (2, 0)")
		conn := db.Connect(t, etl.DryRun)
		dbtest.Summary(t, db.into(conn.Table("t"), etl.UpdateOnly, "id,n\n1,1\n"))
		other, err := db.pool.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer other.Rollback() //nolint:errcheck // it fails only once the transaction has ended
		// The transaction that has written less is the one to be ended.
		for _, statement := range []string{"insert into heavy values (0)" + strings.Repeat(", (0)", 100), "update t set n = 2 where id = 2"} {
			_, err := other.Exec(statement)
			require.NoError(t, err)
		}
		var waiting sync.WaitGroup
		waiting.Go(func() {
			_, err := other.Exec("update t set n = 2 where id = 1")
			assert.NoError(t, errors.Join(err, other.Commit()))
		})
		err = run(t, db.into(conn.Table("t"), etl.UpdateOnly, "id,n\n2,1\n"))
		require.True(t, isTemporary(err), err)
		waiting.Wait()
		require.ErrorContains(t, run(t, db.into(conn.Table("t"), etl.Append, "id,n\n3,1\n")), "rolled back")
		require.NoError(t, conn.Close())
		require.Equal(t, []string{"1|2", "2|2"}, db.Rows(t, "select * from t"))
	})
}

func TestScopesLoadSideBySide(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (tenant int, id int, n int, primary key (tenant, id)); insert into t values (1, 1, 0), (1, 2, 0), (1, 3, 0), (2, 1, 0), (2, 2, 0), (2, 3, 0)")
		syncing := func(tenant etl.Value) etl.Pipeline {
			p := db.Pipeline(etl.Sync, "id,n\n1,1\n2,1\n4,1\n")
			p.Scope = map[string]etl.Value{"tenant": tenant}
			return p
		}
		stalled := syncing("1")
		stalled.BeforeCommit = func(context.Context, etl.Tx, etl.Result) error {
			assert.Equal(t, "created 1; updated 2; removed 1", dbtest.Summary(t, syncing("2")))
			for _, waiter := range []etl.Pipeline{syncing("1"), db.Pipeline(etl.Append, "tenant,id\n3,1\n")} {
				ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
				_, err := waiter.Run(ctx)
				cancel()
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			}
			return nil
		}
		dbtest.Summary(t, stalled)
		require.Equal(t, []string{"1|1", "1|2", "1|4", "2|1", "2|2", "2|4"}, db.Rows(t, "select tenant, id from t order by 1, 2"))
	})
}

// Keys this long do not fit one statement, and each has a second spelling far behind it.
func TestLongKeysUnderACollation(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		db.Exec(t, "create table t (k varchar(700) collate utf8mb4_general_ci primary key, n int)")
		key := func(i int) string { return fmt.Sprint(strings.Repeat(`\`, 600), i%300, "aA"[i/301:][:1]) }
		db.Load(t, etl.Append, dbtest.Lines("k,n", 300, func(i int) string { return key(i) + ",0" }))
		p := db.Pipeline(etl.Delete, dbtest.Lines("k,n", 600, func(i int) string { return key(i) + ",0" }))
		p.ChunkSize = 1 << 20
		result, err := p.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, "read 600, deleted 300, rejected 300", result.String())
	})
}
