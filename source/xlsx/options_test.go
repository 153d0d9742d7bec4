package xlsx

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

func with(t *testing.T, options Options) source.Option {
	format, err := New(options)
	require.NoError(t, err)
	return source.Formats(format)
}

func TestRange(t *testing.T) {
	f := file{rows: grid("x", "note,id,name,y", ",1,Ann", "z,2,Bo,z", ",3,Cy")}
	for area, want := range map[string][]string{"B2:C4": {"3:1|Ann", "4:2|Bo"}, "$b$2:c": {"3:1|Ann", "4:2|Bo", "5:3|Cy"}, "C:C": {"3:Ann", "4:Bo", "5:Cy"}} {
		assert.Equal(t, want, f.read(t, "", with(t, Options{Range: area})).Rows, area)
	}
	assert.Equal(t, []string{"4:2|Bo"}, f.read(t, "", with(t, Options{Range: "B4:C4"}), source.NoHeader()).Rows)
	for _, options := range []Options{{Range: "B4"}, {Range: "C1:B2"}, {Range: "B0:C"}, {Range: "4:9"}, {Range: "B-4:C"}, {Merged: "last"}} {
		_, err := New(options)
		assert.ErrorAs(t, err, new(*etl.SettingError), options)
	}
}

func merged(rows string, areas ...string) file {
	list := `<mergeCell ref="` + strings.Join(areas, `"/><mergeCell ref="`) + `"/>`
	return file{sheet: "<worksheet><sheetData>" + rows + "</sheetData><mergeCells>" + list + "</mergeCells></worksheet>"}
}

func TestMergedCells(t *testing.T) {
	f := merged(grid("region,shop,n", "North,a,1", ",b,2", "South,,3"), "A2:A3", "A4:B4")
	assert.ErrorContains(t, f.read(t, "").Err, "line 2: the cells A2:A3 are merged")
	assert.Equal(t, []string{"2:North|a|1", "3:North|b|2", "4:South|South|3"}, f.read(t, "", with(t, Options{Merged: MergedFill})).Rows)
	assert.Equal(t, []string{"2:North|a|1", "3:|b|2", "4:South||3"}, f.read(t, "", with(t, Options{Merged: MergedFirst})).Rows)

	around := merged(grid("Sales by shop", "", "shop,n,m", "a,1,2", "b,3,4", "Source: the tills"), "A1:C2", "A6:C7", "F4:F5")
	for _, way := range []Merged{"", MergedFill} {
		assert.Equal(t, []string{"4:a|1|2", "5:b|3|4", "6!NOT_DATA"}, around.read(t, "", with(t, Options{Merged: way})).Rows, way)
	}
}

func TestSpacesAreKeptOnRequest(t *testing.T) {
	f := file{rows: grid("a,b") + `<row><c t="s"><v>0</v></c><c t="str"><v> y</v></c></row>`, shared: "<si><t>x\u00a0</t></si>"}
	assert.Equal(t, []string{"2:x|y"}, f.read(t, "").Rows)
	assert.Equal(t, []string{"2:x\u00a0| y"}, f.read(t, "", with(t, Options{KeepSpaces: true})).Rows)
}

func TestNumberFormats(t *testing.T) {
	for _, c := range []struct{ code, stored, want string }{
		{"00000", "2134", "02134"},
		{"00000;@", "-12", "-00012"},
		{"00000", "2.5", "2.5"},
		{"#,##0", "7", "7"},
		{`[=0]&quot;&quot;;dd/mm/yyyy`, "45366", "2024-03-15"},
		{`[&lt;1]h:mm;yyyy-mm-dd`, "0.5", "12:00:00"},
		{`[&gt;40000]dd/mm/yyyy;0`, "12000", "12000"},
		{`[&lt;=9999999]###-####;(###) ###-####`, "45366", "45366"},
		{`[$-411]ggge&quot;年&quot;`, "45366", "2024-03-15"},
		{"bbbb", "45366", "2024-03-15"},
		{"Standard", "45366", "45366"},
	} {
		// The cell names no style, and so has the first.
		styles := fmt.Sprintf(`<numFmts><numFmt numFmtId="164" formatCode="%s"/></numFmts><cellXfs><xf numFmtId="164"/></cellXfs>`, c.code)
		f := file{rows: grid("a") + "<row><c><v>" + c.stored + "</v></c></row>", styles: styles}
		assert.Equal(t, []string{"2:" + c.want}, f.read(t, "a").Rows, c.code)
	}
}

func TestOneBranchOfAlternativeStylesCounts(t *testing.T) {
	const styles = `<cellXfs><xf/><mc:AlternateContent><mc:Choice Requires="hs"><xf numFmtId="14"/></mc:Choice>` +
		`<mc:Fallback><xf numFmtId="14"/></mc:Fallback></mc:AlternateContent><xf numFmtId="3"/></cellXfs>`
	f := file{rows: grid("a,b") + `<row><c s="1"><v>45366</v></c><c s="2"><v>12000</v></c></row>`, styles: styles}
	assert.Equal(t, []string{"2:2024-03-15|12000"}, f.read(t, "a b").Rows)
}

func TestSheetsAreListed(t *testing.T) {
	const two = `<sheet name="Data" r:id="s1"/><sheet name="Other" r:id="s2"/>`
	got := file{rows: grid("id", "1"), sheets: two}.read(t, "")
	assert.Equal(t, []string{"Data", "Other"}, got.Header.Sheets)
	assert.Equal(t, []string{"Other"}, got.IgnoredSheets)
	assert.Empty(t, file{rows: `<row><c s="1"/></row>`, sheets: two}.read(t, "", source.Sheet("Other")).IgnoredSheets)
}

type countingReader struct {
	*strings.Reader
	read int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.read += len(p)
	return c.Reader.ReadAt(p, offset)
}

func TestPreviewReadsOnlyTheStart(t *testing.T) {
	const count = 60_000
	random := rand.New(rand.NewPCG(1, 1))
	var shared, rows strings.Builder
	for i := range count {
		fmt.Fprintf(&shared, "<si><t>x%x</t></si>", random.Uint64())
		fmt.Fprintf(&rows, `<row><c t="s"><v>%d</v></c></row>`, i)
	}
	content := &countingReader{Reader: strings.NewReader(file{rows: grid("a") + rows.String(), shared: shared.String()}.zip())}
	from := source.Content(source.FileInfo{Name: "t.xlsx", Size: content.Size()}, content, source.Formats(Format))
	preview, err := etl.Pipeline{Source: from, Mode: etl.Append, Columns: readtest.Columns("a")}.Preview(t.Context(), 20)
	require.NoError(t, err)
	assert.Len(t, preview.Rows, 20)
	assert.Less(t, int64(content.read), content.Size()/4)
}
