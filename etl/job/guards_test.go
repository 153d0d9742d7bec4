package job_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform/expr"
)

func TestPartsOfOneTableAreLoadedAgainAfterItIsReplaced(t *testing.T) {
	r := newRig(t, job.File{Name: "north.csv", Loads: into("t", etl.Replace)}, job.File{Name: "south_$yyyyMMdd.csv", Loads: into("t", etl.Append)})
	r.put("south_20240101.csv", "site,qty\nS,2\n")
	r.feed("north.csv", "site,qty\nN,1\n", job.Success, day(1))
	r.feed("north.csv", "site,qty\nN,55\n", job.Success, day(1))
	assert.Equal(t, []string{"N,55", "S,2"}, r.rows("t"))
	r.run(job.Skipped, day(1))

	r.put("south_20240102.csv", "site,qty\nS,3\n")
	r.feed("north.csv", "site,qty\nN,6\n", job.Success, day(2))
	r.run(job.Skipped, day(2))
	assert.Equal(t, []string{"N,6", "S,3"}, r.rows("t"), "the part of another date stays away")
}

func TestAPartFollowsItsWholeThroughAFaultATriggerAndAMove(t *testing.T) {
	r := newRig(t, job.File{Name: "north.csv", Loads: into("t", etl.Replace)}, job.File{Name: "south.csv", Loads: into("t", etl.Append)})
	r.put("south.csv", "site,qty\nS,2\n")
	r.feed("north.csv", "site,qty\nN,1\n", job.Success)

	r.Destination = faultyDestination{r.db, &fault{step: "commit", call: 2, calls: map[string]int{}}}
	r.feed("north.csv", "site,qty\nN,2\n", job.Failed)
	r.Destination = r.db
	r.run(job.Success)
	assert.Equal(t, []string{"N,2", "S,2"}, r.rows("t"))

	r.put("north.csv", "site,qty\nN,3\n")
	found, err := r.Look(t.Context())
	require.NoError(t, err)
	r.run(job.Success, job.Options{Date: found[0].Date, Only: found[0].Files})
	assert.Equal(t, []string{"N,3", "S,2"}, r.rows("t"))

	r.After = job.Delete()
	r.run(job.Skipped)
	record := r.feed("north.csv", "site,qty\nN,4\n", job.Failed)
	assert.Contains(t, record.Error, "south.csv has been moved away")
	assert.Equal(t, []string{"N,3", "S,2"}, r.rows("t"))
}

func TestACutFileIsNotAShorterFile(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", CatchUp: true, Loads: into("people", etl.Replace)})
	r.feed("t.csv", head+"1,Ada,36\n2,Ben,41\n", job.Success)
	record := r.feed("t.csv", head+"1,Ada,3", job.Failed)
	assert.Contains(t, record.Error, "cut")
	assert.Equal(t, "force", record.Setting)
	assert.False(t, record.Retryable())
	assert.Equal(t, []string{"1,Ada,36", "2,Ben,41"}, r.rows("people"))

	r.feed("t-00.csv", head+"3,Cy,5", job.Success, job.Options{CatchUp: true})
	r.run(job.Failed)
	require.NoError(t, r.inbox.Remove(t.Context(), "t-00.csv"))
	r.run(job.Success, force)
	r.feed("t.csv", head+"1,Ada,37", job.Success)
}

func TestClearingLosesNoColumn(t *testing.T) {
	for name, files := range map[string][2]string{
		"t.csv":   {"sku,price\nA,1.50\n", "sku\nA\n"},
		"t.jsonl": {`{"sku":"A","price":"1.50"}` + "\n", `{"sku":"A"}` + "\n"},
	} {
		for _, mode := range []etl.Mode{etl.Replace, etl.ReplaceFile} {
			r := newRig(t, job.File{Name: name, Loads: into("t", mode)})
			r.feed(name, files[0], job.Success)
			record := r.feed(name, files[1], job.Failed)
			assert.Contains(t, record.Error, `"price"`)
			assert.Equal(t, "accept_header", record.Setting)
			assert.Contains(t, r.rows("t")[0], "1.50")
			r.run(job.Success, job.Options{AcceptHeader: true})
			r.feed(name, strings.Replace(files[1], "A", "B", 1), job.Success)
		}
	}
}

func TestAnAdHocJobGoesByItsTable(t *testing.T) {
	r := newRig(t)
	r.AdHoc = true
	load := func(name, content string, mode etl.Mode, want job.Status) job.Record {
		r.Files = []job.File{{Name: name, Loads: into("people", mode)}}
		return r.feed(name, content, want)
	}
	load("a.csv", head+"1,Ada,36\n", etl.Replace, job.Success)
	assert.ErrorIs(t, load("b.csv", "id,name,years\n1,Ada,37\n", etl.Replace, job.Failed).Err, etl.ErrHeader)
	load("c.csv", head+"2,Ben,41\n", etl.CreateOnly, job.Success)
	r.run(job.Skipped)
	load("c.csv", head+"2,Ben,41\n", etl.Delete, job.Success)
	assert.Equal(t, []string{"1,Ada,36"}, r.rows("people"))

	r.Files[0].Loads[0].Mode = etl.Replace
	r.run(job.Success, given("stdin", head+"3,Cy,5\n"))
}

