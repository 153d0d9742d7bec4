package job_test

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

func TestAGlobReachesIntoFoldersButNotTheJobsOwn(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, job.File{Glob: "**/{V}_*.{csv,txt}", Loads: into("people", etl.CreateOrUpdate)})
	r.Location, r.After, r.Rejects.Location = source.Dir(dir), job.Move("done"), source.Dir(filepath.Join(dir, "bad"))
	r.Vars = map[string]string{"V": "[o]"}
	for i, name := range []string{"[o]_1.csv", "a/b/[o]_2.txt", "o_3.csv", "done/[o]_4.csv", "bad/crm/[o]_5.csv", ".snapshot/[o]_6.csv"} {
		writeFile(t, dir, name, fmt.Sprintf(head+"%d,x,1\n", i))
	}
	assert.Equal(t, []string{"[o]_1.csv SUCCESS", "a/b/[o]_2.txt SUCCESS"}, statuses(r.run(job.Success)))
	assert.FileExists(t, filepath.Join(dir, "done/a/b/[o]_2.txt"))
	r.run(job.Skipped)

	r.Files[0].Glob = "*/o_$yyyyMMdd$HH.csv"
	writeFile(t, dir, "a/o_2024010109.csv", head)
	writeFile(t, dir, "a/b/o_2024010109.csv", head)
	assert.Equal(t, []string{"a/o_2024010109.csv SUCCESS"}, statuses(r.run(job.Success, day(1))))
}

func TestAFileCountsOnlyWithItsMarker(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Marker: ".done", Loads: into("people", etl.CreateOrUpdate)})
	r.After = job.Move("done")
	assert.Contains(t, r.feed("t.csv", head+"1,Ada,36\n", job.Failed).Error, "t.csv.done")
	found, err := r.Look(t.Context())
	require.NoError(t, err)
	assert.Empty(t, found)
	r.feed("t.csv.done", "", job.Success)
	assert.Equal(t, []string{"done/t.csv", "done/t.csv.done"}, r.inbox.Names())
}

func TestASharedMarkerIsNoDataAndGoesWithItsLastFile(t *testing.T) {
	r := newRig(t, job.File{Folder: "$yyyyMMdd", Regex: ".*", Marker: "_SUCCESS", Loads: into("people", etl.CreateOrUpdate)})
	r.After = job.Delete()
	r.put("20240101/a", head+"1,Ada,36\n")
	r.put("20240101/b", "wrong,header\n1,2\n")
	assert.Equal(t, []string{"20240101/a SUCCESS", "20240101/b FAILED"}, statuses(r.feed("20240101/_SUCCESS", "", job.Failed, day(1))))
	assert.Equal(t, []string{"20240101/_SUCCESS", "20240101/b"}, r.inbox.Names())
	r.feed("20240101/b", head+"2,Ben,41\n", job.Success, day(1))
	assert.Empty(t, r.inbox.Names())
}

func TestAChecksumHoldsTheFileToItsDigest(t *testing.T) {
	const whole = head + "1,Ada,36\n"
	sha, md := sha256.Sum256([]byte(whole)), md5.Sum([]byte(whole))
	for checksum, text := range map[string]string{
		".sha256":    fmt.Sprintf("%X *t.csv\r\n", sha),
		".md5":       fmt.Sprintf("%x", md),
		".bsd":       fmt.Sprintf("SHA256 (t.csv) = %x\n", sha),
		"SHA256SUMS": fmt.Sprintf("%x  other.csv\n%x  ./t.csv\n", sha256.Sum256(nil), sha),
	} {
		r := newRig(t, job.File{Name: "t.csv", Checksum: checksum, Loads: into("people", etl.CreateOrUpdate)})
		if checksum[0] == '.' {
			checksum = "t.csv" + checksum
		}
		r.put(checksum, "not yet")
		assert.Contains(t, r.feed("t.csv", whole, job.Failed).Error, "no SHA-256 or MD5 digest")
		r.put(checksum, text)
		record := r.feed("t.csv", head+"1,Ada,3\n", job.Failed)
		assert.Contains(t, record.Error, "checksum")
		assert.Equal(t, etl.Retrieve, record.Stage)
		r.feed("t.csv", whole, job.Success)
	}
}

func TestARangeOfDatesStopsAtTheFirstThatFails(t *testing.T) {
	r := newRig(t, upsert("d_$yyyyMMdd.csv"))
	for _, n := range []string{"1", "2", "4"} {
		r.put("d_2024010"+n+".csv", head+n+",x,1\n")
	}
	var got []string
	for record, err := range r.RunDates(t.Context(), job.Options{}, day(1).Date, day(4).Date) {
		got = append(got, fmt.Sprint(record.Date, " ", record.Status, " ", err != nil))
	}
	assert.Equal(t, []string{"2024-01-01 SUCCESS false", "2024-01-02 SUCCESS false", "2024-01-03 FAILED true"}, got)
}

