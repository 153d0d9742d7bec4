package job_test

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

func TestFindingFiles(t *testing.T) {
	for name, test := range map[string]struct {
		file        job.File
		take, leave []string
	}{
		"date":          {job.File{Name: "a_$yyyyMMdd.csv"}, []string{"a_20240105.csv"}, []string{"a_20240104.csv", "a_20240106.csv", "a_2024015.csv", "a_20240105xcsv", "a_20240105-00.csv"}},
		"short year":    {job.File{Name: "$dd.$MM.$yy.csv"}, []string{"05.01.24.csv"}, []string{"05.01.23.csv", "01.05.24.csv"}},
		"time":          {job.File{Name: "a_$yyyyMMddHHmm.csv"}, []string{"a_202401050900.csv", "a_202401051730.csv"}, []string{"a_2024010517.csv", "a_2024010517+1.csv"}},
		"offset":        {job.File{Folder: "{{ctx:year}}/$MM", Name: "{{ctx:date}}.csv", DateOffset: -5}, []string{"2023/12/2023-12-31.csv"}, []string{"2024/01/2024-01-05.csv"}},
		"month":         {job.File{Name: "m_$yyyy-$MM.csv"}, []string{"m_2024-01.csv"}, []string{"m_2023-12.csv", "m_2024-02.csv", "m_2024-13.csv"}},
		"no year":       {job.File{Name: "$MMdd.csv"}, []string{"0105.csv"}, []string{"0104.csv", "1231.csv"}},
		"plain dollar":  {job.File{Name: "US$.csv"}, []string{"US$.csv"}, nil},
		"variables":     {job.File{Folder: "/in/{V}", Name: "{{ var:V }}.csv"}, []string{"in/$dd.x/$dd.x.csv"}, []string{"in/05.x/05.x.csv"}},
		"name's folder": {job.File{Folder: "in/", Name: "$yyyy/a.csv"}, []string{"in/2024/a.csv"}, []string{"in/a.csv"}},
		"foreach":       {job.File{Folder: "{{foreach:item}}", Name: "a.csv", ForEach: []string{"s", "n"}}, []string{"s/a.csv", "n/a.csv"}, []string{"w/a.csv"}},
		"regex text":    {job.File{Regex: `{{var:V}}\d{2}{{ctx:day}}|z`}, []string{"$dd.x1105", "z"}, []string{"$ddyx1105", "$dd.x1104", "zz"}},
		"regex": {job.File{Regex: `.*`}, []string{"a.csv", "b.csv", "b.ok1"},
			[]string{".a.csv", "~$a.xlsx", "a.csv.part", "a.TMP", "a.csv.filepart", "a.csv.ok20240101120000", "a.t.0123456789abcdef.reject.csv", "sub/a.csv"}},
		"catch-up": {job.File{Name: "c-$yyyy-$MM-$dd.txt", CatchUp: true},
			[]string{"c-2023-02-01-07.txt", "c-2024-01-05.txt", "c-2024-01-05-00.txt", "c-2024-01-05-99.txt"},
			[]string{"c-2023-02-01.txt", "c-2024-01-06-00.txt", "c-2024-01-05-100.txt", "c-2024-01-05-1.txt", "c-2023-02-30-00.txt"}},
		"catch-up in dated folders": {job.File{Folder: "$yyyy/$MM", Name: "$dd.csv", CatchUp: true}, []string{"2023/06/30-01.csv", "2024/01/05.csv"}, []string{"2023/06/31-01.csv"}},
	} {
		t.Run(name, func(t *testing.T) {
			test.file.Loads = into("t", etl.Append)
			r := newRig(t, test.file)
			r.Vars = map[string]string{"V": "$dd.x"}
			for i, name := range append(test.leave, test.take...) {
				r.put(name, fmt.Sprintf("a,b\n1,%d\n", i))
			}
			var taken []string
			for _, file := range r.run(job.Success, day(5)).Files {
				taken = append(taken, file.Name)
			}
			assert.Equal(t, test.take, taken)
			r.run(job.Skipped, day(5))
		})
	}
}

func TestRunDateIsTheJobsZones(t *testing.T) {
	r := newRig(t, upsert("$yyyyMMdd.csv"))
	r.Zone = time.FixedZone("east", 10*3600)
	record := r.feed("20240106.csv", head+"1,Ada,36\n", job.Success, job.Options{Scheduled: time.Date(2024, 1, 5, 20, 0, 0, 0, time.UTC)})
	assert.Equal(t, "2024-01-06", record.Date)
}

