package etl_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/transform/expr"
	"github.com/flatfeed/flatfeed/validate"
)

func mustLoad(t *testing.T, from etl.Source, p etl.Pipeline) etl.Result {
	t.Helper()
	p.Source = from
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	return result
}

func jsonLines(lines ...string) etl.Source {
	return source.Reader("in.jsonl", strings.NewReader(strings.Join(lines, "\n")+"\n"))
}

func integer(name string) etl.Column { return etl.Column{Name: name, Type: etl.Integer} }

func computed(name, expression string) etl.Column {
	return etl.Column{Name: name, Type: etl.Integer, Formula: expr.New(expression)}
}

func TestFailedCheckStopsADelete(t *testing.T) {
	table := tableOf(t, 2)
	checks := []etl.Check{{Rule: expr.New(`name == "closed"`), Column: "name"}}
	result := mustRun(t, "id,name\n0,open\n1,closed\n", etl.Pipeline{Sink: table, Mode: etl.Delete, Checks: checks})
	assert.Equal(t, []string{"2 filterrow INVALID_FIELD_VALUE name"}, reasons(result))
	assertRows(t, rows{{"0", "a", "1"}}, table.Rows())
}

func TestCheckCountsUnderAColumnThatIsNotLoaded(t *testing.T) {
	result, _ := loadInto(t, "id,age\n1,200\n", etl.Pipeline{
		Columns: []etl.Column{id, {Name: "age", Type: etl.Integer, NotLoaded: true}},
		Checks:  []etl.Check{{Rule: expr.New("age < 150"), Column: "age"}},
	})
	assert.Equal(t, []string{"2 filterrow INVALID_FIELD_VALUE age"}, reasons(result))
}

func TestCheckThatIsReportedUnderTheKeyDoesNotStopASync(t *testing.T) {
	checks := []etl.Check{{Rule: expr.New("age < 150"), Column: "id"}}
	result := mustRun(t, snapshot(2)+"2,a,200\n", etl.Pipeline{Sink: tableOf(t, 4), Mode: etl.Sync, Checks: checks})
	assert.EqualValues(t, 1, result.Removed)
}

func TestNothingIsComputedWithoutAValueThatIsKept(t *testing.T) {
	net := computed("net", "qty * price")
	net.NotStored = true
	for _, total := range [][]etl.Column{{computed("total", "qty * price")}, {computed("total", "net"), net}} {
		table := new(sink.Memory)
		p := etl.Pipeline{Sink: table, Mode: etl.CreateOrUpdate, Columns: append([]etl.Column{id, name, integer("qty"), integer("price")}, total...)}
		result := mustLoad(t, jsonLines(
			`{"id":1,"qty":2,"price":3}`,
			`{"id":1,"name":"a"}`,
			`{"id":1,"qty":5}`,
			`{"id":2,"qty":5}`,
			`{"id":2,"qty":6}`,
		), p)
		assertRows(t, rows{{"1", "a", "2", "3", "6"}, {"2", "", "6", "", ""}}, table.Rows())
		assert.Equal(t, []string{"3 checkschema MISSING_FIELD_VALUE price"}, reasons(result))
	}
}

func TestComputedColumnIsKeptWithItsInput(t *testing.T) {
	qty := etl.Column{Name: "qty", Type: etl.Integer, KeepIfEmpty: true}
	_, got := loadInto(t, "id,qty\n1,2\n1,\n", etl.Pipeline{Columns: []etl.Column{id, qty, computed("twice", "qty * 2")}})
	assertRows(t, rows{{"1", "2", "4"}}, got)

	table := new(sink.Memory)
	own := etl.Column{Name: "n", From: "n", Type: etl.Integer, Formula: expr.New("-n")}
	sent := etl.Column{Name: "code", Formula: expr.New(`upper(row["c"])`)}
	mustLoad(t, jsonLines(`{"id":1,"n":2,"c":"x"}`, `{"id":1}`), etl.Pipeline{Sink: table, Mode: etl.CreateOrUpdate, Columns: []etl.Column{id, own, sent}})
	assertRows(t, rows{{"1", "-2", "X"}}, table.Rows())
}

func TestAbsentKeyIsEmptyWhereNothingCanBeKept(t *testing.T) {
	table := new(sink.Memory)
	mustLoad(t, jsonLines(`{"id":1}`), etl.Pipeline{Sink: table, Mode: etl.Append, Columns: []etl.Column{id, {Name: "name", IfEmpty: "none"}}})
	assertRows(t, rows{{"1", "none"}}, table.Rows())
}

