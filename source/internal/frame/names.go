package frame

import (
	"slices"
	"strings"
)

// StandsOut reports whether a row has names over columns of values.
func StandsOut(row Row, below []Row) bool {
	return standsOver(row, below, profileOf(firstBlock(below)))
}

func standsOver(row Row, below []Row, table *profile) bool {
	like := table.compare(row)
	if row.hasValue() {
		return isPeriods(row) && !isData(row, below) && like.alike+like.unlike+like.astray > 0
	}
	return like.unlike > 0
}

// isNames reports whether a row could be a header: it has no value but periods.
func isNames(row Row) bool { return row.Cells != nil && (!row.hasValue() || isPeriods(row)) }

// isPeriods reports whether the values of a row are years in order, or several dates after a label.
func isPeriods(row Row) bool {
	var years []string
	dates := 0
	for i := range row.Cells {
		switch cell := row.cell(i); {
		case isYear(cell):
			years = append(years, cell)
		case kindOf(cell) == moment:
			dates++
		case kindOf(cell).isValue():
			return false
		}
	}
	labelled := !kindOf(row.cell(0)).isValue()
	if len(years) < 2 || dates > 0 {
		return labelled && ((len(years) == 1 && dates == 0) || (len(years) == 0 && dates > 1))
	}
	descending := func(a, b string) int { return strings.Compare(b, a) }
	inOrder := slices.IsSorted(years) || slices.IsSortedFunc(years, descending)
	return years[0] != years[len(years)-1] && (inOrder || (labelled && repeatsYears(years)))
}

// repeatsYears reports whether the same years come again, as they do under each of several groups.
func repeatsYears(years []string) bool {
	n := 1 + slices.Index(years[1:], years[0])
	return n > 1 && slices.Equal(years[n:], years[:len(years)-n])
}

// isCount reports whether the values of a row are whole numbers at equal steps: positions from 0, or sizes after a label.
func isCount(row Row) bool {
	var numbers []float64
	for _, cell := range row.Cells {
		if k := kindOf(cell); k == wholeNumber {
			numbers = append(numbers, valueOf(cell))
		} else if k.isValue() {
			return false
		}
	}
	if len(numbers) < 2 {
		return false
	}
	step := numbers[1] - numbers[0]
	for i := 1; i < len(numbers); i++ {
		if step <= 0 || numbers[i]-numbers[i-1] != step {
			return false
		}
	}
	labelled := !kindOf(row.cell(0)).isValue()
	return (numbers[0] == 0 && step == 1) || (labelled && len(numbers) > 2)
}

// isData reports whether a row has dates, numbers or addresses where the rows below it have.
func isData(row Row, below []Row) bool {
	if !row.hasValue() || (isCount(row) && !most(below, isCount)) {
		return false
	}
	if len(below) == 0 {
		return !isPeriods(row)
	}
	p := profileOf(firstBlock(below))
	like := p.compare(row)
	switch {
	case isPeriods(row):
		// Dates over dates are data all the same, and so are years over years, unless they follow each other.
		return like.unlike == 0 && (hasOver(row, p, moment) || yearsOverYears(row, p))
	case hasOver(row, p, moment) || hasOver(row, p, amount) || hasOver(row, p, email):
		return like.alike >= like.unlike
	case like.unlike == 0 && startsAlike(row, below[0]):
		return true
	}
	return like.alike > like.unlike || (like.alone > 0 && like.unlike+like.astray == 0)
}

// firstBlock returns the rows down to a blank line, under which another table may stand, if they are enough to judge by.
func firstBlock(rows []Row) []Row {
	const fewest = 5
	if gap := slices.IndexFunc(rows, func(row Row) bool { return row.Gap }); gap >= fewest {
		return rows[:gap]
	}
	return rows
}

// startsAlike reports whether two rows have a date, an amount or an address in one column.
func startsAlike(row, next Row) bool {
	for i, cell := range row.Cells {
		if k := kindOf(cell); k > wholeNumber && k == kindOf(next.cell(i)) {
			return true
		}
	}
	return false
}

// hasOver reports whether a row has a cell of a kind over a column of that kind.
func hasOver(row Row, p *profile, k kind) bool {
	for i, cell := range row.Cells {
		if p.kind(i) == k && kindOf(cell) == k {
			return true
		}
	}
	return false
}

func yearsOverYears(row Row, p *profile) bool {
	found := false
	for i, c := range p.columns {
		if !isYear(row.cell(i)) {
			continue
		}
		if c.years < c.filled || valueOf(row.cell(i+1)) == valueOf(row.cell(i))+1 {
			return false
		}
		found = true
	}
	return found
}
