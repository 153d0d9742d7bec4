package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

func (j *Job) zone() *time.Location { return cmp.Or(j.Zone, time.UTC) }

func (j *Job) today() time.Time { return pattern.DayOf(time.Now().In(j.zone())) }

// feeds fills in the job's variables, and finds the mistakes that this brings to light.
func (j *Job) feeds() (feeds []*spec.Feed, err error) {
	for i, file := range j.Files {
		items := file.ForEach
		if len(items) == 0 {
			items = []string{""}
		}
		for n, item := range items {
			if slices.Contains(items[:n], item) {
				return nil, &CheckError{File: i, Load: -1, Field: "foreach", Err: fmt.Errorf("%q is listed twice", item)}
			}
			f, err := j.feed(i, pattern.Values{Vars: j.Vars, Item: item, HasItem: len(file.ForEach) > 0})
			if err != nil {
				return nil, err
			}
			feeds = append(feeds, f)
		}
	}
	spec.CountRepeats(feeds)
	return feeds, nil
}

func (j *Job) feed(index int, values pattern.Values) (*spec.Feed, error) {
	file := &j.Files[index]
	f := &spec.Feed{
		Index:      index,
		Written:    spec.Names{Folder: file.Folder, Name: file.Name, Regex: file.Regex, Entry: file.Entry},
		Values:     values,
		DateOffset: file.DateOffset,
		Optional:   file.Optional,
		CatchUp:    file.CatchUp,
		Options:    file.Options,
	}
	if field, err := f.Parse(); err != nil {
		return nil, &CheckError{File: index, Load: -1, Field: field, Err: err}
	}
	for i, load := range file.Loads {
		table, err := values.Parse(load.Table, pattern.Text)
		if err != nil {
			return nil, &CheckError{File: index, Load: i, Field: "table", Err: err}
		}
		f.Loads = append(f.Loads, &spec.Load{
			Feed:        f,
			Index:       i,
			Table:       table,
			Mode:        load.Mode,
			KeepsSource: load.Mode == etl.ReplaceFile || slices.Contains(load.Provenance, etl.SourceFile),
		})
	}
	return f, nil
}

// written returns a load as the job has it.
func (j *Job) written(l *spec.Load) *Load { return &j.Files[l.Feed.Index].Loads[l.Index] }

// declaration returns the key of a load's table in Tables, or "".
func (j *Job) declaration(l *spec.Load, day time.Time) string {
	for _, name := range []string{j.written(l).Table, l.Table.String(), l.TableOn(day)} {
		if _, declared := j.Tables[name]; declared {
			return name
		}
	}
	return ""
}

// pipeline returns a load for a run date, without its source, its sink and its rejects.
func (j *Job) pipeline(l *spec.Load, day time.Time) (etl.Pipeline, error) {
	load := j.written(l)
	table := j.Tables[j.declaration(l, day)]
	p := etl.Pipeline{
		Table:        l.TableOn(day),
		Columns:      slices.Clone(table.Columns),
		KeepUnlisted: len(table.Columns) == 0,
		Key:          table.Key,
		MaxRows:      table.MaxRows,
		Mode:         load.Mode,
		Provenance:   load.Provenance,
		MaxRejects:   load.MaxRejects,
		AllowEmpty:   load.AllowEmpty,
		NullValues:   j.Files[l.Feed.Index].NullValues,
		Zone:         j.zone(),
		RunDate:      pattern.Noon(day, j.zone()),
	}
	for _, other := range l.Feed.Loads {
		if name := other.TableOn(day); name != p.Table && !slices.Contains(p.OtherTables, name) {
			p.OtherTables = append(p.OtherTables, name)
		}
	}
	for _, column := range load.Columns {
		if i := columnIndex(table.Columns, column.Name); i >= 0 {
			overlay(&p.Columns[i], column)
		} else {
			p.Columns = append(p.Columns, column)
		}
	}
	fill := filler{load: l, values: l.Feed.Values, day: day}
	for i := range p.Columns {
		column := &p.Columns[i]
		column.Value = fill.in(column.Value, column.Name, "value")
		column.References = fill.in(column.References, column.Name, "references")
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
	filled := template.On(f.load.Feed.Shift(f.day))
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

// overlay adds what a load says of a column to its declaration.
func overlay(declared *etl.Column, load etl.Column) {
	if load.From != "" || load.Value != "" {
		declared.From = load.From
		declared.Value = load.Value
	}
	declared.KeepIfEmpty = declared.KeepIfEmpty || load.KeepIfEmpty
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
