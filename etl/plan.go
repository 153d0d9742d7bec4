package etl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// A plan is all that is settled once the header is known. Goroutines only read it.
type plan struct {
	load Load
	// fields has the field that fills each of the load's columns, or noField for a constant.
	fields []int
	// sentWidth is the number of fields in the input, a reject file's own included.
	sentWidth int
	// resent is set if the input is a reject file.
	resent *resent
	// outcomes is the mode's rule, by Match.
	outcomes [3]Outcome
	// neededToCreate has the columns that a row may leave out only if it updates.
	neededToCreate []int
	// exempt says that the load never fails for its rejects.
	exempt           bool
	missing, ignored []string
	// forgone has the fields of a key that the table makes itself, since the first rows did not bring it.
	forgone []int
	encoder Encoder
}

// plan is told which fields a [Surveyor] has not seen so far.
func (p *Pipeline) plan(t *target, header Header, absent []bool) (*plan, error) {
	pl := &plan{sentWidth: len(header.Names)}
	if header.Positional {
		header.Names = t.positionalNames(len(header.Names), p.Mode)
	} else if rejectfile.IsHeader(header.Names) {
		pl.resent, header.Names = p.newResent(header)
	}
	pl.exempt = p.CatchUp || pl.resent != nil
	pl.load = Load{Mode: p.Mode, MaxRows: p.MaxRows, Zone: p.Zone, Header: header, RejectFile: pl.resent != nil}
	if pl.exempt && p.Mode.Clears() {
		pl.load.Mode = Append
	}
	if pl.load.Mode == ReplaceFile && header.File == "" {
		return nil, invalid("REPLACE_FILE needs a source that has a name")
	}
	for match := range pl.outcomes {
		pl.outcomes[match] = pl.load.Mode.Outcome(Match(match))
	}

	m := &matcher{headers: header.Names}
	if t.FromHeader {
		if i := slices.IndexFunc(header.Names, func(name string) bool { return !plain.IsText(name) }); i >= 0 {
			return nil, fmt.Errorf("%w: field %d has bytes that are not UTF-8 text; name the file's encoding", ErrHeader, i+1)
		}
		m.cleaned = colname.Columns(header.Names, header.JSON)
	}
	wanted := func(c *TableColumn) bool { return c.Key || p.Mode != Delete }
	fields, err := m.match(t.Columns, wanted)
	if err != nil {
		return nil, err
	}
	if t.FromHeader && p.Mode != Delete {
		fields = t.grow(m, fields)
	}
	pl.load.Table = t.Table

	pl.load.Columns = make([]TableColumn, 0, len(t.Columns))
	pl.fields = make([]int, 0, len(t.Columns))
	var lacking []string
	for i, column := range t.Columns {
		if field := fields[i]; column.Key && field != noField && pl.isAbsent(absent, field) && !t.needs(&column, p.Mode) {
			pl.forgone = append(pl.forgone, field)
			fields[i] = noField
		}
		switch {
		case !wanted(&column), column.IsProvenance() && !slices.Contains(p.Provenance, Provenance(column.Name)):
		case fields[i] != noField || !column.takesHeader():
			pl.addColumn(column, fields[i])
		case t.needs(&column, p.Mode):
			lacking = append(lacking, column.header())
		default:
			pl.missing = append(pl.missing, column.Name)
		}
	}
	if err := pl.checkHeader(lacking, t.want()); err != nil && !pl.standBy(err) {
		return nil, err
	}
	pl.findKey()
	pl.findIgnored()
	return pl, nil
}

// needs reports whether a file without the column's header cannot be loaded.
func (t *target) needs(column *TableColumn, mode Mode) bool {
	if column.Key {
		return mode.Keyed() || t.declaredKey || !column.HasDefault
	}
	return column.From != "" || (column.Required && !column.HasDefault && mode.creates())
}

