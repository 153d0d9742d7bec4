package etl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// Check returns what is wrong with the pipeline whatever its input and its table, as an
// [ErrInvalid] with a [SettingError]. It touches neither, and Source and Sink may be nil.
func (p Pipeline) Check() error {
	p.setDefaults()
	if err := p.checkSettings(); err != nil {
		return err
	}
	columns := make([]TableColumn, len(p.Columns))
	for i, column := range p.Columns {
		columns[i].Column = column
	}
	_, _, err := p.checkColumns(columns, true)
	return err
}

// CheckDeclared is Check for a pipeline whose Columns declare the whole table.
// It also finds the names that are no column's, and the types that do not fit.
func (p Pipeline) CheckDeclared() error {
	if err := p.Check(); err != nil {
		return err
	}
	p.setDefaults()
	_, err := p.shape(nil)
	return err
}

func (p *Pipeline) setDefaults() {
	p.Zone = cmp.Or(p.Zone, time.UTC)
	p.Repeats = cmp.Or(p.Repeats, RepeatsLast)
	if p.RunDate.IsZero() {
		p.RunDate = time.Now().In(p.Zone)
	}
	if p.Mode == ReplaceFile {
		p.Provenance = Provenances()
	}
	if len(p.Key) == 0 {
		p.Key = nil
		for _, column := range p.Columns {
			if column.Key {
				p.Key = append(p.Key, column.Name)
			}
		}
	}
}

// removes reports whether the mode takes away stored rows that the file does not name.
func (p *Pipeline) removes() bool { return p.Mode.Clears() || p.Mode == Sync }

func (p *Pipeline) checkSettings() error {
	return cmp.Or(p.checkMode(), p.checkLimits(), p.checkNames(), p.checkListedColumns(), p.checkChecks())
}

func (p *Pipeline) checkMode() error {
	repeats := []Repeats{RepeatsLast, RepeatsFirst, RepeatsReject}
	switch {
	case !slices.Contains(Modes(), p.Mode):
		return badSetting("mode", "the mode is %q, and must be one of %s", p.Mode, list(Modes()))
	case p.Mode == ByRow && (p.Operation.From == "" || len(p.Operation.Values) == 0):
		return badSetting("operation", "BY_ROW needs an operation, with from and values")
	case p.Mode != ByRow && (p.Operation.From != "" || len(p.Operation.Values) > 0):
		return badSetting("operation", "operation is for the mode BY_ROW")
	case p.Mark != nil && p.Mode != Sync:
		return badSetting("mark", "mark is for the mode SYNC")
	case p.Mark != nil && p.Mark.Column == "":
		return badSetting("mark", "mark needs a column")
	case p.Newer != "" && !p.Mode.Updates() && p.Mode != Delete:
		return badSetting("newer", "newer is for the modes that update or delete, and %s does neither", p.Mode)
	case !slices.Contains(repeats, p.Repeats):
		return badSetting("repeats", "repeats is %q, and must be one of %s", p.Repeats, list(repeats))
	}
	modes := []Mode{CreateOnly, UpdateOnly, CreateOrUpdate, Delete}
	for _, text := range slices.Sorted(maps.Keys(p.Operation.Values)) {
		if mode := p.Operation.Values[text]; !slices.Contains(modes, mode) {
			return badSetting("operation", "the operation %q is %q, and must be one of %s", text, mode, list(modes))
		}
	}
	return nil
}

func (p *Pipeline) checkLimits() error {
	switch {
	case p.MaxRows < 0 || p.Workers < 0 || p.ChunkSize < 0:
		return badSetting("max_rows", "MaxRows, Workers and ChunkSize cannot be negative")
	case !p.MaxRejects.isValid():
		return badSetting("max_rejects", "max_rejects cannot be %s", p.MaxRejects)
	case !p.MaxRemoved.isValid():
		return badSetting("max_removed", "max_removed cannot be %s", p.MaxRemoved)
	case p.MaxRemoved.set && !p.removes():
		return badSetting("max_removed", "max_removed is for SYNC, REPLACE and REPLACE_FILE")
	}
	return nil
}

