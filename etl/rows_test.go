package etl_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// loadInto loads text into a new table, and returns its rows too.
func loadInto(t *testing.T, text string, p etl.Pipeline) (etl.Result, rows) {
	t.Helper()
	table := new(sink.Memory)
	p.Sink = table
	return mustRun(t, text, p), table.Rows()
}

func assertRows(t *testing.T, want, got rows) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the table differs (-want +got):\n%s", diff)
	}
}

func times(column string, factor int64) func(etl.Row) (etl.Value, error) {
	return func(row etl.Row) (etl.Value, error) {
		return etl.Value(fmt.Sprint(row.Get(column).Int() * factor)), nil
	}
}

func TestComputedColumnsUseEachOtherInAnyOrder(t *testing.T) {
	result, got := loadInto(t, "id,n\n1,007\n2,x\n3,5\n", etl.Pipeline{Columns: []etl.Column{
		id,
		{Name: "six", Type: etl.Integer, Compute: times("two", 3)},
		{Name: "two", Type: etl.Integer, Compute: times("n", 2)},
		{Name: "n", Type: etl.Integer, NotStored: true},
	}})
	assertRows(t, rows{{"1", "42", "14"}, {"3", "30", "10"}}, got)
	assert.Equal(t, []string{"3 convert INVALID_FIELD_VALUE n"}, reasons(result))
	assert.Len(t, result.Samples[0].Faults, 1, "what is computed from a cell at fault adds no fault")
}

func TestComputedColumnWithAHeaderSeesItsOwnCell(t *testing.T) {
	columns := []etl.Column{id, {Name: "n", From: "Count", Type: etl.Integer, Compute: times("n", -1)}}
	result, got := loadInto(t, "id,Count\n1,+4\n2,four\n", etl.Pipeline{Columns: columns})
	assertRows(t, rows{{"1", "-4"}}, got)
	assert.Equal(t, []string{"3 convert INVALID_FIELD_VALUE Count"}, reasons(result))
	assert.Equal(t, "four", result.Samples[0].Value)
}

func TestComputeFailsOneRowOrTheLoad(t *testing.T) {
	failing := func(err error) []etl.Column {
		return []etl.Column{id, {Name: "v", Compute: func(row etl.Row) (etl.Value, error) {
			if row.Get("id") == "2" {
				return "", err
			}
			return "ok", nil
		}}}
	}
	result, _ := loadInto(t, "id\n1\n2\n", etl.Pipeline{Columns: failing(errPlanned)})
	assert.Equal(t, []string{"3 convert INVALID_FIELD_VALUE v"}, reasons(result))

	_, err := run(t, "id\n1\n2\n", etl.Pipeline{Columns: failing(etl.Fatal(errPlanned))})
	require.ErrorIs(t, err, errPlanned)
	assert.ErrorContains(t, err, `line 3, column "v"`)

	_, err = run(t, "id\n1\n", etl.Pipeline{Columns: []etl.Column{id, {Name: "a", Compute: times("b", 1)}, {Name: "b", Compute: times("a", 1)}}})
	assert.ErrorContains(t, err, "in a circle")

	_, err = run(t, "id\n1\n", etl.Pipeline{Columns: []etl.Column{id, {Name: "a", Compute: times("misspelled", 1)}}})
	assert.ErrorContains(t, err, `"misspelled"`)
}

func TestComputedTimeIsNotShiftedTwice(t *testing.T) {
	copied := etl.Column{Name: "copy", Type: etl.DateTime, Compute: func(row etl.Row) (etl.Value, error) { return row.Get("at"), nil }}
	_, got := loadInto(t, "id,at\n1,2024-01-01 12:00\n", etl.Pipeline{
		Columns: []etl.Column{id, {Name: "at", Type: etl.DateTime}, copied},
		Zone:    time.FixedZone("east", 3600),
	})
	assertRows(t, rows{{"1", "2024-01-01 11:00:00", "2024-01-01 11:00:00"}}, got)
}