func (pl *plan) addColumn(column TableColumn, field int) {
	header := &pl.load.Header
	switch {
	case field != noField:
		column.From = header.Names[field]
	case column.Name == string(SourceFile):
		column.Value = header.File
	case column.Name == string(SourceTime) && !header.ModTime.IsZero():
		column.Value = string(plain.AppendTime(nil, header.ModTime)) + "Z"
	}
	if column.Required && !column.HasDefault && pl.load.Mode == CreateOrUpdate && (column.KeepIfEmpty || header.JSON) {
		pl.neededToCreate = append(pl.neededToCreate, len(pl.fields))
	}
	pl.load.Columns = append(pl.load.Columns, column)
	pl.fields = append(pl.fields, field)
}

// checkHeader fails a file that lacks a needed header, or has none that is of
// use: its rows would all be empty.
func (pl *plan) checkHeader(lacking []string, want Want) error {
	header := &pl.load.Header
	problem := "it lacks " + list(lacking)
	if len(lacking) == 0 {
		if slices.ContainsFunc(pl.fields, func(field int) bool { return field != noField }) {
			return nil
		}
		problem = "it has none of the columns " + list(want.Headers)
	}
	if header.Positional {
		return fmt.Errorf("%w: %s, since its rows have only %d fields", ErrHeader, problem, len(header.Names))
	}
	// To list what the line has would put a row's cells in the error.
	if header.Line > 0 && looksLikeRow(header.Names, want) {
		return fmt.Errorf("%w: %s; line %d names no column, and looks like a row of %d fields (header: false reads a file that has no header)",
			ErrHeader, problem, header.Line, len(header.Names))
	}
	hint := "from takes a header of another name"
	switch {
	case slices.ContainsFunc(header.Names, func(name string) bool { return !plain.IsText(name) }):
		hint = "that is not UTF-8 text: name the file's encoding"
	case header.Sheet != "":
		hint = fmt.Sprintf("that is in the sheet %q: sheet names another, and %s", header.Sheet, hint)
	case len(header.Names) == 1:
		hint = "if that is several fields, name the separator; if it is a title, set skip_rows"
	}
	place := "the file"
	if header.Line > 0 {
		place = fmt.Sprintf("line %d", header.Line)
	}
	return fmt.Errorf("%w: %s; %s has %s (%s)", ErrHeader, problem, place, list(header.Names), hint)
}

// standBy lets a reject file pass whose header does not fit, if its rows may all be for other
// tables: one that came from a file with no header has the names of the table that refused it.
func (pl *plan) standBy(misfit error) bool {
	if pl.resent == nil || pl.resent.table < 0 || len(pl.resent.otherTables) == 0 {
		return false
	}
	pl.resent.misfit = misfit
	pl.load.Columns = nil
	pl.fields = nil
	pl.neededToCreate = nil
	pl.missing = nil
	for _, column := range pl.load.Table.Columns {
		if column.Key || pl.load.Mode != Delete {
			pl.addColumn(column, noField)
		}
	}
	return true
}

// looksLikeRow reports whether some cell is a number, a date or an address, and none is a wanted header.
func looksLikeRow(cells []string, want Want) bool {
	m := matcher{headers: cells}
	isData := func(cell string) bool { return colname.IsNumeric(cell) || strings.IndexByte(cell, '@') > 0 }
	isThere := func(header string) bool { return len(m.candidates(foldTier, header)) > 0 }
	return slices.ContainsFunc(cells, isData) && !slices.ContainsFunc(want.Headers, isThere)
}

// findKey leaves the load without a key if the table fills in any part of it.
func (pl *plan) findKey() {
	for _, name := range pl.load.Table.Key {
		i := indexOf(pl.load.Columns, name)
		if i < 0 {
			pl.load.Key = nil
			return
		}
		pl.load.Key = append(pl.load.Key, i)
	}
}

func (pl *plan) findIgnored() {
	taken := make([]bool, len(pl.load.Header.Names))
	for _, field := range pl.fields {
		if field != noField {
			taken[field] = true
		}
	}
	for field, name := range pl.load.Header.Names {
		if !taken[field] {
			pl.ignored = append(pl.ignored, name)
		}
	}
}

// label returns a column as a reject names it: by its header, where it has one.
func (pl *plan) label(column int) string { return pl.load.Columns[column].header() }
