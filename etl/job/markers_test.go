package job_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

func TestTheMarkerOfAnEarlierDeliveryDoesNotCount(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Marker: ".done", Loads: into("people", etl.Replace)})
	r.put("t.csv.done", "")
	r.feed("t.csv", head+"1,Ada,36\n2,Ben,41\n", job.Success)
	r.clock = r.clock.Add(time.Hour)
	assert.Contains(t, r.feed("t.csv", head+"1,Ada,37\n", job.Failed).Error, "t.csv.done is older")
	assert.Len(t, r.rows("people"), 2)
	r.feed("t.csv.done", "", job.Success)
}

func TestFilesThatWaitForAMarkerAreNamed(t *testing.T) {
	r := newRig(t, job.File{Glob: "*.csv", Marker: ".done", Optional: true, Loads: into("people", etl.CreateOrUpdate)})
	r.put("a.csv", head+"1,Ada,36\n")
	r.put("b.csv", head+"2,Ben,41\n")
	waiting := []string{"b.csv is there, but its marker b.csv.done is not"}
	assert.Equal(t, waiting, r.feed("a.csv.done", "", job.Success).Waiting)
	require.NoError(t, r.inbox.Remove(t.Context(), "a.csv.done"))
	assert.Equal(t, waiting, r.run(job.Skipped).Waiting, "a file that has loaded waits for nothing")
}

func TestUnderATriggerAWrongChecksumFailsUntilItChanges(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Checksum: ".sha256", Loads: into("people", etl.Replace)})
	look := func() job.Options {
		deliveries, err := r.Look(t.Context())
		require.NoError(t, err)
		require.Len(t, deliveries, 1)
		return job.Options{Only: deliveries[0].Files}
	}
	const content = head + "1,Ada,36\n"
	r.put("t.csv", content)
	assert.True(t, r.feed("t.csv.sha256", "", job.Failed).Retryable(), "it may be in the middle of its upload")
	wrong := look()
	assert.False(t, r.run(job.Failed, wrong).Retryable())

	r.feed("t.csv.sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(content))), job.Skipped, wrong)
	assert.NotEqual(t, wrong, look())
	r.run(job.Success, look())
}

type wrappedLocation struct{ source.Location }

func (w wrappedLocation) Unwrap() source.Location { return w.Location }

func TestAGlobStaysOutOfTheRejectsOfAWrappedLocation(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "rejects/crm/fetched/t.csv", head+"1,Ada,36\n")
	r := newRig(t, job.File{Glob: "**/*.csv", Loads: into("people", etl.CreateOrUpdate)})
	r.Location, r.Rejects.Location = wrappedLocation{source.Dir(dir)}, source.Dir(filepath.Join(dir, "rejects"))
	deliveries, err := r.Look(t.Context())
	require.NoError(t, err)
	assert.Empty(t, deliveries)
}
