package sinktest

import (
	"context"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// The columns and headers that have a part in a setting, or whose cells are made up in a way of their own.
const (
	scopeColumn  = "tenant"
	newerColumn  = "version"
	lookupColumn = "parent"
	lookupBy     = "tag"
	lookupTake   = "id"
	modeHeader   = "op"

	// notNumber is a cell that the pipeline rejects before the sink sees its row.
	notNumber = "x"

	fileTime etl.Value = "2024-03-15 14:30:00"
)

// rowModes are the texts under modeHeader.
func rowModes() map[string]etl.Mode {
	return map[string]etl.Mode{"I": etl.CreateOnly, "U": etl.UpdateOnly, "M": etl.CreateOrUpdate, "D": etl.Delete}
}

// A load is one file, with every value in plain form, and its settings.
type load struct {
	mode   etl.Mode
	header []string
	rows   [][]string

	// These name columns.
	keepIfEmpty, emptyText []string
	write                  map[string]etl.When

	maxRows int64
	// file, if set, is the name that provenance columns are loaded with.
	file string
	// scope, if set, is the value of scopeColumn.
	scope   etl.Value
	mark    *etl.Marking
	repeats etl.Repeats
	// newer goes by newerColumn, and lookUp fills lookupColumn from the table itself.
	newer, lookUp bool
	dryRun        bool
}

func (l *load) pipeline(table Table, columns []etl.Column) etl.Pipeline {
	p := etl.Pipeline{
		Source:     named{source.Rows(l.header, l.rows...), l.file},
		Columns:    slices.Clone(columns),
		Mode:       l.mode,
		Sink:       table.Sink,
		MaxRows:    l.maxRows,
		Mark:       l.mark,
		Repeats:    l.repeats,
		DryRun:     l.dryRun,
		MaxRejects: etl.Percent(100),
		AllowEmpty: true,
		Force:      true,
	}
	for i := range p.Columns {
		column := &p.Columns[i]
		column.KeepIfEmpty = slices.Contains(l.keepIfEmpty, column.Name)
		column.Write = l.write[column.Name]
		if slices.Contains(l.emptyText, column.Name) {
			column.IfEmpty = etl.EmptyText
		}
		if l.lookUp && column.Name == lookupColumn {
			column.Lookup = etl.Lookup{Table: table.Name, By: lookupBy, Take: lookupTake}
		}
	}
	if l.file != "" {
		p.Provenance = etl.Provenances()
	}
	if l.scope != etl.Null {
		p.Scope = map[string]etl.Value{scopeColumn: l.scope}
	}
	if l.mode == etl.ByRow {
		p.Operation = etl.Operations{From: modeHeader, Values: rowModes()}
	}
	if l.newer {
		p.Newer = newerColumn
	}
	return p
}

// Few keys for the rows, so that most files repeat some, and hit some that are stored.
const keys, rowsInFile = 120, 150

// makeUp gives a load random rows. Unless it has a header, that has every column which no setting fills.
func (s *session) makeUp(l load) load {
	if len(l.header) == 0 {
		for _, column := range s.model.columns {
			isMark := l.mark != nil && l.mark.Column == column.Name
			if column.Name != scopeColumn && !isMark {
				l.header = append(l.header, column.Name)
			}
		}
	}
	if l.mode == etl.ByRow {
		l.header = append(l.header, modeHeader)
	}
	rows := rowsInFile
	if l.mode == etl.Delete {
		rows /= 3
	}
	for range rows {
		cells := make([]string, len(l.header))
		for i, name := range l.header {
			cells[i] = s.cell(&l, name)
		}
		l.rows = append(l.rows, cells)
	}
	return l
}

// file makes up a load with the named columns, or with all.
func (s *session) file(mode etl.Mode, header ...string) load {
	return s.makeUp(load{mode: mode, header: header})
}

func (s *session) cell(l *load, column string) string {
	pick := func(choices ...string) string { return choices[s.random.IntN(len(choices))] }
	key := strconv.Itoa(s.random.IntN(keys))
	switch {
	case column == "id":
		return key
	case slices.Contains(l.emptyText, column):
		return pick("", "a", "b", " ", `""`)
	case column == "left" || column == "right": // keys that collide if their parts are simply joined, or their case is ignored
		return pick("a", "ab", "b", "bc", "c", "a,b", "A", "a ", "é", "1", "01")
	case column == lookupBy:
		return pick("", "t"+key, "T"+key)
	case column == lookupColumn && l.lookUp:
		return pick("", "", "t"+key)
	case column == lookupColumn:
		return pick("", "", key)
	case column == newerColumn: // in another order as text
		return pick("", "-1", "2", "9", "10", "10")
	case column == modeHeader:
		return pick("I", "I", "U", "U", "M", "M", "M", "M", "D", "D", "D", "?")
	case l.mode == etl.Sync:
		return pick("", "0", "0", "1", "1", notNumber)
	}
	return pick("", "0", "1")
}

// named gives a source a file's name and time.
type named struct {
	etl.Source
	file string
}

func (n named) Open(ctx context.Context) (etl.Reader, error) {
	reader, err := n.Source.Open(ctx)
	return namedReader{reader, n.file}, err
}

type namedReader struct {
	etl.Reader
	file string
}

func (n namedReader) Header(want etl.Want) (etl.Header, error) {
	header, err := n.Reader.Header(want)
	header.File = n.file
	header.ModTime = fileTime.Time()
	return header, err
}
