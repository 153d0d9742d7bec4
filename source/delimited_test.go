package source_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

func TestCellsOfDelimitedText(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		dialect source.Dialect
		want    []string
	}{
		"Ctrl-Z":            {"a,b\r\n7,x\x1a", source.Dialect{}, []string{"2:7|x"}},
		"Ctrl-Z alone":      {"a,b\r\n7,x\r\n\x1a", source.Dialect{}, []string{"2:7|x"}},
		"no-break spaces":   {"a,b,c\n\u00a0voilà\u202f,\u00a0\"\u00a0x\"\u2007,1\u00a0000\n\u00a0\n", source.Dialect{}, []string{"2:voilà|\u00a0x|1\u00a0000"}},
		"Excel's guard":     {"a,b,c\n=\"0012\",\"=\"\"07\"\"\",=\"a\"&\"b\"\n", source.Dialect{}, []string{`2:0012|07|="a"&"b"`}},
		"escaped breaks":    {"a\tb\n1\tx\\\ny\n2\tx\\\r\ny\\\tz\n3\t\n", source.Dialect{Escape: '\\'}, []string{"2:1|x\ny", "4:2|x\r\ny\tz", "6:3|"}},
		"short rows":        {"a,b,c\n1\n\n2,x\n3,y,z\n4,y,z,w\n5\n", source.Dialect{ShortRows: true}, []string{"2:1||", "4:2|x|", "5:3|y|z", "6!MALFORMED_ROW", "7:5||"}},
		"stray in tabs":     {"a\tb\n1\t\"x\n2\ty\"\n", source.Dialect{}, []string{"2!MALFORMED_ROW", "3:2|y\""}},
		"stray, three rows": {"a,b\n1,\"x\n2,y\n3,z\"\n", source.Dialect{}, []string{"2!MALFORMED_ROW", "3:2|y", "4:3|z\""}},
		"two lines":         {"a,b\n1,\"x\ny, z\"\n", source.Dialect{}, []string{"2:1|x\ny, z"}},
		"strict quotes":     {"a,b\n1,\"x\n2,y\n3,z\"\n", source.Dialect{Strict: true}, []string{"2:1|x\n2,y\n3,z"}},
		"last has no name":  {"a,b,\n1,2,\n3,4,CR\n", source.Dialect{}, []string{"2:1|2|", "3:3|4|CR"}},
	} {
		got := read(t, named("t.csv", c.text, source.CSV(c.dialect)))
		require.NoError(t, got.Err, name)
		assert.Equal(t, c.want, got.Rows, name)
	}
}

func TestShortRowsWithNoHeaderShowTheSeparator(t *testing.T) {
	got := read(t, named("t.txt", "H|1\nO|1|a\n", source.NoHeader(), source.CSV(source.Dialect{ShortRows: true})), "kind", "n", "note")
	assert.Equal(t, []string{"1:H|1|", "2:O|1|a"}, got.Rows)
}

func TestLastColumnWithNoNameIsFilledLate(t *testing.T) {
	text := "a,b,\n" + strings.Repeat("1,2,\n", 200) + "3,4,CR\n"
	assert.Equal(t, "a b: 201", outline(readtest.Read(named("t.csv", text), "a", "b")))
	assert.Equal(t, "a b: 200, 202 long_row", outline(readtest.Read(named("t.csv", text))), "a new table has no column for it")
}

func TestMalformedRowsNameTheSettingThatMendsThem(t *testing.T) {
	for row, want := range map[string]string{`1`: "short_rows", `1,x\,y`: "escape", `1,"x\"y"`: "escape", `1,"x`: "set quote to none", `1,x,y`: "needs quotes"} {
		got := read(t, named("t.csv", "a,b\n1,x\n"+row+"\n2,y\n"))
		require.Len(t, got.Rejects, 1, row)
		assert.Contains(t, got.Rejects[0].Detail, want, row)
	}
}

func TestLastLineWithNoEndIsReported(t *testing.T) {
	for text, want := range map[string]bool{"a,b\n1,2": true, "a,b": true, "a,b\n1,2\n": false, "a,b\n1,2\r\n\x1a": false, "a,b\n1,2\n ": false} {
		for _, size := range []int{0, 1} {
			got := readtest.Run(t.Context(), etl.Pipeline{Source: source.Text(text), ChunkSize: size})
			assert.Equal(t, want, got.Unterminated, "%q", text)
		}
	}
}

func TestOpenQuoteDoesNotMakeALargeChunk(t *testing.T) {
	const size = 1000
	text := "a,b\n" + strings.Repeat("1,2\n", 200) + "\"1,2\n" + strings.Repeat("1,2\n", 100_000)
	r, err := source.Text(text, source.Limit(source.Limits{Line: 100_000})).Open(t.Context())
	require.NoError(t, err)
	defer r.Close()
	_, err = r.Header(etl.Want{})
	require.NoError(t, err)
	chunks := 0
	for _, err = r.Next(size); err == nil; _, err = r.Next(size) {
		chunks++
	}
	assert.GreaterOrEqual(t, chunks, len(text)/size)
}