func TestACopyUnderAnotherNameIsNotAppended(t *testing.T) {
	r := newRig(t, job.File{Glob: "o*.csv", Loads: append(into("log", etl.Append), into("files", etl.ReplaceFile)...)})
	r.put("o_empty1.csv", "id,amount\n")
	r.Files[0].Loads[1].AllowEmpty = true
	r.put("o_empty2.csv", "id,amount\n")
	r.feed("o_b.csv", "id,amount\n2,20\n", job.Success)
	record := r.feed("o_b (1).csv", "id,amount\n2,20\n", job.Failed)
	assert.Contains(t, record.Error, "loaded as o_b.csv")
	assert.Len(t, r.rows("log"), 1)
	assert.Len(t, r.rows("files"), 2)
}

func TestACopyIsFoundAmongManyFiles(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, job.File{Glob: "*.csv", Loads: into("log", etl.Append)})
		r.feed("a.csv", "n\nearlier\n", job.Success)
		const files = 30
		for n := range files {
			r.put(fmt.Sprintf("b%02d.csv", n), fmt.Sprintf("n\nrow %d\n", n))
		}
		r.put("c1.csv", "n\nearlier\n")
		r.put("c2.csv", "n\nrow 1\n")
		record := r.feed("c3.csv", "n\nrow 29\n", job.Failed)
		for i, first := range []string{"a.csv", "b01.csv", "b29.csv"} {
			assert.Contains(t, record.Files[1+files+i].Error, "loaded as "+first)
		}
		assert.Equal(t, 1+files, d.count("log"))
	})
}

func TestAnOldCatchUpFileDoesNotGoOverANewerDay(t *testing.T) {
	for mode, want := range map[etl.Mode]job.Status{etl.CreateOrUpdate: job.Warning, etl.CreateOnly: job.Success} {
		r := newRig(t, job.File{Name: "c_$yyyyMMdd.csv", CatchUp: true, Loads: into("people", mode)})
		r.feed("c_20240101.csv", head+"1,Ada,36\n", job.Success, day(1))
		r.feed("c_20240102.csv", head+"2,new,1\n", job.Success, day(2))
		r.feed("c_20240101-00.csv", head+"3,old,1\n", want, job.Options{Date: day(2).Date, CatchUp: true})
		if want == job.Warning {
			assert.Len(t, r.rows("people"), 2)
			r.run(job.Success, job.Options{Date: day(1).Date, CatchUp: true})
		}
		r.run(job.Skipped, day(2))
		assert.Len(t, r.rows("people"), 3)
	}
}

func TestAMatchThatFailsForAPassingCauseHoldsUpTheNext(t *testing.T) {
	r := newRig(t, job.File{Regex: `.*\.csv`, Loads: into("people", etl.CreateOrUpdate)})
	r.put("a.csv", head+"1,old,1\n")
	r.Destination = faultyDestination{r.db, &fault{step: "begin", call: 1, calls: map[string]int{}}}
	assert.Equal(t, []string{"a.csv FAILED", "b.csv FAILED"}, statuses(r.feed("b.csv", head+"1,new,1\n", job.Failed)))
	r.run(job.Success)
	assert.Equal(t, []string{"1,new,1"}, r.rows("people"))
}

func TestAFullTemporaryFolderIsAPassingCause(t *testing.T) {
	r := newRig(t, job.File{Name: "d_$yyyyMMdd.jsonl", Loads: into("t", etl.Append)})
	r.feed("d_20240101.jsonl", `{"a":1}`+"\n", job.Success, day(1))
	// A table made from JSON takes two passes, so a stream is copied.
	r.put("d_20240102.jsonl", strings.Repeat(`{"a":2}`+"\n", 200_000))
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	record := r.feed("d_20240103.jsonl", `{"a":3}`+"\n", job.Failed, day(3))
	assert.True(t, record.Retryable(), record.Error)
	assert.Len(t, r.rows("t"), 1, "the next day waits")
}

func TestTwoSpellingsOfATableAreOne(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		other := "T"
		if isPostgres(d.address) {
			require.NoError(t, d.sql.QueryRow("select current_schema() || '.t'").Scan(&other))
		}
		r := d.rig(t, job.File{Name: "a.csv", Loads: append(into("t", etl.Replace), into(other, etl.Append)...)}, job.File{Name: "b.csv", Loads: into(other, etl.Append)})
		r.put("b.csv", "k,v\n2,b\n")
		r.feed("a.csv", "k,v\n1,a\n", job.Success)
		r.feed("a.csv", "k,v\n3,c\n", job.Success)
		r.run(job.Skipped)
		assert.Equal(t, 3, d.count("t"))

		r.Files[1].Loads[0].Mode = etl.Replace
		_, err := r.Run(t.Context(), job.Options{})
		assert.ErrorContains(t, err, "a second REPLACE")
	})
}

