package source_test

import (
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

func TestEncodings(t *testing.T) {
	for _, c := range []struct{ name, content, declared string }{
		{"t.csv", "\ufeff" + people, "windows-1252"},
		{"t.csv", encoded(t, utf16LE, "\ufeff"+people), "windows-1252"},
		{"t.csv", encoded(t, utf16BE, "\ufeff"+people), ""},
		{"t.csv", encoded(t, utf16BE, people), "UTF-16BE"},
		{"t.csv", encoded(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), people), ""},
		{"t.csv", encoded(t, charmap.Windows1252, people), "cp1252"},
		{"t.csv", encoded(t, charmap.CodePage850, people), "cp850"},
		{"t.csv", encoded(t, charmap.CodePage037, people), "IBM037"},
		{"t.csv", people, "utf-8-sig"},
		{"t.gz", gzipped(encoded(t, utf16LE, "\ufeff"+people)), ""},
		{"t.jsonl", "\ufeff" + peopleLines, ""},
		{"t.jsonl", encoded(t, utf16LE, "\ufeff"+peopleLines), ""},
		{"t.jsonl", encoded(t, charmap.ISO8859_1, peopleLines), "latin1"},
	} {
		got := read(t, named(c.name, c.content, source.Encoding(c.declared)))
		require.NoError(t, got.Err, "%q", c.content)
		assert.Equal(t, peopleRows, got.Rows, "%q", c.content)
	}
}

func TestUndecodableBytesRejectTheirRow(t *testing.T) {
	for _, c := range []struct{ declared, start, bad, end, good, kept string }{
		{"windows-1252", "v\n", "\x81", "\n\x80\n", "€", "\x81"},
		{"windows-1253", "v\n", "\xd2\x81", "\n\xe1\n", "α", "\xd2\xff"}, // together, the two would be UTF-8
		{"us-ascii", "v\n", "\xe9x", "\nx\n", "x", "\xe9x"},
		{"shift_jis", "v\n", "\x85\x40", encoded(t, japanese.ShiftJIS, "\n表\n"), "表", "\xff"},
		{"utf-16le", "v\x00\n\x00", "\x2c\xd8x\x00", encoded(t, utf16LE, "\n\ufffd😀\n"), "\ufffd😀", "\xffx"},
	} {
		content := c.start + c.bad + c.end
		for _, input := range []io.Reader{strings.NewReader(content), iotest.OneByteReader(strings.NewReader(content))} {
			got := readtest.Read(source.Reader("", input, source.Encoding(c.declared)))
			require.Equal(t, []string{"2!INVALID_FIELD_VALUE v", "3:" + c.good}, got.Rows, c.declared)
			assert.Contains(t, got.Rejects[0].Detail, "encoding")
			assert.Equal(t, c.kept, got.Rejects[0].Value, c.declared)
		}
	}
	halved := read(t, source.Text(encoded(t, utf16LE, "\ufeffv\nab")[:9]))
	assert.Equal(t, []string{"2!INVALID_FIELD_VALUE v"}, halved.Rows)
}

func TestCharactersSpanBlocks(t *testing.T) {
	cell := strings.Repeat("é😀", 50_000)
	assert.Equal(t, []string{"2:" + cell}, read(t, source.Text(encoded(t, utf16LE, "\ufeffv\n"+cell))).Rows)
}

// rejectsOf loads a file in which id is a number, and returns its reject file.
func rejectsOf(t *testing.T, s etl.Source) string {
	t.Helper()
	folder := t.TempDir()
	columns := []etl.Column{{Name: "id", Type: etl.Integer, Key: true}, {Name: "name"}}
	result, err := etl.Pipeline{Source: s, Columns: columns, Mode: etl.CreateOrUpdate, Sink: new(sink.Memory), Rejects: reject.Dir(folder)}.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, result.RejectFiles, 1)
	content, err := os.ReadFile(filepath.Join(folder, result.RejectFiles[0]))
	require.NoError(t, err)
	return string(content)
}

