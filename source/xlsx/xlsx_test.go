package xlsx

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

func TestCells(t *testing.T) {
	const rejected, from1904, calc = "rejected", `<workbookPr date1904="true"/><x15:workbookPr/>`, `<fileVersion appName="Calc"/>`
	stored := func(value string, style int) string { return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, value) }
	const shared = `<si><t>plain</t></si><si/><si><r><rPr><b/></rPr><t>a </t></r><r><t/></r><r><t>b</t></r><rPh><t>hint</t></rPh></si><si><t>x_x0000_</t></si>`
	for _, c := range []struct{ cell, want, properties string }{
		{stored("482100937765123", 0), "482100937765123", ""},
		{stored("9100000000000000003.0", 0), "9100000000000000003", ""},
		{stored("1.23456789012346E+019", 0), "12345678901234600000", ""},
		{stored("3.14862", styleFixed), "3.14862", ""},
		{stored("0.30000000000000004", 0), "0.3", ""},
		{stored("-1234.5599999999999", 0), "-1234.56", ""},
		{stored("0.33333333333333331", 0), "0.333333333333333", ""},
		{stored("7.0000000000000007E-2", 0), "0.07", ""},
		{stored("1E-7", 0), "0.0000001", ""},
		{stored("-1.50", 0), "-1.5", ""},
		{stored("-0.0", 0), "0", ""},
		{stored("100", 99), "100", ""},
		{stored("NaN", 0), rejected, ""},
		{stored("45366", styleDate), "2024-03-15", ""},
		{stored("45366.604166666664", styleDate), "2024-03-15 14:30:00", ""},
		{stored("45366.604168090278", styleTime), "2024-03-15 14:30:00.123", ""},
		{stored("45366.9999999999", styleDate), "2024-03-16", ""},
		{stored("43904", styleDate), "2024-03-15", from1904},
		{stored("0", styleDate), "1904-01-01", from1904},
		{stored("1", styleDate), "1900-01-01", ""},
		{stored("60", styleDate), rejected, ""},
		{stored("61", styleDate), "1900-03-01", ""},
		{stored("2", styleDate), "1900-01-01", calc},
		{stored("60", styleDate), "1900-02-28", calc},
		{stored("-18109", styleDate), "1850-06-01", calc},
		{stored("20240315", styleDate), rejected, ""},
		{stored("0.5", styleTime), "12:00:00", from1904},
		{stored("10.6320601851852", styleDuration), "255:10:10", ""},
		{stored("-0.0625", styleDuration), "-01:30:00", ""},
		{`<c t="d"><v>2021-01-01T00:00:00.000Z</v></c>`, "2021-01-01", ""},
		{`<c t="d"><v>2021-01-01T10:10:10.1239</v></c>`, "2021-01-01 10:10:10.124", ""},
		{`<c t="b"><v>0</v></c>`, "false", ""},
		{`<c t="b"><f>TRUE()</f><v>1</v></c>`, "true", ""},
		{`<c t="s" s="1"><v>0</v></c>`, "plain", ""},
		{`<c t="s"><v>1</v></c>`, "", ""},
		{`<c t='s'><v> 2 </v></c>`, "a b", ""},
		{`<c t="s"><v>3</v></c>`, rejected, ""},
		{`<c s="1"/>`, "", ""},
		{`<c t="inlineStr"><is><t xml:space="preserve"> 007 </t></is></c>`, "007", ""},
		{"<c t=\"inlineStr\"><is><t>&lt;&#233;&#x1F600;\r\n<!-- <row r=\"9\"> --><![CDATA[</row><row r=\"9\">&]]></t></is></c>", "<é😀\n</row><row r=\"9\">&", ""},
		{`<c t="str"><f>A1&amp;"x"</f><v>a_x000D__x005F_x000D__xD83D__xDE00_</v></c>`, "a\r_x000D_😀", ""},
		{`<c t="str"><v>_xD83D_</v></c>`, rejected, ""},
		{"<c t=\"str\"><v>\xe9</v></c>", rejected, ""},
		{`<c t="str"><f>""</f><v></v></c>`, "", ""},
		{`<c><f t="shared" si="0"/><v>4</v></c>`, "4", ""},
		{`<c><f>A1</f><v/></c>`, rejected, ""},
		{`<c><f>A1</f><v>0</v></c>`, "0", ""},
		{`<c><f>A1</f><v>0</v></c>`, rejected, `<calcPr fullCalcOnLoad="1"/>`},
		{`<c><f>A1</f><v>7</v></c>`, "7", `<calcPr fullCalcOnLoad="1"/>`},
		{`<c><v>0</v></c>`, "0", `<calcPr fullCalcOnLoad="1"/>`},
		{`<c t="str"><f>A1</f></c>`, rejected, ""},
		{`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, rejected, ""},
	} {
		row := "<row>" + c.cell + "<c><v>9</v></c></row>"
		want := ":" + c.want + "|9"
		if c.want == rejected {
			want = "!INVALID_FIELD_VALUE a"
		}
		early := file{rows: grid("a,b") + row, shared: shared, properties: c.properties}
		assert.Equal(t, []string{"2" + want}, early.read(t, "a b").Rows, c.cell)
		assert.Equal(t, []string{"2:9"}, early.read(t, "b").Rows, "a fault counts only in a column that is loaded: %s", c.cell)
		late := file{rows: padding + row, shared: shared, properties: c.properties}.read(t, "a b")
		require.NoError(t, late.Err, c.cell)
		assert.Equal(t, []string{"122" + want}, late.Rows[paddingRows:], c.cell)
	}
}

func TestMeaningOfCode(t *testing.T) {
	for want, codes := range map[meaning][]string{
		number:    {"General", "0.00E+00", `#,##0 "days"`, `[Red]0;[Blue]-0`, `0\ \m`, `[$CHF-807] #,##0`, "0.0 km", `_-* #,##0_-`, "@", `General" h"`},
		date:      {`dd/mm/yyyy`, `[$-409]mmmm`, `YYYY\-MM\-DD\ HH:MM:SS.000`, `m/d/yy;@`, `[$-F800]dddd`},
		timeOfDay: {"h:mm AM/PM", "mm:ss.0", `[$-F400]h:mm:ss`},
		duration:  {"[h]:mm", "[MM]:SS"},
	} {
		for _, code := range codes {
			assert.Equal(t, want, parseFormat(code)[0].meaning, code)
		}
	}
}

