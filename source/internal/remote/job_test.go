package remote_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
)

const delivered = "in é/customers #1+100%_20220831.csv"

func newJob(t *testing.T, location source.Location) job.Job {
	return job.Job{
		Name: "crm", Location: location, After: job.Rename(), Rejects: job.Rejects{Location: location},
		Destination: sqlite.File(filepath.Join(t.TempDir(), "crm.db")),
		Tables:      map[string]job.Table{"customers": {Columns: []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "name"}}}},
		Files: []job.File{{
			Folder: "in é", Name: "customers #1+100%_$yyyyMMdd.csv",
			Loads: []job.Load{{Table: "customers", Mode: etl.CreateOnly}},
		}},
	}
}

func run(t *testing.T, j job.Job) (job.Record, error) {
	return j.Run(t.Context(), job.Options{Date: time.Date(2022, 8, 31, 0, 0, 0, 0, time.UTC)})
}

func TestWholeJob(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		const content = "id,name\n1,Ada\ntwo,Bo\n3,Cy\n"
		d := newDay(t, s, quick)
		put(t, d.direct, delivered, content)
		crm := newJob(t, d.proxied)
		crm.Progress = func(job.Progress) { d.HangUp() } // the load is longer than the server's patience

		record, err := run(t, crm)
		require.NoError(t, err)
		require.Equal(t, job.Warning, record.Status)
		load := record.Files[0].Loads[0]
		assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1}, load.Counters())
		require.Len(t, load.RejectFiles, 1)
		rejects, err := read(t, d.direct, load.RejectFiles[0])
		require.NoError(t, err)
		assert.Contains(t, rejects, "two,Bo,id,INVALID_FIELD_VALUE,3")
		moved := record.Files[0].MovedTo
		assert.True(t, strings.HasPrefix(moved, delivered+".ok"), moved)
		assert.Equal(t, []string{moved}, names(t, d.direct, "in é"))
		holds(t, d.direct, moved, content)

		record, err = run(t, crm)
		require.NoError(t, err)
		assert.Equal(t, job.Skipped, record.Status)
	})
}

func TestCutFileNeverLoadsShorter(t *testing.T) {
	const rows = 5000
	content := []byte("id,name\n")
	for i := range rows {
		content = fmt.Appendf(content, "%d,%0200d\n", i, i)
	}
	eachProxied(t, func(t *testing.T, s server) {
		d := newDay(t, s, quick)
		put(t, d.direct, delivered, string(content))
		var down atomic.Bool
		d.Judge(func(traffic testserver.Traffic) testserver.Fate {
			if midDownload(traffic) || down.Load() {
				down.Store(true)
				return testserver.Cut
			}
			return testserver.Pass
		})
		crm := newJob(t, d.proxied)
		record, err := run(t, crm)
		assert.ErrorIs(t, err, source.ErrUnreachable)
		require.Equal(t, job.Failed, record.Status)
		assert.Equal(t, etl.Retrieve, record.Files[0].Stage)
		assert.NotContains(t, fmt.Sprint(record), s.secret)
		assert.Equal(t, []string{delivered}, names(t, d.direct, "in é"))

		// Any row that had been committed would now be rejected as a repeat.
		d.always(testserver.Pass)
		record, err = run(t, crm)
		require.NoError(t, err)
		assert.Equal(t, etl.Counters{Read: rows, Created: rows}, record.Files[0].Loads[0].Counters())
	})
}

func TestJobOnAFileTransferProduct(t *testing.T) {
	t.Parallel()
	const content = "id,name\n1,Ada\n2,Ben\n3,Cy\n"
	for name, size := range map[string]func(int64) int64{
		"true size": nil,
		"size 0":    func(int64) int64 { return 0 },
		"too low":   func(int64) int64 { return int64(len("id,name\n1,Ada\n")) },
	} {
		for file, content := range map[string]string{"a.csv": content, "a.zip": readtest.Zip("a.csv", content)} {
			// A file that outgrows its size and then goes could be an upload that was renamed, so that is no mailbox.
			s := (&testserver.SFTP{Product: &testserver.Product{InOrder: true, OneOpen: true, NoStat: true, Mailbox: name != "too low", Size: size}}).Start(t)
			require.NoError(t, os.WriteFile(filepath.Join(s.Home, file), []byte(content), 0o600))
			crm := newJob(t, sftpServer(t, s.URL(), s.HostKey()).open(t, way{folder: ".", retry: quick}))
			crm.Files[0].Folder = ""
			crm.Files[0].Name = file
			if file == "a.zip" {
				crm.Files[0].Entry = "a.csv"
			}
			record, err := run(t, crm)
			require.NoError(t, err, "%s: %s", name, file)
			assert.Equal(t, job.Success, record.Status, "%s: %s", name, file)
			assert.Equal(t, etl.Counters{Read: 3, Created: 3}, record.Files[0].Loads[0].Counters(), "%s: %s", name, file)
		}
	}
}

func TestRefusedJobFailsAtRetrieve(t *testing.T) {
	eachServer(t, func(t *testing.T, s server) {
		record, err := run(t, newJob(t, s.open(t, way{secret: wrongSecret, retry: quick})))
		isOnly(t, err, fs.ErrPermission)
		assert.Equal(t, etl.Retrieve, record.Stage)
		assert.NotContains(t, fmt.Sprint(record), wrongSecret)
	}, "fake-gcs-server")
}
