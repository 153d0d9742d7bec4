package job_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

var force = job.Options{Force: true}

func TestAFileIsSkippedWhileItEqualsTheLastOfItsName(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
	r.feed("t.csv", "a,b\n1,2\n", job.Success)
	record := r.feed("t.csv", "a,b\n1,2\n", job.Skipped)
	assert.Equal(t, job.Stages{Retrieve: job.Skipped, Validation: job.Skipped, Write: job.Skipped}, loads(record)[0].Stages)
	r.feed("t.csv", "a,b\n3,4\n", job.Success)
	r.feed("t.csv", "a,b\n1,2\n", job.Success)
	r.run(job.Success, force)
	assert.Equal(t, []string{"1,2", "3,4", "1,2", "1,2"}, r.rows("t"))
	assert.Equal(t, map[string]int{"t.csv": 5}, r.inbox.fetched(), "once a run, even to be hashed and then loaded")

	r.Name = "another job"
	r.run(job.Success)
}

func TestSizeAndTimeSpareAllButTheNewest(t *testing.T) {
	r := newRig(t, job.File{Regex: `.*\.csv`, Loads: into("t", etl.ReplaceFile)})
	r.inbox.Set("b.csv", "k,v\n1,b\n", noon.Add(-time.Hour))
	r.inbox.Set("z.csv", "k,v\n1,z\n", noon)
	r.run(job.Success)
	r.inbox.fetched()

	r.inbox.Set("a.csv", "k,v\n1,a\n", noon.Add(time.Hour))
	r.inbox.Set("late.csv", "k,v\n1,l\n", noon.Add(-24*time.Hour))
	r.inbox.Set("z.csv", "k,v\n2,z\n", noon)
	assert.Equal(t, []string{"a.csv SUCCESS", "b.csv SKIPPED", "late.csv SUCCESS", "z.csv SUCCESS"}, statuses(r.run(job.Success)))
	assert.Equal(t, map[string]int{"a.csv": 1, "late.csv": 1, "z.csv": 1}, r.inbox.fetched())
	assert.Len(t, r.rows("t"), 4)

	r.After = job.Delete()
	r.run(job.Skipped)
	assert.Len(t, r.inbox.fetched(), 4, "no file is removed unread")
	assert.Empty(t, r.inbox.Names())
}

func TestReplaceSkipsOnlyTheLastToClear(t *testing.T) {
	r := newRig(t, job.File{Name: "a.csv", Loads: into("t", etl.Replace)})
	r.feed("a.csv", "k,v\n1,a\n", job.Success)
	r.run(job.Skipped)

	other := *r
	other.Name, other.Files = "other", []job.File{{Name: "b_$HHmm.csv", Loads: into("t", etl.Replace)}}
	other.put("b_0900.csv", "k,v\n1,early\n")
	other.feed("b_1700.csv", "k,v\n1,late\n", job.Success)
	other.run(job.Skipped)
	other.feed("b_0800.csv", "k,v\n1,earliest\n", job.Success)
	assert.Equal(t, []string{"1,late"}, r.rows("t"))

	r.run(job.Success)
	assert.Equal(t, []string{"1,a"}, r.rows("t"))
}

func TestAFileSentAgainDoesNotDoubleItsRows(t *testing.T) {
	for _, file := range []job.File{{Name: "d_$yyyyMMdd.csv"}, {Regex: `d_\d+\.csv`}} {
		file.Loads = append(into("log", etl.Append), into("people", etl.Append)...)
		r := newRig(t, file)
		r.feed("d_20240101.csv", head+"1,Ada,36\n", job.Success, day(1))
		record := r.feed("d_20240101.csv", head+"1,Ada,36\n2,Ben,41\n", job.Failed, day(1))
		assert.Contains(t, record.Error, "REPLACE_FILE")
		assert.Equal(t, []int{1, 2}, []int{len(r.rows("log")), len(r.rows("people"))}, "a key keeps its own table safe")
		r.run(job.Warning, job.Options{Date: day(1).Date, Force: true})
		assert.Len(t, r.rows("log"), 3)
	}
}

func TestReplaceFileLeavesAnotherJobsRows(t *testing.T) {
	r := newRig(t, job.File{Name: "a.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append, Provenance: etl.Provenances()}}})
	r.feed("a.csv", "k,v\n1,a\n", job.Success)
	r.Name, r.Files[0].Loads[0].Mode = "second", etl.ReplaceFile
	assert.Contains(t, r.run(job.Failed).Error, `"crm"`)
	assert.EqualValues(t, 1, loads(r.run(job.Success, force))[0].Cleared)
	r.feed("a.csv", "k,v\n2,b\n", job.Success)
}

func TestOneFileMayFeedATableTwice(t *testing.T) {
	as := func(header string) job.Load {
		return job.Load{Table: "people", Mode: etl.CreateOrUpdate, Columns: []etl.Column{{Name: "id", From: header}}}
	}
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{as("buyer"), as("seller")}})
	r.feed("t.csv", "buyer,seller\n1,2\n", job.Success)
	assert.Equal(t, []string{"1,,", "2,,"}, r.rows("people"))
	assert.Equal(t, map[string]int{"t.csv": 1}, r.inbox.fetched())
	r.run(job.Skipped)
}

