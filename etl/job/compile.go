package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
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
	spec.Link(feeds)
	return feeds, nil
}

func (j *Job) feed(index int, values pattern.Values) (*spec.Feed, error) {
	file := &j.Files[index]
	f := &spec.Feed{
		Index:      index,
		Written:    spec.Names{Folder: file.Folder, Name: file.Name, Regex: file.Regex, Glob: file.Glob, Entry: file.Entry, Marker: file.Marker, Checksum: file.Checksum},
		Values:     values,
		DateOffset: file.DateOffset,
		Optional:   file.Optional,
		CatchUp:    file.CatchUp,
		Options:    file.Options,
	}
	if field, err := f.Parse(); err != nil {
		return nil, &CheckError{File: index, Load: -1, Field: field, Err: err}
	}
	if len(file.Loads) == 0 {
		return nil, &CheckError{File: index, Load: -1, Field: "loads", Err: errors.New("a file needs at least one load")}
	}
	for i, load := range file.Loads {
		table, err := values.Parse(load.Table, pattern.Text)
		if err != nil {
			return nil, &CheckError{File: index, Load: i, Field: "table", Err: err}
		}
		scope := make(map[string]pattern.Template)
		for column, value := range load.Scope {
			if scope[column], err = values.Parse(value, pattern.Text); err != nil {
				return nil, &CheckError{File: index, Load: i, Field: "scope", Err: err}
			}
		}
		f.Loads = append(f.Loads, &spec.Load{
			Feed:        f,
			Index:       i,
			Table:       table,
			Identity:    table,
			Mode:        load.Mode,
			Scope:       scope,
			KeepsSource: load.Mode == etl.ReplaceFile || slices.Contains(load.Provenance, etl.SourceFile),
		})
		j.respellScope(f.Loads[i])
	}
	return f, nil
}

// respellScope gives a scope's values their plain form where their columns' types are declared, so that 01 and 1 share a lock and a ledger.
func (j *Job) respellScope(load *spec.Load) {
	if len(load.Scope) == 0 {
		return
	}
	for _, column := range j.Tables[j.declaration(load, j.today())].Columns {
		value := load.Scope[column.Name]
		if value == nil || value.HasDate() {
			continue
		}
		// A value that is not of its type is for the load to report.
		if plain, err := column.Type.Parse(value.String(), j.zone()); err == nil {
			load.Scope[column.Name] = pattern.Literal(string(plain))
		}
	}
}

// resolveTables gives the loads that spell one table in different ways the same identity, and checks them again.
func resolveTables(ctx context.Context, conn etl.Conn, feeds []*spec.Feed, day time.Time) error {
	loads := spec.Loads(feeds)
	resolver, ok := etl.As[etl.TableResolver](conn)
	if !ok || !slices.ContainsFunc(loads, func(l *spec.Load) bool { return l.TableOn(day) != loads[0].TableOn(day) }) {
		return nil
	}
	first := make(map[string]*spec.Load)
	for _, load := range loads {
		id, err := resolver.TableID(ctx, load.TableOn(day))
		if err != nil {
			return &etl.Error{Phase: etl.Write, Err: fmt.Errorf("looking for the table %s: %w", load.TableOn(day), err)}
		}
		// Loads with different offsets share a table only on some days.
		if other := first[id]; other != nil && (other.Feed.DateOffset == load.Feed.DateOffset || !other.Table.HasDate()) && other.Table.HasDate() == load.Table.HasDate() {
			load.Identity = other.Table
		} else {
			first[id] = load
		}
	}
	spec.Link(feeds)
	if err := checkClearing(feeds); err != nil {
		return unrecorded{err}
	}
	return nil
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
