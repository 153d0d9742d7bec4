package frame

import "slices"

// A candidate is a row that may be the header, in place of the first of the rows above it.
// The methods in this file are the signs that [candidate.judge] weighs.
type candidate struct {
	above []Row
	row   Row
	below []Row
	shape Shape
	// profile is kept by table.
	profile *profile
}

// table returns what the rows under the candidate are like.
func (c *candidate) table() *profile {
	if c.profile == nil {
		c.profile = profileOf(firstBlock(c.below))
	}
	return c.profile
}

func (c *candidate) hasNamesOverValues() bool { return standsOver(c.row, c.below, c.table()) }

// header returns the row that has been taken for the header so far.
func (c *candidate) header() Row { return c.above[0] }

func (c *candidate) fitting(header Row) func(Row) bool {
	return func(row Row) bool { return c.shape.fits(row, header) }
}

// standsInTable reports whether most rows above the candidate are those of the header so far.
func (c *candidate) standsInTable() bool {
	return c.header().Filled() > 1 && !isComment(c.header()) && most(c.above[1:], c.fitting(c.header()))
}

// endsTitles reports whether the candidate is the first row with several cells, in a table of such rows. It need not be names, since the table may have no header.
func (c *candidate) endsTitles() bool {
	hasSeveral := func(r Row) bool { return r.Filled() > 1 }
	headsRow := func(r Row) bool { return namesAllButFirst(r, c.row) }
	switch {
	case !hasSeveral(c.row) || slices.ContainsFunc(c.above, hasSeveral):
		return false
	case !c.row.Gap && (len(c.above) == 1 || c.row.hasValue()) && all(c.above, headsRow):
		return false
	case len(c.below) == 0:
		return c.row.Gap || (isNames(c.row) && c.row.Filled() > 2)
	}
	return most(c.below, hasSeveral) || c.hasNamesOverValues()
}

// couldBeHeader reports whether the candidate is a row of names that the rows below fit.
func (c *candidate) couldBeHeader() bool {
	if !isNames(c.row) || c.completesHeader() {
		return false
	}
	if isComment(c.row) && !isComment(c.header()) && !c.row.Gap {
		return false
	}
	fits := c.fitting(c.row)
	if len(c.below) == 0 || most(c.below, fits) {
		return true
	}
	return slices.ContainsFunc(c.below, fits) && c.hasNamesOverValues() // notes may outnumber the rows
}

// completesHeader reports whether the header so far is blank only where one of pandas is, or the upper of two rows.
func (c *candidate) completesHeader() bool {
	header := c.header()
	if len(c.above) > 1 || c.row.Gap || header.Filled() >= c.row.Filled() {
		return false
	}
	return (isNames(header) && namesAllButFirst(header, c.row)) || isUpperHeader(header, c.row)
}

func (c *candidate) isInOneColumn() bool {
	return c.row.Filled() == 1 && len(c.below) > 0 && all(c.below, func(r Row) bool { return r.Filled() <= 1 && !r.Gap })
}

// namesTheValues reports whether the candidate has names over values, and few of the usual columns lack one.
func (c *candidate) namesTheValues() bool {
	if !c.hasNamesOverValues() {
		return false
	}
	return c.table().compare(c.row).lacks <= c.row.Filled()/2 || (c.row.Gap && namesAllButFirst(c.row, c.below[0]))
}

// isApart reports whether a blank line stands above the candidate, or a title and no row of data.
func (c *candidate) isApart() bool {
	between := c.above[1:]
	if c.row.Gap || len(between) == 0 {
		return c.row.Gap
	}
	return kindOf(between[len(between)-1].Alone()) == text && !c.couldHaveAny(between) && !c.describesSeries()
}

// sinceLastLabel returns the rows between the header so far and the candidate. If any is a label with its colon, the preamble goes on to there.
func (c *candidate) sinceLastLabel() []Row {
	start := len(c.above)
	for start > 1 && !startsWithLabel(c.above[start-1]) {
		start--
	}
	return c.above[start:]
}

