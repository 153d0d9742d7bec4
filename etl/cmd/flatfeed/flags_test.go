package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/definition/drivers"
	"github.com/flatfeed/flatfeed/etl/job"
)

func TestEachFlagStandsForAKeyOfADefinition(t *testing.T) {
	s := newShell(t)
	s.put("t.csv", "a,b\nx,y\n")
	parser, err := kong.New(&struct{ settingFlags }{}, flagGroups)
	require.NoError(t, err)
	for _, flag := range parser.Model.Flags {
		key, _, _ := strings.Cut(flag.Tag.Get("setting"), "=")
		if key == "" {
			continue
		}
		// A map is the wrong value for every key, and the mistake then says so.
		s.call(exitWrongCall, "load t.csv --to sqlite:data.db --table t --mode APPEND --set "+key+".a=b")
		assert.Contains(t, s.stderr, key[strings.LastIndex(key, ".")+1:]+" takes one value", key)
	}
}

func TestAnErrorNamesTheFlagThatMendsIt(t *testing.T) {
	const rows = "2024-03-01,Bakery,10.00\n2024-03-02,Garage,20.00\n2024-03-03,Books,5.50\n"
	for _, c := range []struct{ content, flag, value string }{
		{rows, "--no-header", ""},
		{strings.ReplaceAll("day,payee,amount\n"+rows, ",", "~"), "--separator", "~"},
		{"000123SMITH     0001234\n000124MUELLER   0000895\n000125LI        0000010\n", "--fixed", "id=1-6,name=7-16,n=17-23"},
		{"day,payee,amount\n" + rows, "--max-size", "1MB"},
	} {
		s := newShell(t)
		s.put("t.csv", c.content)
		line := "load t.csv --to sqlite:data.db --table t --mode APPEND "
		if c.flag == "--max-size" {
			line += "--max-size 10 "
		}
		assert.Contains(t, s.record(exitFailed, line).Error, c.flag)
		assert.Equal(t, "read 3, created 3", s.counters(0, line+c.flag+" "+c.value))
	}
}

func TestRunNamesItsOwnFlags(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", strings.Replace(peopleJob, "CREATE_OR_UPDATE", "REPLACE", 1))
	s.put("people.csv", "id,name,age\n1,Ada,36\n2,Ben,41\n")
	s.call(0, "run job.yaml")
	s.put("people.csv", "id,name,age\n1,Ada,3")
	s.call(exitFailed, "run job.yaml")
	assert.Equal(t, 1, strings.Count(s.stdout, "(use --force)"), s.stdout)
	s.put("people.csv", "id,name\n1,Ada\n")
	assert.Contains(t, s.record(exitFailed, "run job.yaml").Error, "--accept-header")
	s.call(0, "run job.yaml --accept-header")
	assert.Contains(t, s.stdout, "the table shrank by 1 row")
}

func TestSetReachesALoadsColumn(t *testing.T) {
	s := newShell(t)
	s.put("t.csv", "id,born\n1,25/03/1990\n")
	s.call(0, "load t.csv --to csv:out --table t --mode REPLACE --set columns.born.transform.date=dd/MM/yyyy")
	out, err := os.ReadFile("out/t.csv")
	require.NoError(t, err)
	assert.Equal(t, "id,born\n1,1990-03-25\n", string(out))
}

func TestARangeOfDatesStopsAtAFailure(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", strings.Replace(peopleJob, "{File}.csv", "p_$yyyyMMdd.csv", 1))
	for _, day := range []string{"1", "2", "4"} {
		s.put("p_2024010"+day+".csv", "id,name,age\n"+day+",x,1\n")
	}
	s.call(exitFailed, "run job.yaml --date 2024-01-01..2024-01-04 --json")
	var records []job.Record
	require.NoError(t, json.Unmarshal([]byte(s.stdout), &records))
	var got []string
	for _, record := range records {
		got = append(got, record.Date+" "+string(record.Status))
	}
	assert.Equal(t, []string{"2024-01-01 SUCCESS", "2024-01-02 SUCCESS", "2024-01-03 FAILED"}, got)

	s.call(0, "history job.yaml "+records[1].ID)
	assert.Contains(t, s.stdout, "p_20240102.csv -> people")
	assert.Equal(t, records[1].ID, s.record(0, "history job.yaml "+records[1].ID).ID)
	s.call(0, "status job.yaml")
	assert.Regexp(t, `^people: FAILED at .*; last loaded at .* \(1 row written\)\n$`, s.stdout)
}

func TestTheSummarySaysOnlyWhatIsTrue(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", peopleJob+"after: delete\nrejects: {layout: per_stage}\n")
	s.put("people.csv", "id,name,age\n1,Ada,36\n")
	s.call(0, "run job.yaml")
	assert.Contains(t, s.stdout, "the table was created")
	assert.NotContains(t, s.stdout, "reject file")
	s.call(0, "run job.yaml --force")
	assert.NotContains(t, s.stdout, "--force")
}

func TestAMailsCommandsHaveWholePaths(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", peopleJob)
	a := &app{drivers: drivers.New()}
	defer a.drivers.Close()
	d, err := a.definition("job.yaml", map[string]string{"File": "a b"})
	require.NoError(t, err)
	run := "flatfeed run " + shellWord(absolute("job.yaml")) + " --var " + shellWord("File=a b")
	assert.Equal(t, run+" --file "+shellWord(absolute("rejects/people/x.csv")), d.Notify.Reload("people/x.csv"))
	assert.Equal(t, run+" --date 2024-01-31 --force", d.Notify.Rerun(job.Options{Date: time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), Force: true}))
}

func TestTheSummaryNamesAFileThatWaitsForItsMarker(t *testing.T) {
	s := newShell(t)
	s.put("job.yaml", strings.Replace(peopleJob, `name: "{File}.csv"`, `glob: "*.csv", marker: .done, optional: true`, 1))
	s.put("a.csv", "id,name,age\n1,Ada,36\n")
	s.call(0, "run job.yaml")
	assert.Regexp(t, `Not loaded yet: .*a\.csv\.done`, s.stdout)
	assert.NotContains(t, s.stdout, "no file to load")
}
