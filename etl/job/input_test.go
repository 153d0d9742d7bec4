package job_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

func writeFile(t testing.TB, dir, name, content string) string {
	file := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o777))
	require.NoError(t, os.WriteFile(file, []byte(content), 0o666))
	return file
}

func given(name, content string) job.Options {
	return job.Options{Input: &job.Input{Path: name, Content: strings.NewReader(content)}}
}

func TestAnInputIsLoadedOnceAndNeverMoved(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
	r.After, r.Location = job.Delete(), nil
	local := job.Options{Input: &job.Input{Path: writeFile(t, t.TempDir(), "any name.csv", "a,b\n1,2\n")}}
	assert.Equal(t, []string{"any name.csv SUCCESS"}, statuses(r.run(job.Success, local)))
	r.run(job.Skipped, local)
	r.run(job.Skipped, given("any name.csv", "a,b\n1,2\n"))
	assert.FileExists(t, local.Input.Path)

	record := r.run(job.Failed, job.Options{Input: &job.Input{Path: local.Input.Path + "x"}})
	assert.ErrorIs(t, record.Err, fs.ErrNotExist)
	assert.Equal(t, etl.Retrieve, record.Stage)
}

func TestAnInputSharesTheLedgerWithTheLocation(t *testing.T) {
	r := newRig(t, job.File{Folder: "in", Name: "t.csv", Loads: into("t", etl.Append)})
	r.run(job.Success, given("t.csv", "a,b\n1,2\n"))
	r.feed("in/t.csv", "a,b\n1,2\n", job.Skipped)
	r.run(job.Success, given("t.csv", "a,b\n3,4\n"))
	r.run(job.Success, given("t.csv", "a,b\n5,6\n"))
	r.run(job.Skipped)
	assert.Equal(t, []string{"1,2", "3,4", "5,6"}, r.rows("t"))
}

func TestAnInputClearsOnlyWhenForced(t *testing.T) {
	r := newRig(t, job.File{Name: "other.csv", Optional: true, Loads: into("other", etl.Append)}, job.File{Name: "t.csv", Loads: into("people", etl.Replace)})
	load := loads(r.feed("t.csv", head+"1,Ada,36\n2,Ben,BAD\n", job.Warning))[0]
	r.run(job.Success, given(path.Base(load.RejectFiles[0]), strings.Replace(r.rejectFile(load), "BAD", "41", 1)))
	assert.Len(t, r.rows("people"), 2)

	_, err := r.Run(t.Context(), given("fix.csv", head))
	assert.ErrorIs(t, err, etl.ErrInvalid)
	assert.ErrorContains(t, err, "1 (other.csv), 2 (t.csv)")

	for _, said := range []string{"2", "t.csv", "people"} {
		options := given("fix.csv", head+"3,Cy,5\n")
		options.Input.For = said
		assert.Equal(t, "force", r.run(job.Failed, options).Setting)
	}
	options := given("t.csv", head+"3,Cy,5\n")
	options.Force = true
	r.run(job.Success, options)
	assert.Equal(t, []string{"3,Cy,5"}, r.rows("people"))
}
