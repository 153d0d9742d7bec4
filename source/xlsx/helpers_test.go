package xlsx

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/readtest"
)

// A file is the insides of a workbook's parts.
type file struct {
	rows, shared, properties, sheets, styles string
	// sheet, if set, is the whole part, in place of one made of rows.
	sheet string
}

// The styles of a file.
const styleDate, styleTime, styleDuration, styleFixed = 1, 2, 3, 4

func (f file) zip() string {
	const kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type=%q Target=%q/>`, id, kinds+kind, target)
	}
	return readtest.Zip(
		"_rels/.rels", "<Relationships>"+link("r", "officeDocument", "/xl/workbook.xml")+"</Relationships>",
		"xl/workbook.xml", `<?xml version="1.0"?><workbook>`+f.properties+"<sheets>"+cmp.Or(f.sheets, `<sheet name="Data" r:id="s1"/>`)+"</sheets></workbook>",
		"xl/_rels/workbook.xml.rels", "<Relationships>"+link("s1", "worksheet", "sheets/One.xml")+link("s2", "worksheet", "/xl/sheets/two.xml")+
			link("c", "chartsheet", "chart.xml")+link("t", "sharedStrings", "texts.xml")+link("y", "styles", "../xl/styles.xml")+"</Relationships>",
		"xl/styles.xml", "<styleSheet>"+cmp.Or(f.styles, `<numFmts><numFmt numFmtId="164" formatCode="0.0"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>`+
			`<cellXfs><xf/><xf numFmtId="14"><alignment/></xf><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="164"/></cellXfs>`+
			`<dxfs><dxf><numFmt numFmtId="164" formatCode="yyyy"/></dxf></dxfs>`)+"</styleSheet>",
		"xl/texts.xml", "<sst>"+f.shared+"</sst>",
		"xl/sheets/one.xml", cmp.Or(f.sheet, `<worksheet><dimension ref="A1"/><sheetData>`+f.rows+"</sheetData><rowBreaks/></worksheet>"),
		"xl/sheets/two.xml", "<worksheet><sheetData>"+grid("other", "2")+"</sheetData></worksheet>",
	)
}

// grid returns rows from 1, whose cells are separated by commas.
func grid(rows ...string) (xml string) {
	for i, row := range rows {
		xml += fmt.Sprintf(`<row r="%d">`, i+1)
		for column, text := range strings.Split(row, ",") {
			if text != "" {
				xml += fmt.Sprintf(`<c r="%s%d" t="inlineStr"><is><t>%s</t></is></c>`, columnName(column), i+1, text)
			}
		}
		xml += "</row>"
	}
	return xml
}

type zipped struct {
	content string
	options []source.Option
}

func (z zipped) Open(ctx context.Context) (etl.Reader, error) {
	return source.Reader("t.xlsx", strings.NewReader(z.content), append([]source.Option{source.Formats(Format)}, z.options...)...).Open(ctx)
}

func (f file) read(t testing.TB, columns string, options ...source.Option) readtest.Reading {
	t.Helper()
	got, same := readtest.AnyHow(zipped{f.zip(), options}, strings.Fields(columns)...)
	require.True(t, same, got.Err)
	return got
}

// padding is a header and more rows than are read to find it, so that what follows is cut and split as most of a sheet is.
var padding = grid("a,b") + strings.Repeat(`<row><c><v>1</v></c><c><v>2</v></c></row>`, paddingRows)

const paddingRows = 120