func TestTablesAndValuesAreFilledIn(t *testing.T) {
	r := newRig(t, job.File{ForEach: []string{"n", "s"}, Name: "{{foreach:item}}.csv", Loads: []job.Load{{
		Table: "t_{{foreach:item}}", Mode: etl.Replace, Columns: []etl.Column{{Name: "p", Value: `{P} {"a":1} {{ctx:month}}`}},
	}}})
	r.Vars = map[string]string{"P": "unset"}
	r.Tables["t_s"] = job.Table{Columns: []etl.Column{{Name: "a", Type: etl.Integer}, {Name: "p"}}}
	r.put("n.csv", "a,b\n01,x\n")
	options := day(5)
	options.Vars = map[string]string{"P": "Q1"}
	r.feed("s.csv", "a,b\n02,y\n", job.Success, options)
	assert.Equal(t, []string{`01,x,Q1 {"a":1} 01`}, r.rows("t_n"))
	assert.Equal(t, []string{`2,Q1 {"a":1} 01`}, r.rows("t_s"))
	assert.Equal(t, "unset", r.Vars["P"])
}

func zipOf(t *testing.T, namesAndContents ...string) string {
	var b strings.Builder
	archive := zip.NewWriter(&b)
	for i := 0; i < len(namesAndContents); i += 2 {
		entry, err := archive.Create(namesAndContents[i])
		require.NoError(t, err)
		_, err = entry.Write([]byte(namesAndContents[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return b.String()
}

func TestArchives(t *testing.T) {
	r := newRig(t,
		job.File{Name: "all.zip", Entry: "people_$yyyyMMdd_$HHmm.csv", Loads: into("people", etl.CreateOrUpdate)},
		job.File{Name: "all.zip", Entry: "log.csv", Loads: into("log", etl.Append)},
		job.File{Name: "all.zip", Entry: "more.csv", Optional: true, Loads: into("log", etl.Append)})
	r.After = job.Delete()

	record := r.feed("all.zip", zipOf(t, "people_20240105_0900.csv", head+"1,Ada,36\n"), job.Failed, day(5))
	assert.ErrorIs(t, record.Err, job.ErrMissing)
	assert.Contains(t, record.Error, "log.csv")
	assert.Equal(t, etl.Retrieve, record.Stage)
	assert.Empty(t, r.rows("people"), "nothing loads until every required entry is there")
	assert.Len(t, r.inbox.Names(), 1)

	r.inbox.fetched()
	record = r.feed("all.zip", zipOf(t, "x/people_20240105_0900.csv", head+"1,Ada,36\n", "people_20240104_0900.csv", head, "log.csv", "a,b\n1,2\n"), job.Success, day(5))
	assert.Equal(t, []string{"all.zip SUCCESS", "all.zip SUCCESS", "all.zip MISSING"}, statuses(record))
	assert.Equal(t, map[string]int{"all.zip": 1}, r.inbox.fetched())
	assert.Equal(t, [][]string{{"1,Ada,36"}, {"1,2"}}, [][]string{r.rows("people"), r.rows("log")})
	assert.Empty(t, r.inbox.Names())
	r.run(job.Skipped, day(5))
}

func TestAFilePastItsLimitIsNotFetched(t *testing.T) {
	file := upsert("a.csv")
	file.Options = []source.Option{source.Limit(source.Limits{Size: 10})}
	r := newRig(t, file)
	record := r.feed("a.csv", head+"1,Ada,36\n", job.Failed)
	assert.ErrorIs(t, record.Err, source.ErrLimit)
	assert.False(t, record.Retryable())
	assert.Empty(t, r.inbox.fetched())
}

func TestALocationThatIsNotThereFailsEvenOptionalFiles(t *testing.T) {
	r, folder := newRig(t, job.File{Name: "t.csv", Folder: "sub", Optional: true, Loads: into("t", etl.Append)}), t.TempDir()
	r.Location = source.Dir(folder)
	r.run(job.Skipped)
	r.Location = source.Dir(folder + "/gone")
	assert.Equal(t, etl.Retrieve, r.run(job.Failed).Stage)
}

func TestARequiredFileIsMissingForWantOfItsLocation(t *testing.T) {
	r, folder := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)}), t.TempDir()
	r.Location = source.Dir(folder)
	assert.ErrorContains(t, r.run(job.Failed).Err, "t.csv is not in")
	r.Location = source.Dir(folder + "/gone")
	record := r.run(job.Failed)
	assert.ErrorIs(t, record.Err, job.ErrMissing)
	assert.ErrorContains(t, record.Err, "the location's folder is not there")
}
