package etl

import (
	"fmt"
	"slices"
)

// checkHeader fails a file that lacks a needed header, or has none that is of
// use: its rows would all be empty.
func (pr *planner) checkHeader() error {
	pl := pr.plan
	header := &pl.load.Header
	if pr.misfit != nil {
		return pr.misfit
	}
	missing := pr.lacking
	if len(pl.ignored) > 0 {
		// One of the headers that nothing takes may be the one that the rule was meant for.
		missing = append(missing, pr.unfiltered...)
	}
	problem := "it lacks " + list(missing)
	if len(missing) == 0 {
		if pr.takesAnyField() {
			return nil
		}
		problem = "it has none of the columns " + list(headersOf(pr.shape.Columns))
	}
	return &HeaderError{Missing: missing, Found: header.Names, Line: header.Line, problem: problem + pr.describeHeader()}
}

// takesAnyField reports whether the load reads a field for anything but Rest.
func (pr *planner) takesAnyField() bool {
	hasField := func(c plannedColumn) bool { return c.field != noField }
	return len(pr.plan.formulaFields) > 0 || slices.ContainsFunc(pr.plan.columns, hasField)
}

// describeHeader says what the file has, and which setting may mend it.
func (pr *planner) describeHeader() string {
	header := &pr.plan.load.Header
	if header.Positional {
		return fmt.Sprintf(", since its rows have only %d fields", len(header.Names))
	}
	hint := "from takes a header of another name"
	switch {
	case slices.ContainsFunc(header.Names, isNotText):
		hint = "that is not UTF-8 text: name the file's encoding"
	case header.Sheet != "":
		hint = fmt.Sprintf("that is in the sheet %q: sheet names another, and %s", header.Sheet, hint)
	case len(header.Names) == 1:
		hint = "if that is several fields, name the separator; if it is a title, set skip_rows"
	}
	if header.Line == 0 {
		return fmt.Sprintf("; the file has %s (%s)", list(header.Names), hint)
	}
	isThere := func(name string) bool { return len(pr.matcher.candidates(foldTier, name)) > 0 }
	if header.JSON || slices.ContainsFunc(headersOf(pr.shape.Columns), isThere) {
		return fmt.Sprintf("; line %d has %s (%s)", header.Line, list(header.Names), hint)
	}
	if header.PlacedBy != "" {
		hint = header.PlacedBy + " has decided that it is the header"
	}
	// The line may be a row, whose cells must stay out of the error.
	return fmt.Sprintf("; line %d has %d fields, and names no column (%s; header: false reads a file that has no header)", header.Line, len(header.Names), hint)
}
