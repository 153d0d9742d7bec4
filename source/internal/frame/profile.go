package frame

import (
	"math"
	"strings"
)

// fewRows are too few to say by themselves what a row cannot be.
const fewRows = 5

// A profile is what some rows have in each column.
type profile struct {
	rows    int
	columns []column
}

type column struct {
	filled int
	// cells counts them by the family of their kind.
	cells         [kinds]int
	years, wholes int
	longest       int
	// lowerCase says that some text is not all capitals and digits, as a code is.
	lowerCase bool

	sum, largest float64
	negative     bool
}

func profileOf(rows []Row) *profile {
	p := new(profile)
	for _, row := range rows {
		p.add(row)
	}
	return p
}

func (p *profile) add(row Row) {
	if row.Cells == nil {
		return
	}
	p.rows++
	if more := row.Extent() - len(p.columns); more > 0 {
		p.columns = append(p.columns, make([]column, more)...)
	}
	for i := range row.Extent() {
		if cell := row.cell(i); cell != "" {
			p.columns[i].add(cell)
		}
	}
}

func (c *column) add(cell string) {
	k := kindOf(cell)
	c.filled++
	c.longest = max(c.longest, len(cell))
	c.cells[k.family()]++
	c.lowerCase = c.lowerCase || (k == text && strings.ContainsFunc(cell, func(r rune) bool { return r >= 'a' }))
	if !k.isNumber() {
		return
	}
	if k == wholeNumber {
		c.wholes++
	}
	if isYear(cell) {
		c.years++
	}
	value := valueOf(cell)
	c.sum += value
	c.largest = max(c.largest, math.Abs(value))
	c.negative = c.negative || value < 0
}

// kind returns the family of the values that three in four of a column's cells are, or else text.
func (p *profile) kind(i int) kind {
	if i >= len(p.columns) {
		return empty
	}
	c := &p.columns[i]
	meant := c.filled - c.cells[empty]
	if meant == 0 {
		return empty
	}
	for _, k := range [...]kind{amount, moment, email} {
		if 4*c.cells[k] >= 3*meant {
			return k
		}
	}
	return text
}

func (p *profile) hasValues() bool {
	for i := range p.columns {
		if p.kind(i).isValue() {
			return true
		}
	}
	return false
}

// isOutOfPlace reports whether a text would be the only one in its column.
func (p *profile) isOutOfPlace(column int) bool { return p.rows > 0 && p.kind(column) != text }

// usual reports whether four in five of the rows fill a column.
func (p *profile) usual(i int) bool {
	return i < len(p.columns) && 5*p.columns[i].filled >= 4*p.rows
}

// hasAmountAmongCounts reports whether a row has a fraction or a currency in a column that has only whole numbers.
func (p *profile) hasAmountAmongCounts(row Row) bool {
	for i, c := range p.columns {
		if cell := row.cell(i); c.wholes > fewRows && c.wholes == c.filled && kindOf(cell) == amount && strings.Trim(cell, "-+"+digits) != "" {
			return true
		}
	}
	return false
}

// isSparse reports whether a row has fewer than half the filled cells that the rows have on average.
func (p *profile) isSparse(row Row) bool {
	filled := 0
	for i := range p.columns {
		filled += p.columns[i].filled
	}
	return 2*row.Filled()*p.rows < filled
}

// A likeness says how a row compares with those of a profile.
type likeness struct {
	// alike counts the row's values that stand in a column of such values, and unlike its texts that do.
	alike, unlike int
	// astray counts its values that stand in a column of other values, and alone those in a column that is empty.
	astray, alone int
	// lacks counts the columns that the rows usually fill, and this one does not.
	lacks int
	// lacksLead says that the first of the usual columns is empty, or has text in place of a value.
	lacksLead bool
}

// misfits counts the row's cells that are not of their column's kind.
func (l likeness) misfits() int { return l.unlike + l.astray }

func (p *profile) compare(row Row) likeness {
	var l likeness
	lead := true
	for i := range max(len(p.columns), len(row.Cells)) {
		cell := row.cell(i)
		expected := p.kind(i)
		found := kindOf(cell)
		unlike := expected.isValue() && found == text
		switch {
		case unlike:
			l.unlike++
		case !found.isValue() || expected == text:
		case expected == empty:
			l.alone++
		case expected == found.family():
			l.alike++
		default:
			l.astray++
		}
		if !p.usual(i) {
			continue
		}
		if cell == "" {
			l.lacks++
		}
		if lead {
			l.lacksLead = cell == "" || unlike
			lead = false
		}
	}
	return l
}

// isAtOdds reports whether a row has a cell that its column would not have, or is a label with its value.
func (p *profile) isAtOdds(row Row) bool {
	return p.compare(row).misfits() > 0 || startsWithLabel(row)
}

// couldHave reports whether a row has the values and the usual cells of the others.
func (p *profile) couldHave(row Row) bool {
	like := p.compare(row)
	return like.misfits()+like.lacks+like.alone == 0 && !startsWithLabel(row) && p.hasValues()
}
