package etl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/internal/colname"
)

// operationColumn names the column that reads [Operations.From], unless the pipeline lists one.
const operationColumn = "__operation__"

// A shape is the table as far as it is known before the header is: the pipeline's
// columns laid over what the sink describes. It has those that are not stored too.
type shape struct {
	Table
	// stored is the table as the sink describes it, or nil. Its columns are the first of the shape's.
	stored *Table
	// described says that the sink can describe its table.
	described bool
	// listed has the columns that the pipeline names, in Columns or in any other setting.
	listed map[string]bool
	// scope has the plain value of each column of the scope.
	scope map[string]Value
	// picks has the pipeline's Mapping, by the table's own names.
	picks map[string]Pick
	// These name the columns that have a part in a setting, or are empty.
	operation, newer, mark string

	// stages are prepared for the first worker, by column.
	stages map[string]stages
	// formulas say which columns and headers the pipeline's formulas read.
	formulas rowFuncs
}

// shape lays the pipeline over its table, which is nil if it is new.
func (p *Pipeline) shape(stored *Table) (*shape, error) {
	s := &shape{stored: stored, listed: make(map[string]bool, len(p.Columns))}
	if stored != nil {
		s.Table = *stored
		s.Columns = slices.Clone(stored.Columns)
	} else {
		s.FromHeader = p.KeepUnlisted || len(p.Columns) == 0
	}
	for _, step := range []func(*Pipeline) error{s.addColumns, s.addSettings, s.setKey, s.setScope, s.setMark, s.setPicks} {
		if err := step(p); err != nil {
			return nil, err
		}
	}
	var err error
	s.stages, s.formulas, err = p.checkColumns(s.Columns, s.FromHeader)
	return s, err
}

// existing returns the columns that are in the table already.
func (s *shape) existing() []TableColumn {
	if s.stored == nil {
		return nil
	}
	return s.Columns[:len(s.stored.Columns)]
}