func TestRejectFilesLoadUnderAnyFeed(t *testing.T) {
	text := strings.Replace(rejectsOf(t, source.Text("id,name,\"the\nnote\"\nBAD,=Zoë,x\n")), "BAD", "1", 1)
	lines := strings.Replace(rejectsOf(t, named("t.json", `[{"id":"BAD","name":"=Zoë"}]`)), `"BAD"`, "1", 1)
	cells, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadAll()
	require.NoError(t, err)
	resaved := func(separator string) (saved string) {
		for _, row := range cells {
			quoted := make([]string, len(row))
			for i, cell := range row {
				quoted[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			saved += strings.Join(quoted, separator) + "\r\n"
		}
		return saved
	}
	forms := map[string]string{
		"as written": text, "JSON Lines": lines, "semicolons": resaved(";"), "sep line": "sep=|\r\n" + resaved("|"), "workbook": workbook(t, cells...),
		"ANSI": encoded(t, charmap.Windows1252, resaved(";")), "Unicode text": encoded(t, utf16LE, "\ufeff"+resaved("\t")),
	}
	feed := with(source.Entry("e.csv"), source.NoHeader(), source.SkipRows(2), source.Trailer("END"), source.Encoding("windows-1252"),
		source.Sheet("Data"), source.JSONPath("data"), source.CSV(source.Dialect{Separator: "~", Quote: '\'', Strict: true}))
	for form, content := range forms {
		files := map[string]string{"zipped.zip": readtest.Zip("fixed.csv", content), "packed.gz": gzipped(content)}
		if form == "workbook" {
			delete(files, "zipped.zip")
		}
		for _, name := range []string{"t.csv", "t.xlsx", "t.json", "t.jsonl", "t.zip", "t.csv.gz", "t.zst"} {
			files[name] = content
		}
		for name, content := range files {
			for _, format := range []string{"", "csv", "json", "xlsx"} {
				got := readtest.Read(named(name, content, append(feed, source.As(format))...), "id", "name")
				require.NoError(t, got.Err, "%s as %s, format %s", form, name, format)
				require.Len(t, got.Rows, 1, "%s as %s", form, name)
				assert.True(t, strings.HasSuffix(got.Rows[0], ":1|=Zoë"), "%s as %s: %s", form, name, got.Rows[0])
			}
		}
		assert.NotContains(t, strings.Join(read(t, named("t.csv", content, feed...)).Columns, " "), "reject", form)
	}
}

func TestJSONRejectsRoundTrip(t *testing.T) {
	first := rejectsOf(t, named("t.jsonl", `{"id":"x", "pet":{"reject_line":1}}`+"\n"+`{"id":2,"na`+"\xff\n"+`{"name":null}`+"\n[1]\n"+`{"id":5}`))
	again := rejectsOf(t, named("t.jsonl", first))
	third := rejectsOf(t, named("t.json", again))
	assert.Equal(t, again, third)
	starts := []string{`{"id":"x", "pet":{"reject_line":1},`, `{"id":"{\"id\":2,\"na` + "\xff" + `",`, `{"name":null,`, `{"id":"[1]",`}
	for _, file := range []string{first, again} {
		lines := strings.Split(strings.TrimSuffix(file, "\n"), "\n")
		require.Len(t, lines, len(starts))
		for i, line := range lines {
			assert.True(t, strings.HasPrefix(line, starts[i]+`"reject_column":`), line)
			assert.Equal(t, 1, strings.Count(line, "reject_reason"), line)
			assert.Equal(t, i%2 == 1, strings.Contains(line, "MALFORMED_ROW"), line)
		}
	}

	corrected := strings.Replace(first, starts[1], `{"id":2,"name":null,`, 1)
	for _, columns := range [][]string{{"id", "name"}, {"name", "id"}, {"id"}, nil} {
		got := read(t, named("t.jsonl", corrected), columns...)
		assert.Equal(t, "4!MALFORMED_ROW", got.Rows[3], columns)
		assert.EqualValues(t, 1, got.Rejected, columns)
	}
	assert.Equal(t, []string{"1:x|~", "2:2|", "3:~|", "4!MALFORMED_ROW"}, read(t, named("t.jsonl", corrected), "id", "name").Rows)

	indented := rejectsOf(t, named("t.json", "[\r\n  {\r\n    \"id\": \"x\",\r\n    \"name\": \" a \"\r\n  }\r\n]"))
	assert.True(t, strings.HasPrefix(indented, `{"id": "x","name": " a ","reject_column":"id"`), indented)
}
