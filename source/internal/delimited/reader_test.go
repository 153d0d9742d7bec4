package delimited

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// testSettings have those of the frame beside the others, for a test to change.
type testSettings struct {
	Settings
	framing frame.Settings
}

func usual() testSettings {
	return testSettings{Settings: Settings{Quote: '"', Trim: true, MaxLine: 1 << 20, MaxColumns: 100}}
}

type textSource struct {
	*Reader
}

func (s textSource) Open(context.Context) (etl.Reader, error) { return s, nil }
func (textSource) Close() error                               { return nil }

// A reading is all that a file gives: "line:cell|cell" for a row, and "line!text" for a malformed one.
type reading struct {
	header, rows []string
	err          error
}

func read(input io.Reader, settings testSettings, chunkSize, workers int, columns ...string) (r reading) {
	if settings.Frame, r.err = frame.New(settings.framing, frame.Compile); r.err != nil {
		return r
	}
	var rejects reject.Collector
	byLine := make(map[int64]string)
	p := etl.Pipeline{
		Source: textSource{NewReader(input, settings.Settings)}, Mode: etl.Append, Rejects: &rejects, CatchUp: true, ChunkSize: chunkSize, Workers: workers,
		BeforeBegin: func(_ context.Context, load etl.Load) error { r.header = load.Header.Names; return nil },
		Sink: sink.Func(func(_ context.Context, b *etl.Batch) error {
			for i := range b.Len() {
				var cells []string
				for _, v := range b.Row(i) {
					cells = append(cells, string(v))
				}
				byLine[b.Line(i)] = ":" + strings.Join(cells, "|")
			}
			return nil
		}),
	}
	for _, name := range columns {
		p.Columns = append(p.Columns, etl.Column{Name: name})
	}
	if _, r.err = p.Run(context.Background()); r.err != nil {
		return reading{err: r.err}
	}
	for _, rejected := range rejects.Rejects() {
		byLine[rejected.Line] = "!" + strings.Join(rejected.Cells, "|")
	}
	for line := int64(1); len(r.rows) < len(byLine); line++ {
		if row, ok := byLine[line]; ok {
			r.rows = append(r.rows, fmt.Sprint(line, row))
		}
	}
	return r
}

// readAnyHow reads a file in chunks of many sizes, and holds all to one result.
func readAnyHow(t testing.TB, text string, settings testSettings, columns ...string) reading {
	t.Helper()
	want := read(strings.NewReader(text), settings, 1<<20, 1, columns...)
	for i, size := range []int{1, 2, 5, 11, 23, 64, 200} {
		got := read(iotest.DataErrReader(strings.NewReader(text)), settings, size, 1+i%3, columns...)
		require.Equal(t, fmt.Sprint(want.err), fmt.Sprint(got.err), "chunks of %d: %q", size, text)
		require.Equal(t, want.rows, got.rows, "chunks of %d: %q", size, text)
	}
	return want
}

