package source_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/transform"
)

func TestJSONValues(t *testing.T) {
	const invalid = "!INVALID_FIELD_VALUE "
	for _, c := range []struct{ object, columns, want string }{
		{`{"a":9100000000000000003,"b":-1.50E+3}`, "a b", ":9100000000000000003|-1.50E+3"},
		{`{"a":true,"b":null}`, "a b c", ":true||~"},
		{`{"a":" \"\\\/\n\u00e9\ud83d\ude00 "}`, "a", ": \"\\/\né😀 "},
		{`{ "a" : [ 1, {"x y" : "p \" q"} ] }`, "a", `:[1,{"x y":"p \" q"}]`},
		{`{"pet":{"type":"cat","home":{"zip":"01"}}}`, "pet__type pet__home__zip pet__age", ":cat|01|~"},
		{`{"pet":null,"pet__age":3}`, "pet__type pet__age petrol", ":|3|~"},
		{`{"pet":{"type": "cat"}}`, "pet", `:{"type":"cat"}`},
		{`{"First Name":"x","\u0061":"y"}`, "first_name a", ":x|y"},
		{`{"Name":"x","NAME":"z","name":"y"}`, "name", ":y"},
		{`{"Name":"x","NAME":"x"}`, "name", ":x"},
		{`{"Name":"x","NAME":"y"}`, "name", invalid + "Name"},
		{`{"a":1,"a":2}`, "a", invalid + "a"},
		{`{"a__b":1,"a":{"b":2}}`, "a__b", invalid + "a__b"},
		{`{"a":1,"b":1,"b":2}`, "a", ":1"},
		{`{"a":"\u0000"}`, "a", invalid + "a"},
		{`{"a":"\ud83dx"}`, "a", invalid + "a"},
		{"{\"a\":\"\xe9\\n\"}", "a", invalid + "a"},
		{"{\"a\":1,\"b\":\"\xe9\\u0000\"}", "a", ":1"},
	} {
		for name, content := range map[string]string{"t.jsonl": c.object, "t.json": "[" + c.object + "]"} {
			got := read(t, named(name, content), strings.Fields(c.columns)...)
			require.NoError(t, got.Err, content)
			assert.Equal(t, []string{"1" + c.want}, got.Rows, content)
		}
	}
}

