package job_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

func TestMissedDaysAreMadeUpInOrder(t *testing.T) {
	for name, pattern := range map[string][2]string{
		"in the name":   {"d_$ddMMyyyy.csv", "d_%02d012024.csv"},
		"in a regex":    {`d_{{ctx:date}}\.\w+`, "d_2024-01-%02d.csv"},
		"in the folder": {"$yyyy/$MMdd/d.csv", "2024/01%02d/d.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			of := func(n int) string { return fmt.Sprintf(pattern[1], n) }
			r := newRig(t, upsert(pattern[0]))
			if file := &r.Files[0]; name == "in a regex" {
				file.Name, file.Regex = "", file.Name
			}
			r.put(of(1), head+"9,before the first,1\n")
			r.feed(of(2), head+"1,day 2,1\n", job.Success, day(2))
			r.put(of(5), head+"1,day 5,1\n")
			r.put(of(3), head+"1,day 3,1\n2,day 3,1\n")

			record := r.run(job.Failed, day(6))
			assert.Equal(t, []string{of(3) + " SUCCESS", of(5) + " SUCCESS"}, statuses(record)[:2])
			assert.ErrorIs(t, record.Err, job.ErrMissing)
			assert.Equal(t, []string{"1,day 5,1", "2,day 3,1"}, r.rows("people"))

			r.put(of(4), head+"1,day 4,1\n")
			record = r.feed(of(6), head+"3,day 6,1\n", job.Warning, day(6))
			assert.Equal(t, []string{of(4) + " WARNING", of(6) + " SUCCESS"}, statuses(record))
			assert.Regexp(t, "date 2024-01-04.*remove", record.Files[0].Error)
			assert.Equal(t, []string{"date", "2024-01-04"}, []string{record.Files[0].Setting, record.Files[0].Date})

			r.run(job.Warning, job.Options{Scheduled: day(4).Date, Date: day(4).Date})
			assert.Equal(t, "1,day 5,1", r.rows("people")[0], "only a person's date lets it load")
			r.run(job.Success, day(4))
			assert.Equal(t, "1,day 4,1", r.rows("people")[0])
			r.run(job.Skipped, day(6))

			record = r.feed(of(3), head+"1,day 3 again,1\n", job.Warning, day(6))
			assert.Contains(t, record.Files[0].Error, "other content")
		})
	}
}

func TestADateLoadsOnlyWithAllItsRequiredFiles(t *testing.T) {
	optional := upsert("o_$yyyyMMdd.csv")
	optional.Optional = true
	r := newRig(t, upsert("lead.csv"), upsert("a_$yyyyMMdd.csv"), upsert("b_$yyyyMMdd.csv"), optional, upsert("tail.csv"))
	deliver := func(names ...string) {
		for _, name := range names {
			r.put(name+".csv", head+"1,"+name+",1\n")
		}
	}
	deliver("lead", "a_20240101", "tail")
	record := r.run(job.Failed, day(1))
	assert.Equal(t, []string{"lead.csv SKIPPED", "a_20240101.csv SKIPPED", "b_20240101.csv MISSING", "o_20240101.csv MISSING", "tail.csv SKIPPED"}, statuses(record))
	assert.Equal(t, etl.Retrieve, record.Stage)
	assert.False(t, record.Retryable())
	assert.Empty(t, r.inbox.fetched())

	deliver("b_20240101")
	r.run(job.Success, day(1))

	r.put("lead.csv", head+"2,of the second,1\n")
	r.run(job.Failed, day(2))
	assert.Len(t, r.rows("people"), 1, "a file with no date waits for the run date's others")

	deliver("a_20240102", "a_20240103", "b_20240103", "a_20240104", "b_20240104", "o_20240101")
	assert.Equal(t, []string{
		"o_20240101.csv SUCCESS", "lead.csv SUCCESS", "a_20240103.csv SUCCESS", "b_20240103.csv SUCCESS",
		"a_20240104.csv SUCCESS", "b_20240104.csv SUCCESS", "o_20240104.csv MISSING", "tail.csv SKIPPED",
	}, statuses(r.run(job.Success, day(4))))
	assert.Equal(t, "a_20240102.csv WARNING", statuses(r.run(job.Warning, day(4)))[0])
}

func TestADayThatFailsOnItsContentDoesNotStopTheNext(t *testing.T) {
	r := newRig(t, upsert("d_$yyyyMMdd.csv"))
	r.feed("d_20240101.csv", head+"1,a,1\n", job.Success, day(1))
	r.put("d_20240102.csv", "wrong,header\n1,2\n")
	record := r.feed("d_20240103.csv", head+"1,c,1\n", job.Failed, day(3))
	assert.Equal(t, []string{"d_20240102.csv FAILED", "d_20240103.csv SUCCESS"}, statuses(record))
	assert.False(t, record.Retryable())
	r.run(job.Warning, day(3))
}

