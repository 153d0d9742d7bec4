package etl_test

import (
	"encoding/csv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// rejectsOf runs a pipeline, and returns the text of its reject file.
func rejectsOf(t *testing.T, p etl.Pipeline) string {
	t.Helper()
	folder := t.TempDir()
	p.Rejects = reject.Dir(folder)
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, result.RejectFiles, 1)
	text, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	require.NoError(t, err)
	return string(text)
}

func TestAnyCellComesBackWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"'", "=", "+", "-", "@", "\t", "\r", "\n", " ", `"`, ",", ";", "1", ".", "é"}
	var sent [][]string
	var want rows
	for i := range 3000 {
		var cell string
		for range r.IntN(5) {
			cell += pieces[r.IntN(len(pieces))]
		}
		sent, want = append(sent, []string{cell, strconv.Itoa(i), "BAD"}), append(want, []etl.Value{etl.Value(strconv.Itoa(i)), etl.Value(cell), "1"})
	}
	table := new(sink.Memory)
	columns := []etl.Column{id, {Name: "name", From: "=Name"}, age}
	text := rejectsOf(t, etl.Pipeline{Source: source.Rows([]string{"=Name", "id", "age"}, sent...), Columns: columns, Mode: etl.Append, Sink: table, CatchUp: true})

	shown, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadAll()
	require.NoError(t, err)
	for _, row := range shown {
		if !assert.NotRegexp(t, `^([=+@\t\r]|-(\D|$))`, row[0]) {
			break
		}
	}
	mustRun(t, strings.ReplaceAll(text, ",BAD,", ",1,"), etl.Pipeline{Columns: columns, Sink: table})
	assert.Equal(t, want, table.Rows())
}

func TestRejectFileIsKnownWhateverTheFeedsSettings(t *testing.T) {
	table := new(sink.Memory)
	options := []source.Option{source.NoHeader(), source.SkipRows(1), source.Trailer("END"), source.CSV(source.Dialect{Separator: "~", Quote: '\''})}
	p := etl.Pipeline{Source: source.Text("title\n1~a~1\n2~'b~\"'~BAD\n3~c\n4~d~4\nEND\n", options...), Columns: people, Mode: etl.Replace, Sink: table}
	text := rejectsOf(t, p)
	assert.True(t, strings.HasPrefix(text, "\ufeffid~name~age~reject_column~"), text)

	p.Source = source.Text(strings.Replace(text, "BAD", "2", 1), options...)
	again := rejectsOf(t, p)
	assert.Equal(t, rows{{"1", "a", "1"}, {"4", "d", "4"}, {"2", `b~"`, "2"}}, table.Rows(), "a reject file never clears")
	assert.Contains(t, again, "\n\"3~c\"~~~~MALFORMED_ROW~3~")

	p.Source = source.Text(strings.Replace(again, `"3~c"~~`, "3~c~3", 1), options...)
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 1, Created: 1}, result.Counters)
}

func TestFeedsOwnColumnMayHaveTheNameOfAnAddedOne(t *testing.T) {
	for _, own := range []string{"reject_column", "Reject_Reason", "reject_table"} {
		table := new(sink.Memory)
		p := etl.Pipeline{
			Source: source.Text("1;dented;BAD\n", source.NoHeader()), Columns: []etl.Column{id, {Name: own}, age}, Mode: etl.Append, Sink: table,
		}
		p.Source = source.Text(strings.Replace(rejectsOf(t, p), "BAD", "2", 1), source.NoHeader())
		_, err := p.Run(t.Context())
		require.NoError(t, err, own)
		assert.Equal(t, rows{{"1", "dented", "2"}}, table.Rows(), own)
	}
}

func TestRejectNearTheLineLimitLoadsAgain(t *testing.T) {
	limit, cell, table := source.Limit(source.Limits{Line: 100}), "a"+strings.Repeat(`"`, 90), new(sink.Memory)
	p := etl.Pipeline{Source: source.Text("id,name,age\n1,"+cell+",BAD\n", limit), Columns: people, Mode: etl.Append, Sink: table}
	p.Source = source.Text(strings.Replace(rejectsOf(t, p), "BAD", "2", 1), limit)
	_, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rows{{"1", etl.Value(cell), "2"}}, table.Rows())
}

func TestCorrectedRowGoesToItsOwnTable(t *testing.T) {
	text := rejectsOf(t, etl.Pipeline{
		Source: source.Text("id,age\n1,BAD\n"), Columns: people, Mode: etl.Append, Sink: new(sink.Memory), Table: "people", OtherTables: []string{"log"},
	})
	text = strings.Replace(text, "BAD", "1", 1) + "2,2,,,,,\n3,3,,,,,poeple\n,,age,INVALID_FIELD_VALUE,9,wiped,people\n"

	result := mustRun(t, text, etl.Pipeline{Table: "people", OtherTables: []string{"log"}})
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1}, result.Counters)
	assert.Contains(t, result.Samples[0].Detail, "reject_table")
	assert.Empty(t, result.IgnoredColumns)
	result = mustRun(t, text, etl.Pipeline{Table: "log", OtherTables: []string{"people"}})
	assert.Equal(t, etl.Counters{Read: 2, Created: 1, Rejected: 1}, result.Counters)
}

func TestAnotherTablesRejectsNeedNotFit(t *testing.T) {
	text := rejectsOf(t, etl.Pipeline{
		Source: source.Text("1,Ada,BAD\n", source.NoHeader()), Columns: people, Mode: etl.Append, Sink: new(sink.Memory), Table: "people", OtherTables: []string{"log"},
	})
	for _, columns := range [][]etl.Column{{{Name: "nr", Key: true}, {Name: "note"}}, {{Name: "note"}}} {
		log := etl.Pipeline{Columns: columns, Mode: etl.Append, Table: "log", OtherTables: []string{"people"}}
		assert.Zero(t, mustRun(t, text, log).Counters)
		_, err := run(t, strings.Replace(text, ",people\n", ",log\n", 1), log)
		require.ErrorIs(t, err, etl.ErrHeader)
	}
}
