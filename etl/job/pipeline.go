package job

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// placeholders has what those in a load's values stand for.
type placeholders struct {
	vars map[string]string
	// day is the run date, and now the start of the execution.
	day, now time.Time
}

// pipeline returns a load without its source, its sink and its rejects. Its error is a [*CheckError].
func (j *Job) pipeline(l *spec.Load, with placeholders) (etl.Pipeline, error) {
	load := j.written(l)
	table := j.Tables[j.declaration(l, with.day)]
	values := l.Feed.Values
	values.Vars = with.vars
	values.Now = with.now
	fill := &filler{load: l, values: values, day: l.Feed.Shift(with.day)}
	p := etl.Pipeline{
		Table:        fill.in(load.Table, "", "table"),
		Columns:      columnsOf(table, load),
		KeepUnlisted: len(table.Columns) == 0,
		Key:          table.Key,
		MaxRows:      table.MaxRows,
		Mode:         load.Mode,
		Provenance:   load.Provenance,
		MaxRejects:   load.MaxRejects,
		MaxRemoved:   load.MaxRemoved,
		AllowEmpty:   load.AllowEmpty,
		OnlyListed:   load.OnlyListed,
		MustExist:    load.MustExist,
		Skip:         load.Skip,
		SkipIf:       load.SkipIf,
		Checks:       load.Checks,
		Operation:    load.Operation,
		Newer:        load.Newer,
		Repeats:      load.Repeats,
		Scope:        map[string]etl.Value{},
		NullValues:   j.Files[l.Feed.Index].NullValues,
		Zone:         j.zone(),
		RunDate:      pattern.Noon(with.day, j.zone()),
	}
	for _, other := range l.Feed.Loads {
		if name := other.TableOn(with.day); name != p.Table && !slices.Contains(p.OtherTables, name) {
			p.OtherTables = append(p.OtherTables, name)
		}
	}
	for column, value := range load.Scope {
		p.Scope[column] = etl.Value(fill.in(value, "", "scope"))
	}
	if mark := load.Mark; mark != nil {
		p.Mark = &etl.Marking{
			Column:  mark.Column,
			Absent:  etl.Value(fill.in(string(mark.Absent), "", "mark")),
			Present: etl.Value(fill.in(string(mark.Present), "", "mark")),
		}
	}
	for i := range p.Columns {
		column := &p.Columns[i]
		column.Value = fill.in(column.Value, column.Name, "value")
		column.IfEmpty = etl.Value(fill.in(string(column.IfEmpty), column.Name, "if_empty"))
		column.References = fill.in(column.References, column.Name, "references")
		column.Lookup.Table = fill.in(column.Lookup.Table, column.Name, "lookup")
	}
	return p, fill.err
}

// A filler fills in the placeholders of a load's values, and keeps the first mistake.
type filler struct {
	load   *spec.Load
	values pattern.Values
	day    time.Time
	err    error
}

func (f *filler) in(text, column, field string) string {
	template, err := f.values.Parse(text, pattern.Text)
	filled := template.On(f.day)
	if err == nil && text != "" && filled == "" {
		err = errors.New("it is empty once it is filled in")
	}
	if err != nil && f.err == nil {
		f.err = loadMistake(f.load, column, field, err)
	}
	return filled
}

func columnIndex(columns []etl.Column, name string) int {
	return slices.IndexFunc(columns, func(c etl.Column) bool { return c.Name == name })
}

// columnsOf returns a table's declared columns with what a load says of them, and then the load's others.
func columnsOf(table Table, load *Load) []etl.Column {
	columns := slices.Clone(table.Columns)
	for i := range columns {
		column := &columns[i]
		isKey := slices.Contains(table.Key, column.Name) || (len(table.Key) == 0 && column.Key)
		// What the table demands of its rows is no reason to keep one that is to be deleted.
		if load.Mode == etl.Delete && !isKey {
			column.Transform = nil
			column.Validate = nil
		}
		_, inScope := load.Scope[column.Name]
		isMark := load.Mark != nil && load.Mark.Column == column.Name
		listed := isKey || inScope || isMark || column.Name == load.Newer || columnIndex(load.Columns, column.Name) >= 0
		column.NotLoaded = column.NotLoaded || (load.OnlyListed && !listed)
	}
	for _, column := range load.Columns {
		if i := columnIndex(table.Columns, column.Name); i >= 0 {
			overlay(&columns[i], column)
		} else {
			columns = append(columns, column)
		}
	}
	return columns
}

// overlay adds what a load says of a column to its declaration.
func overlay(declared *etl.Column, load etl.Column) {
	if load.From != "" || load.Value != "" || load.Compute != nil || load.Formula != nil || load.Rest {
		declared.From = load.From
		declared.Value = load.Value
		declared.Compute = load.Compute
		declared.Formula = load.Formula
		declared.Rest = load.Rest
	}
	declared.Lookup = cmp.Or(load.Lookup, declared.Lookup)
	declared.IfEmpty = cmp.Or(load.IfEmpty, declared.IfEmpty)
	declared.Write = cmp.Or(load.Write, declared.Write)
	declared.KeepIfEmpty = declared.KeepIfEmpty || load.KeepIfEmpty
	declared.RejectOnFailure = declared.RejectOnFailure || load.RejectOnFailure
	declared.NotStored = declared.NotStored || load.NotStored
	declared.NotLoaded = declared.NotLoaded || load.NotLoaded
	if declared.Transform == nil {
		declared.Transform = load.Transform
	} else if load.Transform != nil {
		declared.Transform = transform.Chain(declared.Transform, load.Transform)
	}
	if declared.Validate == nil {
		declared.Validate = load.Validate
	} else if load.Validate != nil {
		declared.Validate = validate.All(declared.Validate, load.Validate)
	}
}