func TestSkipIgnoresOnlyTheFaultsThatItDoesNotRead(t *testing.T) {
	result, got := loadInto(t, "id,name,age\nx,a,0\n2,b,x\n3,c,5\n", etl.Pipeline{
		Columns: people,
		Skip:    func(row etl.Row) bool { return row.Get("age").Int() == 0 },
	})
	assertRows(t, rows{{"3", "c", "5"}}, got)
	assert.Equal(t, etl.Counters{Read: 3, Created: 1, Skipped: 1, Rejected: 1}, result.Counters)
	assert.Equal(t, []string{"3 convert INVALID_FIELD_VALUE age"}, reasons(result))
}

func TestSkippedRowTakesOnlyTheStepsThatSkipNeeds(t *testing.T) {
	var seen []string
	note := transform.Func(func(text string) (string, error) {
		seen = append(seen, text)
		return "", errors.New("no")
	})
	result, got := loadInto(t, "a,b\nkeep,1\ndrop,2\n", etl.Pipeline{
		Mode:    etl.Append,
		Workers: 1,
		Columns: []etl.Column{{Name: "a", Transform: note}, {Name: "b", Transform: note}},
		Skip:    func(row etl.Row) bool { return row.Get("a") == "drop" },
	})
	assertRows(t, rows{{"keep", "1"}}, got)
	assert.Equal(t, []string{"keep", "drop", "1"}, seen)
	assert.Equal(t, map[string]int64{"a": 1, "b": 1}, result.TransformFailures)
}

// A step may read a column that has yet to be made. The steps of that one must not take its cell away.
func TestStepOfAComputedColumnReadsALaterColumn(t *testing.T) {
	_, got := loadInto(t, "n,name\n1,ann\n2,ben\n", etl.Pipeline{Mode: etl.Append, Columns: []etl.Column{
		{Name: "n", Type: etl.Integer},
		{Name: "label", Compute: times("n", 2), Transform: appendName{}},
		{Name: "name", Transform: transform.Upper()},
	}})
	assertRows(t, rows{{"1", "2 ANN", "ANN"}, {"2", "4 BEN", "BEN"}}, got)
}

type appendName struct{}

func (appendName) Transform(c *etl.Cell) error {
	name := c.Row().Get("name")
	c.SetText(c.Text() + " " + name.Text())
	return nil
}

func TestAHeaderThatAFunctionReadsMustBeText(t *testing.T) {
	length := func(row etl.Row) (etl.Value, error) {
		return etl.Value(fmt.Sprint(len(row.Get("note")) + len(row.Get("note")))), nil
	}
	result, got := loadInto(t, "id,note\n1,ab\n2,\x00b\n3,\xffb\n", etl.Pipeline{
		Mode:       etl.Append,
		OnlyListed: true,
		Columns:    []etl.Column{{Name: "id"}, {Name: "length", Compute: length}},
	})
	assertRows(t, rows{{"1", "4"}}, got)
	require.Len(t, result.Samples, 2)
	for _, sample := range result.Samples {
		assert.Equal(t, reject.Loading, sample.Stage)
		assert.Equal(t, 1, strings.Count(sample.Detail, "note: "), sample.Detail)
	}
}

func TestChecksRejectOrWarn(t *testing.T) {
	below := func(limit int64) func(etl.Row) error {
		return func(row etl.Row) error {
			if row.Get("age").Int() >= limit {
				return errors.New("too old")
			}
			return nil
		}
	}
	result, got := loadInto(t, "id,name,age\n1,a,20\n2,b,120\n3,c,200\n2,d,130\n", etl.Pipeline{
		Columns: people,
		Mode:    etl.CreateOnly,
		Checks:  []etl.Check{{Func: below(150), Column: "age", Message: "nobody is"}, {Func: below(110), Column: "age", Warn: true}},
	})
	assertRows(t, rows{{"1", "a", "20"}, {"2", "b", "120"}}, got)
	assert.Equal(t, "age: nobody is", result.Samples[0].Detail)
	assert.EqualValues(t, 1, result.Warned, "a row that is rejected has no warning")
	assert.Equal(t, []reject.Count{{Column: "age", Code: reject.InvalidFieldValue, Rows: 1}}, result.WarningCounts)
	assert.Equal(t, "line 3: INVALID_FIELD_VALUE: age: too old", result.WarningSamples[0].String())
}

