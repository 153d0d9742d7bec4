package xlsx

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
)

func TestStoredDateIsNotReadByAPattern(t *testing.T) {
	text := func(value string) string { return `<c t="inlineStr"><is><t>` + value + `</t></is></c>` }
	const fourthOfMarch = `<c s="1"><v>45355</v></c>`
	book := file{rows: grid("n,day") +
		`<row r="2">` + text("1") + fourthOfMarch + `</row>` +
		`<row r="3">` + text("2") + text("2024-04-03") + `</row>` +
		`<row r="4">` + text("3x") + fourthOfMarch + `</row>`}
	folder := t.TempDir()
	table := new(sink.Memory)
	pipeline := etl.Pipeline{
		Source:  zipped{content: book.zip()},
		Columns: []etl.Column{{Name: "n", Type: etl.Integer}, {Name: "day", Type: etl.Date, Transform: transform.Date("yyyy-dd-MM")}},
		Mode:    etl.Append,
		Sink:    table,
		Rejects: reject.Dir(folder),
	}
	result, err := pipeline.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, result.RejectFiles, 1)

	rejected, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	require.NoError(t, err)
	pipeline.Source = source.Reader("corrected.csv", strings.NewReader(strings.Replace(string(rejected), "3x", "3", 1)))
	_, err = pipeline.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [][]etl.Value{{"1", "2024-03-04"}, {"2", "2024-03-04"}, {"3", "2024-03-04"}}, table.Rows())
}
