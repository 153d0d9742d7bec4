package xlsx

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// eachMerged reads the rest of a sheet whose rows have all been taken. That is where its merged cells are listed.
func (c *cutter) eachMerged(each func(area) error) error {
	var stop error
	_, err := c.visit(func(s *scanner, found token) token {
		if s.name != "mergeCell" || found == closing {
			return found
		}
		if merged, ok := parseArea(s.attribute("ref")); ok {
			stop = each(merged)
		}
		if stop != nil {
			return done
		}
		return found
	})
	return cmp.Or(stop, err)
}

// refuseMerged returns an error if merged cells span rows of data, of which only the first would get their value.
func refuseMerged(merged, data area) error {
	if merged.right < data.left || merged.left > data.right || min(merged.bottom, data.bottom) <= max(merged.top, data.top) {
		return nil
	}
	return frame.Refusal("xlsx.merged", "line %[2]d: the cells %[1]s%[2]d:%[3]s%[4]d are merged over several rows; "+
		"set merged to fill to give each row their value, or to first to give it only to the first",
		columnName(merged.left), merged.top, columnName(merged.right), merged.bottom)
}

// A filler repeats the value of merged cells in each of them, row by row.
type filler struct {
	// ahead are the areas that start below the last row, from the top.
	ahead  []area
	active []mergedValue
	// right is the table's last column.
	right int
	cells []cell
}

type mergedValue struct {
	area
	value cell
}

// newFiller takes a pass of its own over the sheet, since merged cells are listed after the rows.
func newFiller(b *book, chosen sheet, l *layout) (*filler, error) {
	const size, mostAreas = 1 << 20, 1 << 22
	c, err := b.openSheet(chosen.part)
	for err == nil {
		var rows run
		rows, err = c.peek(size)
		c.take(len(rows.text), rows.last)
	}
	if err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		return nil, err
	}
	f := &filler{right: l.first + l.width - 1}
	err = c.eachMerged(func(merged area) error {
		if len(f.ahead) == mostAreas {
			return fmt.Errorf("the sheet is %w of %d merged areas", limits.ErrExceeded, mostAreas)
		}
		f.ahead = append(f.ahead, merged)
		return nil
	})
	slices.SortFunc(f.ahead, func(a, b area) int { return cmp.Compare(a.top, b.top) })
	return f, err
}

// fill returns a row with the values of the areas that it crosses. The cells expire at the next call.
func (f *filler) fill(r row) row {
	f.active = slices.DeleteFunc(f.active, func(m mergedValue) bool { return m.bottom < r.number })
	for ; len(f.ahead) > 0 && f.ahead[0].top <= r.number; f.ahead = f.ahead[1:] {
		merged := f.ahead[0]
		i, filled := slices.BinarySearchFunc(r.cells, merged.left, func(c cell, column int) int { return c.column - column })
		if filled && merged.top == r.number && !slices.ContainsFunc(f.active, merged.overlaps) {
			f.active = append(f.active, mergedValue{merged, r.cells[i]})
		}
	}
	f.cells = f.cells[:0]
	for _, m := range f.active {
		for c := m.value; c.column <= min(m.right, f.right); c.column++ {
			c.repeated = c.column > m.left
			f.cells = append(f.cells, c)
		}
	}
	// The sort is stable, so a value that is hidden under merged cells gives way to theirs.
	f.cells = append(f.cells, r.cells...)
	slices.SortStableFunc(f.cells, func(a, b cell) int { return a.column - b.column })
	f.cells = slices.CompactFunc(f.cells, func(a, b cell) bool { return a.column == b.column })
	return row{r.number, f.cells}
}

func (a area) overlaps(m mergedValue) bool { return a.left <= m.right && m.left <= a.right }
