package etl

import (
	"fmt"
	"slices"
)

// survey returns nil for a reader that is no [Surveyor].
func survey(reader Reader) (absent []bool, others []string) {
	if surveyor, ok := reader.(Surveyor); ok {
		return surveyor.Survey()
	}
	return nil, nil
}

func (pl *plan) isAbsent(absent []bool, field int) bool {
	if pl.resent != nil {
		field = pl.resent.own[field]
	}
	return field < len(absent) && absent[field]
}

// settleColumns says which columns were missing and ignored, now that a [Surveyor]
// has seen every row, and fails the load where a header that lacked them would have.
func (pl *plan) settleColumns(reader Reader, result *Result) error {
	absent, others := survey(reader)
	if absent == nil {
		return nil
	}
	load := &pl.load
	var had, lacking []string
	result.MissingColumns = nil
	result.IgnoredColumns = nil
	taken := make(map[int]bool, len(pl.fields))
	missing := make(map[string]bool)
	for _, name := range pl.missing {
		missing[name] = true
	}
	for i, field := range pl.fields {
		if column := &load.Columns[i]; field != noField && !pl.isAbsent(absent, field) {
			taken[field] = true
		} else if missing[column.Name] = field != noField; field != noField && column.Key {
			lacking = append(lacking, column.header())
		}
	}
	for field, name := range load.Header.Names {
		if pl.isAbsent(absent, field) {
			continue
		}
		if slices.Contains(pl.forgone, field) {
			return fmt.Errorf("%w: the first rows leave the key %q to the table, and later ones have it; give it in every row or in none", ErrHeader, name)
		}
		had = append(had, name)
		if !taken[field] {
			result.IgnoredColumns = append(result.IgnoredColumns, name)
		}
	}
	had = append(had, others...)
	result.IgnoredColumns = append(result.IgnoredColumns, others...)
	if len(had) == 0 { // there was no row to tell by
		return nil
	}
	for i := range load.Table.Columns {
		if name := load.Table.Columns[i].Name; missing[name] {
			result.MissingColumns = append(result.MissingColumns, name)
		}
	}
	const hint = "from takes one of another name"
	switch {
	case pl.resent != nil: // its rows may be there for lacking just that
	case len(lacking) > 0 && pl.exempt: // each row has been rejected, as it would be beside one that had its key
	case len(lacking) > 0:
		return fmt.Errorf("%w: no row has %s; the rows have %s (%s)", ErrHeader, list(lacking), list(had), hint)
	case len(taken) == 0:
		return fmt.Errorf("%w: no row has any of the columns %s; the rows have %s (%s)", ErrHeader, list(result.MissingColumns), list(had), hint)
	}
	return nil
}