func TestRows(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		want   []string
		change func(*testSettings)
	}{
		"line ends":             {"a,b\r\n1,2\r3,4\n5,6", []string{"2:1|2", "3:3|4", "4:5|6"}, nil},
		"spaces":                {"a,b\n 1 ,\t\" 2 \" \n", []string{"2:1| 2 "}, nil},
		"spaces kept":           {"a,b\n 1 , \"2\"\n  \n", []string{`2: 1 | "2"`}, func(s *testSettings) { s.Trim = false }},
		"breaks in quotes":      {"a,b\n\"x\r\ny\rz\",\"\"\"\"\n1,2\n", []string{"2:x\r\ny\rz|\"", "5:1|2"}, nil},
		"quote in a cell":       {"a,b\n5\" disk,x\"\n#1,2\n", []string{`2:5" disk|x"`, "3:#1|2"}, nil},
		"blank lines":           {"a,b\n\n , \n,,,\n\"\",\"\"\n1,\n", []string{"6:1|"}, nil},
		"one column":            {"a\n1\n\n\"\"\n2,3\n", []string{"2:1", "4:", "5!2,3"}, nil},
		"field counts":          {"a,b\n1\n1,2\n1,2,\n1,2\n", []string{"2!1", "3:1|2", "4!1,2,", "5:1|2"}, nil},
		"runs of non-rows":      {"a,b,c\n\n\"\",\"\"\n1\n\" \",\n,,\n\"x\n1,2,3\n", []string{"4!1", `5!" ",`, `7!"x`, "8:1|2|3"}, func(s *testSettings) { s.framing.HasSkipRows = true }},
		"most rows padded":      {"a,b\n1,2,\n3,4,\n5,6\n7,8,9\n7,8,\n", []string{"2:1|2", "3:3|4", "4:5|6", "5!7,8,9", "6:7|8"}, nil},
		"ghost columns":         {"a,b,,,\n1,2,,,\n3,4,,,\n", []string{"2:1|2", "3:3|4"}, nil},
		"never closed":          {"a,b\n\"1,2\n3,4\n5,6", []string{`2!"1,2`, "3:3|4", "4:5|6"}, nil},
		"closed too soon":       {"a,b\n\"1\"x,2\n3,4\n", []string{`2!"1"x,2`, "3:3|4"}, nil},
		"closed by a neighbour": {"a,b\n\"1,2\n3,4\n5,6\"\n7,8\n", []string{`2!"1,2`, "3:3|4", `4:5|6"`, "5:7|8"}, nil},
		"spanning and too wide": {"a,b\n1,\"x\ny\",3\n4,5\n", []string{"2!1,\"x\ny\",3", "4:4|5"}, nil},
		"closed past the limit": {"a,b\n1,\"x\n3,4\n5,6\n7,8\"\n", []string{`2!1,"x`, "3:3|4", "4:5|6", `5:7|8"`}, func(s *testSettings) { s.MaxLine = 10 }},
		"long separator":        {"a||b\n1|2||\"||\"\n", []string{"2:1|2|||"}, func(s *testSettings) { s.Separator = "||" }},
		"sep line":              {"sep=§\na§b\n1,2§ç\n", []string{"3:1,2|ç"}, nil},
		"other quote":           {"a,b\n'1,''',\"\n", []string{`2:1,'|"`}, func(s *testSettings) { s.Quote = '\'' }},
		"no quote":              {"a,b\n\"1,2\"\n", []string{`2:"1|2"`}, func(s *testSettings) { s.Quote = 0 }},
		"escape":                {`a,b` + "\n" + `"1\"\\",x\,y\N` + "\n" + `"\\\"",""""`, []string{`2:1"\|x,y\N`, `3:\"|"`}, func(s *testSettings) { s.Escape = '\\' }},
		"skipped lines":         {"\"x\n\na,b\n1,2\n", []string{"4:1|2"}, func(s *testSettings) { s.framing.SkipRows, s.framing.HasSkipRows = 2, true }},
		"no header":             {"1;2;3\n4\n5;6;7\n", []string{"1:1|2|3", "2!4", "3:5|6|7"}, func(s *testSettings) { s.framing.NoHeader = true }},
		"trailer":               {"a,b\n1,2\n3\nEND 2,\n\n", []string{"2:1|2", "3!3"}, withTrailer},
		"strict":                {"a,b\n 1 ,\"\"\"\"\n", []string{`2: 1 |"`}, func(s *testSettings) { s.Strict = true }},
	} {
		t.Run(name, func(t *testing.T) {
			settings := usual()
			if c.change != nil {
				c.change(&settings)
			}
			got := readAnyHow(t, c.text, settings)
			require.NoError(t, got.err)
			assert.Equal(t, c.want, got.rows)
		})
	}
}

func withTrailer(s *testSettings) { s.framing.Trailer = `END (?P<count>\d+)` }

func TestFailures(t *testing.T) {
	strict := func(s *testSettings) { s.Strict = true }
	for _, c := range []struct {
		text, want string
		change     func(*testSettings)
	}{
		{"", "empty", nil},
		{"\n ,\n", "empty", nil},
		{"\"a,b\n1,2\n3,4\n", "line 1", nil},
		{"a,b;c\n1,2;3\n", "name it with separator", nil},
		{"Staff,list,,\nname,city,land,note\nx,y,z,\nx,y,z,w\n", "line 1 may be a title, and line 2 the header", nil},
		{"amount\n1,5\n2,5\n", "skip_rows", nil},
		{"a,b\n1,2\n3\n", "line 3", strict},
		{"a,b\n1,2\n3,4\"\n", "line 3", strict},
		{"a,b\n1,2\n\"3\" ,4\n", "line 3", strict},
		{"a,b\n1,2\n", "trailer", withTrailer},
		{"a,b\n1,2\nEND 2\n", "line 3: the trailer counts 2 rows, and the file has 1", withTrailer},
		{"a,b\n1,2\n3,12345678901\n", "line 3 is past the limit", func(s *testSettings) { s.MaxLine = 10 }},
		{"a,b,c,d,e\n", "line 1 is past the limit of 4 columns", func(s *testSettings) { s.MaxColumns = 4 }},
	} {
		settings := usual()
		if c.change != nil {
			c.change(&settings)
		}
		assert.ErrorContains(t, readAnyHow(t, c.text, settings).err, c.want, "%q", c.text)
	}
}

