package xlsx

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// A book is what the sheets of a workbook have in common.
type book struct {
	ctx                 context.Context
	zip                 *archive.Zip
	size                int64
	growth              limits.Growth
	maxLine, maxColumns int
	trim                bool

	sheets   []sheet
	from1904 bool
	// trueCalendar says that the first days of 1900 are counted as LibreOffice does, with no 29 February.
	trueCalendar bool
	// uncalculated says that the workbook asks for all its formulas to be calculated when it is opened.
	uncalculated bool
	styles       []numberFormat
	shared       sharedLoader
}

type sheet struct {
	name, part string
	visible    bool
}

// A link is a relationship: its kind is the last word of its type, and its part the whole name of its target.
type link struct{ kind, part string }

// mostListed bounds the sheets, links and number formats that are kept. No spreadsheet has nearly so many.
const mostListed = 1 << 16

// load reads the list of sheets, the styles and the first shared strings.
func (b *book) load() error {
	main, err := b.mainPart()
	if err != nil {
		return err
	}
	links, err := b.links(main)
	if err != nil {
		return err
	}
	err = b.visitPart(main, func(s *scanner, found token) {
		switch {
		case found == closing:
		case s.name == "fileVersion":
			b.trueCalendar = s.attribute("appName") == "Calc"
		case s.name == "workbookPr": // an extension has an element of that name too
			b.from1904 = b.from1904 || isTrue(s.attribute("date1904"))
		case s.name == "calcPr":
			b.uncalculated = isTrue(s.attribute("fullCalcOnLoad"))
		case s.name == "sheet" && len(b.sheets) < mostListed:
			if to := links[s.attribute("id")]; to.kind == "worksheet" {
				state := s.attribute("state")
				b.sheets = append(b.sheets, sheet{kept(s.unescape(s.attribute("name"))), to.part, state == "" || state == "visible"})
			}
		}
	})
	if len(b.sheets) > 0 && b.sheets[0].name == rejectfile.Sheet {
		b.trim = false // its cells are as they were first read
	}
	parts := map[string]string{"styles": "xl/styles.xml", "sharedStrings": "xl/sharedStrings.xml"}
	for _, to := range links {
		parts[to.kind] = to.part
	}
	// Some programs link to parts that they had no need to write. A cell that does need one fails.
	if err == nil && b.find(parts["styles"]) >= 0 {
		err = b.loadStyles(parts["styles"])
	}
	if err == nil && b.find(parts["sharedStrings"]) >= 0 {
		b.shared.trim = b.trim
		b.shared.part, err = b.openThrough(parts["sharedStrings"], b.shared.readAhead)
	}
	if err != nil {
		return err
	}
	return b.shared.loadTo(0)
}

func isTrue(text string) bool { return text == "1" || strings.EqualFold(text, "true") }

// kept returns a name that holds on to no more of its part.
func kept(name string) string { return strings.Clone(name[:min(len(name), 255)]) }

func (b *book) mainPart() (string, error) {
	main := "xl/workbook.xml"
	if b.find("_rels/.rels") >= 0 {
		links, err := b.links("")
		if err != nil {
			return "", err
		}
		for _, to := range links {
			if to.kind == "officeDocument" {
				main = to.part
			}
		}
	}
	switch {
	case strings.HasSuffix(main, ".bin"):
		return "", errors.New("the file is a binary .xlsb workbook: save it as xlsx")
	case b.find(main) < 0:
		return "", fmt.Errorf("the file is a zip archive, not a workbook: end its name in .zip; it has %s", archive.Some(b.zip.Names()))
	}
	return main, nil
}

// links returns the relationships of a part, by their id.
func (b *book) links(from string) (map[string]link, error) {
	folder, name := path.Split(from)
	links := make(map[string]link)
	return links, b.visitPart(folder+"_rels/"+name+".rels", func(s *scanner, found token) {
		if found == closing || s.name != "Relationship" || len(links) == mostListed {
			return
		}
		target := strings.ReplaceAll(s.attribute("Target"), `\`, "/")
		if !strings.HasPrefix(target, "/") {
			target = "/" + folder + target
		}
		target = path.Clean(target)[1:]
		if unescaped, err := url.PathUnescape(target); err == nil && unescaped != target && b.find(target) < 0 {
			target = unescaped
		}
		links[kept(s.attribute("Id"))] = link{kept(path.Base(s.attribute("Type"))), kept(target)}
	})
}

// sheetNamed returns the first visible sheet if the name is empty.
func (b *book) sheetNamed(name string) (sheet, error) {
	for _, fits := range [...]func(sheet) bool{
		func(s sheet) bool { return s.name == name || (name == "" && s.visible) },
		// No workbook has two names that differ only in case.
		func(s sheet) bool { return strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) },
	} {
		if i := slices.IndexFunc(b.sheets, fits); i >= 0 {
			return b.sheets[i], nil
		}
	}
	if name == "" {
		return sheet{}, frame.Refusal(sheetSetting, "the workbook has no visible sheet; sheet can name a hidden one, of which it has %s", b.someSheets())
	}
	return sheet{}, frame.Refusal(sheetSetting, "the workbook has no sheet %q; it has %s", name, b.someSheets())
}

func (b *book) sheetNames() []string {
	names := make([]string, len(b.sheets))
	for i, s := range b.sheets {
		names[i] = s.name
	}
	return names
}

func (b *book) someSheets() string { return archive.Some(b.sheetNames()) }

// othersWithData returns the names of the sheets besides one that have a value in a cell, or that cannot be read to see.
func (b *book) othersWithData(chosen sheet) (names []string) {
	for _, other := range b.sheets {
		if other.part == chosen.part {
			continue
		}
		p, err := b.openPart(other.part)
		found := false
		if err == nil {
			found, err = p.visit(stopAtValue)
		}
		if found || err != nil {
			names = append(names, other.name)
		}
	}
	return names
}

func stopAtValue(s *scanner, found token) token {
	if found == opening && (s.name == "v" || s.name == "is") {
		return done
	}
	return found
}
