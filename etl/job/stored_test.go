package job_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
)

// The files in testdata/format1 are what version 1 stored for storedJob. They must never be changed or made again.

const (
	storedDay    = head + "1,Ada,36\n2,=Ben,BAD\n"
	storedPush   = `[{"id":9}]`
	storedFolder = "testdata/format1"
)

func storedJob(t *testing.T, destination etl.Destination) *rig {
	r := newRig(t,
		job.File{Name: "d_$yyyyMMdd.csv", Loads: into("people", etl.CreateOrUpdate)},
		job.File{Name: "s|1.csv", Loads: append(into("stock", etl.Replace), into("log", etl.ReplaceFile)...)})
	r.Destination, r.After = destination, job.Delete()
	return r
}

func TestVersion1TablesOpen(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		dump, err := os.ReadFile(filepath.Join(storedFolder, filepath.Base(t.Name())+".sql"))
		require.NoError(t, err)
		d.exec(string(dump))
		r := storedJob(t, d)

		_, err = r.Run(t.Context(), day(3))
		require.ErrorIs(t, err, job.ErrInactive)
		require.NoError(t, r.SetActive(t.Context(), true))
		scheduled, err := r.LastScheduled(t.Context())
		require.NoError(t, err)
		assert.Equal(t, day(3).Date, scheduled)

		history := r.history()
		require.Len(t, history, 3)
		assert.Equal(t, etl.Counters{Read: 2, Created: 1, Rejected: 1}, loads(history[2])[0].Counters())
		pushed, err := r.Push(t.Context(), "people", []byte(storedPush), "k")
		require.NoError(t, err)
		assert.Equal(t, history[0].ID, pushed.ID)

		r.run(job.Skipped, day(3)) // its files were moved away
		r.put("s|1.csv", "a,b\n1,2\n")
		r.feed("d_20240103.csv", storedDay, job.Skipped, day(3))
		r.feed("d_20240102.csv", storedDay, job.Warning, day(3))
		assert.ErrorIs(t, r.feed("d_20240103.csv", "id,name,years\n", job.Failed, day(3)).Err, etl.ErrHeader)

		r.Name, r.Files = "other", []job.File{{Name: "s|1.csv", Loads: into("log", etl.ReplaceFile)}}
		assert.Contains(t, r.feed("s|1.csv", "a,b\n1,2\n", job.Failed).Error, `"crm"`)
	})
}

func TestAVersion1RejectFileLoads(t *testing.T) {
	const name = "d_20240101.people.0123456789abcdef.reject.csv"
	r := storedJob(t, nil)
	r.Destination = r.db
	r.Tables["people"] = job.Table{Columns: []etl.Column{{Name: "id", Key: true}, {Name: "name"}, {Name: "age"}}}
	r.run(job.Success, job.Options{Input: &job.Input{Path: filepath.Join(storedFolder, name)}})
	assert.Equal(t, []string{"2,=Ben,BAD"}, r.rows("people"))
}

func TestAVersion1FolderOpens(t *testing.T) {
	r := storedJob(t, sink.CSVFolder(storedFolder))
	active, err := r.Active(t.Context())
	require.NoError(t, err)
	assert.False(t, active)
	history := r.history()
	require.Len(t, history, 1)
	assert.EqualValues(t, 1, loads(history[0])[0].Created)
}