func TestHeaderIsFound(t *testing.T) {
	for _, c := range []struct {
		text    string
		columns []string
	}{
		{"id;name\n1,5;2,5\n3,5;4,5\n", nil},
		{"Staff, by age\n\nid;name\n1,5;x\n3,5;y\n", nil},
		{"Staff\nof\nthe firm\nid\tname\n1\tx\n", nil},
		{"Staff;\nid;name\n1;x\n2;y\n", nil},
		{"Exported;today\nname\nid|name\n1|x\n", []string{"ID", "Name"}},
	} {
		got := readAnyHow(t, c.text, usual(), c.columns...)
		require.NoError(t, got.err, c.text)
		assert.Equal(t, []string{"id", "name"}, got.header, c.text)
	}
}

func TestSampleReachesPastAQuoteThatNeverCloses(t *testing.T) {
	const rows = 5000 // more than the first look at a file takes in
	for name, c := range map[string]struct {
		top, row string
		noHeader bool
		columns  []string
	}{
		"in a title":           {"\"Staff\na,b\n", "1,2\n", false, []string{"a", "b"}},
		"above padded rows":    {"a,b\n\"1,2,\n", "1,2,\n", false, nil},
		"first, and no header": {"\"1;2\n", "1;2\n", true, nil},
	} {
		settings := usual()
		settings.framing.NoHeader = c.noHeader
		got := read(strings.NewReader(c.top+strings.Repeat(c.row, rows)), settings, 0, 2, c.columns...)
		require.NoError(t, got.err, name)
		assert.Equal(t, rows, strings.Count(strings.Join(got.rows, " "), ":1|2"), name)
	}
}

func TestWithNoHeaderTheTablesWidthShowsTheSeparator(t *testing.T) {
	settings := usual()
	settings.framing.NoHeader = true
	got := readAnyHow(t, "1;Doe, John, Jr\n2;Roe, Jane, Sr\n", settings, "id", "name")
	assert.Equal(t, []string{"1:1|Doe, John, Jr", "2:2|Roe, Jane, Sr"}, got.rows)
}

func TestCutStreamIsNoShorterFile(t *testing.T) {
	for _, cause := range []error{io.ErrUnexpectedEOF, fmt.Errorf("closed: %w", io.EOF)} {
		input := io.MultiReader(strings.NewReader("a,b\n"+strings.Repeat("1,2\n", 20_000)), iotest.ErrReader(cause))
		assert.ErrorIs(t, read(input, usual(), 1000, 2).err, cause)
	}
}

type endless struct{ given int }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	e.given += len(p)
	return len(p), nil
}

func TestEndlessLineIsRefusedNearTheLimit(t *testing.T) {
	for _, start := range []string{"", "a,b\n", "a,b\n" + strings.Repeat("1,2\n", 9000) + `"`} {
		line := new(endless)
		require.ErrorIs(t, read(io.MultiReader(strings.NewReader(start), line), usual(), 0, 2).err, limits.ErrExceeded)
		assert.LessOrEqual(t, line.given, 4*usual().MaxLine)
	}
}

func randomText(r *rand.Rand, most int, pieces ...string) string {
	var b strings.Builder
	for range r.IntN(most + 1) {
		b.WriteString(pieces[r.IntN(len(pieces))])
	}
	return b.String()
}

func TestAgreesWithEncodingCSV(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.UseCRLF = r.IntN(2) == 0
		require.NoError(t, w.Write([]string{"a", "b", "c"}))
		for range r.IntN(20) {
			row := []string{"k", "", ""}
			for i := range row {
				row[i] += randomText(r, 5, "x", "é", ",", `"`, "\n", " ", "\t", ";", strings.Repeat("long", 20))
			}
			require.NoError(t, w.Write(row))
		}
		w.Flush()

		var want []string
		oracle := csv.NewReader(strings.NewReader(text.String()))
		for row, err := oracle.Read(); err != io.EOF; row, err = oracle.Read() {
			require.NoError(t, err)
			line, _ := oracle.FieldPos(0)
			want = append(want, fmt.Sprint(line, ":", strings.Join(row, "|")))
		}
		settings := usual()
		settings.Strict = true
		got := readAnyHow(t, text.String(), settings)
		require.NoError(t, got.err)
		for i := range got.rows {
			got.rows[i] = strings.ReplaceAll(got.rows[i], "\r\n", "\n") // as encoding/csv does inside quotes
		}
		require.True(t, slices.Equal(want[1:], got.rows), "%q gave %q", text.String(), got.rows)
	}
}

