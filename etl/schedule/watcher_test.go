package schedule_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/source"
)

var triggered = schedule.Plan{Trigger: &schedule.Trigger{}}

func TestATriggerWaitsForTheUploadToEnd(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		w.pass(time.Hour)
		old := time.Now().Add(-day) // as a client that keeps the file's time leaves it
		for _, part := range []string{"id\n", "id\n1", "id\n12", "id\n123\n"} {
			w.inbox.Set("t_19990101.csv", part, old)
			w.pass(50 * time.Second)
			require.Empty(w, w.history())
		}
		w.pass(time.Hour)
		assert.Equal(w, []string{"123"}, w.ids())
		assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
		assert.Len(w, w.told(), 1)
	})
}

func TestATriggerWaitsForAllRequiredFiles(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		w.put("a_20000101.csv", "a")
		w.pass(time.Hour)
		for range 5 {
			w.put("b_20000101.csv", "b")
			w.pass(50 * time.Second)
		}
		require.Empty(w, w.history())
		w.pass(time.Minute)
		assert.Equal(w, []string{"a", "b"}, w.ids())
		w.put("c_20000101.csv", "c")
		w.pass(time.Hour)
		assert.Equal(w, []string{"a", "b", "c"}, w.ids())
		assert.Len(w, w.history(), 2)
	}, job.File{Name: "a_$yyyyMMdd.csv"}, job.File{Name: "b_$yyyyMMdd.csv"}, job.File{Name: "c_$yyyyMMdd.csv", Optional: true})
}

func TestDatesKeepTheirOrder(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		w.put("t_19990103.csv", "3")
		for i := range 10 {
			w.put("t_19990101.csv", fmt.Sprint("1.", i))
			w.pass(40 * time.Second)
		}
		w.pass(time.Hour)
		w.put("t_19990102.csv", "left behind")
		w.pass(time.Hour)
		assert.Equal(w, []string{"1.9", "3"}, w.ids())
		assert.Len(w, w.history(), 2)
	})
}

func TestEarlierDatesThatWereNotLeftBehindFire(t *testing.T) {
	for name, c := range map[string]struct {
		mode   etl.Mode
		files  []string
		ids    []string
		status string
	}{
		"older than the first":       {etl.Append, []string{"01", "02"}, []string{"05", "07", "late 01", "late 02"}, "01-02 SUCCESS"},
		"corrected":                  {etl.ReplaceFile, []string{"05"}, []string{"07", "late 05"}, "01-05 SUCCESS"},
		"older, over newer data":     {etl.Replace, []string{"01", "02"}, []string{"07"}, "01-02 WARNING"},
		"corrected, over newer data": {etl.Replace, []string{"05"}, []string{"07"}, "01-05 WARNING"},
	} {
		for how, after := range map[string]job.After{"kept": {}, "renamed": job.Rename()} {
			t.Run(name+", "+how, func(t *testing.T) {
				simulate(t, func(w *world) {
					w.job.Files[0].Loads[0].Mode, w.job.After = c.mode, after
					w.put("t_19990105.csv", "05")
					w.put("t_19990107.csv", "07")
					_, stop := w.start(triggered)
					w.pass(time.Hour)
					for _, day := range c.files {
						w.put("t_199901"+day+".csv", "late "+day)
					}
					w.pass(time.Hour)
					stop()
					w.start(triggered)
					w.pass(time.Hour)
					assert.Equal(w, c.ids, w.ids())
					require.Equal(w, []string{"01-05 SUCCESS", "01-07 SUCCESS", c.status}, w.history())
					assert.Len(w, w.told()[2].Files, len(c.files))
				})
			})
		}
	}
}

// A forbidden location lets no one in.
type forbidden struct{ source.Location }

func (forbidden) List(context.Context, string) ([]source.FileInfo, error) {
	return nil, fs.ErrPermission
}

func TestALocationThatRefusesIsReportedAtOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.job.Location = forbidden{&w.inbox}
		w.start(triggered)
		assert.Equal(w, []string{"01-01 FAILED"}, w.history())
		w.pass(day)
		assert.Len(w, w.history(), 1)
	})
}

