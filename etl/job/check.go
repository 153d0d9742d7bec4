package job

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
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

func isName(name string) bool {
	return strings.TrimSpace(name) != "" && len(name) <= maxNameLen && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

var errName = fmt.Errorf("a name is needed: one line of text, of at most %d bytes", maxNameLen)

// checkIdentity checks all that is needed to reach the job's books.
func (j *Job) checkIdentity() error {
	switch {
	case !isName(j.Name):
		return mistake("name", errName)
	case j.Destination == nil:
		return mistake("destination", errors.New("a job needs a destination"))
	}
	return nil
}

func (j *Job) check() ([]*feed, error) {
	if err := j.checkSettings(); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(j.Tables)) {
		if err := j.checkTable(name); err != nil {
			return nil, err
		}
	}
	feeds, err := j.feeds()
	if err != nil {
		return nil, err
	}
	cleared := make(map[[2]string]bool)
	for _, f := range feeds {
		if field, err := j.checkFeed(f); err != nil {
			return nil, &CheckError{File: f.index, Load: -1, Field: field, Err: err}
		}
		for _, t := range f.targets {
			if err := j.checkTarget(t); err != nil {
				return nil, err
			}
			if err := t.checkClearing(cleared); err != nil {
				return nil, t.mistake("", "mode", err)
			}
		}
	}
	return feeds, nil
}

func (j *Job) checkSettings() error {
	if err := j.checkIdentity(); err != nil {
		return err
	}
	switch {
	case len(j.Files) == 0:
		return mistake("files", errors.New("a job needs at least one file"))
	case j.Rejects.Keep < 0:
		return mistake("rejects.keep", errors.New("it cannot be negative"))
	case j.Rejects.Layout > reject.PerStage:
		return mistake("rejects.layout", errors.New("it must be single or per_stage"))
	case j.After.action == move:
		if folder, err := cleanFolder(j.After.folder); err != nil || folder == "." {
			return mistake("after", fmt.Errorf("move needs a folder inside the location, which %q is not", j.After.folder))
		}
	}
	return nil
}

// cause strips from a pipeline's error what a [CheckError] says by itself.
func cause(err error, column string) error {
	text := strings.TrimPrefix(err.Error(), etl.ErrInvalid.Error()+": ")
	return reworded{strings.TrimPrefix(text, fmt.Sprintf("column %q: ", column)), err}
}

type reworded struct {
	text string
	err  error
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.err }

// checkColumn names the setting at fault where that is a stage.
func (j *Job) checkColumn(column etl.Column) (field string, err error) {
	check := func(c etl.Column) error {
		return etl.Pipeline{Mode: etl.Append, Zone: j.Zone, Columns: []etl.Column{c}}.Check()
	}
	if err = check(column); err == nil {
		return "", nil
	}
	column.Transform = nil
	if check(column) == nil {
		field = "transform"
	}
	return field, cause(err, column.Name)
}

func (j *Job) checkTable(name string) error {
	table := j.Tables[name]
	wrong := func(column, field string, err error) error {
		return &CheckError{File: -1, Load: -1, Table: name, Column: column, Field: field, Err: err}
	}
	if !isName(name) {
		return wrong("", "tables", errName)
	}
	if table.MaxRows < 0 {
		return wrong("", "max_rows", errors.New("it cannot be negative"))
	}
	for i, column := range table.Columns {
		if columnIndex(table.Columns, column.Name) < i {
			return wrong(column.Name, "name", errors.New("it is listed twice"))
		}
		if field, err := j.checkColumn(column); err != nil {
			return wrong(column.Name, field, err)
		}
		parent, parentColumn := column.Parent()
		if columns := j.Tables[parent].Columns; len(columns) > 0 && columnIndex(columns, parentColumn) < 0 {
			return wrong(column.Name, "references", noColumn(parent, parentColumn, columns))
		}
	}
	for i, column := range table.Key {
		if slices.Contains(table.Key[:i], column) {
			return wrong("", "key", fmt.Errorf("it names %q twice", column))
		}
		if len(table.Columns) > 0 && columnIndex(table.Columns, column) < 0 && !slices.Contains(etl.Provenances(), etl.Provenance(column)) {
			return wrong("", "key", noColumn(name, column, table.Columns))
		}
	}
	return nil
}

