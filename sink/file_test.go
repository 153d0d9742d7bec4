package sink_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sinktest"
	"github.com/flatfeed/flatfeed/source"
)

type row = map[string]etl.Value

func TestCSVFileKeepsTheContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T, _ []etl.Column) sinktest.Table {
		path := filepath.Join(t.TempDir(), "out.csv")
		return sinktest.Table{Sink: sink.CSVFile(path), Rows: func() ([]row, error) {
			// encoding/csv would change the line breaks inside quotes.
			table := new(sink.Memory)
			_, err := etl.Pipeline{Source: source.File(path, source.CSV(source.Dialect{Strict: true})), Mode: etl.Append, Sink: table}.Run(t.Context())
			return byName(table), err
		}}
	}, sinktest.Keys, sinktest.Unique, sinktest.ReplaceFile, sinktest.EmptyText) // a source reads "" as NULL
}

func TestJSONLFileKeepsTheContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T, _ []etl.Column) sinktest.Table {
		path := filepath.Join(t.TempDir(), "out.jsonl")
		return sinktest.Table{Sink: sink.JSONLFile(path), Rows: func() (rows []row, _ error) {
			text, err := os.ReadFile(path)
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			for err == nil && decoder.More() {
				var object map[string]any
				err = decoder.Decode(&object)
				r := make(row)
				for name, v := range object {
					if v != nil {
						r[name] = cmp.Or(etl.Value(fmt.Sprint(v)), etl.EmptyText)
					}
				}
				rows = append(rows, r)
			}
			return rows, err
		}}
	}, sinktest.Keys, sinktest.Unique, sinktest.ReplaceFile)
}

func TestTextIsPlainAndHasEveryColumn(t *testing.T) {
	columns := []etl.Column{{Name: "n", Type: etl.Decimal}, {Name: "absent"}, {Name: `a "b"`}, {Name: "ok", Type: etl.Boolean}}
	const text = "n,ok,\"a \"\"b\"\"\"\n01.50,Y,\"=1,\n\"\n,,x\n"
	var csv, jsonl, single strings.Builder
	mustLoad(t, sink.CSV(&csv), etl.Append, text, columns...)
	mustLoad(t, sink.JSONL(&jsonl), etl.Replace, text, columns...)
	mustLoad(t, sink.CSV(&single), etl.Append, text, columns[0])
	assert.Equal(t, "n,absent,\"a \"\"b\"\"\",ok\n1.5,,\"=1,\n\",true\n,,x,\n", csv.String())
	assert.Equal(t, `{"n":1.5,"absent":null,"a \"b\"":"=1,\n","ok":true}`+"\n"+`{"n":null,"absent":null,"a \"b\"":"x","ok":null}`+"\n", jsonl.String())
	assert.Equal(t, "n\n1.5\n\"\"\n", single.String())
}

func TestFailedLoadWritesNothing(t *testing.T) {
	var out strings.Builder
	folder := t.TempDir()
	for _, to := range []etl.Sink{sink.CSV(&out), sink.CSVFile(filepath.Join(folder, "out.csv"))} {
		_, err := load(t, to, etl.Replace, "n\n1\nx\ny\n", etl.Column{Name: "n", Type: etl.Integer})
		require.ErrorIs(t, err, etl.ErrTooManyRejects)
		for _, column := range []etl.Column{id, {Name: "id", Unique: true}, {Name: "id", References: "a.b"}} {
			_, err = load(t, to, etl.Append, "id\n1\n", column)
			require.ErrorIs(t, err, etl.ErrInvalid)
		}
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Empty(t, out.String())
}

func TestAppendingNeedsTheSameHeader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.csv")
	require.NoError(t, os.WriteFile(path, []byte("a,b\n1,2"), 0o600))
	_, err := load(t, sink.CSVFile(path), etl.Append, "b,a\n3,4\n")
	require.ErrorIs(t, err, etl.ErrContradiction)
	mustLoad(t, sink.CSVFile(path), etl.Append, "a,b\n3,4\n")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "a,b\n1,2\n3,4\n", string(text))
}

func TestEmptyTextIsNotNullInText(t *testing.T) {
	columns := []etl.Column{{Name: "a", IfEmpty: etl.EmptyText}, {Name: "b"}, {Name: "c"}}
	var csv, jsonl strings.Builder
	mustLoad(t, sink.CSV(&csv), etl.Append, "a,b,c\n,,1\n", columns...)
	mustLoad(t, sink.JSONL(&jsonl), etl.Append, "a,b,c\n,,1\n", columns...)
	assert.Equal(t, "a,b,c\n\"\",,1\n", csv.String())
	assert.Equal(t, `{"a":"","b":null,"c":"1"}`+"\n", jsonl.String())
}

func TestADryRunMakesNoFolder(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	p := etl.Pipeline{Source: source.Text("a,b\n1,2\n"), Mode: etl.Replace, Sink: sink.CSVFile(filepath.Join(folder, "out.csv")), DryRun: true}
	result, err := p.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 1, Created: 1}, result.Counters)
	assert.NoDirExists(t, folder)
}
