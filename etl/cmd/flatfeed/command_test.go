package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
)

// A shell calls the command in a folder of its own.
type shell struct {
	t              *testing.T
	stdin          string
	stdout, stderr string
}

func newShell(t *testing.T) *shell {
	t.Chdir(t.TempDir())
	return &shell{t: t}
}

func (s *shell) put(name, content string) {
	require.NoError(s.t, os.WriteFile(name, []byte(content), 0o644))
}

func (s *shell) call(status int, line string) {
	s.t.Helper()
	var stdout, stderr strings.Builder
	got := execute(s.t.Context(), strings.Fields(line), strings.NewReader(s.stdin), &stdout, &stderr)
	s.stdout, s.stderr = stdout.String(), stderr.String()
	require.Equal(s.t, status, got, "%s\n%s%s", line, s.stdout, s.stderr)
}

func (s *shell) record(status int, line string) (record job.Record) {
	s.t.Helper()
	s.call(status, line+" --json")
	require.NoError(s.t, json.Unmarshal([]byte(s.stdout), &record), "the record is alone")
	return record
}

func (s *shell) counters(status int, line string) string {
	s.t.Helper()
	return s.record(status, line).Files[0].Loads[0].Counters().String()
}

const peopleJob = `name: people
location: .
destination: sqlite:data.db
vars: {File: people}
tables: {people: {key: id, columns: [{name: id, type: integer}, {name: name}, {name: age, type: integer}]}}
files: [{name: "{File}.csv", loads: [{table: people, mode: CREATE_OR_UPDATE}]}]
`

func TestFromAFileToATable(t *testing.T) {
	s := newShell(t)
	s.put("people.csv", "id;born;seen\n1;25/03/1990;01/02/2020\n2;01/02/1985;03/04/2020\n")
	s.call(0, "init people.csv")
	assert.Contains(t, s.stderr, "seen is text, since day and month are ambiguous")
	s.put("job.yaml", s.stdout)
	s.call(0, "check job.yaml")
	assert.Contains(t, s.stdout, "flatfeed run job.yaml --dry-run")
	assert.Equal(t, "read 2, created 2", s.counters(0, "run job.yaml --dry-run"))
	assert.NoFileExists(t, "people.db")
	s.call(0, "history job.yaml --json")
	assert.JSONEq(t, "[]", s.stdout)
	assert.Equal(t, "read 2, created 2", s.counters(0, "run job.yaml"))
	s.call(0, "run job.yaml")
	assert.Contains(t, s.stdout, "--force")
	assert.Equal(t, "read 2, rejected 2", s.counters(3, "run job.yaml --force"))
	s.call(0, "history job.yaml")
	assert.Regexp(t, `(?s)WARNING +2 +0 +2 +people.csv.*SKIPPED.*SUCCESS +2 +2 +0`, s.stdout)
	s.call(0, "history job.yaml --json --limit 1")
	assert.Equal(t, 1, strings.Count(s.stdout, `"started_at"`))
}

func TestTheSummarysCommandLoadsTheCorrectedRejects(t *testing.T) {
	for _, line := range []string{"run job.yaml --var File=b", "load b.csv --to sqlite:data.db --table people --mode REPLACE"} {
		s := newShell(t)
		s.put("job.yaml", peopleJob)
		s.put("people.csv", "id,name,age\n")
		s.call(0, "run job.yaml")
		s.put("b.csv", "id,name,age\n1,Ada,36\n2,Ben,old\n")
		s.call(3, line)
		assert.Contains(t, s.stdout, `line 3 has "old": expected a`)
		path := regexp.MustCompile(`reject file: (.*)`).FindStringSubmatch(s.stdout)[1]
		rejects, err := os.ReadFile(path)
		require.NoError(t, err)
		s.put(path, strings.Replace(string(rejects), ",old,", ",41,", 1))
		assert.Equal(t, "read 1, created 1", s.counters(0, s.stdout[strings.LastIndex(s.stdout, "flatfeed ")+len("flatfeed"):]))
	}
}

