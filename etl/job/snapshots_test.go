package job_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/validate"
)

func tenant(name string) job.Options { return job.Options{Vars: map[string]string{"T": name}} }

func tenantRig(t *testing.T, mode etl.Mode) *rig {
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{Table: "t", Mode: mode, Scope: map[string]string{"tenant": "{T}"}}}})
	r.Tables["t"] = job.Table{Key: []string{"tenant", "id"}, Columns: []etl.Column{{Name: "tenant"}, {Name: "id", Type: etl.Integer}, {Name: "name"}}}
	return r
}

func TestTheLedgerGoesByScope(t *testing.T) {
	for _, mode := range []etl.Mode{etl.Sync, etl.Replace} {
		r := tenantRig(t, mode)
		r.feed("t.csv", "id,name\n1,x\n2,y\n", job.Success, tenant("a"))
		assert.Equal(t, "b", r.run(job.Success, tenant("b")).Scope)
		r.run(job.Skipped, tenant("a"))
		r.feed("t.csv", "id,name\n1,x\n", job.Success, tenant("a"))
		assert.ElementsMatch(t, []string{"a,1,x", "b,1,x", "b,2,y"}, r.rows("t"))

		_, err := r.Run(t.Context(), tenant(""))
		assert.ErrorContains(t, err, "scope")
	}
}

func TestTenantsWaitForEachOtherOnlyOverASharedLoad(t *testing.T) {
	for _, sharedLoad := range []bool{false, true} {
		r := tenantRig(t, etl.CreateOrUpdate)
		if sharedLoad {
			r.Files[0].Loads = append(r.Files[0].Loads, into("log", etl.Append)...)
		}
		r.put("t.csv", "id,name\n1,x\n")
		other := r.Job
		r.Observe = func(ctx context.Context, record job.Record) {
			if record.Status == job.Running {
				_, err := other.Run(ctx, job.Options{Vars: tenant("a").Vars, NoWait: true})
				assert.ErrorIs(t, err, job.ErrBusy)
				_, err = other.Run(ctx, job.Options{Vars: tenant("b").Vars, NoWait: true})
				assert.Equal(t, sharedLoad, errors.Is(err, job.ErrBusy))
			}
		}
		r.run(job.Success, tenant("a"))
	}
}

func TestEachDayReplacesItsOwnPartition(t *testing.T) {
	r := newRig(t, job.File{Name: "d_$yyyyMMdd.csv", Loads: []job.Load{{Table: "t", Mode: etl.Replace, Scope: map[string]string{"day": "{{ctx:date}}"}}}})
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "day", Type: etl.Date}, {Name: "n"}}}
	r.feed("d_20240101.csv", "n\na\n", job.Success, day(1))
	r.put("d_20240102.csv", "n\nb\n")
	r.feed("d_20240103.csv", "n\nc\n", job.Success, day(3))
	r.feed("d_20240102.csv", "n\nB\n", job.Success, day(2))
	r.run(job.Skipped, day(3))
	assert.ElementsMatch(t, []string{"2024-01-01,a", "2024-01-02,B", "2024-01-03,c"}, r.rows("t"))
}

func TestSyncHasTheGuardsOfAClearingLoad(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{Table: "people", Mode: etl.Sync, MaxRemoved: etl.AtMost(1)}}})
	r.feed("t.csv", head+"1,a,1\n2,b,1\n3,c,1\n4,d,1\n", job.Success)
	assert.Equal(t, "force", r.run(job.Failed, given("mine.csv", head+"1,a,1\n")).Setting)

	record := r.feed("t.csv", head+"1,a,1\n2,b,1\n3,with,comma,1\n", job.Warning)
	assert.Contains(t, record.Files[0].Error, "remove")
	assert.Len(t, r.rows("people"), 4)

	record = r.feed("t.csv", head+"1,a,1\n", job.Failed)
	assert.ErrorIs(t, record.Err, etl.ErrTooManyRemoved)
	assert.False(t, record.Retryable())
	assert.EqualValues(t, 3, loads(r.run(job.Success, force))[0].Shrank())

	other := *r
	other.Name, other.Files = "other", []job.File{{Name: "u.csv", Loads: into("people", etl.Replace)}}
	other.feed("u.csv", head+"9,z,1\n", job.Success)
	r.run(job.Success)
	assert.Equal(t, []string{"1,a,1"}, r.rows("people"))
}

func TestALoadPassesOnItsRowSettings(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{
		Table: "t", Mode: etl.Sync, OnlyListed: true, Repeats: etl.RepeatsFirst,
		Mark:    &etl.Marking{Column: "gone", Absent: "{{ctx:now}}"},
		Skip:    func(row etl.Row) bool { return row.Get("kind") == "test" },
		Columns: []etl.Column{{Name: "kind", NotStored: true}, {Name: "name", IfEmpty: "{{ctx:year}}"}},
		Checks: []etl.Check{{Column: "name", Warn: true, Func: func(row etl.Row) error {
			if row.Get("name") == "Odd" {
				return errors.New("is Odd")
			}
			return nil
		}}},
	}}})
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "id", Key: true}, {Name: "name"}, {Name: "role"}, {Name: "gone", Type: etl.DateTime}}}
	load := loads(r.feed("t.csv", "id,kind,name,role\n1,,Odd,admin\n1,,Second,\n2,test,x,\n3,,,\n", job.Warning, day(1)))[0]
	assert.Empty(t, cmp.Diff(etl.Counters{Read: 4, Created: 2, Skipped: 2, Warned: 1}, load.Counters()))
	assert.Equal(t, []string{"role"}, load.IgnoredColumns)
	assert.Equal(t, "name", load.WarningCounts[0].Column)
	assert.NotContains(t, load.WarningSamples[0].Detail, "Odd")

	record := r.feed("t.csv", "id,kind,name,role\n3,,,\n", job.Success, day(1))
	assert.Equal(t, "3,2024,,", r.rows("t")[1])
	assert.Contains(t, r.rows("t")[0], "1,Odd,,"+record.StartedAt.Format(time.DateTime))
}