func TestIfEmptyAndRest(t *testing.T) {
	_, got := loadInto(t, "id,note,n,a,\"b\"\"\",a\n1,,,x,y,z\n2,hi,3,,,\n", etl.Pipeline{Columns: []etl.Column{
		id,
		{Name: "note", Required: true, IfEmpty: etl.EmptyText},
		{Name: "n", Type: etl.Integer, IfEmpty: "00"},
		{Name: "extra", Rest: true},
	}})
	assertRows(t, rows{{"1", etl.EmptyText, "0", `{"a":"x","b\"":"y","a_2":"z"}`}, {"2", "hi", "3", etl.Null}}, got)
}

func TestFailedStepRejectsUnlessTheColumnIsText(t *testing.T) {
	fails := stage(func(*etl.Cell) error { return errPlanned })
	for _, c := range []struct {
		column   etl.Column
		rejected int64
	}{
		{etl.Column{Name: "v", Transform: fails}, 0},
		{etl.Column{Name: "v", Transform: fails, RejectOnFailure: true}, 1},
		{etl.Column{Name: "v", Transform: fails, Type: etl.Decimal}, 1},
	} {
		result, _ := loadInto(t, "id,v\n1,1.250\n", etl.Pipeline{Columns: []etl.Column{id, c.column}})
		assert.Equal(t, c.rejected, result.Rejected)
		assert.Equal(t, map[string]int64{"v": 1}, result.TransformFailures)
	}
}

func TestSettingsThatWouldSilentlyDoNothingAreErrors(t *testing.T) {
	table := new(sink.Memory)
	mustRun(t, "id,name,age\n1,a,20\n", etl.Pipeline{Columns: people, Sink: table})

	_, err := run(t, "id,name\n1,b\n", etl.Pipeline{Sink: table, Columns: []etl.Column{{Name: "name", Validate: validate.OneOf("a")}, {Name: "Name"}}})
	assert.ErrorContains(t, err, "in two spellings")

	fromRow := stage(func(c *etl.Cell) error {
		c.SetText(string(c.Row().Get("id")))
		return nil
	})
	_, err = run(t, "id\n1\n", etl.Pipeline{Sink: table, Columns: []etl.Column{{Name: "name", Transform: fromRow}}})
	assert.ErrorContains(t, err, "use Compute")

	err = etl.Pipeline{Mode: etl.Append, Columns: []etl.Column{{Name: "n", Type: etl.Integer, Value: "seven"}}}.Check()
	var setting *etl.SettingError
	require.ErrorAs(t, err, &setting)
	assert.Equal(t, "value", setting.Setting)
}

func TestDeleteRunsTheRulesThatItIsGiven(t *testing.T) {
	table := new(sink.Memory)
	mustRun(t, "id,name,age\n1,a,20\n2,b,30\n3,c,40\n", etl.Pipeline{Columns: people, Sink: table})
	result := mustRun(t, "id,name,age\n1,gone,x\n2,stays,x\n", etl.Pipeline{
		Sink:    table,
		Mode:    etl.Delete,
		Columns: []etl.Column{{Name: "name", Validate: validate.OneOf("gone")}},
	})
	assert.Equal(t, etl.Counters{Read: 2, Deleted: 1, Rejected: 1}, result.Counters)

	isYoung := func(row etl.Row) error {
		if row.Get("age").Int() > 35 {
			return errPlanned
		}
		return nil
	}
	result = mustRun(t, "id,age\n3,forty\n", etl.Pipeline{Sink: table, Mode: etl.Delete, Columns: []etl.Column{age}, Checks: []etl.Check{{Func: isYoung}}})
	assert.Equal(t, []string{"2 convert INVALID_FIELD_VALUE age"}, reasons(result), "a filter that cannot be worked out deletes nothing")
	assert.Equal(t, 2, table.Len())
}

func TestHeaderErrorOfAHeaderlessFileQuotesNoCell(t *testing.T) {
	_, err := run(t, "secret,more\nx,y\n", etl.Pipeline{})
	var header *etl.HeaderError
	require.ErrorAs(t, err, &header)
	assert.Equal(t, []string{"id"}, header.Missing)
	assert.NotContains(t, err.Error(), "secret")
}

