package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
	"github.com/flatfeed/flatfeed/source/sourcetest"
)

var staffFields = []source.Field{{Name: "id", From: 1, To: 3}, {Name: "name", From: 4, To: 9}, {Name: "age", From: 10, To: 12}}

func staff(inBytes bool, recordLength int) source.Option {
	return source.Fixed(source.Layout{Fields: staffFields, InBytes: inBytes, RecordLength: recordLength})
}

func TestFixedWidth(t *testing.T) {
	ebcdic := source.Encoding("IBM037")
	both := []string{"1:001|Zoë|36", "2:002|Ben|41"}
	for name, c := range map[string]struct {
		content string
		options []source.Option
		want    []string
	}{
		"characters":            {"001Zoë    36\r\n002Ben    41 more\r\n", with(staff(false, 0)), both},
		"bytes":                 {"001Zoë   36\r002Ben    41", with(staff(true, 0)), both},
		"bytes of one each":     {encoded(t, charmap.Windows1252, "001Zoë    36\n002Ben    41\n"), with(staff(true, 0), source.Encoding("latin1")), both},
		"bytes of Shift JIS":    {encoded(t, japanese.ShiftJIS, "001表ｱ    36\n002表表表 41\n003a表表表41\n"), with(staff(true, 0), source.Encoding("shift_jis")), []string{"1:001|表ｱ|36", "2:002|表表表|41", "3!MALFORMED_ROW"}},
		"UTF-16":                {encoded(t, utf16LE, "\ufeff001Zoë    36\n002Ben    41\n"), with(staff(false, 0)), both},
		"records":               {encoded(t, charmap.CodePage037, "001Zoë    36002Ben    41"), with(staff(false, 12), ebcdic), both},
		"records and line ends": {"001Zoë    36\r\n002Ben    41\r\n", with(staff(false, 12)), both},
		"ends within records":   {"001Zoë    36\r\n002Ben    41\r\n", with(staff(false, 14)), both},
		"a break in a record":   {"001Zoë    36\n.002B\nn    41..\n", with(staff(false, 14)), []string{"1:001|Zoë|36", "2!INVALID_FIELD_VALUE name"}},
		"EBCDIC line ends":      {encoded(t, charmap.CodePage037, "001Zoë    36\u0085002Ben    41\u0085"), with(staff(true, 0), ebcdic), both},
		"short and blank lines": {"001\n   \n002\u00a0Ben\n\x1a", with(staff(false, 0)), []string{"1:001||", "3:002|Ben|"}},
		"a character cut":       {"001Zoeyxë36\n002Ben    41\n", with(staff(true, 0)), []string{"1!MALFORMED_ROW", both[1]}},
		"invalid bytes":         {"001Zo\xeb    36\n002Ben    41\xff\n", with(staff(false, 0)), []string{"1!INVALID_FIELD_VALUE name", both[1]}},
		"kinds of record":       {"H\n001Ada\nX\n002Ben\nT2\n", with(staff(false, 0), source.OnlyLines(`^\d`), source.Trailer(`T(?P<count>\d)`)), []string{"2:001|Ada|", "4:002|Ben|"}},
	} {
		for _, file := range []string{"t.dat", "t.json"} {
			got := read(t, named(file, c.content, c.options...))
			require.NoError(t, got.Err, name)
			assert.Equal(t, c.want, got.Rows, name)
		}
	}
	overlapping := source.Layout{Fields: []source.Field{{Name: "month", From: 5, To: 6}, {Name: "date", From: 1, To: 8}}}
	assert.Equal(t, []string{"1:03|20240315"}, read(t, named("t.gz", gzipped("20240315\n"), source.Fixed(overlapping))).Rows)
}

func TestFixedWidthRefusals(t *testing.T) {
	for _, c := range []struct {
		content, want string
		option        source.Option
	}{
		{"001Ada    36002Ben    41", "record_length", staff(false, 0)},
		{strings.Repeat("001Ada    36", 3) + "\n", "record_length", staff(false, 0)},
		{strings.Repeat("001Ada    36", 100), "record_length", func(s *source.Settings) {
			staff(false, 0)(s)
			s.Limits.Line = 1000
		}},
		{"001Ada    36002Ben", "line 2: the last record has 6 of the 12", staff(false, 12)},
		{"001Ada    36\n002Ben    411\n003Cy     5\n", "line 2 is not as long", staff(false, 12)},
		{"<html><body>Sign in</body>\n</html>\n", "HTML", staff(false, 0)},
		{"", "needs fields", source.Fixed(source.Layout{})},
		{"", "past record_length", staff(false, 11)},
		{"", "positions count from 1", source.Fixed(source.Layout{Fields: []source.Field{{Name: "a", From: 0, To: 1}}})},
	} {
		assert.ErrorContains(t, read(t, named("t.dat", c.content, c.option)).Err, c.want)
	}
}