func TestDeleteIgnoresTheTablesRulesButNotItsOwn(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.CreateOnly)})
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "id", Key: true}, {Name: "state", Validate: validate.OneOf("on", "off")}}}
	r.feed("t.csv", "id,state\n1,on\n2,on\n3,on\n", job.Success)
	r.Files[0].Loads[0].Mode = etl.Delete
	r.feed("t.csv", "id,state\n1,whatever\n", job.Success)
	r.Files[0].Loads[0].Columns = []etl.Column{{Name: "state", Validate: validate.OneOf("off")}}
	r.feed("t.csv", "id,state\n2,on\n3,off\n", job.Warning)
	assert.Equal(t, []string{"2,on"}, r.rows("t"))
}

func TestTwoEntriesLoadTwoKindsOfRecordFromOneFile(t *testing.T) {
	kind := func(letter, table string) job.File {
		return job.File{Name: "t.txt", Options: []source.Option{source.OnlyLines("^" + letter), source.NoHeader()}, Loads: into(table, etl.Append)}
	}
	r := newRig(t, kind("H", "t"), kind("D", "t"))
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "kind"}, {Name: "n"}}}
	r.After = job.Delete()
	record := r.feed("t.txt", "H|1\nD|2\nD|3\n", job.Success)
	assert.Equal(t, []int64{2, 1}, []int64{loads(record)[0].SkippedLines, loads(record)[1].SkippedLines})
	assert.Equal(t, []string{"H,1", "D,2", "D,3"}, r.rows("t"))
	assert.Equal(t, map[string]int{"t.txt": 1}, r.inbox.fetched())
	assert.Empty(t, r.inbox.Names())
}

func TestASheetTakesPlaceholders(t *testing.T) {
	var asked []string
	workbook := source.Format{Name: "book", Extensions: []string{"book"}, Stream: func(ctx context.Context, _ io.Reader, s source.Settings) (etl.Reader, error) {
		asked = append(asked, s.Sheet)
		return source.Rows([]string{"a"}, []string{s.Sheet}).Open(ctx)
	}}
	r := newRig(t, job.File{
		Name: "t.book", ForEach: []string{"north", "south"}, Loads: into("t", etl.Append),
		Options: []source.Option{source.Formats(workbook), source.Sheet("{{foreach:item}} $yyyy")},
	})
	r.feed("t.book", "content", job.Success, day(1))
	r.run(job.Skipped, day(1))
	assert.Equal(t, []string{"north 2024", "south 2024"}, asked)
}

func TestAnAtomicJobCommitsADateAsOne(t *testing.T) {
	test := func(t *testing.T, r *rig, count func(table string) int) {
		r.Files = []job.File{{Name: "p.csv", Loads: into("p", etl.Sync)}, {Name: "c.csv", Loads: into("c", etl.Sync)}, {Name: "z.csv", Loads: into("z", etl.Append)}}
		r.Tables["p"] = job.Table{Columns: []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "name"}}}
		r.Tables["c"] = job.Table{Columns: []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "p", Type: etl.Integer, References: "p.id"}}}
		r.Atomic, r.After = true, job.Delete()
		r.put("p.csv", "id,name\n1,a\n2,b\n")
		r.put("z.csv", "a,b\n1,2\n")
		r.feed("c.csv", "id,p\n10,1\n20,2\n", job.Success)

		r.put("p.csv", "id,name\n1,a\n3,c\n4,d\n")
		r.put("z.csv", "a,b\n3,4\n")
		record := r.feed("c.csv", "wrong,header\nx,y\n", job.Failed)
		assert.Equal(t, []string{"p.csv FAILED", "c.csv FAILED", "z.csv FAILED"}, statuses(record))
		assert.ErrorIs(t, record.Err, etl.ErrHeader)
		assert.False(t, record.Retryable())
		assert.Zero(t, loads(record)[0].Written+loads(record)[0].Created)
		assert.Equal(t, []int{2, 2, 1, 3}, []int{count("p"), count("c"), count("z"), len(r.inbox.Names())})

		r.feed("c.csv", "id,p\n10,1\n30,3\n", job.Success, job.Options{DryRun: true})
		assert.EqualValues(t, 1, loads(r.run(job.Success))[0].Removed)
		assert.Equal(t, []int{3, 2, 2, 0}, []int{count("p"), count("c"), count("z"), len(r.inbox.Names())})
	}
	r := newRig(t)
	test(t, r, func(table string) int { return len(r.rows(table)) })
	onEachDatabase(t, func(t *testing.T, d *database) { test(t, d.rig(t), d.count) })
}

func TestTwoSpellingsOfAScopeShareTheLedger(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append, Scope: map[string]string{"shop": "{Shop}"}}}})
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "shop", Type: etl.Integer}, {Name: "a"}, {Name: "b"}}}
	shop := func(spelling string) job.Options { return job.Options{Vars: map[string]string{"Shop": spelling}} }
	r.feed("t.csv", "a,b\nx,y\n", job.Success, shop("01"))
	r.run(job.Skipped, shop("1"))
	r.run(job.Success, shop("2"))
	assert.Equal(t, []string{"1,x,y", "2,x,y"}, r.rows("t"))
}
