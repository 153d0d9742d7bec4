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
	if pl.rejectFile != nil {
		field = pl.rejectFile.own[field]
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
	var had []string
	anyTaken := false
	result.IgnoredColumns = nil
	for field, taken := range pl.takenFields() {
		name := pl.load.Header.Names[field]
		switch {
		case pl.isAbsent(absent, field):
			continue
		case slices.Contains(pl.generatedKeyFields, field):
			problem := fmt.Sprintf("the first rows leave the key %q to the table, and later ones have it; give it in every row or in none", name)
			return &HeaderError{problem: problem}
		case taken:
			anyTaken = true
		default:
			result.IgnoredColumns = append(result.IgnoredColumns, name)
		}
		had = append(had, name)
	}
	had = append(had, others...)
	result.IgnoredColumns = append(result.IgnoredColumns, others...)
	result.MissingColumns = nil
	if len(had) == 0 { // there was no row to tell by
		return nil
	}
	var lacking []string
	result.MissingColumns, lacking = pl.absentColumns(absent)

	found := fmt.Sprintf("; the rows have %s (from takes one of another name)", list(had))
	switch {
	case pl.rejectFile != nil: // its rows may be there for lacking just that
	case len(lacking) > 0 && pl.exempt: // each row has been rejected, as it would be beside one that had its key
	case len(lacking) > 0:
		return &HeaderError{Missing: lacking, Found: had, problem: "no row has " + list(lacking) + found}
	case !anyTaken:
		return &HeaderError{Found: had, problem: "no row has any of the columns " + list(result.MissingColumns) + found}
	}
	return nil
}

// absentColumns returns the table's columns and the inputs that no row had, and the headers of those without which no row loads.
func (pl *plan) absentColumns(absent []bool) (missing, needed []string) {
	isMissing := make(map[string]bool)
	for _, name := range pl.missing {
		isMissing[name] = true
	}
	for i := range pl.load.Columns {
		column := &pl.columns[i]
		if field := pl.sourceField(i); field == noField || column.scope != Null || !pl.isAbsent(absent, field) {
			continue
		}
		isMissing[column.Name] = true
		if column.Key || i == pl.newer {
			needed = append(needed, column.header())
		}
	}
	for _, name := range columnNames(pl.load.Table.Columns) {
		if isMissing[name] {
			missing = append(missing, name)
		}
	}
	for _, field := range pl.inputFields() {
		if header := pl.load.Header.Names[field]; pl.isAbsent(absent, field) && !slices.Contains(missing, header) {
			missing = append(missing, header)
		}
	}
	return missing, needed
}
