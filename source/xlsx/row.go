package xlsx

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// A row has only its cells that are filled or at fault, from left to right.
type row struct {
	number int64
	cells  []cell
}

type cell struct {
	column int // from 0
	text   string
	fault  fault
}

// A fault is why a cell has no value that can be loaded.
type fault uint8

const (
	faultError fault = iota + 1
	faultFormula
	faultDate
	faultValue
)

var faults = [...]string{
	faultError:   "the cell shows a spreadsheet error in place of a value",
	faultFormula: "the cell has a formula with no stored result: open the workbook in a spreadsheet and save it again",
	faultDate:    "the cell has the format of a date, and its number is no date that exists",
	faultValue:   "the cell's value is not of the type that the workbook gives it",
}

// A parser reads rows, on one goroutine.
type parser struct {
	scanner
	*book
	maxColumns int
	pages      pageCache
	row        row
	bytes      int // of the row's cells
}

func (r *reader) newParser() *parser { return &parser{book: r.book, maxColumns: r.Limits.Columns} }

func (p *parser) reset(rows run) {
	p.text = rows.text
	p.pos = 0
	p.row.number = rows.before
	p.unsound = false
}

func (p *parser) broken(problem string) error {
	return corrupt(fmt.Sprintf("line %d", max(p.row.number, 1)), problem)
}

const brokenXML = "the sheet's XML is broken"

// next reads the next row that is not blank.
func (p *parser) next() (found bool, err error) {
	for {
		switch tag := p.tag(); {
		case tag == short && (!strings.Contains(p.text[p.pos:], "<") || p.onlyAsides()):
			return false, nil
		case (tag != opening && tag != empty) || p.name != "row":
			return false, p.broken(brokenXML)
		default:
			number, ok := p.rowNumber(p.row.number)
			if !ok {
				return false, p.broken("a row has no proper number")
			}
			p.row.number = number
			if tag == opening {
				if err := p.cells(); err != nil || !p.row.isBlank() {
					return err == nil, err
				}
			}
		}
	}
}

// onlyAsides reports whether the rest of the text has nothing in it that a tag after it would complete.
func (s *scanner) onlyAsides() bool {
	rest := scanner{text: s.text[s.pos:] + "<end/>"}
	return rest.tag() == empty && rest.start == len(s.text)-s.pos
}

// rowNumber returns the number of the row that the last tag began, given that of the row before.
func (s *scanner) rowNumber(before int64) (int64, bool) {
	stated := s.attribute("r")
	if stated == "" {
		return before + 1, true
	}
	number, err := strconv.ParseInt(stated, 10, 48)
	return number, err == nil && number > 0
}

func (r row) isBlank() bool {
	for _, c := range r.cells {
		if c.fault != 0 || strings.TrimSpace(c.text) != "" {
			return false
		}
	}
	return true
}

func (p *parser) cells() error {
	p.row.cells = p.row.cells[:0]
	p.bytes = 0
	for column := -1; ; {
		tag := p.tag()
		switch {
		case tag == short || tag == invalid || (p.name == "row" && tag != closing):
			return p.broken(brokenXML)
		case p.name == "row":
			return nil
		case p.name != "c" || tag == closing:
			continue
		}
		var kind, style string
		before := column
		column++
		for name, value, rest := nextAttribute(p.attributes); name != ""; name, value, rest = nextAttribute(rest) {
			switch name {
			case "r":
				column = columnOf(value)
			case "t":
				kind = value
			case "s":
				style = value
			}
		}
		if column <= before {
			return p.broken("the row's cells are out of order")
		}
		if tag == empty {
			continue
		}
		text, fault, err := p.cell(kind, style)
		switch p.bytes += len(text); {
		case err != nil:
			return err
		case text == "" && fault == 0:
		case column >= p.maxColumns:
			return limits.Columns(p.row.number, p.maxColumns)
		case p.bytes > p.maxLine:
			return limits.Line(p.row.number, p.maxLine)
		default:
			p.row.cells = append(p.row.cells, cell{column, text, fault})
		}
	}
}

// columnOf returns the column of an address such as B7, or -1.
func columnOf(address string) int {
	const mostLetters = 6
	column := 0
	for i := 0; i < min(len(address), mostLetters) && address[i]|0x20-'a' < 26; i++ {
		column = column*26 + int(address[i]|0x20-'a') + 1
	}
	return column - 1
}

// cell reads from a cell's start tag to its end.
func (p *parser) cell(kind, style string) (string, fault, error) {
	var stored, formula string
	var hasValue, hasFormula, isInline bool
	for {
		tag := p.tag()
		switch name := p.name; {
		case tag == closing && name == "c":
			if hasFormula && stored == "" && (!hasValue || (kind != "str" && !isInline)) {
				return "=" + formula, faultFormula, nil
			}
			if isInline {
				return stored, 0, nil
			}
			return p.value(stored, kind, style)
		case tag == short || tag == invalid || name == "c" || name == "row":
			tag = invalid
		case tag == closing:
		case name == "v" && !isInline:
			hasValue = true
			if tag == opening {
				stored, tag = p.content()
			}
		case name == "f":
			hasFormula = true
			if tag == opening {
				formula, tag = p.content()
			}
		case name == "is" && tag == opening:
			stored, tag = p.richText()
			hasValue = true
			isInline = true
		}
		if tag == short || tag == invalid {
			return "", 0, p.broken(brokenXML)
		}
	}
}

func (p *parser) value(stored, kind, style string) (string, fault, error) {
	switch kind {
	case "str", "inlineStr":
		return p.unescape(stored), 0, nil
	case "e":
		return stored, faultError, nil
	}
	if stored = strings.TrimSpace(stored); stored == "" {
		return "", 0, nil
	}
	switch kind {
	case "s":
		i, err := strconv.Atoi(stored)
		if err != nil || i < 0 || i >= p.shared.count {
			return "", 0, p.broken("a cell refers to a shared string that is not there")
		}
		text, err := p.shared.get(i, &p.pages, &p.arena)
		return text, 0, err
	case "", "n":
		text, fault := p.number(stored, style)
		return text, fault, nil
	case "d":
		return isoMoment(stored, &p.arena), 0, nil
	case "b":
		if isTrue(stored) || stored == "0" || strings.EqualFold(stored, "false") {
			return strconv.FormatBool(isTrue(stored)), 0, nil
		}
	}
	return stored, faultValue, nil
}

func (p *parser) number(stored, style string) (string, fault) {
	meant := number
	if style != "" {
		if i, err := strconv.Atoi(style); err == nil && i >= 0 && i < len(p.styles) {
			meant = p.styles[i]
		}
	}
	if meant == number {
		if text, ok := plainNumber(stored, &p.arena); ok {
			return text, 0
		}
	} else if days, ok := parseNumber(stored); ok {
		if text, ok := p.moment(days, meant, &p.arena); ok {
			return text, 0
		}
		return stored, faultDate
	}
	return stored, faultValue
}
