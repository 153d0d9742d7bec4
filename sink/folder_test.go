package sink_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sinktest"
	"github.com/flatfeed/flatfeed/source"
)

func folderJob(destination etl.Destination) job.Job {
	inbox := new(source.MemoryDir)
	inbox.Set("t.csv", "id,name\n007,\"two\nlines\"\n8,\n", time.Now())
	return job.Job{
		Name: "../export", Location: inbox, Destination: destination, Rejects: job.Rejects{Location: new(source.MemoryDir)},
		Tables: map[string]job.Table{"t": {Columns: []etl.Column{{Name: "id", Type: etl.Integer}, {Name: "name"}}}},
		Files:  []job.File{{Name: "t.csv", Loads: []job.Load{{Table: "t", Mode: etl.Replace}}}},
	}
}

// tree returns the content of every file under a folder, by its path.
func tree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func TestFolders(t *testing.T) {
	for file, test := range map[string]struct {
		open func(string) etl.Destination
		want string
	}{
		"out/t.csv":   {sink.CSVFolder, "id,name\n7,\"two\nlines\"\n8,\n"},
		"out/t.jsonl": {sink.JSONLFolder, `{"id":7,"name":"two\nlines"}` + "\n" + `{"id":8,"name":null}` + "\n"},
	} {
		t.Run(file, func(t *testing.T) {
			dir := t.TempDir()
			j := folderJob(test.open(filepath.Join(dir, "out")))
			var ids []string
			for _, cleared := range []int64{0, 2} {
				before := tree(t, dir)
				for _, dry := range []bool{true, false} {
					history, err := j.History(t.Context(), "", 0)
					require.NoError(t, err)
					assert.Len(t, history, len(ids))
					assert.Equal(t, before, tree(t, dir), "a dry run and a look at the history leave nothing")

					record, err := j.Run(t.Context(), job.Options{DryRun: dry})
					require.NoError(t, err)
					assert.Equal(t, etl.Counters{Read: 2, Created: 2, Cleared: cleared}, record.Files[0].Loads[0].Counters())
					if !dry {
						ids = append(ids, record.ID)
					}
				}
			}
			assert.Equal(t, test.want, tree(t, dir)[file])
			for name := range tree(t, dir) {
				assert.Regexp(t, `^(\.|out|out/t\.\w+|out/\.flatfeed.*)$`, name)
			}
			page, err := j.History(t.Context(), ids[1], 5)
			require.NoError(t, err)
			require.Len(t, page, 1)
			assert.Equal(t, ids[0], page[0].ID)

			require.NoError(t, j.SetActive(t.Context(), false))
			_, err = j.Run(t.Context(), job.Options{})
			assert.ErrorIs(t, err, job.ErrInactive)

			require.NoError(t, os.WriteFile(filepath.Join(dir, "out/.flatfeed/format"), []byte("2\n"), 0o666))
			_, err = j.Run(t.Context(), job.Options{})
			assert.ErrorContains(t, err, "newer release")
		})
	}
}

func TestAFolderRefusesWhatItCannotDo(t *testing.T) {
	for _, test := range []struct {
		field  string
		change func(*job.Table, *job.Load)
	}{
		{"mode", func(_ *job.Table, l *job.Load) { l.Mode = etl.Append }},
		{"table", func(_ *job.Table, l *job.Load) { l.Table = "a/../../t" }},
		{"table", func(_ *job.Table, l *job.Load) { l.Table = ".hidden" }},
		{"key", func(t *job.Table, _ *job.Load) { t.Key = []string{"id"} }},
		{"unique", func(t *job.Table, _ *job.Load) { t.Columns[0].Unique = true }},
		{"references", func(t *job.Table, _ *job.Load) { t.Columns[0].References = "u.id" }},
		{"max_rows", func(t *job.Table, _ *job.Load) { t.MaxRows = 5 }},
	} {
		j := folderJob(sink.CSVFolder(t.TempDir()))
		table := j.Tables["t"]
		test.change(&table, &j.Files[0].Loads[0])
		j.Tables["t"] = table
		mistake, ok := errors.AsType[*job.CheckError](j.Check())
		require.True(t, ok, test.field)
		assert.Equal(t, test.field, mistake.Field)
	}
}

func TestAFolderLosesNoPushedRow(t *testing.T) {
	dir := t.TempDir()
	j := folderJob(sink.CSVFolder(dir))
	var pushers sync.WaitGroup
	for range 6 {
		pushers.Go(func() {
			_, err := j.Push(t.Context(), "t", []byte(`[{"id":1,"name":"a"}]`), "")
			assert.NoError(t, err)
		})
	}
	pushers.Wait()
	assert.Equal(t, "id,name\n"+strings.Repeat("1,a\n", 6), tree(t, dir)["t.csv"])
}

func TestAFolderKeepsTheContract(t *testing.T) {
	sinktest.RunDestination(t, func(t *testing.T) sinktest.Destination {
		dir := t.TempDir()
		return sinktest.Destination{Destination: sink.CSVFolder(dir), Rows: func(name string) ([]row, error) {
			var table sink.Memory
			_, err := etl.Pipeline{Source: source.File(filepath.Join(dir, name+".csv")), Mode: etl.Append, Sink: &table}.Run(t.Context())
			if errors.Is(err, fs.ErrNotExist) {
				return nil, nil
			}
			return byName(&table), err
		}}
	}, sinktest.Keys)
}

func TestAFolderSweepsWhatAKilledRunLeft(t *testing.T) {
	dir, old := t.TempDir(), time.Now().Add(-48*time.Hour)
	for name, modTime := range map[string]time.Time{".flatfeed-OLD.tmp": old, ".flatfeed-NEW.tmp": time.Now(), "mine.tmp": old} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), modTime, modTime))
	}
	_, err := folderJob(sink.CSVFolder(dir)).Run(t.Context(), job.Options{})
	require.NoError(t, err)
	left, err := fs.Glob(os.DirFS(dir), "*.tmp")
	require.NoError(t, err)
	assert.Equal(t, []string{".flatfeed-NEW.tmp", "mine.tmp"}, left)
}