func TestOddNamesHaveTheirOwnEntries(t *testing.T) {
	r := newRig(t, job.File{Regex: `(?s).*`, Loads: into("t", etl.Append)})
	long := strings.Repeat("é", 400)
	for i, name := range []string{"a\xff", "a\xfe", long + "1", long + "2", "a|b", `a\|b`, "it's\n"} {
		r.put(name, fmt.Sprintf("a,b\n1,%d\n", i))
	}
	r.run(job.Success)
	r.run(job.Skipped)
	assert.Len(t, r.rows("t"), 7)
}

func TestARenamedHeader(t *testing.T) {
	for name, test := range map[string]struct {
		second  string
		columns []etl.Column
		want    job.Status
	}{
		"renamed":             {"id,name,years", nil, job.Failed},
		"taken with from":     {"id,name,years", []etl.Column{{Name: "age", From: "years"}}, job.Success},
		"gone":                {"id,name,extra", nil, job.Success},
		"respelled and added": {"ID,Name,AGE,more", nil, job.Success},
		"unused one renamed":  {"id,name,age,other", nil, job.Success},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, upsert("t.csv"))
			r.feed("t.csv", "id,name,age,extra\n1,Ada,36,x\n", job.Success)
			r.Files[0].Loads[0].Columns = test.columns
			second := test.second + "\n2" + strings.Repeat(",5", strings.Count(test.second, ",")) + "\n"
			if record := r.feed("t.csv", second, test.want); test.want == job.Failed {
				assert.Regexp(t, `"age".*"years"`, record.Error)
				assert.Equal(t, "accept_header", record.Setting)
				assert.ErrorIs(t, record.Err, etl.ErrHeader)
				r.run(job.Success, job.Options{AcceptHeader: true})
				r.feed("t.csv", second+"3,6,6\n", job.Success)
			}
		})
	}
}

func TestAFailedParentDoesNotStopItsChild(t *testing.T) {
	r := newRig(t, upsert("people.csv"), job.File{Name: "tickets.csv", Loads: into("tickets", etl.CreateOnly)})
	r.Tables["tickets"] = job.Table{Columns: []etl.Column{{Name: "id", Key: true}, {Name: "who", Type: etl.Integer, References: "people.id"}}}
	r.put("people.csv", "wrong,header\n1,2\n")
	record := r.feed("tickets.csv", "id,who\n10,\n11,1\n", job.Failed)
	assert.Equal(t, []string{"people.csv FAILED", "tickets.csv WARNING"}, statuses(record))
	assert.Equal(t, []string{"id", "name", "age"}, r.db.Table("people").Columns(), "the parent is made, so that the child can refer to it")
	assert.Equal(t, job.Stages{Retrieve: job.Success, Validation: job.Failed, Write: job.Skipped}, loads(record)[0].Stages)
	assert.Equal(t, job.Stages{Retrieve: job.Success, Validation: job.Success, Write: job.Warning}, loads(record)[1].Stages)
}

func TestAFileThatChangesWhileItIsReadIsNotCommitted(t *testing.T) {
	for _, location := range []string{"streamed", "read in place"} {
		r := newRig(t, upsert("t.csv"))
		put := r.put
		if location == "read in place" {
			dir := t.TempDir()
			r.Location, put = source.Dir(dir), func(name, content string) {
				r.clock = r.clock.Add(time.Minute)
				require.NoError(t, os.Chtimes(writeFile(t, dir, name, content), r.clock, r.clock))
			}
		}
		put("t.csv", head+"1,Ada,xx\n2,Ben,41\n")
		// Only its time tells of the change.
		r.Progress = func(job.Progress) { put("t.csv", head+"1,Ada,36\n2,Ben,41\n") }
		record := r.run(job.Failed)
		assert.ErrorIs(t, record.Err, job.ErrChanged, location)
		assert.Equal(t, etl.Retrieve, record.Stage)
		assert.True(t, record.Retryable())
		assert.Empty(t, r.rows("people"))
		assert.Empty(t, r.rejects.Names())
	}
}

func TestARenamedHeaderIsFoundWhateverTheVariables(t *testing.T) {
	period := func(p string) job.Options { return job.Options{Vars: map[string]string{"Period": p}} }
	r := newRig(t, job.File{Name: "{{foreach:item}}_{Period}.csv", ForEach: []string{"north", "south"}, Optional: true, Loads: into("people", etl.CreateOrUpdate)})
	r.put("south_Q1.csv", "id,name,town\n2,Ben,Hove\n")
	r.feed("north_Q1.csv", head+"1,Ada,36\n", job.Success, period("Q1"))
	assert.ErrorIs(t, r.feed("north_Q2.csv", "id,name,years\n1,Ada,37\n", job.Failed, period("Q2")).Err, etl.ErrHeader)
}