func TestJSONLayouts(t *testing.T) {
	const malformed = "!MALFORMED_ROW"
	for _, c := range []struct {
		name, content, path string
		want                []string
	}{
		{"t.jsonl", "\r\n {\"a\":1} \r\n\r\n{\"a\":2}", "", []string{"2:1", "4:2"}},
		{"t.jsonl", "{\"a\":1}\r{\"a\":2}\r", "", []string{"1:1", "2:2"}},
		{"t.jsonl", "[1]\n{\"a\":\n{\"a\":1}{}\n{\"a\":01}\n{\"a\":5}\n{\"a\":6,}", "", []string{"1" + malformed, "2" + malformed, "3" + malformed, "4" + malformed, "5:5", "6" + malformed}},
		{"t.jsonl", "\n \n", "", nil},
		{"t.jsonl", "[\n{\"a\":1}\n]", "", []string{"1:1"}},
		{"t.json", `{"a":1}`, "", []string{"1:1"}},
		{"t.json", "{\n \"a\": 1\n}\n", "", []string{"1:1"}},
		{"t.json", "\n{\n \"a\": \"}\"\n}\n\n{\"a\":2} {\"a\":\n3}", "", []string{"2:}", "6:2", "7:3"}},
		{"t.jsonl", "{\n \"a\": [1]\n}\r\n{\n\"a\":2}\r\n", "", []string{"1:[1]", "4:2"}},
		{"t.json", `{"a":1}{"a":2} {"a":3}`, "", []string{"1:1", "2:2", "3:3"}},
		{"t.jsonl", `{"a":1}{"a":2}`, "", []string{"1:1", "2:2"}},
		{"t.json", "{\"a\":1}\r\n{\n\"a\":2\n}\n{\"a\":\n{\"a\":6}{\"a\":7},\nx\n{\"a\":9} \n{\"a", "", []string{"1:1", "2:2", "5" + malformed, "6:6", "7" + malformed, "8" + malformed, "9:9", "10" + malformed}},
		{"t.json", " [ ] ", "", nil},
		{"t.json", `[{"a":"},{"},null,"]",[{}],{"a":"\\"},7]`, "", []string{"1:},{", "2" + malformed, "3" + malformed, "4" + malformed, `5:\`, "6" + malformed}},
		{"t.json", `{"x":[{"items":[1]},"}"],"data":{"n":null,"items":[{"a":1}],"z":{}},"y":-1}`, "data.items", []string{"1:1"}},
		{"t.json", `{"odata.value":[{"a":1}]}`, "odata.value", []string{"1:1"}},
	} {
		got := read(t, named(c.name, c.content, source.JSONPath(c.path)), "a")
		require.NoError(t, got.Err, c.content)
		assert.Equal(t, c.want, got.Rows, c.content)
	}
}

func TestBrokenJSONFailsTheFile(t *testing.T) {
	for _, c := range []struct{ content, path, want string }{
		{" \n", "", "empty"},
		{"a,b\n", "", "expected an array"},
		{"[\x00{\x00", "", "encoding"},
		{`{"data":[{"a":1}]}`, "", "path"},
		{"{\n\"1\":{\"a\":1}\n}", "", "path"},
		{"{\n\"a\":1\n},\n{\"a\":2}", "", "line 3: the JSON is broken: expected an object"},
		{"{\n\"a\":1\n}\n{\n\"a\":", "", "line 5: the JSON is cut short"},
		{"{\n\"a\":1\n}\n{\n\"a\":NaN}", "", "line 5: the JSON is broken: expected a value, and found NaN"},
		{`[{"a":-Infinity}]`, "", "found Infinity"},
		{"[{\"a\":1},\n{\"a\":2,\n\"b\":x}]", "", "line 3: the JSON is broken: expected a value (item 2"},
		{"[{\"a\":\"1},\n{\"a\":2}]", "", "line 1: the JSON is broken: expected a closing quote"},
		{"[{\"a\":1}\n{\"a\":2}]", "", "line 2: the JSON is broken: expected a comma or ]"},
		{`[{"a":1},]`, "", "expected a value"},
		{`[{"a":1}][]`, "", "expected the end"},
		{`{"x":1,"y":[]}`, "data", `the keys "x", "y"`},
		{`{"data":{}}`, "data", "not an array"},
		{`[{"a":1}]`, "data", "not an object"},
		{`{"data":[{"a":1}],"data":[]}`, "data", "comes twice"},
		{`{"x":[1,,2],"data":[{"a":1}]}`, "data", "broken"},
		{`{"data":[{"a":1}],"x":tru}`, "data", "broken"},
	} {
		assert.ErrorContains(t, read(t, named("t.json", c.content, source.JSONPath(c.path)), "a").Err, c.want, c.content)
	}
	const whole = `{"n":[true],"data":[{"a":"\u00e9","b":[null,-1.5e3]},12],"x":"y"}`
	for n := 1; n < len(whole); n++ {
		assert.ErrorContains(t, readtest.Read(named("t.json", whole[:n], source.JSONPath("data")), "a").Err, "cut short", whole[:n])
	}
}

// filler is more rows than the header is made from.
var filler = strings.Repeat(`{"id":1}`+"\n", 150)

func TestJSONColumnsAreReportedForTheWholeFile(t *testing.T) {
	content := `{"ID":1,"early":1}` + "\n" + filler + `{"id":2,"z":1,"Name":"x","name":"y","late":{"r":1}}` + "\n" + `{"age":1,"broken":`
	got := read(t, named("t.jsonl", content), "id*", "age", "name", "city")
	require.NoError(t, got.Err)
	assert.Equal(t, "152:2|~|y|~", got.Rows[151])
	assert.Equal(t, []string{"age", "city"}, got.MissingColumns)
	assert.Equal(t, []string{"early", "Name", "late__r", "z"}, got.IgnoredColumns)

	for want, columns := range map[string][]string{
		`no row has "nr"; the rows have`: {"nr*", "name"}, "no row has any of": {"x", "y"}, "fits several columns": {"i_d", "I-D"},
	} {
		// Not as a catch-up file, whose rows would each be rejected for a missing key.
		_, err := etl.Pipeline{Source: named("t.jsonl", content), Columns: readtest.Columns(columns...), Mode: etl.Append, Sink: new(sink.Memory)}.Run(t.Context())
		require.ErrorIs(t, err, etl.ErrHeader)
		assert.ErrorContains(t, err, want)
	}
	late := read(t, named("t.jsonl", content), "name*", "id")
	assert.EqualValues(t, 1, late.Created, "a key that only a late row has is not missing")
	assert.Empty(t, read(t, named("t.json", "[]"), "id*", "age").MissingColumns)
}

func TestTableMadeFromJSON(t *testing.T) {
	got := read(t, named("t.jsonl", `{"id":1,"pet":null,"note":null}`+"\n"+filler+`{"lost":`+"\n"+`{"pet":{"Type":"cat"},"ID":2}`))
	require.NoError(t, got.Err)
	assert.Equal(t, []string{"id", "note", "pet__type", "id_2"}, got.Columns)
	assert.Equal(t, []string{"1:1|||~", "153:~|~|cat|2"}, []string{got.Rows[0], got.Rows[152]})
	assert.ErrorContains(t, read(t, named("t.json", "[]")).Err, "no object with a key")
}

// counted is a table that makes its own key.
type counted struct{ etl.Sink }

func (counted) Describe(context.Context) (*etl.Table, error) {
	return &etl.Table{Key: []string{"nr"}, Columns: []etl.TableColumn{{Column: etl.Column{Name: "nr"}, HasDefault: true}, {Column: etl.Column{Name: "id"}}}}, nil
}

func TestJSONMayLeaveTheKeyToTheTable(t *testing.T) {
	p := etl.Pipeline{Source: named("t.jsonl", filler), Mode: etl.Append, Sink: counted{sink.Func(func(context.Context, *etl.Batch) error { return nil })}}
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 150, result.Created)
	assert.Equal(t, []string{"nr"}, result.MissingColumns)
	assert.Empty(t, result.IgnoredColumns)

	p.Source = named("t.jsonl", filler+`{"nr":7}`)
	_, err = p.Run(t.Context())
	assert.ErrorContains(t, err, "in every row or in none")
}

func TestShortObjectsUnderAWideHeaderComeInSmallBatches(t *testing.T) {
	columns := []string{"id"}
	for i := range 2000 {
		columns = append(columns, fmt.Sprint("c", i))
	}
	for name, content := range map[string]string{"t.jsonl": strings.Repeat(filler, 2), "t.json": "[" + strings.Repeat(`{"id":1},`, 299) + "{}]"} {
		most := 0
		_, err := etl.Pipeline{Source: named(name, content), Columns: readtest.Columns(columns...), Mode: etl.Append, Sink: sink.Func(func(_ context.Context, b *etl.Batch) error {
			most = max(most, b.Len())
			return nil
		})}.Run(t.Context())
		require.NoError(t, err)
		assert.Less(t, most, 50, name)
	}
}

func TestJSONNumbersHaveNoLocalSpelling(t *testing.T) {
	var table sink.Memory
	_, err := etl.Pipeline{
		Source:  named("t.jsonl", `{"v":1.234}`+"\n"+`{"v":"1.234"}`+"\n"),
		Columns: []etl.Column{{Name: "v", Type: etl.Decimal, Transform: transform.Number(",", ".")}},
		Mode:    etl.Append,
		Sink:    &table,
	}.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "[[1.234] [1234]]", fmt.Sprint(table.Rows()))
}

func TestALateKeyReachesTheRest(t *testing.T) {
	got := readtest.Run(t.Context(), etl.Pipeline{
		Source:  named("t.jsonl", filler+`{"ID":2,"late":{"x":1}}`+"\n"),
		Columns: []etl.Column{{Name: "id"}, {Name: "extra", Rest: true}},
	})
	require.NoError(t, got.Err)
	assert.Equal(t, `151:2|{"late__x":"1"}`, got.Rows[150])
}

func TestJSONLinesSayThatTheyAreUnterminated(t *testing.T) {
	for _, name := range []string{"t.jsonl", "t.json"} {
		for end, want := range map[string]bool{"": true, "\n": false, "\r\n ": false, "\n{\"id": true} {
			got := read(t, named(name, filler+`{"id":2}`+end), "id")
			require.NoError(t, got.Err)
			assert.Equal(t, want, got.Unterminated, "%s ending in %q", name, end)
		}
	}
}

func TestAFeedsOwnRejectKeysComeBack(t *testing.T) {
	rejects := rejectsOf(t, named("t.jsonl", `{"id":"x","reject_reason":"late","reject_table":"t"}`))
	corrected := named("t.jsonl", strings.Replace(rejects, `"x"`, "1", 1))
	assert.Equal(t, []string{"1:1|late|t"}, read(t, corrected, "id", "reject_reason", "reject_table").Rows)
	made := read(t, corrected)
	assert.Equal(t, []string{"id", "reject_reason", "reject_table"}, made.Columns)
	assert.Equal(t, []string{"1:1|late|t"}, made.Rows)
}