// couldHaveAny reports whether any of some rows could be one of those under the candidate.
func (c *candidate) couldHaveAny(rows []Row) bool {
	return slices.ContainsFunc(rows, c.table().couldHave)
}

// isUnderLabels reports whether the rows above are titles, or labels with their values.
func (c *candidate) isUnderLabels() bool {
	switch {
	case c.isWider() && all(c.above, isLabelled):
		return true
	case !isNames(c.header()):
		return !c.couldHaveAny(c.above[:1])
	}
	return len(c.above) > 2 && all(c.above[1:], startsWithLabel) && !startsWithLabel(c.row)
}

// describesSeries reports whether the candidate is one of the lines that describe a series, under the header so far.
func (c *candidate) describesSeries() bool {
	return countSeriesLabels(c.header(), slices.Concat(c.above[1:], []Row{c.row}, c.below)) >= len(c.above)
}

func (c *candidate) hasOtherWidth() bool { return c.isWider() || c.hasOtherFields() || c.isNarrower() }

// isWider reports whether the candidate fills more cells than any row above, and the rows below outgrow the header so far.
func (c *candidate) isWider() bool {
	header := c.header()
	filled := c.row.Filled()
	if !all(c.above, func(r Row) bool { return r.Filled() < filled }) {
		return false
	}
	outgrows := func(r Row) bool { return !c.shape.fits(r, header) || r.Filled() > header.Filled() }
	return len(c.below) == 0 || most(c.below, outgrows) || (header.Filled() < 2 && c.hasNamesOverValues())
}

// isFarWider reports whether more than one missing name parts the header so far from the candidate's number of fields.
func (c *candidate) isFarWider() bool {
	return !c.shape.fits(c.row, c.header()) && (len(c.above) > 1 || len(c.row.Cells) > len(c.header().Cells)+1)
}

// hasOtherFields reports whether the candidate and most of its rows lack the fields of the header so far.
func (c *candidate) hasOtherFields() bool {
	fits := c.fitting(c.header())
	return !fits(c.row) && !most(c.below, fits)
}

// startsLongerBlock reports whether the candidate is the first of rows with other fields than those above, and they are more.
func (c *candidate) startsLongerBlock() bool {
	previous := c.above[len(c.above)-1]
	isFirst := c.row.Gap || len(previous.Cells) != len(c.row.Cells)
	return isFirst && c.row.Filled() > 1 && len(c.above) <= len(c.below) && c.hasOtherFields()
}

// isNarrower reports whether names and a row of their values fill columns in which the table under them has nothing.
func (c *candidate) isNarrower() bool {
	reachesPast := func(r Row) bool { return r.Extent() > c.row.Extent() }
	if len(c.above) != 2 || !all(c.above, reachesPast) || !c.above[1].hasValue() {
		return false
	}
	return !slices.ContainsFunc(c.below, reachesPast) && c.namesTheValues()
}

// namesAllButFirst reports whether a header lacks only the name of the first column, as pandas and R write it.
func namesAllButFirst(header, row Row) bool {
	start, _ := row.first()
	return header.cell(start) == "" && header.Filled() == row.Extent()-start-1 && header.Extent() == row.Extent()
}

// isUpperHeader reports whether a row names a column that the row under it leaves blank, and so belongs with it.
func isUpperHeader(upper, lower Row) bool {
	start, _ := upper.first()
	return upper.Filled() > 1 && lower.cell(start) == "" && ((isNames(upper) && !isLabelled(upper)) || spansColumns(upper))
}

// spansColumns reports whether a row has several names or dates with blank cells between them, as the upper row of a header has.
func spansColumns(row Row) bool {
	start, first := row.first()
	isNumber := func(cell string) bool { return kindOf(cell).isNumber() }
	spread := row.Filled() > 2 && row.Extent()-start >= 2*row.Filled()-1
	return spread && kindOf(first) == text && !isLabel(first) && !slices.ContainsFunc(row.Cells, isNumber)
}
