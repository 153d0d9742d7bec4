package xlsx

import (
	"encoding/xml"

	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// The parts of a reject workbook that are the same in each.
const (
	sheetNamespace    = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	packageNamespace  = "http://schemas.openxmlformats.org/package/2006"
	relationNamespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	sheetMediaType    = "application/vnd.openxmlformats-officedocument.spreadsheetml"

	rejectContentTypes = xml.Header + `<Types xmlns="` + packageNamespace + `/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + sheetMediaType + `.sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + sheetMediaType + `.worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + sheetMediaType + `.styles+xml"/>` +
		`</Types>`

	rejectRelations = xml.Header + `<Relationships xmlns="` + packageNamespace + `/relationships">` +
		`<Relationship Id="rId1" Type="` + relationNamespace + `/officeDocument" Target="xl/workbook.xml"/>` +
		`</Relationships>`

	rejectWorkbook = xml.Header + `<workbook xmlns="` + sheetNamespace + `" xmlns:r="` + relationNamespace + `">` +
		`<sheets><sheet name="` + rejectfile.Sheet + `" sheetId="1" r:id="rId1"/></sheets>` +
		`</workbook>`

	rejectWorkbookRelations = xml.Header + `<Relationships xmlns="` + packageNamespace + `/relationships">` +
		`<Relationship Id="rId1" Type="` + relationNamespace + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + relationNamespace + `/styles" Target="styles.xml"/>` +
		`</Relationships>`

	// The number format 49 is Text. The first two fills are the ones that Excel reserves.
	rejectStyles = xml.Header + `<styleSheet xmlns="` + sheetNamespace + `">` +
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>` +
		`<fill><patternFill patternType="solid"><fgColor rgb="FFFFC7CE"/></patternFill></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		`<cellXfs count="5">` +
		`<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
		`<xf numFmtId="0" fontId="0" fillId="2" borderId="0" xfId="0" applyFill="1"/>` +
		`<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
		`<xf numFmtId="49" fontId="0" fillId="2" borderId="0" xfId="0" applyNumberFormat="1" applyFill="1"/>` +
		`<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>` +
		`</cellXfs></styleSheet>`

	// rejectSheetStart takes the number of columns and their style. It keeps the header in view.
	rejectSheetStart = xml.Header + `<worksheet xmlns="` + sheetNamespace + `">` +
		`<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>` +
		`<cols><col min="1" max="%d" width="20" customWidth="1" style="%d"/></cols>` +
		`<sheetData><row r="1">`

	rejectSheetEnd = `</sheetData></worksheet>`
)
