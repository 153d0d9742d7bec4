package frame

import "slices"

// A watch is the three columns in which a row that is no data mostly differs from the others.
// Only a row that differs there gets a closer look, so that a clean file pays next to nothing.
type watch struct {
	on bool
	// all says that no row passes, since the file has subtotals that fill these columns too.
	all bool
	// lead is the first column that the rows fill, and name the last that they fill with text.
	lead, name int
	// value is a column whose cells start as numbers and dates do, or -1.
	value int
}

// newWatch is off if the rows have too little in common to tell other lines from them.
func newWatch(rows []Row, width int) watch {
	type count struct{ filled, values int }
	counts := make([]count, width)
	for _, row := range rows {
		for i, cell := range row.Cells[:min(len(row.Cells), width)] {
			if cell != "" {
				counts[i].filled++
			}
			if startsAsValue(cell) {
				counts[i].values++
			}
		}
	}
	isFilled := func(c count) bool { return 10*c.filled >= 9*len(rows) }
	w := watch{lead: slices.IndexFunc(counts, isFilled)}
	w.name = w.lead
	for i, c := range counts {
		if c.values > counts[w.value].values {
			w.value = i
		}
		if isFilled(c) && 2*c.values < len(rows) {
			w.name = i
		}
	}
	if 4*counts[w.value].values < 3*len(rows) {
		w.value = -1
	}
	w.on = len(rows) > 0 && w.lead >= 0 && (w.value >= 0 || w.name != w.lead)
	return w
}

// passes reports whether a row needs no closer look.
func (w *watch) passes(cells []string) bool {
	if !w.on {
		return true
	}
	if w.all || (w.value >= 0 && !startsAsValue(cells[w.value])) {
		return false
	}
	lead := cells[w.lead]
	return cells[w.name] != "" && lead != "" && !startsAsTotal(lead)
}

// startsAsValue holds for digits, signs and the dollar, and for no letter.
func startsAsValue(cell string) bool { return cell != "" && cell[0] <= '9' }

// ordinaryRows leaves out the rows of a sample that may be totals or titles: those that have one cell, or fewer
// than half as many as is usual, and those that are not full and have a total's label which most lack.
func ordinaryRows(sample []Row, width int) []Row {
	if all(sample, func(row Row) bool { return row.Filled() >= width }) {
		return sample
	}
	rows := slices.DeleteFunc(slices.Clone(sample), func(row Row) bool { return row.Filled() < 2 })
	isLabelled := func(row Row) bool { return row.Filled() < width && slices.ContainsFunc(row.Cells, isTotalLabel) }
	if !most(rows, isLabelled) {
		rows = slices.DeleteFunc(rows, isLabelled)
	}
	counts := make([]int, len(rows))
	for i, row := range rows {
		counts[i] = row.Filled()
	}
	slices.Sort(counts)
	return slices.DeleteFunc(rows, func(row Row) bool { return 2*row.Filled() < counts[len(counts)/2] })
}
