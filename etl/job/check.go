package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

const (
	maxNameLen = 200
	// maxOffset keeps dates within the years that four digits can write.
	maxOffset = 36500
)

// Check returns the job's first mistake, as a [*CheckError]. It touches nothing.
func (j Job) Check() error {
	_, err := j.check()
	return err
}

func mistake(field string, err error) error {
	return &CheckError{File: -1, Load: -1, Field: field, Err: err}
}

func loadMistake(load *spec.Load, column, field string, err error) error {
	return &CheckError{File: load.Feed.Index, Load: load.Index, Column: column, Field: field, Err: err}
}

// isReserved reports whether a table, in whichever schema, has a name like those of the job's own.
func isReserved(table string) bool {
	name := strings.TrimLeft(table[strings.LastIndexByte(table, '.')+1:], "\"`")
	return strings.HasPrefix(strings.ToLower(name), "flatfeed_")
}

func isName(name string) bool {
	return strings.TrimSpace(name) != "" && len(name) <= maxNameLen && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

var (
	errName     = fmt.Errorf("a name is needed: one line of text, of at most %d bytes", maxNameLen)
	errReserved = errors.New("names that start with flatfeed_ are kept for the ledger and the history")
	errNegative = errors.New("it cannot be negative")
)

// checkIdentity checks all that is needed to reach the job's history and state.
func (j *Job) checkIdentity() error {
	switch {
	case !isName(j.Name):
		return mistake("name", errName)
	case j.Destination == nil:
		return mistake("destination", errors.New("a job needs a destination"))
	}
	return nil
}

func (j *Job) check() ([]*spec.Feed, error) {
	if err := cmp.Or(j.checkIdentity(), j.checkSettings()); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(j.Tables)) {
		if column, field, err := j.checkTable(name); err != nil {
			return nil, &CheckError{File: -1, Load: -1, Table: name, Column: column, Field: field, Err: err}
		}
	}
	feeds, err := j.feeds()
	if err != nil {
		return nil, err
	}
	for _, f := range feeds {
		if field, err := j.checkFeed(f); err != nil {
			return nil, &CheckError{File: f.Index, Load: -1, Field: field, Err: err}
		}
		for _, load := range f.Loads {
			if err := j.checkLoad(load); err != nil {
				return nil, err
			}
		}
	}
	return feeds, checkClearing(feeds)
}

func (j *Job) checkSettings() error {
	folder := spec.CleanFolder(j.After.folder)
	switch {
	case len(j.Files) == 0:
		return mistake("files", errors.New("a job needs at least one file"))
	case j.Rejects.Keep < 0:
		return mistake("rejects.keep", errNegative)
	case j.KeepHistory < 0:
		return mistake("history.keep", errNegative)
	case source.IsReadOnly(j.Rejects.Location):
		return mistake("rejects.location", errors.New("it can only be read"))
	case source.IsReadOnly(j.Location) && j.After.action != keep:
		return mistake("after", errors.New("the location can only be read, so its files must be kept"))
	case j.Rejects.Layout > reject.PerStage:
		return mistake("rejects.layout", errors.New("it must be single or per_stage"))
	case j.After.action == move && (folder == "." || fsutil.CheckFolder(folder) != nil):
		return mistake("after", fmt.Errorf("move needs a folder inside the location, which %q is not", j.After.folder))
	}
	return nil
}

// placeOf returns the column and the setting that a pipeline's mistake is about, and the mistake without them.
func placeOf(err error) (column, field string, cause error) {
	if wrong, ok := errors.AsType[*etl.SettingError](err); ok {
		return wrong.Column, wrong.Setting, wrong
	}
	return "", "", err
}

func (j *Job) checkTable(name string) (column, field string, err error) {
	table := j.Tables[name]
	if !isName(name) {
		return "", "tables", errName
	}
	if table.MaxRows < 0 {
		return "", "max_rows", errNegative
	}
	// Values may have placeholders, and formulas may use a load's own columns, so both are checked with each load.
	columns := slices.Clone(table.Columns)
	for i, c := range table.Columns {
		columns[i].Value = ""
		columns[i].IfEmpty = etl.Null
		columns[i].Formula = nil
		parent, parentColumn := c.Parent()
		if declared := j.Tables[parent].Columns; len(declared) > 0 && columnIndex(declared, parentColumn) < 0 {
			return c.Name, "references", noColumn(parent, parentColumn, declared)
		}
	}
	for _, key := range table.Key {
		if len(columns) > 0 && columnIndex(columns, key) < 0 && !slices.Contains(etl.Provenances(), etl.Provenance(key)) {
			return "", "key", noColumn(name, key, columns)
		}
	}
	return placeOf(etl.Pipeline{Mode: etl.Append, Zone: j.Zone, Columns: columns, Key: table.Key}.Check())
}