func TestSkipSeesAnotherScopeAndAnEmptyKey(t *testing.T) {
	result, got := loadInto(t, "id,name,age\n1,a,1\n2,b,1\n,a,1\n", etl.Pipeline{
		Columns: people,
		Scope:   map[string]etl.Value{"name": "a"},
		SkipIf:  expr.New(`name != "a" or id == nil`),
	})
	assert.Equal(t, etl.Counters{Read: 3, Created: 1, Skipped: 2}, result.Counters)
	assertRows(t, rows{{"1", "a", "1"}}, got)
}

func TestFieldsOfAHeaderlessFileGoByTheirPositions(t *testing.T) {
	changes := etl.Operations{From: "column_1", Values: map[string]etl.Mode{"I": etl.CreateOnly}}
	for text, p := range map[string]etl.Pipeline{
		"1,7,a\n":   {Mode: etl.Append, Columns: []etl.Column{id, {Name: "name", From: "column_3"}, age}},
		"I,1,a,7\n": {Mode: etl.ByRow, Operation: changes, Columns: people},
		"1,A,7\n":   {Mode: etl.Append, Columns: []etl.Column{id, {Name: "name", From: "n", Formula: expr.New(`lower(row["column_2"])`)}, age}},
	} {
		table := new(sink.Memory)
		p.Sink = table
		mustLoad(t, source.Text(text, source.NoHeader()), p)
		assertRows(t, rows{{"1", "a", "7"}}, table.Rows())
	}
}

func TestHeaderlessDeleteMayLeaveOutTheScope(t *testing.T) {
	table := new(sink.Memory)
	p := etl.Pipeline{Sink: table, Columns: []etl.Column{{Name: "tenant", Key: true}, name, id}, Scope: map[string]etl.Value{"tenant": "a"}}
	mustRun(t, "name,id\nx,1\n", p)
	p.Mode = etl.Delete
	assert.EqualValues(t, 1, mustLoad(t, source.Text("1\n", source.NoHeader()), p).Deleted)
}

func TestNewerInAColumnOfText(t *testing.T) {
	text := "id,v\n1,9\n1,10\n2,2024-01-01T10:00:00+02:00\n2,2024-01-01T09:00:00Z\n3,31/01/2024\n3,01/02/2024\n1,8\n"
	result, got := loadInto(t, text, etl.Pipeline{Columns: []etl.Column{id, {Name: "v"}}, Newer: "v"})
	assertRows(t, rows{{"1", "10"}, {"2", "2024-01-01T09:00:00Z"}, {"3", "31/01/2024"}}, got)
	assert.Equal(t, []string{"7 convert INVALID_FIELD_VALUE v"}, reasons(result))
}

func TestOlderRowIsSkippedWhateverItsMode(t *testing.T) {
	changes := etl.Operations{From: "op", Values: map[string]etl.Mode{"I": etl.CreateOnly, "U": etl.UpdateOnly}}
	result := mustRun(t, "op,id,age\nI,1,5\nI,1,4\nU,2,\n", etl.Pipeline{Mode: etl.ByRow, Operation: changes, Newer: "age"})
	assert.Equal(t, etl.Counters{Read: 3, Created: 1, Skipped: 2}, result.Counters)
}

func TestJSONWithoutTheNewerColumnFails(t *testing.T) {
	p := etl.Pipeline{Source: jsonLines(`{"id":1,"years":3}`), Sink: new(sink.Memory), Mode: etl.CreateOrUpdate, Columns: people, Newer: "age"}
	_, err := p.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrHeader)
	assert.ErrorContains(t, err, `"age"`)
}

func TestRulesOfALookupAreForWhatItFinds(t *testing.T) {
	db := new(sink.Database)
	mustRun(t, "id,name\n7,a\n70,b\n700,c\n", etl.Pipeline{Sink: db.Table("parents"), Columns: []etl.Column{id, {Name: "name", Unique: true}}})
	parent := etl.Column{Name: "parent", Type: etl.Integer, Lookup: etl.Lookup{Table: "parents", By: "name", Take: "id"}}
	parent.Validate = validate.All(validate.Max("100"), validate.Warn(validate.Max("10")))
	p := etl.Pipeline{Sink: db.Table("children"), Columns: []etl.Column{id, parent}}
	result := mustRun(t, "id,parent\n1,a\n2,b\n3,c\n", p)
	assertRows(t, rows{{"1", "7"}, {"2", "70"}}, db.Table("children").Rows())
	assert.Equal(t, etl.Counters{Read: 3, Created: 2, Rejected: 1, Warned: 1}, result.Counters)

	p.Mode = etl.Delete
	assert.EqualValues(t, 1, mustRun(t, "id,parent\n1,a\n", p).Deleted)
}

