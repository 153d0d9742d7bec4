package frame

import (
	"slices"
	"strconv"
	"strings"
)

// A verdict says whether the rows above a candidate are a preamble.
type verdict uint8

const (
	no verdict = iota
	yes
	unclear
)

// searchHeader finds the header of a new table, of which no name is known. It starts at the first row, and moves
// down to each later one that shows the rows above it to be a preamble. Its error says that two readings remain.
func searchHeader(rows []Row, shape Shape) (header int, doubt error) {
	for i := 1; i < len(rows); i++ {
		c := &candidate{above: rows[header:i], row: rows[i], below: Body(rows[i+1:]), shape: shape}
		if (i >= Top || c.row.Stops) && c.standsInTable() {
			break
		}
		switch c.judge() {
		case yes:
			header = i
			doubt = nil
		case unclear:
			if doubt == nil {
				doubt = c.doubt()
			}
		case no:
		}
	}
	underBroken := header > 0 && rows[header-1].Cells == nil && !rows[header].Gap
	if underBroken && !StandsOut(rows[header], Body(rows[header+1:])) {
		return header, Refusal("skip_rows", "line %d may be a title, or a header with a broken quote; say how many lines stand above the header with skip_rows", rows[header-1].Line)
	}
	return header, doubt
}

func (c *candidate) doubt() error {
	if !isTable(c.above) {
		return Refusal("skip_rows", "line %d may be a title, and line %d the header; say how many lines stand above the header with skip_rows", c.header().Line, c.row.Line)
	}
	return Proposal("skip_rows", strconv.FormatInt(c.row.Line-1, 10),
		"a table starts on line %d, and a longer one on line %d; say how many lines stand above the one to load with skip_rows", c.header().Line, c.row.Line)
}

// judge says whether the candidate is the header. Something must part it from the rows above: a
// blank line, its width, or their being labels. A second sign must then show that a table starts there.
func (c *candidate) judge() verdict {
	switch {
	case c.row.Cells == nil || slices.Equal(c.row.Cells, c.header().Cells):
		return no
	case c.endsTitles() || (len(c.above) == 1 && isFence(c.header())):
		return yes
	case !c.couldBeHeader():
		return no
	case c.isInOneColumn():
		return c.inOneColumn()
	case all(c.above, isComment) && !isComment(c.row):
		return c.underComments()
	case !c.isApart() && !c.hasOtherWidth() && !c.isUnderLabels():
		return no
	case c.namesTheValues():
		return c.overValues()
	}
	return c.overText()
}

// overValues judges a candidate that has names over values. So has a row with a wrong value, or a second header.
func (c *candidate) overValues() verdict {
	table := c.table()
	hasRows := c.couldHaveAny(c.sinceLastLabel())
	headerServes := !c.hasOtherWidth() && !c.isUnderLabels() && !isLabelled(c.header())
	switch {
	case headerServes && c.row.hasValue() && (hasRows || c.header().Filled() > 2):
		return no // its years are values like any others
	case hasRows && (c.isWider() || (isTable(c.above) && len(c.above) > len(c.below))):
		return no
	case hasRows:
		return c.unclearUnderGap()
	case headerServes && table.compare(c.row).unlike < 2 && !slices.ContainsFunc(c.above[1:], table.isAtOdds):
		return c.unclearUnderGap()
	}
	return c.unlessUnderTable()
}

func (c *candidate) unclearUnderGap() verdict {
	if c.row.Gap {
		return unclear
	}
	return no
}

// overText judges a candidate that is like the rows below it, so that only their width can show it to be a header.
func (c *candidate) overText() verdict {
	header := c.header()
	marked := c.isApart() || c.isUnderLabels()
	switch {
	case !c.isWider():
		if marked && c.startsLongerBlock() && !isSummary(c.above) { // notes under a short table are such a block too
			return c.unlessUnderTable()
		}
	case len(c.below) == 0:
		if c.isApart() && header.Filled() <= 2 {
			return yes
		}
	case marked || c.isFarWider():
		return c.unlessUnderTable()
	case !c.shape.fits(c.row, header) || 2*header.Filled() <= c.row.Filled():
		return unclear
	}
	return no
}

// unlessUnderTable takes the candidate for the header, unless that would pass over a table.
func (c *candidate) unlessUnderTable() verdict {
	switch {
	case !isTable(c.above):
		return yes
	case len(c.above) > len(c.below) || c.describesSeries():
		return no
	case len(c.row.Cells) == 2 && c.hasOtherFields():
		return no // a legend, or a list of footnotes, may be longer than its table
	}
	return unclear
}

// underComments judges a row under lines that start as comments do. The last of them may be the header all the same.
func (c *candidate) underComments() verdict {
	last := c.above[len(c.above)-1]
	switch {
	case c.row.Gap || last.Filled() != c.row.Filled() || c.hasNamesOverValues():
		return yes
	case len(c.above) == 1:
		return no
	}
	return unclear
}

// inOneColumn judges a row in a file of one column, where only a blank line or a comment's mark sets titles apart.
func (c *candidate) inOneColumn() verdict {
	const mostTitles = 3
	header := c.header()
	if len(c.above) > 1 && all(c.above, isComment) && !isComment(c.row) {
		return yes
	}
	titles := slices.DeleteFunc(slices.Clone(c.above), func(r Row) bool { return r.Filled() == 0 })
	apart := c.row.Gap || c.above[len(c.above)-1].Filled() == 0 // one column spells a blank line as ""
	if !apart || len(titles) == 0 || len(titles) > min(mostTitles, len(c.below)) || c.couldHaveAny(titles) {
		return no
	}
	isPhrase := func(r Row) bool { return strings.Contains(r.cell(0), " ") }
	switch {
	case header.Filled() > 1 && !isLabelled(header) && !c.hasOtherFields():
		return no // its other columns are empty
	case isSummary(c.above) || isTable(c.above):
		return no // notes stand under it
	case c.hasNamesOverValues() || header.Filled() > 1 || isComment(header):
		return yes
	case all(titles, isPhrase) && !isPhrase(c.row):
		return unclear
	}
	return no
}

// isTable reports whether rows are more than titles, labels with their values, or summaries of a row or two.
func isTable(rows []Row) bool {
	const longestSummary, mostPairs = 3, 6
	header := rows[0]
	if longestBlock(rows) <= longestSummary || !isNames(header) || all(rows, isComment) || most(rows, startsWithLabel) {
		return false
	}
	if header.Extent() == 2 {
		return StandsOut(header, rows[1:]) && (len(rows) > mostPairs || profileOf(rows[1:]).kind(0).isValue())
	}
	return isSummary(rows) || (header.Filled() > 1 && most(rows[1:], func(row Row) bool { return row.Filled() > 2 }))
}

// isSummary reports whether rows start with three or more names over values, as no label with its value does.
func isSummary(rows []Row) bool { return rows[0].Filled() > 2 && StandsOut(rows[0], rows[1:]) }

// longestBlock returns the most rows that follow each other with no further header among them.
func longestBlock(rows []Row) (longest int) {
	start := 0
	for i, row := range rows {
		if row.Gap && isNames(row) && (row.Filled() != rows[start].Filled() || (i+1 < len(rows) && rows[i+1].hasValue())) {
			start = i
		}
		longest = max(longest, i+1-start)
	}
	return longest
}
