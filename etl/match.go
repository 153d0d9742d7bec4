package etl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
	// numbered says that the file has no header of its own, so that every field goes by column_N too.
	numbered bool
	// tiers maps names to fields: as spelled, as cleaned, and folded. Each is made when first needed.
	tiers [3]map[string][]int
}

func (pl *plan) newMatcher() *matcher {
	return &matcher{headers: pl.load.Header.Names, numbered: pl.load.Header.Positional || pl.rejectFile != nil}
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
	if field := fieldNamed(name); m.numbered && field < len(m.headers) {
		return field, nil
	}
	return noField, nil
}

// fieldNamed returns the field that a name such as column_3 stands for, or noField.
func fieldNamed(name string) int {
	n, err := strconv.Atoi(strings.TrimLeftFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }))
	if err != nil || n < 1 || colname.Fold(name) != colname.Fold(colname.Position(n-1)) {
		return noField
	}
	return n - 1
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

// positionalNames names the fields of a file that has no header. A column that asks for
// column_N gets that field, and the others take the fields that are left, in order.
func (s *shape) positionalNames(width int, mode Mode) []string {
	headers := make([]string, width)
	free := width
	for i := range s.Columns {
		if field := s.fieldAskedBy(&s.Columns[i]); field != noField && field < width && headers[field] == "" {
			headers[field] = colname.Position(field)
			free--
		}
	}
	inOrder := s.headersInOrder(free, mode)
	for field := range headers {
		switch {
		case headers[field] != "":
		case len(inOrder) > 0:
			headers[field] = inOrder[0]
			inOrder = inOrder[1:]
		default:
			headers[field] = colname.Position(field)
		}
	}
	return headers
}

// fieldAskedBy returns the field that a column names by its position, or noField.
func (s *shape) fieldAskedBy(column *TableColumn) int {
	if s.FromHeader && column.takesHeader() {
		return fieldNamed(column.header())
	}
	return fieldNamed(column.From)
}

// headersInOrder returns the headers of the columns that go by their order, where so many fields are left for them.
func (s *shape) headersInOrder(fields int, mode Mode) []string {
	byOrder := func(columns []TableColumn) []TableColumn {
		return slices.DeleteFunc(slices.Clone(columns), func(c TableColumn) bool { return s.fieldAskedBy(&c) != noField })
	}
	withoutScope := func(columns []TableColumn) []TableColumn {
		return slices.DeleteFunc(slices.Clone(columns), func(c TableColumn) bool { return s.scope[c.Name] != Null })
	}
	columns := byOrder(s.Columns)
	all := headersOf(columns)
	if mode == Delete && fields < len(all) {
		var key []TableColumn
		for _, name := range s.Key {
			key = append(key, s.Columns[s.Index(name)])
		}
		key = byOrder(key)
		for _, headers := range [][]string{headersOf(key), headersOf(withoutScope(key))} {
			if len(headers) == fields {
				return headers
			}
		}
	}
	switch {
	case s.FromHeader:
		// The pipeline's columns say nothing of order here: only those in the table do.
		return headersOf(byOrder(s.existing()))
	case fields < len(all):
		// The scope gives its columns their values, so a shorter row is taken to leave them out.
		return headersOf(withoutScope(columns))
	}
	return all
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