func TestLocalTimesAreReadInTheZone(t *testing.T) {
	zone := time.FixedZone("east", 3600)
	db := new(sink.Database)
	mustRun(t, "id,day\n1,2024-01-02\n", etl.Pipeline{Sink: db.Table("days"), Columns: []etl.Column{id, {Name: "day", Type: etl.Date}}})
	mustRun(t, "id,end,day\n1,2024-01-01 10:00:00,1\n", etl.Pipeline{Sink: db.Table("t"), Zone: zone, Columns: []etl.Column{
		id,
		{Name: "end", Type: etl.DateTime},
		{Name: "start", Type: etl.DateTime, Compute: func(etl.Row) (etl.Value, error) { return "2024-01-01 09:00:00", nil }},
		{Name: "day", Type: etl.DateTime, Lookup: etl.Lookup{Table: "days", By: "id", Take: "day"}},
	}})
	assertRows(t, rows{{"1", "2024-01-01 09:00:00", "2024-01-01 08:00:00", "2024-01-01 23:00:00"}}, db.Table("t").Rows())
}

func TestSourceNameIsTheFileThatRowsBelongTo(t *testing.T) {
	folder := t.TempDir()
	table := new(sink.Memory)
	p := etl.Pipeline{Sink: table, Mode: etl.ReplaceFile, Columns: []etl.Column{age}, SourceName: "first.csv", Rejects: reject.Dir(folder)}
	mustRun(t, "age\n9\n", p)
	result := mustRun(t, "age\n1\n2\nold\n", p)
	content, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	require.NoError(t, err)
	mustRun(t, strings.Replace(string(content), "old,", "3,", 1), p)
	assertRows(t, rows{{"1", "2", "first.csv", ""}, {"2", "3", "first.csv", ""}, {"3", "4", "first.csv", ""}}, table.Rows())
}

func TestRowsTypedIntoARejectFileLoadOnceWhereverTheyStand(t *testing.T) {
	const header = "age,reject_column,reject_reason,reject_line,reject_detail\n"
	table := new(sink.Memory)
	p := etl.Pipeline{Sink: table, Mode: etl.Append, Columns: []etl.Column{age}, Corrections: corrections{}}
	mustRun(t, header+"1,,,,\n1,,,,\n", p)
	mustRun(t, header+"2,,,,\n1,,,,\n1,,,,\n", p)
	assertRows(t, rows{{"1"}, {"1"}, {"2"}}, table.Rows())
}

func TestRepeatedHeaderGoesByItsPosition(t *testing.T) {
	columns := []etl.Column{id, {Name: "home", From: "column_2"}, {Name: "work", From: "column_3"}}
	_, got := loadInto(t, "id,Phone,Phone\n1,a,b\n", etl.Pipeline{Columns: columns})
	assertRows(t, rows{{"1", "a", "b"}}, got)

	_, err := run(t, "id,Phone,Fax\n1,a,b\n", etl.Pipeline{Columns: columns})
	assert.ErrorIs(t, err, etl.ErrHeader)
}

func TestHeaderlessFileWithAFieldForAComputedColumnFails(t *testing.T) {
	p := etl.Pipeline{Sink: new(sink.Memory), Mode: etl.Append, Columns: []etl.Column{id, computed("twice", "age * 2"), age}}
	assert.EqualValues(t, 1, mustLoad(t, source.Text("1,7\n", source.NoHeader()), p).Created)
	p.Source = source.Text("2,14,7\n", source.NoHeader())
	_, err := p.Run(t.Context())
	require.ErrorIs(t, err, etl.ErrHeader)
	assert.ErrorContains(t, err, `"twice"`)
}

func TestAbsentKeyMakesNoColumn(t *testing.T) {
	table := new(sink.Memory)
	p := etl.Pipeline{Sink: table, Mode: etl.Append}
	mustLoad(t, jsonLines(`{"Price $":1,"Price €":2}`), p)
	mustLoad(t, jsonLines(`{"Price €":3}`), p)
	mustLoad(t, jsonLines(`{"Price $":4}`), p)
	assertRows(t, rows{{"1", "2"}, {"", "3"}, {"4", ""}}, table.Rows())
}

