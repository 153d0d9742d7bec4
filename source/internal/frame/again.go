package frame

import (
	"slices"
	"strings"
)

// byteOrderMark starts the header of each further file, where files were joined.
const byteOrderMark = "\ufeff"

// A header is the rows that name a table's columns, kept to notice where they come again.
type header struct {
	rows []Row
	// probes has the last filled column of each row.
	probes []int
	// lengths has, by first byte, a bit for the length of each name. It spares most cells a comparison.
	lengths [128]uint16
}

func (h *header) add(row Row) {
	if row.Extent() == 0 {
		return
	}
	h.rows = append(h.rows, row)
	h.probes = append(h.probes, row.Extent()-1)
	for _, name := range row.Cells {
		if name != "" {
			h.lengths[name[0]%128] |= 1 << (len(name) % 16)
		}
	}
}

// mayBe is the quick test for a row of the header, in any order.
func (h *header) mayBe(cells []string) bool {
	for _, probe := range h.probes {
		if probe >= len(cells) || cells[probe] == "" {
			continue
		}
		if cell := cells[probe]; h.lengths[cell[0]%128]&(1<<(len(cell)%16)) != 0 && h.has(cell) {
			return true
		}
	}
	return len(cells) > 0 && strings.HasPrefix(cells[0], byteOrderMark)
}

func (h *header) has(name string) bool {
	for _, row := range h.rows {
		if slices.Contains(row.Cells, name) {
			return true
		}
	}
	return false
}

// sharesNames reports whether a row has no value, and most of its cells are names of the header.
func (h *header) sharesNames(row Row) bool {
	shared := 0
	for _, cell := range row.Cells {
		if cell != "" && h.has(cell) {
			shared++
		}
	}
	return shared > 1 && 2*shared > row.Filled() && !row.hasValue()
}

// namesOf returns the cells of a row up to its last, and whether a byte-order mark stood before the first, and so before its quotes.
func namesOf(row Row) (names []string, marked bool) {
	names = row.Cells[:row.Extent()]
	if len(names) == 0 || !strings.HasPrefix(names[0], byteOrderMark) {
		return names, false
	}
	names = slices.Clone(names)
	names[0] = strings.Trim(names[0][len(byteOrderMark):], `"`)
	return names, true
}

// repeatedBy reports whether a row is one of the header. That of another file may have its names in another case.
func (h *header) repeatedBy(row Row) bool {
	if !h.mayBe(row.Cells) {
		return false
	}
	names, marked := namesOf(row)
	return slices.ContainsFunc(h.rows, func(own Row) bool {
		ownNames := own.Cells[:own.Extent()]
		return slices.Equal(names, ownNames) || (marked && slices.EqualFunc(names, ownNames, strings.EqualFold))
	})
}

// reorderedBy reports whether a row has the header's names, and no others.
func (h *header) reorderedBy(row Row) bool {
	if !h.mayBe(row.Cells) {
		return false
	}
	names, _ := namesOf(row)
	names = slices.Sorted(slices.Values(names))
	return slices.ContainsFunc(h.rows, func(own Row) bool {
		return slices.Equal(names, slices.Sorted(slices.Values(own.Cells[:own.Extent()])))
	})
}