func TestEachDateOfADryRunSeesThoseBeforeIt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, upsert("d_$yyyyMMdd.csv"))
		r.put("d_20240101.csv", head+"1,Ada,36\n")
		r.put("d_20240102.csv", head+"1,Ada,37\n")
		var got []etl.Counters
		for record, err := range r.RunDates(t.Context(), job.Options{DryRun: true}, day(1).Date, day(2).Date) {
			require.NoError(t, err)
			got = append(got, record.Total())
		}
		assert.Equal(t, []etl.Counters{{Read: 1, Created: 1}, {Read: 1, Updated: 1}}, got)
		assert.Zero(t, d.count("people"))
		r.run(job.Success, day(1))
	})
}

func TestADeadlineIsReportedOnce(t *testing.T) {
	r := newRig(t, upsert("a_$yyyyMMdd.csv"), upsert("b_$yyyyMMdd.csv"))
	r.After = job.Rename()
	seen := r.observed()
	check := func(n int) (job.Record, error) {
		return r.CheckDeadline(t.Context(), day(n-1).Date.Add(6*time.Hour), day(n).Date.Add(6*time.Hour))
	}
	r.put("a_20240101.csv", head)
	record, err := check(1)
	assert.ErrorIs(t, err, job.ErrMissing)
	assert.Equal(t, []string{"a_20240101.csv MISSING", "b_20240101.csv MISSING"}, statuses(record))
	assert.Contains(t, record.Files[0].Error, "is there, but has not loaded")
	_, err = check(1)
	assert.ErrorIs(t, err, job.ErrAlreadyRun)
	assert.Equal(t, []job.Status{job.Running, job.Failed}, *seen)

	r.put("a_20240102.csv", head)
	r.feed("b_20240102.csv", head, job.Success, day(2))
	record, err = check(2)
	require.NoError(t, err)
	assert.Empty(t, record.ID)
	assert.Len(t, r.history(), 2)
	last, err := r.LastDeadline(t.Context())
	require.NoError(t, err)
	assert.Equal(t, day(2).Date.Add(6*time.Hour), last)
}

func TestTheDeadlineOfAFileWithNoDate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, upsert("t.csv"))
		start := time.Now()
		time.Sleep(time.Hour)
		r.feed("t.csv", head, job.Success)
		time.Sleep(48 * time.Hour)
		r.run(job.Skipped)
		_, err := r.CheckDeadline(t.Context(), start, start.Add(24*time.Hour))
		require.NoError(t, err)
		_, err = r.CheckDeadline(t.Context(), start.Add(24*time.Hour), start.Add(48*time.Hour))
		assert.ErrorContains(t, err, "t.csv is still the file that was loaded before")
	})
}

// sleepPast waits in a bubble until a record's ID is of some age. IDs never go back, and a bubble's clock is in the past.
func sleepPast(t *testing.T, record job.Record, age time.Duration) {
	id, err := uuid.Parse(record.ID)
	require.NoError(t, err)
	time.Sleep(time.Until(time.Unix(id.Time().UnixTime())) + age)
}

func TestOldHistoryGoesAndNoFileLoadsTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, job.File{Name: "d_$yyyyMMdd.csv", Optional: true, Loads: into("t", etl.Append)})
		r.KeepHistory = 24 * time.Hour
		_, err := r.Push(t.Context(), "t", []byte(`[{"a":"pushed"}]`), "key")
		require.NoError(t, err)
		var last job.Record
		for n := 1; n <= 3; n++ {
			last = r.feed(fmt.Sprintf("d_2024010%d.csv", n), fmt.Sprintf("a,b\n%d,x\n", n), job.Success, day(n))
		}
		require.NoError(t, r.inbox.Remove(t.Context(), "d_20240101.csv"))
		require.NoError(t, r.inbox.Remove(t.Context(), "d_20240103.csv"))
		entries := func(kind string) int {
			conn, err := r.db.Open(t.Context(), r.Name, etl.Shared)
			require.NoError(t, err)
			defer conn.Close()
			found, err := conn.(etl.LedgerPruner).ScanLedger(t.Context(), "t", kind+"|", "", 10)
			require.NoError(t, err)
			return len(found)
		}
		require.Equal(t, []int{3, 1}, []int{entries("file"), entries("push")})

		sleepPast(t, last, 25*time.Hour)
		r.run(job.Skipped, day(3))
		assert.NotContains(t, asJSON(t, r.history()), last.ID)
		assert.Equal(t, []int{2, 0}, []int{entries("file"), entries("push")}, "one file is still there, and the other could load")
		loaded, err := r.LastLoaded(t.Context())
		require.NoError(t, err)
		assert.Equal(t, last.ID, loaded.ID)

		r.put("d_20240103.csv", "a,b\n3,x\n")
		r.feed("d_20240101.csv", "a,b\n1,x\n", job.Warning, day(3))
		assert.Equal(t, "force", r.run(job.Failed, day(1)).Setting)
		assert.Len(t, r.rows("t"), 4)
	})
}

func TestTheLastLoadIsFoundBehindManyRecords(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	_, err := r.LastLoaded(t.Context())
	assert.ErrorIs(t, err, job.ErrNotFound)
	for n := range 2 {
		want := r.feed("t.csv", fmt.Sprintf(head+"%d,x,1\n", n), job.Success)
		for range 2 {
			for range 45 {
				r.run(job.Skipped)
			}
			got, err := r.LastLoaded(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want.ID, got.ID)
		}
	}
}