func TestKeysThatOnlyFormulasReadAreMissedToo(t *testing.T) {
	result := mustLoad(t, jsonLines(`{"id":1}`), etl.Pipeline{Sink: new(sink.Memory), Mode: etl.Append, Columns: []etl.Column{
		id,
		{Name: "n", From: "count", Type: etl.Integer, Formula: expr.New("n * factor")},
		{Name: "factor", Type: etl.Integer, NotStored: true},
		{Name: "code", Formula: expr.New(`row["c"]`)},
	}})
	assert.ElementsMatch(t, []string{"n", "factor", "c"}, result.MissingColumns)
}

func TestConstantThatBreaksItsRulesIsRefused(t *testing.T) {
	for _, column := range []etl.Column{
		{Name: "a", Type: etl.String, Value: "x", Validate: validate.All(validate.OneOf("y"))},
		{Name: "a", Type: etl.Integer, IfEmpty: "0", Validate: validate.All(validate.Min("1"))},
	} {
		require.ErrorIs(t, etl.Pipeline{Mode: etl.Append, Columns: []etl.Column{column}}.Check(), etl.ErrInvalid)
	}
	fine := etl.Column{Name: "a", Type: etl.Integer, Value: "01", Validate: validate.All(validate.OneOf("1"), validate.Warn(validate.Min("2")))}
	assert.NoError(t, etl.Pipeline{Mode: etl.Append, Columns: []etl.Column{fine}}.Check())
}

func TestPickFollowsItsHeaderInAFileOfChanges(t *testing.T) {
	_, got := loadInto(t, "op,Nr,Town,Who\nI,1,Ghent,Ada\n", etl.Pipeline{
		Columns:   people,
		Mode:      etl.ByRow,
		Operation: etl.Operations{From: "op", Values: map[string]etl.Mode{"I": etl.CreateOnly}},
		Mapping:   map[string]etl.Pick{"id": {Position: 2}, "name": {Header: "Who", Position: 3}},
	})
	assertRows(t, rows{{"1", "Ada", ""}}, got)
}

func TestPreviewOfJSONHasOnlyItsOwnKeys(t *testing.T) {
	const object = `{"id":1,"town":"Ghent","full name":"Ada"}`
	table := new(sink.Memory)
	p := etl.Pipeline{Source: jsonLines(object), Sink: table, Mode: etl.Append, Columns: people}
	preview, err := p.Preview(t.Context(), 5)
	require.NoError(t, err)
	assert.Equal(t, []string{"id", "town", "full name"}, preview.Headers)
	assert.Equal(t, []string{"1", "Ghent", "Ada"}, preview.Rows[0].Cells)
	require.Equal(t, []etl.Pick{{Header: "full name", Position: 3}}, preview.Columns[1].Suggestions)

	p.Mapping = map[string]etl.Pick{"id": preview.Columns[0].Takes, "name": preview.Columns[1].Suggestions[0]}
	mustLoad(t, jsonLines(object), p)
	assertRows(t, rows{{"1", "Ada", ""}}, table.Rows())

	p.Mapping["name"] = etl.Pick{Position: 3}
	p.Source = jsonLines(object)
	_, err = p.Run(t.Context())
	assert.ErrorIs(t, err, etl.ErrHeader)
}

func TestWrapperThatHidesTheKeyIsNamed(t *testing.T) {
	_, err := run(t, snapshot(1), etl.Pipeline{Sink: plainSink{tableOf(t, 1)}})
	assert.ErrorContains(t, err, "Unwrap")
}

func TestStoredNumberHasNoLocalSpellingAfterAnotherStep(t *testing.T) {
	table := new(sink.Memory)
	steps := transform.Chain(transform.Round(3), transform.Number(",", "."))
	mustLoad(t, jsonLines(`{"v":1.2341}`), etl.Pipeline{Sink: table, Mode: etl.Append, Columns: []etl.Column{{Name: "v", Type: etl.Decimal, Transform: steps}}})
	assertRows(t, rows{{"1.234"}}, table.Rows())
}

func TestStepsCannotMultiplyACellWithoutBound(t *testing.T) {
	for _, doubling := range []etl.Transformer{transform.Replace("x", "xx"), transform.Regex("(x+)", "$1$1")} {
		steps := transform.Chain(slices.Repeat([]etl.Transformer{doubling}, 16)...)
		result, got := loadInto(t, "id,name\n1,x\n2,y\n", etl.Pipeline{Columns: []etl.Column{id, {Name: "name", Transform: steps}}})
		assertRows(t, rows{{"2", "y"}}, got)
		require.Len(t, result.Samples, 1)
		assert.Equal(t, "growth", result.Samples[0].Faults[0].Rule)
	}
}
