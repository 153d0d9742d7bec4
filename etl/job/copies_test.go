package job_test

import (
	"cmp"
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

// A mailbox removes a file when it is closed, however much of it has been read.
type mailbox struct{ source.Location }

func (m mailbox) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := m.Location.Open(ctx, name)
	return closing{file, func() error { return m.Remove(context.Background(), name) }}, err
}

type closing struct {
	io.Reader
	close func() error
}

func (c closing) Close() error { return c.close() }

func (r *rig) copyOf(name string) string {
	content, _ := r.rejects.Get("crm/fetched/" + name)
	return content
}

// manyRows are too many to be fetched before their load begins.
var manyRows = strings.Repeat("1,"+strings.Repeat("n", 1000)+",1\n", 3000)

func TestAMailboxFileThatDoesNotLoadIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		prepare func(*rig, *job.Options)
		cancel  bool
		want    job.Status
	}{
		"a bad header":                 {content: "x,y,z\n1,2,3\n"},
		"a bad header on a large file": {content: "x,y,z\n" + manyRows},
		"a commit that fails": {content: head + manyRows, prepare: func(r *rig, _ *job.Options) {
			r.Destination = faultyDestination{r.db, &fault{step: "commit", call: 1, calls: map[string]int{}}}
		}},
		"another file of an atomic job": {content: head + manyRows, prepare: func(r *rig, _ *job.Options) {
			r.Atomic, r.Files = true, append(r.Files, upsert("u.csv"))
			r.put("u.csv", "x,y,z\n1,2,3\n")
		}},
		"a cancelled run": {content: head + "1,Ada,36\n", cancel: true},
		"a dry run":       {content: head + manyRows, want: job.Warning, prepare: func(_ *rig, options *job.Options) { options.DryRun = true }},
	} {
		t.Run(name, func(t *testing.T) {
			r, options := newRig(t, upsert("t.csv")), job.Options{}
			r.Location, r.Rejects.Keep = mailbox{r.inbox}, time.Nanosecond
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if c.prepare != nil {
				c.prepare(r, &options)
			}
			if c.cancel {
				r.Progress = func(job.Progress) { cancel() }
			}
			r.put("t.csv", c.content)
			record, _ := r.Run(ctx, options)
			assert.Equal(t, cmp.Or(c.want, job.Failed), record.Status)
			assert.Contains(t, record.Files[0].Error, "crm/fetched/t.csv")
			assert.False(t, record.Files[0].Transient, "trying again would not find it")
			assert.True(t, r.copyOf("t.csv") == c.content) //nolint:testifylint // a difference would print megabytes
			assert.Empty(t, r.inbox.Names())
		})
	}
}

func TestACopyStaysOnlyUntilItsFileHasLoaded(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.Location = mailbox{r.inbox}
	r.feed("t.csv", head+manyRows, job.Success)
	assert.Empty(t, r.rejects.Names())

	r.feed("t.csv", "x,y\n1,2\n", job.Failed)
	second := r.feed("t.csv", "x,y\n3,4\n", job.Failed)
	r.feed("t.csv", head+"2,Ben,1\n", job.Success)
	assert.Equal(t, "x,y\n1,2\n", r.copyOf("t.csv"))
	assert.Equal(t, "x,y\n3,4\n", r.copyOf(second.ID+"/t.csv"))
	assert.Len(t, r.rejects.Names(), 2)
}

func TestTheCopyOutlivesAKilledProcess(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.Location = mailbox{r.inbox}
	r.put("t.csv", head+"1,Ada,36\n")
	dieDuring(t, r.Job, "t.csv", job.Options{})
	r.run(job.Failed)
	assert.Contains(t, r.history()[1].Error, "crm/fetched")
	assert.Equal(t, head+"1,Ada,36\n", r.copyOf("t.csv"))
}

func TestACopyThatTheRejectLocationRefusesGoesToTheTemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	r := newRig(t, upsert("t.csv"))
	r.Location = mailbox{r.inbox}
	r.Rejects.Location = faultyDir{r.rejects, &fault{step: "write rejects", call: 1, calls: map[string]int{}}}
	record := r.feed("t.csv", head+"1,Ada,x\n", job.Warning, job.Options{DryRun: true})
	require.Contains(t, record.Files[0].Error, "kept as")
	kept, err := os.ReadFile(regexp.MustCompile(`kept as (.*t\.csv)`).FindStringSubmatch(record.Files[0].Error)[1])
	require.NoError(t, err)
	assert.Equal(t, head+"1,Ada,x\n", string(kept))
}

func TestALargeRejectFileIsFetchedOnceFromAMailbox(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.Location = mailbox{r.inbox}
	first := r.feed("t.csv", head+strings.ReplaceAll(manyRows, ",1\n", ",bad\n")+"2,Ben,1\n", job.Warning)
	tracer := new(spanTracer)
	r.Tracer = tracer
	r.feed("t.csv", strings.ReplaceAll(r.rejectFile(loads(first)[0]), "n,bad,", "n,7,"), job.Success)
	assert.Equal(t, []string{"/crm/t.csv/people 1", "/crm/t.csv SUCCESS", "/crm SUCCESS"}, tracer.ended, "it is one load")
}

// A stalling location gives the first half of each file, and then nothing until the transfer is aborted.
type stalling struct{ source.Location }

func (s stalling) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := s.Location.Open(ctx, name)
	rest, never := io.Pipe()
	context.AfterFunc(ctx, func() { never.CloseWithError(ctx.Err()) })
	return io.NopCloser(io.MultiReader(io.LimitReader(file, int64(len(manyRows)/2)), rest)), err
}

func TestAFailedLoadDoesNotWaitForAStalledTransfer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, upsert("t.csv"))
		r.Location = stalling{r.inbox}
		record := r.feed("t.csv", "x,y,z\n"+manyRows, job.Failed)
		assert.ErrorIs(t, record.Err, etl.ErrHeader)
		assert.Less(t, record.Duration(), 10*time.Second)
		assert.Empty(t, r.rejects.Names())
	})
}