func TestHeaderErrorNamesTheSettingThatCutTheHeaderOff(t *testing.T) {
	for setting, option := range map[string]source.Option{
		"skip_rows":   source.SkipRows(1),
		"only_lines":  source.OnlyLines(`^\d`),
		"header_rows": source.HeaderRows(2),
	} {
		_, err := etl.Pipeline{
			Source:  source.Reader("in.csv", strings.NewReader("id,name,age\n1,a,3\n2,b,4\n"), option),
			Columns: people,
			Mode:    etl.Append,
			Sink:    new(sink.Memory),
		}.Run(t.Context())
		require.ErrorIs(t, err, etl.ErrHeader)
		assert.ErrorContains(t, err, setting+" has decided")
	}
}

func TestATotalIsToldOfNoStep(t *testing.T) {
	result := mustRun(t, "id,name,age\n1,a,30\n2,b,40\nTotal,,70\n", etl.Pipeline{})
	require.Len(t, result.Samples, 1)
	assert.Equal(t, reject.NotData, result.Samples[0].Code)
	assert.True(t, strings.HasSuffix(result.Samples[0].Detail, "id: expected a whole number"), result.Samples[0].Detail)
}

func TestLookups(t *testing.T) {
	db := new(sink.Database)
	mustRun(t, "id,email\n7,a@example.com\n8,b@example.com\n", etl.Pipeline{
		Sink:    db.Table("customers"),
		Columns: []etl.Column{id, {Name: "email", Unique: true}},
	})
	customer := etl.Column{Name: "customer_id", From: "Customer", Type: etl.Integer, Lookup: etl.Lookup{Table: "customers", By: "email", Take: "id"}}
	result := mustRun(t, "id,Customer\n1,b@example.com\n2,c@example.com\n3,\n4,b@example.com\n", etl.Pipeline{
		Sink:    db.Table("orders"),
		Columns: []etl.Column{id, customer},
	})
	assertRows(t, rows{{"1", "8"}, {"3", etl.Null}, {"4", "8"}}, db.Table("orders").Rows())
	assert.Equal(t, []string{"3 lookup UNKNOWN_REFERENCE Customer"}, reasons(result))
	assert.Equal(t, "c@example.com", result.Samples[0].Value)
}

func TestLookupInTheOwnTableGoesByFileOrder(t *testing.T) {
	// Line 4 names a boss who comes later, line 6 renames a, and line 7 still uses the old name.
	text := "id,name,boss\n1,a,\n2,b,a\n3,c,d\n4,d,b\n1,z,\n5,e,a\n6,f,z\n" + strings.Repeat("6,f,d\n", 40)
	boss := etl.Column{Name: "boss", Type: etl.Integer, Lookup: etl.Lookup{Table: "staff", By: "name", Take: "id"}}
	for _, size := range []int{1, 20, 1 << 16} {
		staff := new(sink.Database).Table("staff")
		result := mustRun(t, text, etl.Pipeline{Sink: staff, Columns: []etl.Column{id, {Name: "name", Unique: true}, boss}, ChunkSize: size})
		assertRows(t, rows{{"1", "z", ""}, {"2", "b", "1"}, {"4", "d", "2"}, {"6", "f", "4"}}, staff.Rows())
		assert.Equal(t, []string{"4 lookup UNKNOWN_REFERENCE boss", "7 lookup UNKNOWN_REFERENCE boss"}, reasons(result), size)
	}
}

func TestBlankHeaderGoesByItsPosition(t *testing.T) {
	_, got := loadInto(t, ",name\n7,a\n", etl.Pipeline{Columns: []etl.Column{{Name: "id", From: "column_1", Key: true}, name}})
	assertRows(t, rows{{"7", "a"}}, got)
}

func TestColumnThatIsNotLoadedIsIgnoredWhateverItHolds(t *testing.T) {
	result, got := loadInto(t, "id,age\n7,old\n", etl.Pipeline{
		Columns: []etl.Column{id, {Name: "age", Type: etl.Integer, NotLoaded: true}},
		Skip:    func(row etl.Row) bool { return row.Get("id") == "0" },
	})
	assertRows(t, rows{{"7", etl.Null}}, got)
	assert.Equal(t, []string{"age"}, result.IgnoredColumns)
}
