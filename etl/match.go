package etl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/internal/colname"
)

const (
	// noField is the field of a column that no header fills.
	noField = -1
	// noColumn is the position of a column that is not there.
	noColumn = -1
)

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
				// A blank header goes by the name that it would give a new column.
				spelling = colname.Fold(cmp.Or(spelling, colname.Position(field)))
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
		switch fields := m.candidates(tier, name); len(fields) {
		case 0:
		case 1:
			return fields[0], nil
		default:
			return noField, m.ambiguity(name, fields)
		}
	}
	return noField, nil
}

func (m *matcher) ambiguity(name string, fields []int) error {
	problem := fmt.Sprintf("%q (field %d) and %q (field %d) fit the column %q equally; rename one, or name the right one with from",
		m.headers[fields[0]], fields[0]+1, m.headers[fields[1]], fields[1]+1, name)
	return &HeaderError{Ambiguous: name, Found: m.headers, problem: problem}
}

// A headerMatch is the field that a column takes. Where that is noField, err may say why.
type headerMatch struct {
	field int
	err   error
}

// match finds the header of each column.
//
// A header that one column takes by name is no candidate for another that it
// fits less well. A column with From says what it takes, and may share it.
func (m *matcher) match(columns []TableColumn) []headerMatch {
	matches := slices.Repeat([]headerMatch{{field: noField}}, len(columns))
	type claim struct{ column, tier int }
	claims := make(map[int]claim, len(columns))
	for tier := range m.tiers {
		for i := range columns {
			column := &columns[i]
			if matches[i] != (headerMatch{field: noField}) || !m.matchesAt(tier, column) {
				continue
			}
			free := slices.DeleteFunc(slices.Clone(m.candidates(tier, column.Name)), func(field int) bool {
				earlier, claimed := claims[field]
				return claimed && earlier.tier < tier
			})
			if len(free) == 0 {
				continue
			}
			if other, claimed := claims[free[0]]; len(free) > 1 {
				matches[i].err = m.ambiguity(column.Name, free)
			} else if claimed {
				problem := fmt.Sprintf("%q fits the columns %q and %q equally; say which takes it with from",
					m.headers[free[0]], columns[other.column].Name, column.Name)
				matches[i].err = &HeaderError{Ambiguous: column.Name, Found: m.headers, problem: problem}
			} else {
				matches[i].field = free[0]
				claims[free[0]] = claim{i, tier}
			}
		}
	}
	for i := range columns {
		if from := columns[i].From; from != "" {
			matches[i].field, matches[i].err = m.find(from)
		}
	}
	return matches
}

// matchesAt reports whether a column looks for its own name in a tier.
func (m *matcher) matchesAt(tier int, column *TableColumn) bool {
	switch {
	case !column.takesHeader() || column.From != "":
		return false
	case m.cleaned == nil:
		return true
	case column.Origin != "":
		return tier == cleanTier // its own header is the one that was given its name
	}
	// Cleaned names tell repeated headers apart, which their exact names do not.
	return tier != exactTier
}

// pick is match for a mapping: a column takes the header that was picked for it, or none.
func (m *matcher) pick(columns []TableColumn, picks map[string]Pick) []headerMatch {
	matches := slices.Repeat([]headerMatch{{field: noField}}, len(columns))
	for i := range columns {
		pick, picked := picks[columns[i].Name]
		match := &matches[i]
		switch {
		case !picked:
			continue
		case pick.Position == 0:
			match.field, match.err = m.find(pick.Header)
		case pick.Position <= len(m.headers):
			match.field = pick.Position - 1
		}
		if match.field == noField && match.err == nil {
			header := pick.Header
			if pick.Position > 0 {
				header = colname.Position(pick.Position - 1)
			}
			problem := fmt.Sprintf("the mapping picks %q for the column %q, and the file has no such header", header, columns[i].Name)
			match.err = &HeaderError{Missing: []string{header}, Found: m.headers, problem: problem}
		}
	}
	return matches
}

// positionalNames names the fields of a file that has no header.
func (s *shape) positionalNames(width int, mode Mode) []string {
	known := headersOf(s.Columns)
	switch {
	case mode == Delete && width == len(s.Key) && width < len(known):
		known = nil
		for _, name := range s.Key {
			known = append(known, s.Columns[s.Index(name)].header())
		}
	case s.FromHeader:
		// The pipeline's columns say nothing of order here: only those in the table do.
		known = headersOf(s.existing())
	case width < len(known):
		// The scope gives its columns their values, so a shorter row is taken to leave them out.
		known = headersOf(slices.DeleteFunc(slices.Clone(s.Columns), func(c TableColumn) bool { return s.scope[c.Name] != Null }))
	}
	headers := make([]string, width)
	for i := copy(headers, known); i < width; i++ {
		headers[i] = colname.Position(i)
	}
	return headers
}

// cleanNames returns the name that each header has as a column of a table that is made from headers.
func (s *shape) cleanNames(header Header) []string {
	var made []colname.Made
	for _, column := range s.existing() {
		if column.Origin != "" {
			made = append(made, colname.Made{Column: column.Name, Header: column.Origin})
		}
	}
	return colname.Assign(header.Names, header.JSON, made)
}

// byField orders columns as their headers are, and those with none last.
func byField(a, b plannedColumn) int { return cmp.Compare(uint(a.field), uint(b.field)) }