func TestHeaderAndRows(t *testing.T) {
	for name, c := range map[string]struct {
		rows, columns string
		option        source.Option
		want          []string
	}{
		"titles":              {grid("Staff", "Exported,today", "", "name,id", "x,1", " ", "y"), "id name", nil, []string{"5:1|x", "7:|y"}},
		"title, new table":    {grid("Staff", "", "id,name", "1,x", "2,y"), "", nil, []string{"4:1|x", "5:2|y"}},
		"table at C2":         {grid("", ",,id,name", ",,1,x"), "", nil, []string{"3:1|x"}},
		"unnamed, new table":  {grid(",name,age", "1,x,7,8", "2,y"), "", nil, []string{"2:1|x|7|8", "3:2|y||"}},
		"unnamed, all text":   {grid(",name,city", "a,x,Oslo", "b,y,Rome"), "", nil, []string{"2:a|x|Oslo", "3:b|y|Rome"}},
		"slipped row":         {grid("id,name", "1,x,y", "2,z, "), "id name", nil, []string{"2!MALFORMED_ROW", "3:2|z"}},
		"skipped rows":        {grid("id,name", "", "name,id", "x,1"), "id name", source.SkipRows(1), []string{"4:1|x"}},
		"no header":           {grid("1", ",x"), "id name age", source.NoHeader(), []string{"1:1||", "2:|x|"}},
		"no header, no rows":  {"", "id", source.NoHeader(), nil},
		"only a header":       {grid("id"), "id", nil, nil},
		"numbers left out":    {`<row><c t="str"><v>id</v></c></row><row/><row r="7"><c><v>1</v></c></row><row><c><v>2</v></c></row>`, "id", nil, []string{"7:1", "8:2"}},
		"indented, with note": {"\n <!-- x -->\n" + strings.ReplaceAll(grid("id", "1"), "><", ">\n  <") + "<!-- y --> ", "id", nil, []string{"2:1"}},
	} {
		options := []source.Option{source.Sheet("")}
		if c.option != nil {
			options[0] = c.option
		}
		got := file{rows: c.rows}.read(t, c.columns, options...)
		require.NoError(t, got.Err, name)
		assert.Equal(t, c.want, got.Rows, name)
	}
	late := file{rows: padding + `<row r="500"><c><v>1</v></c><c r="AA500" t="str"><v>x,y</v></c></row>`}.read(t, "")
	require.Equal(t, []string{"500!MALFORMED_ROW"}, late.Rows[paddingRows:])
	assert.Equal(t, `1,,"x,y"`, late.Rejects[0].Value)
	assert.Contains(t, late.Rejects[0].Detail, "column AA")

	assert.ErrorContains(t, file{rows: grid("Staff,list", "name,city,land,note", "x,y,z,w")}.read(t, "").Err, "skip_rows")
}

