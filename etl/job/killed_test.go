package job_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

// dieDuring runs a job until it is loading a file, and ends it there with nothing more stored.
func dieDuring(t *testing.T, j job.Job, file string, options job.Options) {
	j.Progress = func(p job.Progress) {
		if p.File == file {
			runtime.Goexit()
		}
	}
	dead := make(chan struct{})
	go func() {
		defer close(dead)
		_, err := j.Run(t.Context(), options)
		t.Errorf("the run ended by itself: %v", err)
	}()
	<-dead
}

func TestTheRecordOfAKilledExecutionHasEveryLoadThatCommitted(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := newRig(t, job.File{Glob: "*.csv", Loads: append(into("people", etl.CreateOrUpdate), into("log_{Period}", etl.Append)...)})
		r.Destination = d.Destination
		r.Vars = map[string]string{"Period": "q0"}
		r.put("a.csv", head+"1,Ada,36\n")
		r.put("b.csv", head+"1,Ada,37\n2,Ben,x\n")
		r.put("c.csv", head+"3,Cy,1\n")
		dieDuring(t, r.Job, "c.csv", job.Options{Vars: map[string]string{"Period": "q1"}})
		died := time.Now()
		require.Empty(t, r.history())

		r.run(job.Warning, job.Options{DryRun: true, Force: true})
		require.Empty(t, r.history(), "a dry run leaves no trace")
		unfinished, err := r.Unfinished(t.Context())
		require.NoError(t, err)
		require.Len(t, unfinished, 1)
		next := r.run(job.Success)
		assert.Equal(t, unfinished[0].ID, next.Interrupted)
		records := r.history()
		require.Len(t, records, 2)
		assert.Equal(t, next.ID, records[0].ID)
		killed := records[1]
		assert.Equal(t, job.Failed, killed.Status)
		assert.Contains(t, killed.Error, "interrupted")
		assert.WithinRange(t, killed.FinishedAt, killed.StartedAt, died)
		assert.Equal(t, []string{"a.csv SUCCESS", "b.csv WARNING"}, statuses(killed))
		var seen []string
		for _, l := range loads(killed) {
			seen = append(seen, fmt.Sprint(l.Table, " ", l.Mode, " ", l.Created, l.Updated, l.Rejected))
		}
		assert.Equal(t, []string{"people CREATE_OR_UPDATE 1 0 0", "log_q1 APPEND 1 0 0", "people CREATE_OR_UPDATE 0 1 1", "log_q1 APPEND 2 0 0"}, seen)
		rejected := loads(killed)[2]
		assert.Equal(t, []job.RejectCount{{Column: "age", Reason: "INVALID_FIELD_VALUE", Count: 1}}, rejected.RejectCounts)

		// Its reject file still loads with its variables.
		again := r.run(job.Warning, job.Options{Input: &job.Input{Path: rejected.RejectFiles[0], Content: strings.NewReader(r.rejectFile(rejected))}})
		assert.Equal(t, "log_q1", loads(again)[1].Table)
		assert.Len(t, r.history(), 3)
	})
}

func TestAKilledAtomicExecutionListsOnlyTheDatesThatCommitted(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := newRig(t, upsert("a_$yyyyMMdd.csv"), job.File{Name: "b_$yyyyMMdd.csv", Loads: into("log", etl.Append)})
		r.Destination, r.Atomic = d.Destination, true
		for n := 1; n <= 3; n++ {
			r.put(fmt.Sprintf("a_2024010%d.csv", n), fmt.Sprintf(head+"%d,Ada,36\n", n))
			r.put(fmt.Sprintf("b_2024010%d.csv", n), fmt.Sprintf(head+"%d,Ada,36\n", n))
		}
		r.run(job.Success, day(1))
		dieDuring(t, r.Job, "b_20240103.csv", day(3))
		assert.Equal(t, 2, d.count("people"))
		r.run(job.Success, day(3))
		assert.Equal(t, []string{"a_20240102.csv SUCCESS", "b_20240102.csv SUCCESS"}, statuses(r.history()[1]))
	})
}

func TestWhatAKilledExecutionLoadedMeetsADeadline(t *testing.T) {
	r := newRig(t, upsert("a.csv"), job.File{Name: "b.csv", Loads: into("log", etl.Append)})
	r.put("a.csv", head+"1,Ada,36\n")
	r.put("b.csv", head+"1,Ada,36\n")
	previous := time.Now().Add(-time.Second)
	dieDuring(t, r.Job, "b.csv", job.Options{})
	_, err := r.CheckDeadline(t.Context(), previous, time.Now())
	require.NoError(t, err)
	assert.Len(t, r.history(), 1)
}

func TestARunWithNothingNewWritesNoState(t *testing.T) {
	r := newRig(t, job.File{Glob: "*.csv", Loads: into("log", etl.Append)})
	counted := &fault{calls: map[string]int{}}
	r.Destination = faultyDestination{r.db, counted}
	for n := range 5 {
		r.put(fmt.Sprint(n, ".csv"), fmt.Sprint("a,b\n1,", n, "\n"))
	}
	r.run(job.Success)
	assert.Equal(t, 2, counted.calls["write state"], "one note is written and removed, however many files load")
	r.run(job.Skipped)
	assert.Equal(t, 2, counted.calls["write state"])
}
