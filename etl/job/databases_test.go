package job_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
)

// A database is an empty one, with a way in beside the job's.
type database struct {
	etl.Destination
	t testing.TB
	// address is a SQLite file's path or a PostgreSQL URL.
	address string
	sql     *sql.DB
}

func isPostgres(address string) bool { return strings.HasPrefix(address, "postgres") }

func newDatabase(t testing.TB, kind string) *database {
	d := &database{t: t}
	var err error
	if kind == "postgres" {
		d.address = pgtest.SchemaURL(t)
		d.Destination = postgres.Database(pgtest.Connect(t, d.address))
		d.sql, err = sql.Open("pgx", d.address)
	} else {
		d.address = filepath.Join(t.TempDir(), "data.db")
		d.Destination = sqlite.File(d.address)
		d.sql, err = sql.Open("sqlite", d.address+"?_pragma=busy_timeout(30000)")
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.sql.Close()) })
	return d
}

func onEachDatabase(t *testing.T, test func(t *testing.T, d *database)) {
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) { test(t, newDatabase(t, kind)) })
	}
}

func (d *database) exec(statements ...string) {
	for _, statement := range statements {
		_, err := d.sql.Exec(statement)
		require.NoError(d.t, err, statement)
	}
}

// count returns 0 for a table that is not there.
func (d *database) count(table string) (rows int) {
	if err := d.sql.QueryRow("select count(*) from " + table).Scan(&rows); err != nil {
		require.Regexp(d.t, "no such table|does not exist", err)
	}
	return rows
}

func (d *database) rig(t *testing.T, files ...job.File) *rig {
	r := newRig(t, files...)
	r.Destination = d.Destination
	return r
}

func TestTheLedgerGoesWithItsTable(t *testing.T) {
	const create = "create table t (a text, b text)"
	for name, test := range map[string]struct {
		change []string
		want   job.Status
	}{
		"dropped":               {[]string{"drop table t"}, job.Success},
		"dropped and made anew": {[]string{"drop table t", create}, job.Success},
		"emptied":               {[]string{"delete from t", "vacuum"}, job.Skipped},
		"altered":               {[]string{"delete from t", "alter table t add c text"}, job.Skipped},
		"copied by a migration": {[]string{"create table u as select * from t", "drop table t", "alter table u rename to t"}, job.Skipped},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, d *database) {
				r := d.rig(t, job.File{Regex: ".*", Loads: into("t", etl.Append)})
				r.put("1.csv", "a,b\n1,2\n")
				r.feed("2.csv", "a,b\n3,4\n", job.Success)
				for _, statement := range test.change {
					if statement != "vacuum" || !isPostgres(d.address) {
						d.exec(statement)
					}
				}
				assert.Equal(t, []string{"1.csv " + string(test.want), "2.csv " + string(test.want)}, statuses(r.run(test.want)))
				r.run(job.Skipped)
			})
		})
	}
}

func TestOddNamesInADatabase(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, job.File{Regex: `(?s).*`, Loads: into(`it's "T"`, etl.Append)})
		r.Name = `$1 'é"`
		for i, name := range []string{"a\xff", "a\xfe", strings.Repeat("é", 2000), `a\u0000`, "it's\n"} {
			r.put(name, fmt.Sprintf("a,b\n1,%d\n\x00\n", i))
		}
		r.run(job.Warning)
		r.run(job.Skipped)
		assert.Equal(t, 5, d.count(`"it's ""T"""`))
		assert.Len(t, r.history(), 2)
	})
}

func TestJobsMakeTheirOwnTablesTogether(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		var runners sync.WaitGroup
		for i := range 4 {
			r := d.rig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
			r.Name = fmt.Sprint("job", i)
			r.put("t.csv", "a,b\n1,2\n")
			runners.Go(func() {
				for range 2 {
					_, err := r.Run(t.Context(), job.Options{})
					assert.NoError(t, err)
				}
			})
		}
		runners.Wait()
		assert.Equal(t, []int{4, 8, 1}, []int{d.count("t"), d.count("flatfeed_history"), d.count("flatfeed_format")})
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, upsert("t.csv"))
		r.run(job.Failed)
		d.exec("insert into flatfeed_format values (2)")
		assert.Contains(t, r.feed("t.csv", head+"1,Ada,36\n", job.Failed).Error, "newer release")
		assert.Zero(t, d.count("people"))
	})
}

func TestADryRunLeavesADatabaseAsItWas(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		d.exec("create table mine (a text)")
		r := d.rig(t, upsert("people.csv"), job.File{Name: "tickets.csv", Loads: into("tickets", etl.Append)})
		r.Tables["tickets"] = job.Table{Columns: []etl.Column{{Name: "id"}, {Name: "who", Type: etl.Integer, References: "people.id"}}}
		r.put("tickets.csv", "id,who\n10,1\n11,2\n")
		assert.EqualValues(t, 2, loads(r.feed("people.csv", "wrong,header\n1,2\n", job.Failed, job.Options{DryRun: true}))[1].Rejected)
		assert.EqualValues(t, 1, loads(r.feed("people.csv", head+"1,Ada,36\n", job.Warning, job.Options{DryRun: true}))[1].Rejected)
		for _, table := range []string{"people", "tickets", "flatfeed_format"} {
			_, err := d.sql.Exec("select * from " + table)
			assert.Error(t, err, table)
		}
	})
}

func TestRetriedPushesNeverDoubleARow(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
		r.Tables["t"] = job.Table{Columns: people.Columns}
		const clients, keys = 4, 10
		var ids [clients][keys]string
		var pushers sync.WaitGroup
		for client := range clients {
			pushers.Go(func() {
				for key := range keys {
					record, err := r.Push(t.Context(), "t", []byte(`[{"id":1},{"id":"x"}]`), fmt.Sprint(key))
					assert.NoError(t, err)
					ids[client][key] = record.ID
				}
			})
		}
		pushers.Wait()
		for client := range clients {
			assert.Equal(t, ids[0], ids[client])
		}
		assert.Equal(t, []int{keys, keys, keys}, []int{d.count("t"), len(r.history()), len(r.rejects.Names())})
	})
}

func TestNoWaitInADatabase(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, upsert("t.csv"))
		var second error
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		r.Progress = func(job.Progress) { _, second = r.Run(ctx, job.Options{NoWait: true}) }
		r.feed("t.csv", head+"1,Ada,36\n", job.Success, job.Options{NoWait: true})
		assert.ErrorIs(t, second, job.ErrBusy)
	})
}

func TestTheHistoryMakesNoDatabase(t *testing.T) {
	r, path := newRig(t, upsert("t.csv")), filepath.Join(t.TempDir(), "data.db")
	r.Destination = sqlite.File(path)
	assert.Empty(t, r.history())
	_, err := r.Execution(t.Context(), "01a2cf6c-67a7-748b-a828-dcee59f5088e")
	require.ErrorIs(t, err, job.ErrNotFound)
	assert.NoFileExists(t, path)
}

func TestARegexNeverTakesTheJobsDatabase(t *testing.T) {
	r, folder := newRig(t, job.File{Regex: `.*`, Loads: into("t", etl.Append)}), t.TempDir()
	r.Location, r.Destination = source.Dir(folder), sqlite.File(filepath.Join(folder, "data"))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "data-1.csv"), []byte("a,b\n1,2\n"), 0o600))
	assert.Equal(t, []string{"data-1.csv SUCCESS"}, statuses(r.run(job.Success)))
}
