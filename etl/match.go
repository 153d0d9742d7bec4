package etl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/colname"
)

// noField is the field of a column that no header fills.
const noField = -1

// A matcher finds the header that each column takes.
type matcher struct {
	headers []string
	// cleaned has the names that the headers would have as columns, where the table is made from headers.
	cleaned []string
	// tiers maps names to fields: as spelled, as cleaned, and folded. Each is made when first needed.
	tiers [3]map[string][]int
}

const (
	exactTier = iota
	cleanTier
	foldTier
)

func (m *matcher) candidates(tier int, name string) []int {
	if m.tiers[tier] == nil {
		m.tiers[tier] = make(map[string][]int, len(m.headers))
		spellings := m.headers
		if tier == cleanTier {
			spellings = m.cleaned
		}
		for field, spelling := range spellings {
			if tier == foldTier {
				spelling = colname.Fold(spelling)
			}
			if spelling != "" {
				m.tiers[tier][spelling] = append(m.tiers[tier][spelling], field)
			}
		}
	}
	if tier == foldTier {
		name = colname.Fold(name)
	}
	return m.tiers[tier][name]
}

// find returns the one field that fits a name best, or noField.
func (m *matcher) find(name string) (int, error) {
	for tier := range m.tiers {
		if fields := m.candidates(tier, name); len(fields) > 0 {
			return fields[0], m.ambiguity(name, fields)
		}
	}
	return noField, nil
}

func (m *matcher) ambiguity(name string, fields []int) error {
	if len(fields) < 2 {
		return nil
	}
	return fmt.Errorf("%w: %q (field %d) and %q (field %d) fit the column %q equally; rename one, or name the right one with from",
		ErrHeader, m.headers[fields[0]], fields[0]+1, m.headers[fields[1]], fields[1]+1, name)
}

// match returns the field of each column for which wanted is true, or noField.
//
// A header that one column takes by name is no candidate for another that it
// fits less well. A column with From says what it takes, and may share it.
func (m *matcher) match(columns []TableColumn, wanted func(*TableColumn) bool) ([]int, error) {
	fields := slices.Repeat([]int{noField}, len(columns))
	type claim struct{ column, tier int }
	claims := make(map[int]claim, len(columns))
	for tier := range m.tiers {
		// Cleaned names tell repeated headers apart, which their exact names do not.
		if tier == exactTier && m.cleaned != nil {
			continue
		}
		for i := range columns {
			column := &columns[i]
			if fields[i] != noField || !column.takesHeader() || column.From != "" {
				continue
			}
			free := slices.DeleteFunc(slices.Clone(m.candidates(tier, column.Name)), func(field int) bool {
				earlier, claimed := claims[field]
				return claimed && earlier.tier < tier
			})
			if len(free) == 0 {
				continue
			}
			if err := m.ambiguity(column.Name, free); err != nil && wanted(column) {
				return nil, err
			}
			if other, claimed := claims[free[0]]; claimed && wanted(column) {
				return nil, fmt.Errorf("%w: %q fits the columns %q and %q equally; say which takes it with from",
					ErrHeader, m.headers[free[0]], columns[other.column].Name, column.Name)
			}
			fields[i] = free[0]
			claims[free[0]] = claim{i, tier}
		}
	}
	for i := range columns {
		var err error
		if column := &columns[i]; !wanted(column) {
			fields[i] = noField
		} else if column.From != "" {
			if fields[i], err = m.find(column.From); err != nil {
				return nil, err
			}
		}
	}
	return fields, nil
}

// positionalNames names the fields of a file that has no header.
func (t *target) positionalNames(width int, mode Mode) []string {
	var known []string
	switch {
	case mode == Delete && width == len(t.Key) && width < len(t.want().Headers):
		for _, name := range t.Key {
			known = append(known, t.Columns[t.Index(name)].header())
		}
	case !t.FromHeader:
		known = t.want().Headers
	default:
		// The pipeline's columns say nothing of order here: only those in the table do.
		known = (&target{Table: Table{Columns: t.Columns[:t.existing]}}).want().Headers
	}
	headers := make([]string, width)
	for i := copy(headers, known); i < width; i++ {
		headers[i] = colname.Position(i)
	}
	return headers
}

// grow adds a text column for each header that nothing takes, and returns the
// fields of all columns. New columns stand in the header's order, listed or not.
func (t *target) grow(m *matcher, fields []int) []int {
	type placed struct {
		column TableColumn
		field  int
	}
	taken := make([]bool, len(m.headers))
	used := make(map[string]bool, len(t.Columns))
	var added []placed
	for i, field := range fields {
		used[strings.ToLower(t.Columns[i].Name)] = true
		if field != noField {
			taken[field] = true
		}
		if i >= t.existing {
			added = append(added, placed{t.Columns[i], field})
		}
	}
	for field, name := range m.cleaned {
		// A header is ignored if its name is that of a column filled in another way.
		if !taken[field] && !used[name] {
			added = append(added, placed{TableColumn{Column: Column{Name: name, Type: String}}, field})
		}
	}
	slices.SortStableFunc(added, func(a, b placed) int { return cmp.Compare(uint(a.field), uint(b.field)) })
	t.Columns = t.Columns[:t.existing]
	fields = fields[:t.existing]
	for _, p := range added {
		t.Columns = append(t.Columns, p.column)
		fields = append(fields, p.field)
	}
	return fields
}
