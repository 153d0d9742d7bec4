package etl_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// tableOf returns a table of people with the ids from 0 up to n.
func tableOf(t *testing.T, n int) *sink.Memory {
	t.Helper()
	table := new(sink.Memory)
	mustRun(t, snapshot(n), etl.Pipeline{Sink: table, Columns: people})
	return table
}

func snapshot(n int) string { return "id,name,age\n" + numbered(n, "%d,a,1\n") }

func TestSyncRemovesNothingByMistake(t *testing.T) {
	for last, removed := range map[string]int64{
		"":            2,
		"3,a,old\n":   1, // rejected, and present
		"three,a,1\n": 0,
		",a,1\n":      0,
		"3,a\n":       0,
	} {
		table := tableOf(t, 5)
		result := mustRun(t, snapshot(3)+last, etl.Pipeline{Sink: table, Mode: etl.Sync, ChunkSize: 1})
		assert.Equal(t, removed, result.Removed, last)
		assert.EqualValues(t, 5-removed, table.Len(), last)
		assert.Equal(t, removed == 0, result.NotRemoved != "", last)
	}
}

func TestMaxRemoved(t *testing.T) {
	for _, c := range []struct {
		pipeline     etl.Pipeline
		stored, kept int
		fails        bool
	}{
		{etl.Pipeline{Mode: etl.Sync}, 100, 80, false},
		{etl.Pipeline{Mode: etl.Sync}, 100, 79, true},
		{etl.Pipeline{Mode: etl.Sync}, 11, 1, false},
		{etl.Pipeline{Mode: etl.Sync, Force: true}, 100, 1, false},
		{etl.Pipeline{Mode: etl.Sync, MaxRemoved: etl.AtMost(1)}, 5, 3, true},
		{etl.Pipeline{Mode: etl.Replace}, 100, 1, false},
		{etl.Pipeline{Mode: etl.Replace, MaxRemoved: etl.Percent(10)}, 100, 90, false},
		{etl.Pipeline{Mode: etl.Replace, MaxRemoved: etl.Percent(10)}, 100, 89, true},
	} {
		table := tableOf(t, c.stored)
		c.pipeline.Sink = table
		_, err := run(t, snapshot(c.kept), c.pipeline)
		if c.fails {
			require.ErrorIs(t, err, etl.ErrTooManyRemoved, "%+v", c)
			assert.Equal(t, c.stored, table.Len())
		} else {
			require.NoError(t, err, "%+v", c)
			assert.Equal(t, c.kept, table.Len())
		}
	}
}

func TestSkippingEveryRowDoesNotEmptyATable(t *testing.T) {
	_, err := run(t, snapshot(3), etl.Pipeline{Sink: tableOf(t, 3), Mode: etl.Sync, Skip: func(etl.Row) bool { return true }})
	require.ErrorIs(t, err, etl.ErrEmpty)
}

func TestRowOfAFileOfChangesNeedsOnlyWhatItsModeDoes(t *testing.T) {
	table := tableOf(t, 2)
	result := mustRun(t, "op,id,name,age\nD,0,,old\nU,1,b,2\nU,1,b,old\nX,5,,old\nI,1,c,3\nD,9,,\n", etl.Pipeline{
		Sink:      table,
		Mode:      etl.ByRow,
		Columns:   []etl.Column{{Name: "name", Required: true}},
		Operation: etl.Operations{From: "op", Values: map[string]etl.Mode{"I": etl.CreateOnly, "U": etl.CreateOrUpdate, "D": etl.Delete}},
	})
	assertRows(t, rows{{"1", "b", "2"}}, table.Rows())
	assert.Equal(t, []string{
		"4 convert INVALID_FIELD_VALUE age",
		"5 convert INVALID_FIELD_VALUE op",
		"6 write DATA_ALREADY_EXISTS id",
		"7 write NOT_FOUND id",
	}, reasons(result))
}

func TestScopeKeepsTenantsApart(t *testing.T) {
	table := new(sink.Memory)
	as := func(tenant etl.Value, text string) etl.Result {
		columns := []etl.Column{id, {Name: "tenant", Type: etl.Integer}}
		return mustRun(t, text, etl.Pipeline{Sink: table, Mode: etl.Sync, Columns: columns, Scope: map[string]etl.Value{"tenant": tenant}})
	}
	as("1", "id\n10\n11\n")
	result := as("2", "id,tenant\n10,2\n20,02\n21,\n22,1\n23,2\n")
	assertRows(t, rows{{"10", "1"}, {"11", "1"}, {"20", "2"}, {"21", "2"}, {"23", "2"}}, table.Rows())
	assert.Equal(t, []string{"2 write DUPLICATE_OBJECT id", "5 filterrow INVALID_FIELD_VALUE tenant"}, reasons(result))
}

func TestNewerAndRepeats(t *testing.T) {
	const text = "id,name,age\n1,a,5\n1,b,4\n1,c,\n1,d,10\n"
	for _, c := range []struct {
		pipeline etl.Pipeline
		name     etl.Value
		counters etl.Counters
	}{
		{etl.Pipeline{Newer: "age"}, "d", etl.Counters{Read: 4, Created: 1, Updated: 1, Skipped: 2}},
		{etl.Pipeline{Repeats: etl.RepeatsFirst}, "a", etl.Counters{Read: 4, Created: 1, Skipped: 3}},
		{etl.Pipeline{Repeats: etl.RepeatsReject}, "a", etl.Counters{Read: 4, Created: 1, Rejected: 3}},
	} {
		for _, size := range []int{1, 1000} {
			c.pipeline.Columns = people
			c.pipeline.ChunkSize = size
			result, got := loadInto(t, text, c.pipeline)
			assert.Equal(t, c.counters, result.Counters)
			assert.Equal(t, c.name, got[0][1])
		}
	}
}

func TestStrayHeaderDoesNotRewriteThePrimaryKey(t *testing.T) {
	table := new(sink.Memory)
	mustRun(t, "id,name\n1,a\n", etl.Pipeline{Sink: table, Columns: []etl.Column{id, {Name: "name", Unique: true}, age}})
	mustRun(t, "ID,name,age\n99,a,30\n", etl.Pipeline{Sink: table, Key: []string{"name"}})
	assertRows(t, rows{{"1", "a", "30"}}, table.Rows())
}

func TestMarkingARowWritesItsOnChangeColumns(t *testing.T) {
	table := new(sink.Memory)
	for day, text := range []string{"id\n1\n2\n", "id\n1\n", "id\n1\n"} {
		changed := etl.Column{Name: "changed", Value: fmt.Sprint("day ", day), Write: etl.OnChange}
		mustRun(t, text, etl.Pipeline{Sink: table, Mode: etl.Sync, Columns: []etl.Column{id, {Name: "gone"}, changed}, Mark: &etl.Marking{Column: "gone", Absent: "yes"}})
	}
	assertRows(t, rows{{"1", etl.Null, "day 0"}, {"2", "yes", "day 1"}}, table.Rows())
}