func (p *Pipeline) checkNames() error {
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	switch {
	case len(p.OtherTables) > 0 && p.Table == "":
		return badSetting("table", "OtherTables needs Table")
	case strings.ContainsFunc(p.Origin, isOdd):
		return badSetting("origin", "Origin may have only letters and digits")
	case len(slices.Compact(slices.Sorted(slices.Values(p.Key)))) < len(p.Key):
		return badSetting("key", "the key names a column twice: %s", list(p.Key))
	}
	for _, name := range p.Provenance {
		if !slices.Contains(Provenances(), name) {
			return badSetting("provenance", "the provenance column %q is none of %s", name, list(Provenances()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Scope)) {
		if value := string(p.Scope[name]); name == "" || strings.TrimSpace(value) == "" || !plain.IsText(value) {
			return badSetting("scope", "the scope's value for %q is empty, or not text", name)
		}
	}
	return nil
}

func (p *Pipeline) checkChecks() error {
	for i, check := range p.Checks {
		if (check.Func == nil) == (check.Rule == nil) {
			return badCheck(i, errors.New("it needs exactly one of Func and Rule"))
		}
	}
	return nil
}

func (p *Pipeline) checkListedColumns() error {
	seen := make(map[string]bool, len(p.Columns))
	for i := range p.Columns {
		column := &p.Columns[i]
		if seen[column.Name] {
			return badColumn(column.Name, "name", errors.New("it is listed twice"))
		}
		seen[column.Name] = true
		if err := cmp.Or(column.checkType(), column.checkSource()); err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) bad(setting, format string, args ...any) error {
	return badColumn(c.Name, setting, fmt.Errorf(format, args...))
}

func (c *Column) checkType() error {
	parent, parentColumn := c.Parent()
	switch {
	case c.Name == "" || !plain.IsText(c.Name):
		return c.bad("name", "it needs a name, in UTF-8 and with no NUL")
	case c.IsProvenance():
		return c.bad("name", "it is a provenance column: list it under provenance")
	case c.Type != "" && !slices.Contains(Types(), c.Type):
		return c.bad("type", "the type is %q, and must be one of %s", c.Type, list(Types()))
	case c.MaxLength < 0:
		return c.bad("max_length", "max_length cannot be negative")
	case c.MaxLength > 0 && c.Type != "" && c.Type != String:
		return c.bad("max_length", "max_length is for the type string")
	case (c.Precision != 0 || c.Scale != 0) && c.Type != "" && c.Type != Decimal:
		return c.bad("precision", "precision and scale are for the type decimal")
	case c.Precision < 0 || c.Precision > maxDigits || c.Scale < 0 || c.Scale > cmp.Or(c.Precision, defaultPrecision):
		return c.bad("precision", "precision must be from 1 to %d, and scale from 0 to the precision", maxDigits)
	case c.References != "" && (parent == "" || parentColumn == ""):
		return c.bad("references", "references is %q, and must be table.column", c.References)
	}
	return nil
}

// checkSource checks the settings that say where the column's values come from, and where they go.
func (c *Column) checkSource() error {
	writes := []When{OnCreate, OnChange}
	switch {
	case c.From != "" && c.Value != "":
		return c.bad("value", "it has both from and value")
	case !plain.IsText(c.Value):
		return c.bad("value", "its value has invalid bytes or a NUL")
	case c.Compute != nil && c.Formula != nil:
		return c.bad("expr", "it has both Compute and Formula")
	case c.isComputed() && c.Value != "":
		return c.bad("expr", "it is computed, and has a value too")
	case c.Rest && (c.From != "" || c.Value != "" || c.isComputed() || c.looksUp()):
		return c.bad("rest", "rest cannot go with from, value, expr or lookup")
	case c.looksUp() && (c.Lookup.Table == "" || c.Lookup.By == "" || c.Lookup.Take == ""):
		return c.bad("lookup", "a lookup needs table, by and take")
	case c.looksUp() && c.NotStored:
		return c.bad("lookup", "look-ups come after all that could use a column which is not stored")
	case c.IfEmpty != Null && c.KeepIfEmpty:
		return c.bad("if_empty", "it has both if_empty and keep_if_empty")
	case c.IfEmpty != EmptyText && !plain.IsText(string(c.IfEmpty)):
		return c.bad("if_empty", "if_empty has invalid bytes or a NUL")
	case c.Write != Always && !slices.Contains(writes, c.Write):
		return c.bad("write", "write is %q, and must be one of %s", c.Write, list(writes))
	}
	return nil
}

// checkColumns checks what depends on the columns' types, as far as those are known.
// With open, the table may have more columns.
func (p *Pipeline) checkColumns(columns []TableColumn, open bool) (map[string]stages, rowFuncs, error) {
	prepared := make(map[string]stages)
	planned := make([]plannedColumn, len(columns))
	for i, column := range columns {
		planned[i] = plannedColumn{TableColumn: column, field: noField, own: noColumn}
		if err := planned[i].checkConstants(p.Zone); err != nil {
			return nil, rowFuncs{}, err
		}
		s, err := p.prepare(&planned[i])
		if err != nil {
			return nil, rowFuncs{}, err
		}
		// The others are prepared again, for a type that may differ.
		if !column.looksUp() && !column.isComputed() {
			prepared[column.Name] = s
		}
	}
	for i, check := range p.Checks {
		if check.Column != "" && !open && findColumn(planned, check.Column) == noColumn {
			return nil, rowFuncs{}, badCheck(i, fmt.Errorf("there is no column %q; there are %s", check.Column, list(columnNames(columns))))
		}
	}
	funcs, err := p.bind(Binder{columns: planned, open: open})
	return prepared, funcs, err
}

// checkConstants finds a constant that would reject every row that gets it.
func (c *plannedColumn) checkConstants(zone *time.Location) error {
	column := c.readAs()
	if column.Type != "" {
		column.setDefaults()
	}
	isText := column.Type == "" || column.Type == String
	switch {
	case c.Rest && !isText:
		return c.bad("rest", "rest needs a column of text or JSON, and this is %s", column.Type)
	case c.IfEmpty == EmptyText && (!isText || c.looksUp()):
		return c.bad("if_empty", "only a column of text can hold the empty text")
	}
	if _, err := column.parse(c.IfEmpty, zone); err != nil {
		return c.bad("if_empty", "if_empty is %q: %w", c.IfEmpty, err)
	}
	if _, err := column.parse(Value(c.Value), zone); err != nil && c.Transform == nil {
		return c.bad("value", "its value is %q: %w", c.Value, err)
	}
	return nil
}

// stages are a column's, ready for one goroutine.
type stages struct {
	transform Transformer
	validate  Validator
}

func (p *Pipeline) prepare(column *plannedColumn) (s stages, err error) {
	setting := "transform"
	defer func() {
		if recovered := recover(); recovered != nil {
			err = panicError(recovered)
		}
		if own, ok := errors.AsType[*SettingError](err); ok {
			setting = own.Setting
		}
		if err != nil {
			err = badColumn(column.Name, setting, err)
		}
	}()
	env := Env{Column: column.readAs().Column, RunDate: p.RunDate, Zone: p.Zone}
	if s.transform, err = Prepare(column.Transform, env); err != nil {
		return s, err
	}
	setting = "validate"
	env.Column = column.Column // the rules of a look-up are for what it finds
	s.validate, err = Prepare(column.Validate, env)
	return s, err
}
