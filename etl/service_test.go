package etl_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

func TestPreviewReadsOnlyTheStart(t *testing.T) {
	table := new(sink.Memory)
	start := "ID,Full name,Years,Notes\n1,a,30,x\nx,b,31,y\n3\n" + numbered(200_000, "%d,c,32,z\n")
	input := io.MultiReader(strings.NewReader(start), iotest.ErrReader(errPlanned))
	preview, err := etl.Pipeline{Source: source.Reader("in.csv", input), Columns: people, Mode: etl.CreateOnly, Sink: table}.Preview(t.Context(), 3)
	require.NoError(t, err)
	assert.Equal(t, []etl.PreviewColumn{
		{Name: "id", Type: etl.Integer, Required: true, Takes: etl.Pick{Header: "ID", Position: 1}},
		{Name: "name", Type: etl.String, Suggestions: []etl.Pick{{Header: "Full name", Position: 2}}},
		{Name: "age", Type: etl.Integer, Suggestions: []etl.Pick{{Header: "Years", Position: 3}}},
	}, preview.Columns)
	require.Len(t, preview.Rows, 3)
	assert.Empty(t, preview.Rows[0].Faults)
	assert.Equal(t, 1, preview.Rows[1].Faults[0].Position)
	assert.Equal(t, reject.MalformedRow, preview.Rows[2].Faults[0].Code)
	assert.Empty(t, table.Columns())
}

func TestPreviewShowsAHeaderThatDoesNotFit(t *testing.T) {
	input := source.Reader("in.csv", strings.NewReader("Customer ID,name\n1,a\n"))
	preview, err := etl.Pipeline{Source: input, Columns: people, Mode: etl.CreateOnly}.Preview(t.Context(), 5)
	require.NoError(t, err)
	assert.Equal(t, []string{"id"}, preview.HeaderError.Missing)
	assert.Equal(t, []etl.Pick{{Header: "Customer ID", Position: 1}}, preview.Columns[0].Suggestions)
	assert.Equal(t, []etl.PreviewRow{{Line: 2, Cells: []string{"1", "a"}}}, preview.Rows)
}

func TestMappingLoadsOnlyWhatItPicks(t *testing.T) {
	const text = "Nr,Phone,Phone,age\n1,home,work,30\n"
	mapping := map[string]etl.Pick{"id": {Header: "Nr"}, "name": {Position: 3}}
	_, got := loadInto(t, text, etl.Pipeline{Columns: people, Mapping: mapping})
	assertRows(t, rows{{"1", "work", etl.Null}}, got)

	mapping["age"] = etl.Pick{Header: "age"}
	_, err := run(t, text, etl.Pipeline{Sink: tableOf(t, 1), Columns: []etl.Column{name}, Mapping: mapping})
	require.ErrorIs(t, err, etl.ErrInvalid, "age is in the table, and not listed")
}

// A plainSink hides all that the sink in it can do.
type plainSink struct{ etl.Sink }

func TestDryRunCountsAndLeavesNothing(t *testing.T) {
	table := tableOf(t, 3)
	folder := t.TempDir()
	rejects := new(reject.Collector)
	p := etl.Pipeline{Sink: table, Mode: etl.Sync, DryRun: true, Rejects: reject.Tee(rejects, reject.Dir(folder))}
	result := mustRun(t, "id,name,age\n0,b,1\n1,a,old\n7,c,1\n", p)
	assert.Equal(t, etl.Counters{Read: 3, Created: 1, Updated: 1, Rejected: 1, Removed: 1}, result.Counters)
	assertRows(t, tableOf(t, 3).Rows(), table.Rows())
	assert.Len(t, rejects.Rejects(), 1)
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, files)

	_, err = run(t, snapshot(1), etl.Pipeline{Sink: plainSink{table}, Columns: people, DryRun: true})
	assert.ErrorContains(t, err, "undo")
}