func TestSteadyArrivalsDoNotStarveATrigger(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		for i := range 30 {
			w.put(fmt.Sprintf("%02d.csv", i), fmt.Sprint(i))
			w.pass(20 * time.Second)
		}
		assert.InDelta(w, 26, len(w.ids()), 1, "all but the last minute's")
		w.pass(2 * time.Minute)
		assert.Len(w, w.ids(), 30)
	}, job.File{Regex: `\d+\.csv`})
}

func TestAFailedFileWaitsForAChange(t *testing.T) {
	simulate(t, func(w *world) {
		w.inbox.Set("t_20000101.csv", "wrong\n1\n", time.Now())
		_, stop := w.start(triggered)
		w.pass(10 * time.Second)
		w.start(triggered)
		w.pass(time.Hour)
		stop()
		w.start(triggered)
		w.pass(time.Hour)
		assert.Equal(w, []string{"01-01 FAILED"}, w.history())
		w.put("t_20000101.csv", "1")
		w.pass(time.Hour)
		assert.Equal(w, []string{"01-01 FAILED", "01-01 SUCCESS"}, w.history())
	})
}

func TestAFailedFileStaysOutOfOthersRuns(t *testing.T) {
	for name, file := range map[string]job.File{"dated": {Name: "t_$yyyyMMdd.csv"}, "matched": {Regex: `t_\d+\.csv`}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.start(triggered)
				for _, id := range []string{"1", "2", "3"} {
					if w.put("t_2000010"+id+".csv", id); id == "2" {
						w.inbox.Set("t_20000102.csv", "wrong\n1\n", time.Now())
					}
					w.pass(time.Hour)
				}
				require.Len(w, w.told(), 3)
				assert.Equal(w, job.Success, w.told()[2].Status)
				assert.Equal(w, []string{"1", "3"}, w.ids())
			}, file)
		})
	}
}

func TestATouchedFileLeavesNoRecord(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		for range 2 {
			w.put("t.csv", "1")
			w.pass(time.Hour)
		}
		assert.Len(w, w.history(), 1)
		assert.Len(w, w.told(), 1)
	}, job.File{Name: "t.csv"})
}

func TestALocationThatIsDownIsTriedWithBackOff(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		w.inbox.down.Store(true)
		w.start(triggered)
		w.pass(5 * time.Minute)
		assert.Empty(w, w.told(), "a short outage is only logged")
		w.pass(3 * time.Hour)
		assert.Less(w, w.inbox.lists.Load(), int64(25))
		assert.Equal(w, []string{"01-01 FAILED"}, w.history())
		w.inbox.down.Store(false)
		w.pass(20 * time.Minute)
		assert.Equal(w, []string{"1"}, w.ids())
	})
}

func TestARunThatFailedOnItsConnectionIsTriedAgain(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		w.db.readOnly.Store(true)
		w.start(triggered)
		w.pass(time.Hour)
		assert.InDelta(w, 8, len(w.told()), 2)
		w.db.readOnly.Store(false)
		w.pass(20 * time.Minute)
		assert.Equal(w, []string{"1"}, w.ids())
	})
}

func TestAnInactiveTriggerFiresOnceActivated(t *testing.T) {
	simulate(t, func(w *world) {
		require.NoError(w, w.job.SetActive(w.Context(), false))
		w.put("t_20000101.csv", "1")
		runner, _ := w.start(triggered)
		w.pass(time.Hour)
		require.Empty(w, w.told())
		require.NoError(w, runner.SetActive(w.Context(), "feed", true))
		w.pass(30 * time.Second)
		assert.Equal(w, []string{"1"}, w.ids())
	})
}

func TestCatchUpRuns(t *testing.T) {
	for name, plan := range map[string]schedule.Plan{"alone": {}, "scheduled": {At: "23:00"}, "triggered": triggered} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.start(plan)
				w.pass(time.Minute)
				w.put("t_20000101-01.csv", "late")
				w.pass(13 * time.Minute)
				require.Empty(w, w.ids())
				w.pass(2 * time.Minute)
				assert.Equal(w, []string{"late"}, w.ids())
				w.pass(5 * time.Hour)
				assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
			}, job.File{Name: "t_$yyyyMMdd.csv", CatchUp: true})
		})
	}
}