func TestFixedWidthRejectsLoadAgain(t *testing.T) {
	options := with(staff(true, 12), source.Encoding("IBM037"))
	rejects := rejectsOf(t, named("t.dat", encoded(t, charmap.CodePage037, "001Ada    36BADZoë    41"), options...))
	assert.Equal(t, []string{"2:2|Zoë|41"}, read(t, named("t.dat", strings.Replace(rejects, "BAD", "2", 1), options...)).Rows)
}

func TestFixedWidthKeepsTheContract(t *testing.T) {
	sourcetest.Run(t, func(_ *testing.T, header []string, rows [][]string) etl.Source {
		// The format cannot hold a line break, or spaces around a value, so the suite's rows are changed before it compares.
		for _, row := range rows {
			if strings.Contains(row[1], "\n") || strings.HasPrefix(row[1], " ") {
				row[1] = "plain"
				row[2] = "plain"
			}
		}
		var layout source.Layout
		lines := make([]string, len(rows))
		for i, name := range header {
			width := 1
			for _, row := range rows {
				width = max(width, utf8.RuneCountInString(row[i]))
			}
			for n, row := range rows {
				lines[n] += fmt.Sprintf("%-*s", width, row[i])
			}
			layout.Fields = append(layout.Fields, source.Field{Name: name, From: layout.RecordLength + 1, To: layout.RecordLength + width})
			layout.RecordLength += width
		}
		layout.RecordLength = 0
		return source.Text(strings.Join(lines, "\n")+"\n", source.Fixed(layout))
	})
}

// FuzzFixedWidth holds that each cell is what slicing its line gives, however the file is cut.
func FuzzFixedWidth(f *testing.F) {
	f.Add("001Zoë    36\r\n002Ben\r\r  \n表表表表表表表表表表表表表", uint8(3), uint8(9), false, uint8(0))
	f.Add("001Zoë\xff  36002Ben    41", uint8(0), uint8(2), true, uint8(12))
	f.Fuzz(func(t *testing.T, body string, start, width uint8, inBytes bool, recordLength uint8) {
		field := source.Field{Name: "v", From: int(start) + 1, To: int(start) + 1 + int(width)}
		text := "first\nsecond\n" + strings.ReplaceAll(body, "\x1a", "")
		layout := source.Layout{Fields: []source.Field{field}, InBytes: inBytes, RecordLength: int(recordLength)}
		got, same := readtest.AnyHow(source.Text(text, source.Fixed(layout)), "v")
		require.True(t, same, got.Err)
		if got.Err != nil {
			require.NotContains(t, got.Err.Error(), "panic")
		}
		if recordLength > 0 || got.Err != nil || !utf8.ValidString(body) || strings.Contains(body, "\x00") {
			return
		}
		const spaces = " \t\u00a0"
		var want []string
		for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
			characters := []rune(line)
			cell := string(characters[min(field.From-1, len(characters)):min(field.To, len(characters))])
			before := ""
			if inBytes {
				before = line[:min(field.From-1, len(line))]
				cell = line[len(before):min(field.To, len(line))]
			}
			switch {
			case strings.Trim(line, spaces) == "":
			case !utf8.ValidString(cell) || !utf8.ValidString(before):
				want = append(want, fmt.Sprint(i+1, "!MALFORMED_ROW"))
			default:
				want = append(want, fmt.Sprint(i+1, ":", strings.Trim(cell, spaces)))
			}
		}
		require.Equal(t, want, got.Rows)
	})
}

func TestProposeFields(t *testing.T) {
	for content, want := range map[string]string{
		"ID  NAME        AMOUNT\n--  ----        ------\n1   Ada Byron     1.50\n22  Ben          20.00\n": "[{ID 1 4} {NAME 5 15} {AMOUNT 16 22}] 2",
		"\nid  name\n1   Zoë\n2   Bartholomew\n":                                                           "[{id 1 4} {name 5 9999}] 2",
		"A1  New York  x\nB2  Rio       y\n":                                                               "[{column_1 1 4} {column_2 5 14} {column_3 15 15}] 0",
		"id,name\n1,Ada Byron\n2,Ben\n":                                                                    "[] 0",
		"one line only\n":                                                                                  "[] 0",
	} {
		path := filepath.Join(t.TempDir(), "t.txt.gz")
		require.NoError(t, os.WriteFile(path, []byte(gzipped(content)), 0o600))
		fields, headingLines, err := source.ProposeFields(t.Context(), path)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(fields, headingLines), content)
	}
}

func TestRecordsSpanBlocks(t *testing.T) {
	const rows = 20_000
	for content, option := range map[string]source.Option{"001Zoë    36": staff(false, 12), "001Zoë    36\u0085": staff(false, 0)} {
		got := readtest.Read(named("t.dat", encoded(t, charmap.CodePage037, strings.Repeat(content, rows)), option, source.Encoding("IBM037")))
		require.NoError(t, got.Err)
		assert.EqualValues(t, rows, got.Created)
		assert.Equal(t, "20000:001|Zoë|36", got.Rows[rows-1])
	}
}
