package job_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
)

const (
	victimVariable = "FLATFEED_TEST_VICTIM"
	// stallVariable, if set, makes the victim stall in its first load, so that it is killed however slow the killer is.
	stallVariable = "FLATFEED_TEST_VICTIM_STALLS"
)

// TestVictim is the process that is killed. It runs the job in its current folder.
func TestVictim(t *testing.T) {
	address := os.Getenv(victimVariable)
	if address == "" {
		return
	}
	destination := sqlite.File(address)
	if isPostgres(address) {
		destination = postgres.Database(pgtest.Connect(t, address))
	}
	_, err := job.Job{
		Name: "crm", Location: source.Dir("inbox"), Destination: destination, After: job.Rename(),
		Tables:  map[string]job.Table{"t": {Columns: people.Columns}},
		Files:   []job.File{{Regex: `.*\.csv`, Loads: into("t", etl.Append)}},
		Observe: func(context.Context, job.Record) { fmt.Println() },
		Progress: func(job.Progress) {
			if os.Getenv(stallVariable) != "" {
				time.Sleep(time.Hour)
			}
		},
	}.Run(t.Context(), day(1))
	require.NoError(t, err)
}

// runVictim kills the job some time after it has started, and reports whether it had ended by then.
func runVictim(t *testing.T, dir, address string, after time.Duration, environment ...string) bool {
	self, err := os.Executable()
	require.NoError(t, err)
	victim := exec.CommandContext(t.Context(), self, "-test.run=^TestVictim$")
	victim.Dir = dir
	victim.Env = slices.Concat(os.Environ(), environment, []string{victimVariable + "=" + address, "GORACE=atexit_sleep_ms=0"})
	out := &startWatcher{started: func() { time.AfterFunc(after, func() { _ = victim.Process.Kill() }) }}
	victim.Stdout, victim.Stderr = out, out
	err = victim.Run()
	require.NotRegexp(t, "FAIL|panic", out.text)
	return err == nil
}

type startWatcher struct {
	started func()
	text    string
}

func (w *startWatcher) Write(p []byte) (int, error) {
	if w.text == "" {
		w.started()
	}
	w.text += string(p)
	return len(p), nil
}

func TestKilledAtRandomMoments(t *testing.T) {
	const files, rows, bad = 12, 2000, 20
	onEachDatabase(t, func(t *testing.T, d *database) {
		dir := t.TempDir()
		for file := range files {
			var content strings.Builder
			for row := range rows {
				fmt.Fprintf(&content, "%d,n,%s\n", file*rows+row, map[bool]string{true: "x", false: "1"}[row%(rows/bad) == 0])
			}
			writeFile(t, dir, fmt.Sprintf("inbox/%02d.csv", file), head+content.String())
		}
		require.False(t, runVictim(t, dir, d.address, 50*time.Millisecond, stallVariable+"=1"))
		require.Zero(t, d.count("t"))
		random, kills := rand.New(rand.NewPCG(1, 2)), 1
		for patience := 2 * time.Millisecond; !runVictim(t, dir, d.address, time.Duration(random.Int64N(int64(patience)))); patience += patience / 4 {
			kills++
			require.Zero(t, d.count("t")%(rows-bad), "a load is all or nothing")
		}
		t.Log(kills, "kills")

		assert.Equal(t, files*(rows-bad), d.count("t"))
		assert.Equal(t, files*(rows-bad), d.count("(select distinct id from t) ids"))
		records, err := job.Job{Name: "crm", Destination: d.Destination}.History(t.Context(), "", 0)
		require.NoError(t, err)
		var created int64
		for _, record := range records {
			created += record.Total().Created
		}
		assert.EqualValues(t, files*(rows-bad), created, "the history has every load once")
		glob := func(pattern string) []string {
			names, err := filepath.Glob(filepath.Join(dir, pattern))
			require.NoError(t, err)
			return names
		}
		assert.Len(t, glob("inbox/*.csv.ok*"), files)
		assert.Len(t, glob("inbox/*"), files)
		require.Len(t, glob("rejects/crm/*.csv"), files)
		for _, name := range glob("rejects/crm/*.csv") {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			assert.Equal(t, 1+bad, strings.Count(string(content), "\n"))
		}
	})
}
