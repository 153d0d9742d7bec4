package job_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

func TestAfter(t *testing.T) {
	for name, test := range map[string]struct {
		after job.After
		want  []string
	}{
		"rename": {job.Rename(), []string{"in/t.csv.ok20000101020000", "in/t.csv.ok20000101020001"}},
		"move":   {job.Move("/done"), []string{"done/in/t.csv", "done/in/t.csv.ok20000101020000"}},
		"delete": {job.Delete(), nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, upsert("in/t.csv"))
				r.After, r.Zone = test.after, time.FixedZone("east", 2*3600)
				r.feed("in/t.csv", "wrong,header\n1,2\n", job.Failed, day(1))
				assert.Equal(t, []string{"in/t.csv"}, r.inbox.Names())

				r.feed("in/t.csv", head+"1,Ada,x\n", job.Warning, day(1))
				assert.Equal(t, []string{"in/t.csv SKIPPED"}, statuses(r.run(job.Skipped, day(1))))
				r.run(job.Failed, day(2))

				r.feed("in/t.csv", head+"1,Ada,x\n", job.Skipped, day(2))
				r.run(job.Skipped, day(2))
				assert.Equal(t, test.want, r.inbox.Names(), "no file is overwritten")
			})
		})
	}
}

func TestAFileMovedAwayIsKnownByItsPattern(t *testing.T) {
	for _, file := range []job.File{{Name: "t_$yyyyMMddHH.csv"}, {Regex: `t_\d+\.csv`}} {
		file.Loads = into("people", etl.CreateOrUpdate)
		r := newRig(t, file, upsert("u_$yyyyMMdd.csv"))
		r.After = job.Rename()
		r.put("u_20240101.csv", "wrong,header\n1,2\n")
		r.feed("t_2024010109.csv", head+"1,Ada,36\n", job.Failed, day(1))
		record := r.feed("u_20240101.csv", head+"2,Ben,41\n", job.Success, day(1))
		assert.Equal(t, []string{"t_2024010109.csv SKIPPED", "u_20240101.csv SUCCESS"}, statuses(record))
	}
}

func TestAfterWaitsForEveryLoadOfTheFile(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("log", etl.Append)}, upsert("t.csv"))
	r.After = job.Delete()
	r.feed("t.csv", "nr,name\n1,Ada\n", job.Failed)
	assert.Len(t, r.inbox.Names(), 1)

	r.Files[1].Loads[0].Columns = []etl.Column{{Name: "id", From: "nr"}}
	assert.Equal(t, []string{"t.csv SKIPPED", "t.csv SUCCESS"}, statuses(r.run(job.Success)))
	assert.Empty(t, r.inbox.Names())
	assert.Len(t, r.rows("log"), 1)
}

func TestAfterLeavesAFileThatHasChangedSince(t *testing.T) {
	r := newRig(t, upsert("a.csv"), upsert("b.csv"))
	r.After = job.Delete()
	r.Progress = func(p job.Progress) {
		if p.File == "b.csv" {
			r.put("a.csv", head+"3,Cy,5\n")
		}
	}
	r.put("a.csv", head+"1,Ada,36\n")
	record := r.feed("b.csv", head+"2,Ben,41\n", job.Warning)
	assert.Equal(t, []string{"a.csv WARNING", "b.csv SUCCESS"}, statuses(record))
	assert.Equal(t, []string{"a.csv"}, r.inbox.Names())
	r.run(job.Success)
	assert.Len(t, r.rows("people"), 3)
}

func TestAFileMovedAwayIsKnownForEachOfItsDates(t *testing.T) {
	r := newRig(t, upsert("reference.csv"), upsert("d_$yyyyMMdd.csv"))
	r.After = job.Rename()
	for n, name := range []string{"1", "3"} {
		r.put("reference.csv", head+name+",Ada,1\n")
		r.feed("d_2024010"+name+".csv", head+name+",Ada,2\n", job.Success, day(2*n+1))
	}
	r.run(job.Skipped, day(1))
	r.run(job.Failed, day(2))
}

func TestAfterLeavesAFileThatAnotherEntryStillNeeds(t *testing.T) {
	r := newRig(t, job.File{Regex: `a_.*\.csv`, Loads: into("log", etl.Append)}, upsert("a_$yyyyMMdd.csv"), upsert("b_$yyyyMMdd.csv"))
	r.After = job.Delete()
	r.put("a_20240101.csv", head+"1,Ada,36\n")
	r.put("b_20240102.csv", head+"3,Cy,5\n")
	r.feed("a_20240102.csv", head+"2,Ben,41\n", job.Success, day(2))
	assert.Len(t, r.rows("log"), 2)
	assert.Equal(t, []string{"a_20240101.csv"}, r.inbox.Names(), "it has not been in people, since its date is not complete")
}