// find returns the position of a column, or -1. Databases differ on the case
// of names, so an existing one that differs only in case will do.
func (s *shape) find(name string) int {
	if i := s.Index(name); i >= 0 {
		return i
	}
	i := slices.IndexFunc(s.existing(), func(c TableColumn) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 && s.FromHeader && !slices.Contains(Provenances(), Provenance(name)) {
		folded := colname.Fold(name)
		i = slices.IndexFunc(s.existing(), func(c TableColumn) bool { return !c.IsProvenance() && colname.Fold(c.Name) == folded })
	}
	return i
}

func (s *shape) addColumns(p *Pipeline) error {
	columns := slices.Clone(p.Columns)
	for _, name := range Provenances() {
		if slices.Contains(p.Provenance, name) {
			columns = append(columns, name.column())
		}
	}
	for _, column := range columns {
		if err := s.add(column); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) add(column Column) error {
	i := s.find(column.Name)
	switch {
	case i >= 0 && s.listed[s.Columns[i].Name]:
		return badColumn(column.Name, "name", fmt.Errorf("the table's column %q is listed twice, in two spellings", s.Columns[i].Name))
	case i >= 0:
		if err := s.Columns[i].overlay(column, s.stored); err != nil {
			return fmt.Errorf("%w: column %q %w", ErrContradiction, column.Name, err)
		}
	case s.stored == nil || s.FromHeader || column.NotStored:
		i = len(s.Columns)
		s.Columns = append(s.Columns, TableColumn{Column: column})
	default:
		return s.noSuchColumn(column.Name)
	}
	s.listed[s.Columns[i].Name] = true
	return nil
}

func (s *shape) noSuchColumn(name string) error {
	return fmt.Errorf("%w: it has no column %q that can be written, and is never altered; it has %s",
		ErrContradiction, name, list(columnNames(s.stored.Columns)))
}

// named returns the column that a setting names, and has it loaded. A table that is made from headers gains it, as text.
func (s *shape) named(setting, name string) (*TableColumn, error) {
	i := s.find(name)
	switch {
	case i >= 0 && s.Columns[i].NotStored:
		return nil, badSetting(setting, "%s names %q, which is not stored", setting, name)
	case i >= 0:
	case s.FromHeader:
		i = len(s.Columns)
		s.Columns = append(s.Columns, TableColumn{Column: Column{Name: name, Type: String}})
	case s.stored == nil:
		return nil, badSetting(setting, "%s names %q, which is not among the columns", setting, name)
	default:
		return nil, &SettingError{Setting: setting, Err: s.noSuchColumn(name)}
	}
	column := &s.Columns[i]
	column.NotLoaded = false
	s.listed[column.Name] = true
	return column, nil
}

// addSettings finds the columns of Operation and Newer, and settles every column's type.
func (s *shape) addSettings(p *Pipeline) error {
	if from := p.Operation.From; from != "" {
		s.operation = operationColumn
		if i := s.find(from); i >= 0 && s.listed[s.Columns[i].Name] && !s.Columns[i].NotLoaded {
			s.operation = s.Columns[i].Name
		} else if err := s.add(Column{Name: operationColumn, From: from, NotStored: true}); err != nil {
			return err
		}
	}
	if p.Newer != "" {
		column, err := s.named("newer", p.Newer)
		if err != nil {
			return err
		}
		s.newer = column.Name
	}
	for i := range s.Columns {
		s.Columns[i].setDefaults()
	}
	return nil
}

func (s *shape) setKey(p *Pipeline) error {
	var key []string
	for _, name := range p.Key {
		column, err := s.named("key", name)
		if err != nil {
			return err
		}
		key = append(key, column.Name)
	}
	if len(key) > 0 {
		s.Key = key
	}
	if s.stored != nil && len(key) > 0 && !sameSet(key, s.stored.Key) {
		if !s.stored.canBeKey(key) {
			return fmt.Errorf("%w: the key is declared as %s, which is not unique in the table; its key is %s", ErrContradiction, list(key), list(s.stored.Key))
		}
		s.protectPrimaryKey()
	}
	switch {
	case len(s.Key) > 0:
	case p.Mode.Keyed():
		setting := "mode"
		if s.FromHeader || s.stored != nil {
			setting = "key"
		}
		return badSetting(setting, "%s needs a table with a key: declare one, or use APPEND or REPLACE", p.Mode)
	case p.Repeats != RepeatsLast:
		return badSetting("repeats", "repeats needs a table with a key")
	}
	for i := range s.Columns {
		column := &s.Columns[i]
		column.Key = slices.Contains(s.Key, column.Name)
		if column.Key && column.NotStored {
			return column.bad("store", "it is part of the key, so it must be stored")
		}
	}
	return nil
}

// protectPrimaryKey is for a load that goes by another key. It keeps the table's own
// unique, and from being updated by a header that only happens to have its name.
func (s *shape) protectPrimaryKey() {
	if len(s.stored.Key) > 0 {
		s.Unique = append(slices.Clone(s.Unique), s.stored.Key)
	}
	for i := range s.existing() {
		column := &s.Columns[i]
		isPrimary := slices.Contains(s.stored.Key, column.Name) && !slices.Contains(s.Key, column.Name)
		if isPrimary && column.takesHeader() && column.From == "" {
			column.Write = OnCreate
		}
	}
}

func (s *shape) setScope(p *Pipeline) error {
	s.scope = make(map[string]Value, len(p.Scope))
	for _, name := range slices.Sorted(maps.Keys(p.Scope)) {
		column, err := s.named("scope", name)
		if err != nil {
			return err
		}
		if !column.takesHeader() || column.isComputed() || column.looksUp() {
			return badSetting("scope", "the scope gives %q its value, so it cannot have value, expr, rest or lookup", name)
		}
		if s.scope[column.Name], err = column.parse(p.Scope[name], p.Zone); err != nil {
			return badSetting("scope", "the scope's value for %q: %w", name, err)
		}
		column.IfEmpty = p.Scope[name]
		column.KeepIfEmpty = false
	}
	return nil
}

// setMark makes the mark's column a constant.
func (s *shape) setMark(p *Pipeline) error {
	if p.Mark == nil {
		return nil
	}
	column, err := s.named("mark", p.Mark.Column)
	if err != nil {
		return err
	}
	if column.Key || s.scope[column.Name] != Null || !column.takesHeader() || column.From != "" {
		return badSetting("mark", "mark needs a column of its own, and %q gets its values in another way", column.Name)
	}
	absent, absentErr := column.parse(p.Mark.Absent, p.Zone)
	present, presentErr := column.parse(p.Mark.Present, p.Zone)
	switch err := cmp.Or(absentErr, presentErr); {
	case err != nil:
		return badSetting("mark", "a value of mark does not fit %q: %w", column.Name, err)
	case absent == present:
		return badSetting("mark", "mark needs different values for absent and present")
	case column.Required && (absent == Null || present == Null):
		return badSetting("mark", "%q needs a value, so mark needs both absent and present", column.Name)
	}
	s.mark = column.Name
	mark := p.Mark.Present
	column.Compute = func(Row) (Value, error) { return mark, nil }
	column.Write = Always
	column.KeepIfEmpty = false
	column.IfEmpty = Null
	column.Transform = nil
	return nil
}

// setPicks checks the mapping, which may come from an end user, against what the pipeline allows.
func (s *shape) setPicks(p *Pipeline) error {
	if p.Mapping == nil {
		return nil
	}
	s.picks = make(map[string]Pick, len(p.Mapping))
	restricted := p.OnlyListed || len(p.Columns) > 0
	for _, name := range slices.Sorted(maps.Keys(p.Mapping)) {
		pick := p.Mapping[name]
		i := s.find(name)
		switch {
		case pick == Pick{}:
		case pick.Position < 0:
			return badColumn(name, "mapping", errors.New("a position counts from 1"))
		case i < 0 || !s.canPick(&s.Columns[i], restricted):
			return badColumn(name, "mapping", errors.New("the mapping names it, and it is no column that a file may fill"))
		default:
			s.picks[s.Columns[i].Name] = pick
		}
	}
	return nil
}

func (s *shape) canPick(column *TableColumn, restricted bool) bool {
	allowed := !restricted || column.Key || s.listed[column.Name]
	return allowed && column.takesHeader() && !column.NotLoaded && s.scope[column.Name] == Null
}

// headersOf lists the headers that the columns would take, in order and each once.
func headersOf(columns []TableColumn) []string {
	headers := make([]string, 0, len(columns))
	seen := make(map[string]bool, len(columns))
	for i := range columns {
		if column := &columns[i]; column.takesHeader() && !seen[column.header()] {
			seen[column.header()] = true
			headers = append(headers, column.header())
		}
	}
	return headers
}

// formulaHeaders returns the headers that formulas read as they were sent.
func (s *shape) formulaHeaders() (headers []string) {
	for _, f := range slices.Concat(s.formulas.computed, s.formulas.skips, s.formulas.checks) {
		headers = append(headers, f.headers...)
	}
	return headers
}

// want tells the reader what the load is looking for.
func (p *Pipeline) want(s *shape) Want {
	want := Want{Headers: headersOf(s.Columns), Others: p.grows(s), AllFields: p.hasRowFuncs() || p.hasRest() || s.picks != nil}
	others := s.formulaHeaders()
	for _, name := range slices.Sorted(maps.Keys(s.picks)) {
		others = append(others, s.picks[name].Header)
	}
	for _, header := range others {
		if header != "" && !slices.Contains(want.Headers, header) {
			want.Headers = append(want.Headers, header)
		}
	}
	return want
}

// grows reports whether a header that nothing takes becomes a column.
func (p *Pipeline) grows(s *shape) bool {
	return s.FromHeader && !p.OnlyListed && p.Mapping == nil && !p.hasRest()
}

func (p *Pipeline) hasRest() bool {
	return slices.ContainsFunc(p.Columns, func(c Column) bool { return c.Rest })
}

// hasRowFuncs reports whether any Go function reads whole rows. Which cells it reads is not known beforehand.
func (p *Pipeline) hasRowFuncs() bool {
	return p.Skip != nil ||
		slices.ContainsFunc(p.Columns, func(c Column) bool { return c.Compute != nil }) ||
		slices.ContainsFunc(p.Checks, func(c Check) bool { return c.Func != nil })
}
