package job_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
)

// intoFolder returns a job that replaces t.csv, and the function that reads that file's rows.
func intoFolder(t *testing.T) (*rig, func() []string) {
	r, out := newRig(t, job.File{Name: "d_$yyyyMMdd.csv", CatchUp: true, Loads: into("t", etl.Replace)}), t.TempDir()
	r.Destination, r.Tables["t"] = sink.CSVFolder(out), job.Table{Columns: []etl.Column{{Name: "n", Type: etl.Integer}}}
	return r, func() []string {
		content, err := os.ReadFile(filepath.Join(out, "t.csv"))
		require.NoError(t, err)
		return strings.Fields(string(content))[1:]
	}
}

func TestWithNoLedgerACatchUpFileIsAddedOnce(t *testing.T) {
	r, rows := intoFolder(t)
	catchUp := day(2)
	catchUp.CatchUp = true
	r.feed("d_20240101.csv", "n\n1\n", job.Success, day(1))
	r.feed("d_20240101-00.csv", "n\n2\n", job.Success, job.Options{Date: catchUp.Date, CatchUp: true, DryRun: true})
	r.run(job.Success, catchUp)
	r.run(job.Skipped, catchUp)
	assert.Equal(t, []string{"1", "2"}, rows())
	r.run(job.Success, day(1))
	assert.Equal(t, []string{"1", "2"}, rows(), "it follows its plain file")
	r.feed("d_20240102.csv", "n\n3\n", job.Success, day(2))
	r.run(job.Skipped, catchUp)
	assert.Equal(t, []string{"3"}, rows())
}

func TestWithNoLedgerARejectFileIsAddedOnce(t *testing.T) {
	r, rows := intoFolder(t)
	for range 2 {
		record := r.feed("d_20240101.csv", "n\n1\nBAD\n", job.Warning, day(1))
		r.feed("d_20240101.csv", strings.Replace(r.rejectFile(loads(record)[0]), "BAD", "2", 1), job.Success, day(1))
		r.run(job.Skipped, day(1))
		assert.Equal(t, []string{"1", "2"}, rows())
	}
}

func TestWithNoLedgerAFileIsStillComparedWithTheLast(t *testing.T) {
	r, rows := intoFolder(t)
	r.Tables["t"] = job.Table{Columns: []etl.Column{{Name: "n"}, {Name: "price"}}}
	r.feed("d_20240101.csv", "n,price\n1,20\n", job.Success, day(1))
	assert.Equal(t, "accept_header", r.feed("d_20240102.csv", "n\n1\n", job.Failed, day(2)).Setting)
	assert.Equal(t, []string{"1,20"}, rows())
	assert.Equal(t, "force", r.feed("d_20240102.csv", "n,price\n1,2", job.Failed, day(2)).Setting)
	assert.Equal(t, []string{"1,20"}, rows())
	r.feed("d_20240102.csv", "n,price\n1,25\n", job.Success, day(2))
}