func TestSheetSpellings(t *testing.T) {
	whole := "<worksheet><sheetData>" + padding + `<row r="200"><c t="inlineStr"><is><t>é</t></is></c><c><v>2</v></c></row></sheetData></worksheet>`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	require.NoError(t, err)
	for _, sheet := range []string{"\ufeff" + whole, wide, strings.NewReplacer("</", "</x:", "<", "<x:").Replace(whole)} {
		got := file{sheet: sheet}.read(t, "a")
		require.NoError(t, got.Err)
		assert.Equal(t, []string{"200:é"}, got.Rows[paddingRows:])
	}
}

func TestChoiceOfSheet(t *testing.T) {
	f := file{rows: grid("id", "1"), sheets: `<sheet name="Chart" r:id="c"/><sheet name="R&amp;D" state="hidden" r:id="s2"/><sheet name="Data" r:id="s1"/>`}
	assert.Equal(t, []string{"id"}, f.read(t, "").Columns)
	assert.Equal(t, []string{"other"}, f.read(t, "", source.Sheet("r&d")).Columns)
	assert.ErrorContains(t, f.read(t, "", source.Sheet("Sales")).Err, `no sheet "Sales"; it has "R&D", "Data"`)
	assert.ErrorContains(t, f.read(t, "nr*").Err, `in the sheet "Data": sheet names another`)
	f.rows = grid("Exported from the shop", "See the next sheet")
	assert.ErrorContains(t, f.read(t, "").Err, "looks like a cover")
	assert.NoError(t, f.read(t, "", source.Sheet("Data")).Err)
	assert.ErrorContains(t, file{sheets: `<sheet name="x" state="veryHidden" r:id="s1"/>`}.read(t, "").Err, "no visible sheet")
	assert.ErrorContains(t, file{sheet: "<worksheet><sheetData/></worksheet>"}.read(t, "").Err, `the sheet "Data" is empty`)
}

func TestCorruptPartsFailTheFile(t *testing.T) {
	for want, files := range map[string][]file{
		"not there":    {{rows: padding + `<row><c t="s"><v>0</v></c></row>`}},
		"out of order": {{rows: padding + `<row><c r="B9"><v>1</v></c><c r="B9"><v>2</v></c></row>`}},
		"proper":       {{rows: padding + `<row r="x"></row>`}},
		"cut short":    {{sheet: "<worksheet><sheetData>" + padding}, {sheet: "<worksheet><sheetData>" + padding + "<row><c"}, {sheet: "<worksheet><cols"}},
		"XML is broken": {
			{rows: padding + `<row><c><v>1</c></row>`}, {rows: padding + `<row><c><v>&x;</v></c></row>`}, {rows: padding + `<c><v>1</v></c>`},
			{rows: padding, shared: `<si><t>a</si><si><t>b</t></si>`}, {sheet: `<!DOCTYPE x [<!ENTITY a "b">]><worksheet/>`},
		},
	} {
		for _, f := range files {
			assert.ErrorContains(t, f.read(t, "a").Err, want)
		}
	}
}