func TestSummaryHasAnExampleOfEachReasonAndNoEscapes(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", peopleJob)
	s.put("people.csv", "id,name,age,\x1b[2J\n1,Ada,36,\n"+strings.Repeat(",Ben,1,\n", 30)+"2,Cy,\"\x1b]0;x\a\n\u202e\u009b\",\n")
	s.call(3, "run job.yaml")
	assert.Contains(t, s.stdout, "30 MISSING_FIELD_VALUE in id")
	assert.Contains(t, s.stdout, `line 33 has "\x1b]0;x\a\n\u202e\u009b"`)
	assert.NotRegexp(t, "[\x00-\x09\x0b-\x1f\u009b\u202e]", s.stdout)
}

func TestExitStatuses(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", peopleJob)
	s.put("wrong.yaml", peopleJob+"aftre: rename\ntimezone: Mars\n")
	s.put("two.yaml", strings.Replace(peopleJob, "files: [", "files: [{name: b.csv, loads: [{table: b, mode: APPEND}]}, ", 1))
	s.put("empty.csv", "")
	s.put("latin.csv", "id,ann\xe9e\n1,2\n")
	for _, c := range []struct {
		status     int
		line, says string
	}{
		{0, "--version", "flatfeed "},
		{0, "--help", "flatfeed init customers.csv"},
		{0, "run --help", "Examples:"},
		{0, "schema record", `"reject_files"`},
		{0, "schema definition", `"keep_if_empty"`},
		{0, "check job.yaml --var file=a", `warning: the variable "file"`},
		{1, "run job.yaml", "MISSING  people.csv"},
		{1, "run job.yaml --json", "people failed"},
		{1, "init empty.csv", "empty"},
		{1, "init latin.csv", "--encoding"},
		{1, "load latin.csv --to sqlite:data.db --table t --mode APPEND", "again with --encoding"},
		{1, "load job.yaml --to sqlite:data.db --table t --mode DELETE", "again with --key"},
		{2, "", "Usage:"},
		{2, "run", "flatfeed run --help"},
		{2, "run job.yaml --dry", "--dry-run"},
		{2, "run none.yaml", "flatfeed init"},
		{2, "run wrong.yaml --json", "wrong.yaml: line 7: "},
		{2, "check wrong.yaml", "wrong.yaml: line 8: "},
		{2, "run job.yaml --date 31/08/2024", "2024-08-31"},
		{2, "run job.yaml --var File=../a", "location"},
		{2, "run job.yaml --file none.csv", "no file none.csv"},
		{2, "run two.yaml --file empty.csv", "--for"},
		{1, "run two.yaml --file empty.csv --for b", "empty.csv -> b"},
		{2, "run job.yaml --for 1", "--file"},
		{2, "load empty.csv --to sqlite:data.db --table t --mode UPSERT", "CREATE_OR_UPDATE"},
		{2, "load empty.csv --to data.db --table t --mode APPEND", "sqlite:data.db"},
		{2, "init empty.csv --to oracle://host", "oracle"},
		{2, "init empty.csv --set quote", "needs ="},
		{2, "init empty.csv --set skip_row=1", `did you mean "skip_rows"?`},
		{2, "run job.yaml --date 2024-01-02..2024-01-01", "a first and a last"},
		{2, "history job.yaml none", "no execution none"},
		{2, "init -", "save"},
		{2, "init --una empty.csv", "JSON"},
	} {
		s.call(c.status, c.line)
		if c.status == exitWrongCall {
			assert.Empty(t, s.stdout, c.line)
		}
		assert.Contains(t, s.stdout+s.stderr, c.says, c.line)
	}
}

func TestStandardInput(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", peopleJob)
	s.stdin = "id,name,age\n1,Ada,36\n"
	assert.Equal(t, "read 1, created 1", s.counters(0, "run job.yaml --file -"))
	s.stdin = `{"id": 2}`
	assert.Equal(t, "read 1, created 1, cleared 1", s.counters(0, "load - --format jsonl --to sqlite:data.db --table people --mode REPLACE"))
	s.put("job.yaml", strings.Replace(peopleJob, ".csv", ".jsonl", 1))
	assert.Equal(t, "read 1, unchanged 1", s.counters(0, "run job.yaml --file -"), "it has the format of the job's file")
	s.stdin = peopleJob
	s.call(0, "check -")
}

