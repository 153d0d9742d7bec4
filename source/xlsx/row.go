package xlsx

import (
	"fmt"
	"iter"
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
	// isNumber and isTime say what the sheet stores.
	isNumber, isTime bool
	// repeated says that the value is that of merged cells to the left.
	repeated bool
}

func (c *cell) isBlank() bool { return c.fault == 0 && strings.TrimSpace(c.text) == "" }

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
	book   *book
	shared sharedStrings
	// loads says that it runs on the goroutine that cuts the sheet, and so may load more shared strings.
	loads bool
	pages pageCache
	row   row
	bytes int // of the row's cells
}

func (b *book) newParser(loads bool) *parser { return &parser{book: b, loads: loads} }

// rows gives the rows of a run that are not blank, or ends with an error. The cells of each expire at the next.
func (p *parser) rows(rows run) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		p.text = rows.text
		p.pos = 0
		p.row.number = rows.before
		p.unsound = false
		for {
			found, err := p.next()
			if err != nil {
				yield(row{}, err)
			}
			if !found || !yield(p.row, nil) {
				return
			}
		}
	}
}

func (p *parser) broken(problem string) error {
	return corrupt(fmt.Sprintf("line %d", max(p.row.number, 1)), problem)
}

const brokenXML = "the sheet's XML is broken"

// next reads the next row that is not blank.
func (p *parser) next() (found bool, err error) {
	for {
		tag := p.tag()
		if tag == short && (!strings.Contains(p.text[p.pos:], "<") || p.onlyAsides()) {
			return false, nil
		}
		if (tag != opening && tag != empty) || p.name != "row" {
			return false, p.broken(brokenXML)
		}
		number, ok := p.rowNumber(p.row.number)
		if !ok {
			return false, p.broken("a row has no proper number")
		}
		p.row.number = number
		if tag == empty {
			continue
		}
		if err := p.cells(); err != nil {
			return false, err
		}
		if !p.row.isBlank() {
			return true, nil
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
	for i := range r.cells {
		if !r.cells[i].isBlank() {
			return false
		}
	}
	return true
}

// cells reads the rest of a row whose start tag has been read.
func (p *parser) cells() error {
	p.row.cells = p.row.cells[:0]
	p.bytes = 0
	for column := -1; ; {
		var written cellXML
		if !p.plainCell(&written) {
			found, err := p.anyCell(&written)
			if !found {
				return err
			}
		}
		before := column
		column++
		if written.address != "" {
			column = columnOf(written.address)
		}
		if column <= before {
			return p.broken("the row's cells are out of order")
		}
		c := cell{column: column}
		err := p.resolve(&c, &written)
		p.bytes += len(c.text)
		switch {
		case err != nil:
			return err
		case c.text == "" && c.fault == 0:
		case column >= p.book.maxColumns:
			return limits.Columns(p.row.number, p.book.maxColumns)
		case p.bytes > p.book.maxLine:
			return limits.Line(p.row.number, p.book.maxLine)
		default:
			p.row.cells = append(p.row.cells, c)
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
