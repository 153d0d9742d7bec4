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
	// unordered says that the headers are the keys of objects, whose positions mean nothing.
	unordered bool
	// tiers maps names to fields: as spelled, as cleaned, and folded. Each is made when first needed.
	tiers [3]map[string][]int
}

func (pl *plan) newMatcher() *matcher {
	header := &pl.load.Header
	return &matcher{headers: header.Names, numbered: header.Positional || pl.rejectFile != nil, unordered: header.JSON}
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
	if field := fieldNamed(name); m.goesByPosition(field) {
		return field, nil
	}
	return noField, nil
}

// goesByPosition reports whether a field answers to column_N, for lack of a header that is its alone.
func (m *matcher) goesByPosition(field int) bool {
	if field == noField || field >= len(m.headers) {
		return false
	}
	return m.numbered || len(m.candidates(foldTier, m.headers[field])) > 1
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
	problem := fmt.Sprintf("%q (field %d) and %q (field %d) fit the column %q equally; rename one, or name the right one with from, as in from: %s",
		m.headers[fields[0]], fields[0]+1, m.headers[fields[1]], fields[1]+1, name, colname.Position(fields[1]))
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
		case columns[i].Name == operationColumn:
			match.field, match.err = m.find(columns[i].From)
			continue
		case !picked:
			continue
		case m.unordered && pick.Header == "":
			problem := fmt.Sprintf("the mapping picks by position for the column %q, and the keys of objects have none", columns[i].Name)
			match.err = &HeaderError{Found: m.headers, problem: problem}
		case !m.unordered && m.hasAtPosition(pick):
			match.field = pick.Position - 1
		case pick.Header != "":
			match.field, match.err = m.find(pick.Header)
		}
		if match.field == noField && match.err == nil {
			header := cmp.Or(pick.Header, colname.Position(pick.Position-1))
			problem := fmt.Sprintf("the mapping picks %q for the column %q, and the file has no such header", header, columns[i].Name)
			match.err = &HeaderError{Missing: []string{header}, Found: m.headers, problem: problem}
		}
	}
	return matches
}

// hasAtPosition reports whether the file has a pick's position, and there its header, if it names one.
// The names of a file with no header depend on the pipeline, so any will do.
func (m *matcher) hasAtPosition(pick Pick) bool {
	if pick.Position == 0 || pick.Position > len(m.headers) {
		return false
	}
	return pick.Header == "" || m.numbered || colname.Fold(pick.Header) == colname.Fold(m.headers[pick.Position-1])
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

// checkPositions fails a file with no header that seems to have a field for a computed
// column too. Such a column takes none, so each later one would get its neighbour's.
func (s *shape) checkPositions(names []string) error {
	var computed []string
	shifts := false
	for i := range s.Columns {
		switch column := &s.Columns[i]; {
		case column.isComputed() && column.From == "" && !column.NotStored:
			computed = append(computed, column.Name)
		case column.takesHeader() && s.fieldAskedBy(column) == noField:
			shifts = shifts || len(computed) > 0
		}
	}
	if !shifts || s.FromHeader || len(names) != len(headersOf(s.Columns))+len(computed) {
		return nil
	}
	problem := fmt.Sprintf("its rows have %d fields, as if there were one for %s too, which takes none; say which field each column takes, as in from: %s",
		len(names), list(computed), colname.Position(len(names)-1))
	return &HeaderError{Found: names, problem: problem}
}

// cleanNames returns the name that each header has as a column of a table that is made from headers.
// One that is absent has none: a [Surveyor] lists it only because it was wanted.
func (s *shape) cleanNames(header Header, isAbsent func(field int) bool) []string {
	var made []colname.Made
	for _, column := range s.existing() {
		if column.Origin != "" {
			made = append(made, colname.Made{Column: column.Name, Header: column.Origin})
		}
	}
	var fields []int
	var headers []string
	for field, name := range header.Names {
		if !isAbsent(field) {
			fields = append(fields, field)
			headers = append(headers, name)
		}
	}
	cleaned := make([]string, len(header.Names))
	for i, name := range colname.Assign(headers, header.JSON, made) {
		cleaned[fields[i]] = name
	}
	return cleaned
}