func variant(n byte) testSettings {
	s := usual()
	s.Trim, s.Separator, s.framing.HasSkipRows = n&1 == 0, ",", true
	if n&2 != 0 {
		s.Escape = '\\'
	}
	if n&4 != 0 {
		s.MaxLine = 24
	}
	if n&8 != 0 {
		s.Separator = ",,"
	}
	s.Strict = n&0x70 == 0x70
	return s
}

// checkCutting holds that however a file is cut, it gives the same rows, in the order of their lines.
func checkCutting(t testing.TB, body string, n byte) {
	settings := variant(n)
	// The rows that fit keep the sample from deciding that this is no header.
	row := strings.Join([]string{"a", "b", "c"}, settings.Separator) + "\n"
	readAnyHow(t, row+row+body, settings)
}

func TestCuttingAgreesWithScanning(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for i := range 1500 {
		checkCutting(t, randomText(r, 60, "x", "x", ",", ",", `"`, `"`, `""`, "\n", "\n", "\r", "\r\n", " ", `\`, `,"`, `",`, "x,x,x\n"), byte(i))
	}
}

func FuzzCutting(f *testing.F) {
	f.Add("1,\"2\n3\",4\r\n\"a\"b,,\n5,\"\"\"\",\\\"\n", byte(0))
	f.Add("a\",\"b\na\",\"b\na\",\"b\n", byte(6))
	f.Fuzz(func(t *testing.T, body string, n byte) { checkCutting(t, body, n) })
}

func FuzzHeader(f *testing.F) {
	f.Add("sep=;\ntitle\n\na;b;\n1;2;\nEND 1\n", byte(0))
	f.Add("a,reject_column,reject_reason,reject_line,reject_detail\nx,,MALFORMED_ROW,2,\n", byte(3))
	f.Fuzz(func(t *testing.T, text string, n byte) {
		settings, columns := usual(), []string{"a", "b"}[:n>>2&1*2]
		if settings.framing.NoHeader = n&1 != 0; n&2 != 0 {
			withTrailer(&settings)
		}
		if err := readAnyHow(t, text, settings, columns...).err; err != nil {
			require.NotContains(t, err.Error(), "panic:")
		}
	})
}

// checkFraming holds that whatever the settings, and however a file is cut, it gives the same rows and no panic.
func checkFraming(t testing.TB, text string, n uint16) {
	on := func(bit int) bool { return n>>bit&1 != 0 }
	s := usual()
	s.ShortRows = on(0)
	s.framing.NoHeader = on(1)
	if on(2) && !on(1) {
		s.framing.HeaderRows = 2
	}
	if on(3) && on(4) {
		s.framing.SkipFooter = int(n >> 12 & 3)
		s.framing.HasSkipFooter = true
	}
	if on(5) && on(6) {
		s.framing.StopAt = "^Total"
	}
	if on(7) && on(8) {
		s.framing.SkipLines = "^#"
	}
	if on(9) {
		s.Escape = '\\'
	}
	var columns []string
	if on(10) && on(11) {
		columns = []string{"a", "b"}
	}
	if err := readAnyHow(t, text, s, columns...).err; err != nil {
		require.NotContains(t, err.Error(), "panic:", "%q", text)
	}
}

func TestFramingAgreesWithItself(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		text := randomText(r, 30, "a,b\n", "1,2\n", "1,2\n", "x,2.5\r\n", "Total", "# ", "a", "2024", ",", ",", ";", "\n", "\n", "\r", `"`, `\`, "\u00a0", "\t", "Source: x", "=", "\x1a")
		checkFraming(t, text, uint16(r.Uint32()))
	}
}

func FuzzFraming(f *testing.F) {
	f.Add("title\n\na,b\n,[m]\n1,2\n# c\n3,\"4\n\"\nTotal,6\n\nSource: x\x1a", uint16(0))
	f.Fuzz(func(t *testing.T, text string, n uint16) { checkFraming(t, text, n) })
}

// Each line opens a quote that the next closes, so a scan from any of them could run to the end of the file.
func TestChainedStrayQuotesAreEachOneReject(t *testing.T) {
	const lines = 100_000
	got := read(strings.NewReader("a,b\n1,2\n"+strings.Repeat("a\",\"b\n", lines)), usual(), 0, 2)
	require.NoError(t, got.err)
	assert.Len(t, got.rows, 1+lines)
}