func noColumn(table, column string, columns []etl.Column) error {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return fmt.Errorf("the table %q is declared without a column %q; it has %s", table, column, strings.Join(names, ", "))
}

func (j *Job) checkFeed(f *spec.Feed) (field string, err error) {
	switch {
	case f.DateOffset < -maxOffset || f.DateOffset > maxOffset:
		return "date_offset", fmt.Errorf("it must be within %d days", maxOffset)
	case j.After.action == move && spec.CleanFolder(j.After.folder) == f.FolderOn(time.Time{}):
		return "folder", errors.New("it is the folder into which after moves the files")
	}
	return "", source.Check(f.Options...)
}

func (j *Job) checkLoad(load *spec.Load) error {
	declaration := j.declaration(load, j.today())
	for i, column := range j.written(load).Columns {
		if err := j.checkLoadColumn(declaration, column, j.written(load).Columns[:i]); err != nil {
			return loadMistake(load, column.Name, "", err)
		}
	}
	p, err := j.pipeline(load, placeholders{j.Vars, j.today(), now()})
	hasKey := len(p.Key) > 0 || slices.ContainsFunc(p.Columns, func(c etl.Column) bool { return c.Key })
	switch {
	case err != nil:
		return err
	case !isName(p.Table):
		return loadMistake(load, "", "table", errName)
	case isReserved(p.Table):
		return loadMistake(load, "", "table", errReserved)
	case declaration != "" && p.Mode.Keyed() && !hasKey:
		return loadMistake(load, "", "mode", fmt.Errorf("%s needs a key, and the table %q is declared with none: give it one, or use APPEND or REPLACE", p.Mode, declaration))
	}
	for _, column := range p.Columns {
		if isReserved(column.Lookup.Table) {
			return loadMistake(load, column.Name, "lookup", errReserved)
		}
		if parent, _ := column.Parent(); isReserved(parent) {
			return loadMistake(load, column.Name, "references", errReserved)
		}
	}
	check := p.CheckDeclared
	if p.KeepUnlisted {
		check = p.Check
	}
	if column, field, err := placeOf(check()); err != nil {
		return loadMistake(load, column, field, err)
	}
	restricter, ok := etl.As[etl.Restricter](j.Destination)
	if !ok {
		return nil
	}
	switch field, err := restricter.Restrict(p.Table, p); {
	case err == nil:
		return nil
	case declaration != "" && field != "mode" && field != "table":
		return &CheckError{File: -1, Load: -1, Table: declaration, Field: field, Err: err}
	default:
		return loadMistake(load, "", field, err)
	}
}

func (j *Job) checkLoadColumn(declaration string, column etl.Column, before []etl.Column) error {
	declared := j.Tables[declaration].Columns
	declares := column.Type != "" || column.Key || column.Required || column.Unique || column.References != "" ||
		column.MaxLength != 0 || column.Precision != 0 || column.Scale != 0
	switch {
	case columnIndex(before, column.Name) >= 0:
		return errors.New("it is listed twice")
	case column.NotStored && columnIndex(declared, column.Name) < 0:
	case len(declared) > 0 && columnIndex(declared, column.Name) < 0:
		return noColumn(declaration, column.Name, declared)
	case len(declared) > 0 && declares:
		return errors.New("its type and its constraints belong in the table's declaration")
	}
	return nil
}

// checkClearing refuses a load that would clear what another of the same execution wrote.
func checkClearing(feeds []*spec.Feed) error {
	cleared := make(map[[3]string]bool)
	for _, load := range spec.Loads(feeds) {
		what := [3]string{strings.ToLower(load.Identity.String()), load.ScopeOn(time.Time{})}
		if load.Mode == etl.ReplaceFile {
			what[2] = load.Feed.Pattern()
		}
		switch {
		case !load.Mode.Clears() && !load.Replaces():
			continue
		case load.Replaces() && !load.Feed.Named():
			return loadMistake(load, "", "mode", fmt.Errorf("with regex or glob, %s would keep only the last file's rows: use REPLACE_FILE", load.Mode))
		case load.Replaces() && cleared[what]:
			return loadMistake(load, "", "mode", fmt.Errorf("a second %s of the table %q would remove the rows of the first: use REPLACE_FILE or APPEND, or give each its own scope", load.Mode, load.Table))
		case cleared[what]:
			return loadMistake(load, "", "mode", fmt.Errorf("a second REPLACE_FILE of this file in the table %q would clear the rows of the first: use APPEND for it", load.Table))
		}
		cleared[what] = true
	}
	return nil
}
