package job_test

import (
	"fmt"
	"io"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/xlsx"
	"github.com/flatfeed/flatfeed/transform"
)

// corrected returns the options that load a load's reject file with a word replaced.
func (r *rig) corrected(load job.LoadRecord, pairs ...string) job.Options {
	return given(path.Base(load.RejectFiles[0]), strings.NewReplacer(pairs...).Replace(r.rejectFile(load)))
}

func stampedRig(t *testing.T, name string, mode etl.Mode) *rig {
	r := newRig(t, job.File{Name: name, Loads: []job.Load{{Table: "t", Mode: mode, Columns: []etl.Column{
		{Name: "day", Value: "{{ctx:date}}"}, {Name: "site", Value: "{Site}"},
	}}}})
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "day"}, {Name: "site"}, {Name: "n", Type: etl.Integer}}}
	return r
}

func at(site string, n int) job.Options {
	return job.Options{Date: day(n).Date, Vars: map[string]string{"Site": site}}
}

func TestACorrectedRejectFileKeepsItsDateAndVariables(t *testing.T) {
	r := stampedRig(t, "t.csv", etl.Append)
	load := loads(r.feed("t.csv", "n\n1\nBAD\nWORSE\n", job.Warning, at("north", 1)))[0]
	record := r.run(job.Warning, r.corrected(load, "BAD", "2"))
	assert.Equal(t, "2024-01-01", record.Date)

	again := r.corrected(loads(record)[0], "WORSE", "3")
	content, err := io.ReadAll(again.Input.Content)
	require.NoError(t, err)
	r.feed("t.csv", string(content), job.Success, at("south", 9))
	assert.Equal(t, []string{"2024-01-01,north,1", "2024-01-01,north,2", "2024-01-01,north,3"}, r.rows("t"), "also in the location, and when rejected twice")
}

func TestARejectFileMendedInTwoRoundsDoublesNoRow(t *testing.T) {
	r := stampedRig(t, "t.csv", etl.Append)
	for n := 1; n <= 2; n++ {
		load := loads(r.feed("t.csv", fmt.Sprintf("n\nBAD\nWORSE\n%d\n", n), job.Warning, at("x", 1)))[0]
		r.run(job.Warning, r.corrected(load, "BAD", "5"))
		r.run(job.Success, r.corrected(load, "BAD", "5", "WORSE", "5"))
		assert.Len(t, r.rows("t"), 3*n, "the same rows of another delivery are no repeats")
	}
}

func TestCorrectedRowsGoWhenTheirFileIsReplaced(t *testing.T) {
	r := stampedRig(t, "t.csv", etl.ReplaceFile)
	load := loads(r.feed("t.csv", "n\n1\nBAD\n", job.Warning, at("x", 1)))[0]
	r.run(job.Success, r.corrected(load, "BAD", "2"))
	r.feed("t.csv", "n\n1\n2\n", job.Success, at("x", 1))
	assert.Len(t, r.rows("t"), 2)
}

func TestARejectFileStaysInItsScope(t *testing.T) {
	r := tenantRig(t, etl.CreateOrUpdate)
	load := loads(r.feed("t.csv", "id,name\n1,x\nBAD,y\n", job.Warning, tenant("a")))[0]
	options := r.corrected(load, "BAD", "2")
	options.Vars = tenant("b").Vars
	assert.Contains(t, r.run(job.Failed, options).Error, "another table or scope")
	r.run(job.Success, r.corrected(load, "BAD", "2"))
	assert.Equal(t, []string{"a,1,x", "a,2,y"}, r.rows("t"))
}

func TestRejectsAsAWorkbookLoadAgain(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.Rejects.Format = xlsx.Rejects()
	r.Files[0].Options = []source.Option{source.Formats(xlsx.Format)}
	load := loads(r.feed("t.csv", head+"1,Ada,old\n2,Ben,41\n", job.Warning, day(1)))[0]
	require.True(t, strings.HasSuffix(load.RejectFiles[0], ".xlsx"))

	r.Files[0].Loads[0].Columns = []etl.Column{{Name: "age", Transform: transform.Replace("old", "99")}}
	assert.Equal(t, "2024-01-01", r.run(job.Success, r.corrected(load)).Date)
	assert.Equal(t, []string{"2,Ben,41", "1,Ada,99"}, r.rows("people"))
}

func TestARejectFileFindsItsEntryAmongTwoOfOneName(t *testing.T) {
	kind := func(letter string) job.File {
		return job.File{Name: "t.txt", Options: []source.Option{source.OnlyLines("^" + letter), source.NoHeader()}, Loads: into("t", etl.Append)}
	}
	r := newRig(t, kind("H"), kind("D"))
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "kind"}, {Name: "n", Type: etl.Integer}}}
	r.Files[1].Loads[0].Columns = []etl.Column{{Name: "kind", Transform: transform.Lower()}}
	record := r.feed("t.txt", "H|1\nD|2\nD|BAD\n", job.Warning)
	r.run(job.Success, r.corrected(loads(record)[1], "BAD", "3"))
	assert.Equal(t, []string{"H,1", "d,2", "d,3"}, r.rows("t"))
}
