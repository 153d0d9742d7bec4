package job_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/transform"
)

func TestRejectFilesAreNamedSafely(t *testing.T) {
	r := newRig(t, job.File{Regex: `.*`, Loads: into("../a.b", etl.Append)})
	r.Name = "../CRM"
	r.put(strings.Repeat("é", 120)+"1.csv", "a,b\n1\n")
	r.feed(strings.Repeat("é", 120)+"2.csv", "a,b\n1\n", job.Warning)
	require.Len(t, r.rejects.Names(), 2)
	assert.Regexp(t, `^___CRM\.[0-9a-f]{12}/é{30}\.___a_b\.[0-9a-f]{16}\.reject\.csv$`, r.rejects.Names()[0])
}

func TestARetryLeavesOnlyItsOwnRejects(t *testing.T) {
	for _, layout := range []reject.Layout{reject.Single, reject.PerStage} {
		r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{Table: "people", Mode: etl.CreateOnly, MaxRejects: etl.AtMost(0)}}})
		r.Rejects.Layout = layout
		r.feed("t.csv", head+"1,Ada,36y\n2,Ben,1\n2,Cy,1\n", job.Failed)
		first := r.rejects.Names()
		r.run(job.Failed)
		assert.Equal(t, first, r.rejects.Names())

		r.Files[0].Loads[0] = job.Load{Table: "people", Mode: etl.CreateOrUpdate, Columns: []etl.Column{{Name: "age", Transform: transform.RemoveChars("y")}}}
		assert.ElementsMatch(t, loads(r.run(job.Success))[0].RejectFiles, r.rejects.Names())
	}
}

func TestRejectsOfACommittedLoadAreNotLost(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	const content = head + "1,Ada,36y\n2,Ben,x\n"
	first := loads(r.feed("t.csv", content, job.Warning))[0]
	assert.Equal(t, first.RejectFiles, loads(r.run(job.Warning, force))[0].RejectFiles, "the same rejects take the same name")

	// The attempt gets further with Ada's row, but rolls back.
	load := &r.Files[0].Loads[0]
	load.Columns, load.MaxRejects = []etl.Column{{Name: "age", Transform: transform.RemoveChars("y")}}, etl.AtMost(0)
	r.run(job.Failed, force)
	assert.Contains(t, r.rejectFile(first), "Ada")

	load.MaxRejects = etl.Limit{}
	second := loads(r.run(job.Warning, force))[0]
	assert.Equal(t, second.RejectFiles, r.rejects.Names(), "now that Ada is in, her reject would load her twice")

	r.feed("t.csv", head+"3,Cy,x\n", job.Warning)
	r.feed("t.csv", content, job.Warning)
	assert.Len(t, r.rejects.Names(), 3, "no run overwrites another's")
}

func TestACorrectedRejectFileLoadsOnce(t *testing.T) {
	for _, mode := range []etl.Mode{etl.Append, etl.Replace} {
		r := newRig(t, job.File{Name: "d_$yyyyMMdd.csv", Loads: into("t", mode)})
		r.Tables["t"] = job.Table{Columns: people.Columns}
		record := r.feed("d_20240101.csv", head+"1,Ada,36\n2,Ben,BAD\n", job.Warning, day(1))
		r.feed("d_20240101.csv", strings.Replace(r.rejectFile(loads(record)[0]), "BAD", "41", 1), job.Success, day(1))
		r.run(job.Skipped, day(1))
		assert.Equal(t, []string{"1,Ada,36", "2,Ben,41"}, r.rows("t"))
	}
}

func TestKeepRemovesOnlyTheJobsOwnOldFiles(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.Rejects.Keep = time.Hour
	stay := []string{"crm/notes.csv", "crm/t.people.1111111111111111.reject.csv", "crm2/t.people.0123456789abcdef.reject.csv"}
	for _, name := range append(stay, "crm/t.people.0123456789abcdef.convertreject.csv") {
		r.rejects.Set(name, "x", noon)
	}
	r.rejects.Set(stay[1], "x", time.Now())
	r.feed("t.csv", head+"1,Ada,36\n", job.Success, job.Options{DryRun: true})
	assert.Len(t, r.rejects.Names(), 4)
	r.run(job.Success)
	assert.Equal(t, stay, r.rejects.Names())
}

func TestOpenRejects(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	record := r.feed("t.csv", head+"1,Ada,x\n", job.Warning)
	name := loads(record)[0].RejectFiles[0]
	file, err := r.OpenRejects(t.Context(), record, name)
	require.NoError(t, err)
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Contains(t, string(content), "1,Ada,x")

	r.rejects.Set("other.csv", "x", noon)
	require.NoError(t, r.rejects.Remove(t.Context(), name))
	for _, name := range []string{name, "other.csv"} {
		_, err = r.OpenRejects(t.Context(), record, name)
		assert.ErrorIs(t, err, job.ErrNotFound)
	}
}

func TestOnlyTheJobsAbandonedFilesAreSwept(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	stay := []string{"crm/.flatfeed-NEW.tmp", "crm/mine.tmp", "crm/t.people.1111111111111111.reject.csv", "crm2/.flatfeed-OLD.tmp"}
	for _, name := range append(stay, "crm/.flatfeed-OLD.tmp") {
		r.rejects.Set(name, "x", noon)
	}
	r.rejects.Set(stay[0], "a push is writing this", time.Now())
	written := loads(r.feed("t.csv", head+"1,Ada,x\n", job.Warning))[0].RejectFiles
	assert.ElementsMatch(t, append(stay, written...), r.rejects.Names())
}