func TestACatchUpFileGoesBeforeALaterDate(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		w.put("t_19990101-00.csv", "old")
		w.put("t_19990102.csv", "new")
		w.pass(2 * time.Minute)
		assert.Equal(w, []string{"old", "new"}, w.ids())
	}, job.File{Name: "t_$yyyyMMdd.csv", CatchUp: true})
}

func TestAFileInPlaceOfAMovedOneIsNew(t *testing.T) {
	simulate(t, func(w *world) {
		w.job.After = job.Delete()
		w.start(triggered)
		for _, id := range []string{"1", "2"} {
			w.inbox.Set("t.csv", "id\n"+id+"\n", time.Unix(0, 0))
			for len(w.inbox.Names()) > 0 && time.Now().Hour() == 0 {
				w.pass(time.Second)
			}
		}
		assert.Equal(w, []string{"1", "2"}, w.ids())
	}, job.File{Name: "t.csv"})
}

func TestEveryFaultOfContentIsReportedOnce(t *testing.T) {
	const emptyZip = "PK\x05\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	for name, c := range map[string]struct {
		file       job.File
		deliveries []string
	}{
		"no bytes":         {job.File{Name: "t.csv"}, []string{""}},
		"a cut archive":    {job.File{Name: "t.csv.gz"}, []string{"\x1f\x8b\x08\x00"}},
		"a missing entry":  {job.File{Name: "t.zip", Entry: "t.csv"}, []string{emptyZip}},
		"a broken array":   {job.File{Name: "t.json"}, []string{`[{"id": 1},`}},
		"only rejects":     {job.File{Name: "t.csv"}, []string{"id,x\n" + strings.Repeat(",1\n", 20)}},
		"a doubled append": {job.File{Regex: `t\.csv`}, []string{"id\n1\n", "id\n1\n2\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.job.After = job.Rename()
				_, stop := w.start(triggered)
				for _, content := range c.deliveries {
					w.inbox.Set(cmp.Or(c.file.Name, "t.csv"), content, time.Now())
					w.pass(time.Hour)
				}
				stop()
				w.start(triggered)
				w.pass(time.Hour)
				require.Len(w, w.told(), len(c.deliveries))
				assert.Equal(w, job.Failed, w.told()[len(c.deliveries)-1].Status)
			}, c.file)
		})
	}
}

// A stubborn location fails the first so many renames and openings.
type stubborn struct {
	source.Location
	renames, opens *atomic.Int64
}

func (s stubborn) Rename(ctx context.Context, from, to string) error {
	if s.renames.Add(-1) >= 0 {
		return fs.ErrPermission
	}
	return s.Location.Rename(ctx, from, to)
}

func (s stubborn) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if s.opens.Add(-1) >= 0 {
		return nil, source.ErrUnreachable
	}
	return s.Location.Open(ctx, name)
}

func TestFaultsOfTheLocationDuringARun(t *testing.T) {
	for name, c := range map[string]struct {
		renames, opens int64
		history        []string
	}{
		"a failed download is tried again":   {0, 2, []string{"01-01 FAILED", "01-01 FAILED", "01-01 SUCCESS"}},
		"a file that stays is reported once": {1000, 0, []string{"01-01 WARNING"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				var renames, opens atomic.Int64
				renames.Store(c.renames)
				opens.Store(c.opens)
				w.job.Location, w.job.After = stubborn{&w.inbox, &renames, &opens}, job.Rename()
				w.put("t_20000101.csv", "1")
				w.start(triggered)
				w.pass(5 * time.Hour)
				assert.Equal(w, c.history, w.history())
				assert.Equal(w, []string{"1"}, w.ids())
			})
		})
	}
}

func TestIdlePollsSpareTheDestination(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(triggered)
		w.pass(time.Hour)
		assert.Zero(w, w.db.opens.Load())
		w.put("t_20000101.csv", "1")
		w.pass(time.Hour)
		w.db.opens.Store(0)
		w.pass(time.Hour)
		assert.EqualValues(w, 6, w.db.opens.Load(), "of 120 polls")
		w.put("t_20000102.csv", "2")
		w.pass(90 * time.Second)
		assert.Equal(w, []string{"1", "2"}, w.ids())
	})
}