func TestEachValueOfAVariableHasItsOwnDates(t *testing.T) {
	r := newRig(t, upsert("{Site}_$yyyyMMdd.csv"))
	run := func(site string, n int, want job.Status) {
		options := day(n)
		options.Vars = map[string]string{"Site": site}
		r.run(want, options)
	}
	for _, name := range []string{"n_20240101", "n_20240103", "s_20240101", "s_20240102", "s_20240103"} {
		r.put(name+".csv", head+name[9:]+","+name+",1\n")
	}
	run("n", 1, job.Success)
	run("s", 1, job.Success)
	run("n", 3, job.Success)
	run("s", 3, job.Success)
	assert.Contains(t, r.rows("people"), "2,s_20240102,1")
}

func TestCatchUpFilesAddAndNeverClear(t *testing.T) {
	r := newRig(t, job.File{Name: "c_$yyyyMMdd.csv", CatchUp: true, Loads: into("t", etl.Replace)})
	r.feed("c_20240102.csv", "a,b\n1,x\n", job.Success, day(2))
	r.put("c_20240103.csv", "a,b\n9,x\n")
	catchUp := day(3)
	catchUp.CatchUp = true
	assert.Equal(t, []string{"c_20240102-00.csv SUCCESS"}, statuses(r.feed("c_20240102-00.csv", "a,b\n2,x\n", job.Success, catchUp)))
	r.run(job.Skipped, catchUp)
	r.run(job.Skipped, day(2))
	assert.Equal(t, []string{"1,x", "2,x"}, r.rows("t"))

	record := r.feed("c_20240102-00.csv", "a,b\n2,x\n3,x\n", job.Failed, catchUp)
	assert.Contains(t, record.Error, "twice")
}

func TestLookAndOnly(t *testing.T) {
	a := upsert("a_$yyyyMMdd.csv")
	a.CatchUp = true
	r := newRig(t, a, upsert("b_$yyyyMMdd.csv"))
	look := func() (found []job.Delivery, names []string) {
		found, err := r.Look(t.Context())
		require.NoError(t, err)
		for _, d := range found {
			name := d.Date.Format("01-02")
			for _, file := range d.Files {
				name += " " + file.Name
			}
			names = append(names, name)
		}
		return found, names
	}
	only := func(d job.Delivery) job.Options {
		return job.Options{Date: d.Date, Only: d.Files, CatchUp: d.CatchUp, Quiet: true}
	}

	r.Destination = unopenable{}
	found, _ := look()
	assert.Empty(t, found, "with no files, the destination is left alone")
	r.Destination = r.db

	for _, name := range []string{"a_20240103", "b_20240103", "a_20240102", "a_20240101", "b_20240101", "a_20240102-00"} {
		r.put(name+".csv", head+"1,"+name+",1\n")
	}
	found, names := look()
	assert.Equal(t, []string{"01-01 a_20240101.csv b_20240101.csv", "01-02 a_20240102-00.csv", "01-03 a_20240103.csv b_20240103.csv"}, names)
	assert.Empty(t, r.inbox.fetched())

	assert.Len(t, r.run(job.Success, only(found[0])).Files, 2)
	r.put("b_20240103.csv", head+"1,still coming,1\n")
	r.run(job.Skipped, only(found[2]))
	assert.Len(t, r.history(), 1, "a date with a file that has changed is left for later, without a record")

	found, _ = look()
	assert.Equal(t, []string{"a_20240102-00.csv SUCCESS"}, statuses(r.run(job.Success, only(found[0]))))
	r.run(job.Success, only(found[1]))
	r.put("b_20240102.csv", head)
	_, names = look()
	assert.Equal(t, []string(nil), names, "a date that was left behind fires nothing")
}

func TestAnOldDaySentAgainIsToldByItsContent(t *testing.T) {
	r := newRig(t, upsert("d_$yyyyMMdd.csv"))
	r.feed("d_20240101.csv", head+"1,Ada,1\n", job.Success, day(1))
	r.feed("d_20240102.csv", head+"1,Ada,2\n", job.Success, day(2))
	r.feed("d_20240101.csv", head+"1,Ada,1\n", job.Skipped, day(2))
	record := r.feed("d_20240101.csv", head+"1,Ada,9\n", job.Warning, day(2))
	assert.Contains(t, record.Files[0].Error, "other content")
	assert.Equal(t, []string{"1,Ada,2"}, r.rows("people"))
}

func TestForceAppendsAFileOfAnEarlierDateThatWasSentAgain(t *testing.T) {
	for name, advice := range map[string]string{"d_20240101.csv": "use the mode REPLACE_FILE", "d_20240101-00.csv": "next number"} {
		r := newRig(t, job.File{Name: "d_$yyyyMMdd.csv", CatchUp: true, Optional: true, Loads: into("t", etl.Append)})
		r.feed(name, "a,b\n1,2\n", job.Success, day(1))
		options := day(2)
		assert.Contains(t, r.feed(name, "a,b\n3,4\n", job.Failed, options).Error, advice)
		options.Force = true
		r.run(job.Success, options)
		r.run(job.Skipped, options)
		assert.Equal(t, []string{"1,2", "3,4"}, r.rows("t"))
	}
}