func noColumn(table, column string, columns []etl.Column) error {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return fmt.Errorf("the table %q is declared without a column %q; it has %s", table, column, strings.Join(names, ", "))
}

func (j *Job) checkFeed(f *feed) (field string, err error) {
	moveTo, _ := cleanFolder(j.After.folder)
	switch {
	case len(f.Loads) == 0:
		return "loads", errors.New("a file needs at least one load")
	case f.DateOffset < -maxOffset || f.DateOffset > maxOffset:
		return "date_offset", fmt.Errorf("it must be within %d days", maxOffset)
	case j.After.action == move && moveTo == f.folderOn(time.Time{}):
		return "folder", errors.New("it is the folder into which after moves the files")
	}
	return "", source.Check(f.Options...)
}

func (j *Job) checkTarget(t *target) error {
	p := t.pipeline(j, dayIn(time.Now()))
	table, declared := j.Tables[t.declaration]
	switch {
	case !isName(p.Table):
		return t.mistake("", "table", errName)
	case strings.HasPrefix(strings.ToLower(p.Table[strings.LastIndexByte(p.Table, '.')+1:]), "flatfeed_"):
		return t.mistake("", "table", errors.New("names that start with flatfeed_ are kept for the ledger and the history"))
	}
	for _, setting := range []struct {
		field string
		alone etl.Pipeline
	}{
		{"mode", etl.Pipeline{Mode: p.Mode}},
		{"max_rejects", etl.Pipeline{Mode: etl.Append, MaxRejects: p.MaxRejects}},
		{"provenance", etl.Pipeline{Mode: etl.Append, Provenance: p.Provenance}},
	} {
		if err := setting.alone.Check(); err != nil {
			return t.mistake("", setting.field, cause(err, ""))
		}
	}
	for i := range t.Columns {
		if field, err := j.checkLoadColumn(t, i, &p); err != nil {
			return t.mistake(t.Columns[i].Name, field, err)
		}
	}
	if declared && p.Mode.Keyed() && len(table.Key) == 0 && !slices.ContainsFunc(p.Columns, func(c etl.Column) bool { return c.Key }) {
		return t.mistake("", "mode", fmt.Errorf("%s needs a key, and the table %q is declared with none: give it one, or use APPEND or REPLACE", p.Mode, t.declaration))
	}
	if restricter, ok := j.Destination.(etl.Restricter); ok {
		if field, err := restricter.Restrict(p.Table, p); err != nil && declared && field != "mode" && field != "table" {
			return &CheckError{File: -1, Load: -1, Table: t.declaration, Field: field, Err: err}
		} else if err != nil {
			return t.mistake("", field, err)
		}
	}
	return nil
}

func (j *Job) checkLoadColumn(t *target, i int, p *etl.Pipeline) (field string, err error) {
	column := t.Columns[i]
	declared := j.Tables[t.declaration].Columns
	declares := column.Type != "" || column.Key || column.Required || column.Unique || column.References != "" ||
		column.MaxLength != 0 || column.Precision != 0 || column.Scale != 0
	switch {
	case columnIndex(t.Columns, column.Name) < i:
		return "", errors.New("it is listed twice")
	case len(declared) > 0 && columnIndex(declared, column.Name) < 0:
		return "", noColumn(t.declaration, column.Name, declared)
	case len(declared) > 0 && declares:
		return "", errors.New("its type and its constraints belong in the table's declaration")
	}
	return j.checkColumn(p.Columns[columnIndex(p.Columns, column.Name)])
}

// checkClearing refuses a load that would clear what another of the same execution wrote.
func (t *target) checkClearing(cleared map[[2]string]bool) error {
	what := [2]string{strings.ToLower(t.table.String())}
	if t.Mode == etl.ReplaceFile {
		what[1] = t.feed.pattern()
	}
	switch {
	case !t.Mode.Clears():
		return nil
	case t.Mode == etl.Replace && t.feed.Regex != "":
		return errors.New("with regex, REPLACE would keep only the last file's rows: use REPLACE_FILE")
	case t.Mode == etl.Replace && cleared[what]:
		return fmt.Errorf("a second REPLACE of the table %q would clear the rows of the first: use REPLACE_FILE or APPEND", t.table)
	case cleared[what]:
		return fmt.Errorf("a second REPLACE_FILE of this file in the table %q would clear the rows of the first: use APPEND for it", t.table)
	}
	cleared[what] = true
	return nil
}