func TestSharedStringsSpillToDisk(t *testing.T) {
	const count = 6000
	text := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", []int{0, 30, 600, 12_000}[i%4])) }
	var shared, rows strings.Builder
	for i := range count {
		fmt.Fprintf(&shared, "<si><t>%s</t></si>", text(i))
		fmt.Fprintf(&rows, `<row><c t="s"><v>%d</v></c><c t="s"><v>%d</v></c></row>`, i, i*37%count)
	}
	require.Greater(t, shared.Len(), inMemory+1<<20)
	book := zipped{file{rows: grid("a,b") + rows.String(), shared: shared.String()}.zip(), []source.Option{source.Limit(source.Limits{Expansion: 5000})}}
	got := readtest.Read(book)
	require.NoError(t, got.Err)
	require.Len(t, got.Rows, count)
	for i, row := range got.Rows {
		require.True(t, row == fmt.Sprintf("%d:%s|%s", i+2, text(i), text(i*37%count)), "row %d", i)
	}

	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	assert.ErrorContains(t, readtest.Read(book).Err, "temporary file")
}

func TestOneSharedStringCannotFillADisk(t *testing.T) {
	f := file{rows: padding + strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 100_000), shared: "<si><t>" + strings.Repeat("x", 1<<20) + "</t></si>"}
	assert.ErrorIs(t, readtest.Read(zipped{content: f.zip()}, "b").Err, source.ErrLimit)
}

// TestWorkbooksOfOthers reads files that Excel, LibreOffice and openpyxl saved, from the tests of the calamine project.
func TestWorkbooksOfOthers(t *testing.T) {
	const folder = "../../../shared/public/xlsx-calamine"
	paths, _ := filepath.Glob(folder + "/*.xlsx")
	if len(paths) == 0 {
		t.Skip("the workbooks are not beside the module")
	}
	for _, path := range paths {
		var expected struct {
			Sheets []struct {
				Name, Kind string
				Cells      map[string]struct {
					Type  string
					Value any
				}
			}
		}
		content, err := os.ReadFile(folder + "/expected/" + strings.TrimSuffix(filepath.Base(path), "xlsx") + "json")
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(content, &expected))
		for _, sheet := range expected.Sheets {
			if sheet.Kind != "worksheets" {
				continue
			}
			want := make(map[string]string)
			for address, cell := range sheet.Cells {
				switch text := fmt.Sprint(cell.Value); {
				case cell.Type == "error":
					want[address] = "rejected " + text
				case cell.Type == "datetime" || cell.Type == "iso_date":
					want[address] = strings.Replace(strings.TrimSuffix(text, "T00:00:00"), "T", " ", 1)
				case cell.Type == "duration_seconds":
					seconds := int(cell.Value.(float64))
					want[address] = fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
				case strings.TrimSpace(text) != "":
					want[address] = text
				}
			}
			assert.Equal(t, want, cellsOf(t, path, sheet.Name), "%s, sheet %s", path, sheet.Name)
		}
	}
}

func cellsOf(t *testing.T, path, sheet string) map[string]string {
	asStored, err := New(Options{Merged: MergedFirst, KeepSpaces: true})
	require.NoError(t, err)
	got := readtest.Read(source.File(path, source.Formats(asStored), source.Sheet(sheet), source.NoHeader(), source.SkipFooter(0)))
	require.NoError(t, got.Err, path)
	cells := make(map[string]string)
	for _, row := range got.Rows {
		if line, texts, loaded := strings.Cut(row, ":"); loaded {
			for column, text := range strings.Split(texts, "|") {
				if name, _ := excelize.ColumnNumberToName(column + 1); text != "" {
					cells[name+line] = text
				}
			}
		}
	}
	for _, rejected := range got.Rejects {
		cells[fmt.Sprint("A", rejected.Line)] = "rejected " + rejected.Value
	}
	return cells
}