func TestADryRunNeedsADestinationThatCanUndo(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
	r.Destination = funcDestination{func(context.Context, *etl.Batch) error { t.Error("rows were written"); return nil }}
	r.put("t.csv", "a,b\n1,2\n")
	_, err := r.Run(t.Context(), job.Options{DryRun: true})
	assert.ErrorIs(t, err, etl.ErrInvalid)
}

// An oddServer says what it likes of its files, and may remove each once it has been read.
type oddServer struct {
	*countingDir
	describe func(*source.FileInfo)
	mailbox  bool
}

func (s oddServer) List(context.Context, string) ([]source.FileInfo, error) {
	return nil, errors.ErrUnsupported
}

func (s oddServer) Stat(ctx context.Context, name string) (source.FileInfo, error) {
	info, err := s.countingDir.Stat(ctx, name)
	if s.describe != nil {
		s.describe(&info)
	}
	return info, err
}

func (s oddServer) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := s.countingDir.Open(ctx, name)
	if err == nil && s.mailbox {
		err = s.Remove(ctx, name)
	}
	return io.NopCloser(file), err
}

func TestAMailboxThatRemovesAFileOnceItIsRead(t *testing.T) {
	for _, after := range []job.After{{}, job.Rename()} {
		for loads := 1; loads <= 2; loads++ {
			r := newRig(t, job.File{Name: "t.csv", Loads: append(into("a", etl.Append), into("b", etl.Append)...)[:loads]})
			r.Location, r.After = oddServer{countingDir: r.inbox, mailbox: true}, after
			r.feed("t.csv", "x,y\n1,2\n", job.Success, day(1))
			assert.Equal(t, []string{"1,2"}, r.rows("a"))
			r.run(job.Skipped, day(1))
			r.run(job.Failed, day(2))
		}
	}
}

func TestSizesThatAreUnknownOrTooLow(t *testing.T) {
	for _, size := range []int64{source.UnknownSize, 0, 5} {
		r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
		r.Location = oddServer{countingDir: r.inbox, describe: func(info *source.FileInfo) { info.Size, info.ModTime = size, time.Time{} }}
		r.feed("t.csv", "x,y\n1,2\n", job.Success)
		r.run(job.Skipped)
		r.feed("t.csv", "x,y\n3,4\n", job.Success)
		r.Location = r.inbox
		r.run(job.Skipped)
		r.feed("t.csv", "x,y\n5,6\n", job.Success)
		r.Location = oddServer{countingDir: r.inbox, describe: func(info *source.FileInfo) { info.Size = size }}
		r.run(job.Skipped)
		assert.Equal(t, []string{"1,2", "3,4", "5,6"}, r.rows("t"), size)

		r.Files[0].Options = []source.Option{source.Limit(source.Limits{Size: 100})}
		assert.ErrorIs(t, r.feed("t.csv", strings.Repeat("x,y\n", 100), job.Failed).Err, source.ErrLimit)
	}
}

func TestALocationThatIsReadByNameAndHasVersions(t *testing.T) {
	r := newRig(t, upsert("d_$yyyyMMdd.csv"))
	r.Location = oddServer{countingDir: r.inbox, describe: func(info *source.FileInfo) {
		*info = source.FileInfo{Name: info.Name, Size: source.UnknownSize, Version: info.ModTime.String()}
	}}
	r.feed("d_20240101.csv", head+"1,Ada,1\n", job.Success, day(1))
	r.put("d_20240102.csv", head+"2,Ben,1\n")
	r.feed("d_20240103.csv", head+"3,Cy,1\n", job.Success, day(3))
	r.inbox.fetched()
	r.run(job.Skipped, day(3))
	assert.Empty(t, r.inbox.fetched())
	r.feed("d_20240103.csv", head+"3,Cy,2\n", job.Success, day(3))
	assert.Equal(t, []string{"1,Ada,1", "2,Ben,1", "3,Cy,2"}, r.rows("people"))
}

func TestAJSONKeyThatOnlyAComputationReadsMustNotGo(t *testing.T) {
	r := newRig(t, job.File{Name: "t.json", Loads: []job.Load{{Table: "people", Mode: etl.Replace, Columns: []etl.Column{
		{Name: "years", Type: etl.Integer, NotStored: true},
		{Name: "age", Formula: expr.New("years * 2")},
	}}}})
	r.feed("t.json", `[{"id": 1, "years": 2}]`, job.Success)
	assert.Equal(t, "accept_header", r.feed("t.json", `[{"id": 1, "yrs": 2}]`, job.Failed).Setting)
	assert.Equal(t, []string{"1,,4"}, r.rows("people"))
}

func TestTheDetailOfATotalStaysWhole(t *testing.T) {
	record := newRig(t, upsert("t.csv")).feed("t.csv", head+"1,Ada,2\n2,Ben,4\ntotal,,6\n", job.Warning)
	sample := loads(record)[0].RejectSamples[0]
	assert.EqualValues(t, "NOT_DATA", sample.Reason)
	assert.Contains(t, sample.Detail, "total")
}