func TestRejectAsJSONHasRulesAndNoHints(t *testing.T) {
	result, _ := loadInto(t, "id,name,note\n1,abc,caf\xe9\n", etl.Pipeline{Columns: []etl.Column{id, {Name: "name", MaxLength: 2}, {Name: "note"}}})
	text, err := json.Marshal(result.Samples[0].Faults)
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"column": "note", "position": 3, "reason": "INVALID_FIELD_VALUE", "rule": "encoding", "message": "has bytes that are not text in the file's encoding"},
		{"column": "name", "position": 2, "reason": "INVALID_FIELD_VALUE", "rule": "max_length", "args": {"max": "2"}, "message": "expected at most 2 characters (max_length)"}
	]`, string(text))
	assert.Contains(t, result.Samples[0].Detail, "windows-1252")
}

func TestFailedLoadSaysWhatASinkThatCannotUndoHasDelivered(t *testing.T) {
	type person struct{ ID int64 }
	rejects := new(reject.Collector)
	deliver := sink.Each(func(_ context.Context, p person) error {
		if p.ID == 4 {
			return errPlanned
		}
		return nil
	})
	result, err := run(t, "id\n1\nx\n3\n4\ny\n", etl.Pipeline{Sink: deliver, Mode: etl.Append, Columns: []etl.Column{{Name: "id", Type: etl.Integer}}, Rejects: rejects})
	require.ErrorIs(t, err, errPlanned)
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1}, result.Counters)
	assert.EqualValues(t, 4, result.DeliveredThrough)
	assert.Len(t, rejects.Rejects(), 1)
}

func TestLogHasCountersAndNoCell(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, nil))
	mustRun(t, snapshot(2), etl.Pipeline{Logger: logger})
	assert.Contains(t, log.String(), "rows.created=2")

	leaks := stage(func(c *etl.Cell) error { panic(c.Text()) })
	_, err := run(t, "id,name\n1,secret\n", etl.Pipeline{Logger: logger, Columns: []etl.Column{id, {Name: "name", Validate: leaks}}})
	require.ErrorContains(t, err, "secret")
	assert.Contains(t, log.String(), "line 2")
	assert.NotContains(t, log.String(), "secret")
}

type corrections map[string]bool

func (c corrections) Has(id string) bool { return c[id] }
func (c corrections) Add(id string)      { c[id] = true }

func TestRejectFileThatIsMendedInTwoRoundsAppendsEachRowOnce(t *testing.T) {
	table := new(sink.Memory)
	folder := t.TempDir()
	p := etl.Pipeline{Sink: table, Mode: etl.Append, Columns: []etl.Column{name, age}, Rejects: reject.Dir(folder), Origin: "first", Corrections: corrections{}}
	result := mustRun(t, "name,age\na,one\na,two\n", p)
	path := filepath.Join(folder, result.RejectFiles[0])
	content, err := os.ReadFile(path)
	require.NoError(t, err)

	p.Origin = "later"
	firstRound := strings.Replace(string(content), "a,one", "a,1", 1)
	result = mustRun(t, firstRound, p)
	assert.Equal(t, etl.Counters{Read: 2, Created: 1, Rejected: 1}, result.Counters)
	origin, err := etl.RejectOrigin(t.Context(), source.File(filepath.Join(folder, result.RejectFiles[0])))
	require.NoError(t, err)
	assert.Equal(t, "first", origin)

	result = mustRun(t, strings.Replace(firstRound, "a,two", "a,2", 1), p)
	assert.Equal(t, etl.Counters{Read: 2, Created: 1, Skipped: 1}, result.Counters)

	result = mustRun(t, strings.NewReplacer("a,one", "a,11", "a,two", "a,2").Replace(string(content)), p)
	assert.Equal(t, []string{"2 write DATA_ALREADY_EXISTS "}, reasons(result), "a second correction is not dropped in silence")
	assertRows(t, rows{{"a", "1"}, {"a", "2"}}, table.Rows())
}

func TestJSONFeedKeepsItsOwnRejectKeys(t *testing.T) {
	folder := t.TempDir()
	table := new(sink.Memory)
	p := etl.Pipeline{Sink: table, Mode: etl.CreateOnly, Columns: []etl.Column{id, {Name: "reject_reason"}, {Name: "reject_line"}}, Rejects: reject.Dir(folder)}
	p.Source = source.Reader("in.jsonl", strings.NewReader(`{"id":"x","reject_reason":"damaged"}`+"\n"))
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	require.NoError(t, err)
	p.Source = source.Reader("again.jsonl", strings.NewReader(strings.Replace(string(content), `"id":"x"`, `"id":1`, 1)))
	_, err = p.Run(t.Context())
	require.NoError(t, err)
	assertRows(t, rows{{"1", "damaged", etl.Null}}, table.Rows())
}

func TestSamplesKeepOnlyTheStartOfALargeCell(t *testing.T) {
	large := strings.Repeat("x", 1<<20)
	rejects := new(reject.Collector)
	result := mustRun(t, "id,name,age\n1,a,"+large+"\n", etl.Pipeline{Rejects: rejects})
	assert.Less(t, len(result.Samples[0].Cells[2]), 100_000)
	assert.Len(t, rejects.Rejects()[0].Cells[2], len(large))
}