func TestLoadRemembersAndTakesAKey(t *testing.T) {
	s := newShell(t)
	const load = "load $dd{x}.csv --to sqlite:data.db --table t --mode CREATE_OR_UPDATE --key id"
	s.put("$dd{x}.csv", "ID,Name\n1,Ada\n1,Eve\n")
	assert.Equal(t, "read 2, created 1, updated 1", s.counters(0, load))
	assert.Equal(t, job.Skipped, s.record(0, load).Status)
}

// A stall gives its text, and then ends the context and says no more.
type stall struct {
	io.Reader
	cancel context.CancelFunc
	until  <-chan struct{}
}

func (s stall) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil {
		s.cancel()
		<-s.until
	}
	return n, err
}

func TestLoadTakesTheSameFileByAnotherMode(t *testing.T) {
	s := newShell(t)
	s.put("a.csv", "id,name\n1,Ada\n")
	const line = "load a.csv --to sqlite:data.db --table t --key id --mode "
	for range 2 {
		assert.Equal(t, "read 1, created 1", s.counters(0, line+"CREATE_ONLY"))
		assert.Equal(t, job.Skipped, s.record(0, line+"CREATE_ONLY").Status)
		assert.Equal(t, "read 1, deleted 1", s.counters(0, line+"DELETE"))
	}
}

func TestAnInterruptRollsBack(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", peopleJob)
	const rows = "id,name,age\n1,Ada,36\n"
	ctx, cancel := context.WithCancel(t.Context())
	var out strings.Builder
	status := execute(ctx, strings.Fields("run job.yaml --file -"), stall{strings.NewReader(rows), cancel, t.Context().Done()}, &out, &out)
	assert.Equal(t, exitFailed, status)
	assert.Contains(t, out.String(), "rolled back")
	s.stdin = rows
	assert.Equal(t, "read 1, created 1", s.counters(0, "run job.yaml --file -"))
}

func TestRunNotifies(t *testing.T) {
	var mu sync.Mutex
	var events []string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			Type string
			Data job.Record
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&event))
		mu.Lock()
		defer mu.Unlock()
		events = append(events, fmt.Sprint(event.Type, " ", event.Data.Status))
	}))
	s := newShell(t)
	t.Setenv("HOOK", hook.URL)
	s.put("job.yaml", peopleJob+`notify: {webhooks: [{url: "${HOOK}", secret: whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3}]}`)
	s.call(1, "run job.yaml --dry-run")
	s.call(1, "run job.yaml")
	hook.Close()
	assert.ElementsMatch(t, []string{"execution.started RUNNING", "execution.finished FAILED"}, events)
}

func TestPathsAreRelativeToTheDefinition(t *testing.T) {
	s := newShell(t)
	require.NoError(t, os.Mkdir("jobs", 0o755))
	s.put("jobs/job.yaml", peopleJob)
	s.put("jobs/people.csv", "id,name,age\nx,Ada,36\n")
	s.call(3, "run jobs/job.yaml")
	assert.FileExists(t, "jobs/data.db")
	assert.Contains(t, s.stdout, "reject file: "+filepath.Join("jobs", "rejects"))
}

func TestMeterDrawsAndClears(t *testing.T) {
	var out strings.Builder
	m := meter{out: &out}
	p := job.Progress{File: "a\x1b.csv", Table: "t"}
	p.Read, p.Bytes, p.TotalBytes = 7, 500, 999
	m.draw(p)
	assert.Regexp(t, `a\\x1b.csv: 7 rows, 0 rejected +50%`, out.String())
	m.clear()
	assert.Regexp(t, `\r +\r$`, out.String())
}

func TestProseBreaksBetweenWords(t *testing.T) {
	var out strings.Builder
	(&printer{out: &out, width: 14}).prose("  ", "one two three four\nfive")
	assert.Equal(t, "  one two\n    three\n    four\\nfive\n", out.String())
}