func (r *rig) owed() (all []job.Notification) {
	r.t.Helper()
	all, err := r.Owed(r.t.Context())
	require.NoError(r.t, err)
	return all
}

func TestANotificationIsOwedUntilItIsDelivered(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.Recipients = func(record job.Record) []string {
		return map[job.Status][]string{job.Success: {"hook", "mail"}}[record.Status]
	}
	r.Progress = func(job.Progress) { assert.Empty(t, r.owed(), "an execution that holds its lock has not been killed") }
	r.feed("t.csv", head+"1,Ada,36\n", job.Success, job.Options{DryRun: true})
	record := r.run(job.Success)
	r.run(job.Skipped)
	owed := r.owed()
	require.Len(t, owed, 2)
	assert.JSONEq(t, asJSON(t, record), asJSON(t, owed[0].Record))
	require.NoError(t, r.Delivered(t.Context(), job.Notification{Recipient: "hook", Record: job.Record{ID: record.ID}}))
	assert.Equal(t, owed[1:], r.owed())
}

func TestAnExecutionKilledAfterItsCommitIsStillTold(t *testing.T) {
	for _, foundBy := range []string{"Owed", "Run"} {
		r := newRig(t, upsert("t.csv"))
		r.Recipients = func(record job.Record) []string { return map[job.Status][]string{job.Failed: {"hook"}}[record.Status] }
		r.Destination = faultyDestination{r.db, &fault{step: "commit", call: 1, late: true, deadly: true, calls: map[string]int{}}}
		killed := r.feed("t.csv", head+"1,Ada,36\n", job.Failed)
		r.Destination = r.db
		require.Empty(t, r.history())
		if foundBy == "Run" {
			r.run(job.Skipped)
		}
		owed := r.owed()
		require.Len(t, owed, 1)
		assert.Equal(t, killed.ID, owed[0].Record.ID)
		assert.EqualValues(t, 1, loads(owed[0].Record)[0].Created)
		_, err := r.Execution(t.Context(), killed.ID)
		assert.NoError(t, err)
	}
}

// A spanTracer notes the path of each span that ends.
type spanTracer struct{ ended []string }

type spanKey struct{}

func (*spanTracer) start(ctx context.Context, name string) context.Context {
	outer, _ := ctx.Value(spanKey{}).(string)
	return context.WithValue(ctx, spanKey{}, outer+"/"+name)
}

func (s *spanTracer) end(ctx context.Context, outcome any) {
	s.ended = append(s.ended, fmt.Sprint(ctx.Value(spanKey{}), " ", outcome))
}

func (s *spanTracer) StartExecution(ctx context.Context, r job.Record) context.Context {
	return s.start(ctx, r.Job)
}
func (s *spanTracer) StartFile(ctx context.Context, name string) context.Context {
	return s.start(ctx, name)
}
func (s *spanTracer) StartLoad(ctx context.Context, l etl.LoadInfo) context.Context {
	return s.start(ctx, l.Table)
}
func (s *spanTracer) EndExecution(ctx context.Context, r job.Record)     { s.end(ctx, r.Status) }
func (s *spanTracer) EndFile(ctx context.Context, f job.FileRecord)      { s.end(ctx, f.Status) }
func (s *spanTracer) EndLoad(ctx context.Context, r etl.Result, _ error) { s.end(ctx, r.Created) }

func TestATracerSeesLoadsInsideFilesInsideExecutions(t *testing.T) {
	r, tracer := newRig(t, upsert("t.csv")), new(spanTracer)
	r.Tracer = tracer
	r.feed("t.csv", head+"1,Ada,36\n", job.Success)
	r.run(job.Skipped)
	assert.Equal(t, []string{"/crm/t.csv/people 1", "/crm/t.csv SUCCESS", "/crm SUCCESS", "/crm SKIPPED"}, tracer.ended)
}

func TestOldNotesOfMovedFilesAreRemoved(t *testing.T) {
	for _, name := range []string{"t.csv", "t_$yyyyMMdd.csv"} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(day(5).Date))
			r := newRig(t, upsert(name))
			r.After, r.KeepHistory = job.Delete(), 24*time.Hour
			notes := func() int {
				conn, err := r.db.Open(t.Context(), r.Name, etl.Shared)
				require.NoError(t, err)
				defer conn.Close()
				moved, err := conn.(etl.StateLister).ListState(t.Context(), "moved|")
				require.NoError(t, err)
				return len(moved)
			}
			for n := 1; n <= 5; n++ {
				r.feed(strings.Replace(name, "$yyyyMMdd", fmt.Sprint("2024010", n), 1), fmt.Sprintf(head+"1,Ada,%d\n", n), job.Success, day(n))
			}
			require.Equal(t, 5, notes())
			sleepPast(t, r.history()[0], 49*time.Hour)
			r.run(job.Skipped, day(5))
			assert.Equal(t, 1, notes(), name)
			r.run(job.Skipped, day(5))
		})
	}
}
