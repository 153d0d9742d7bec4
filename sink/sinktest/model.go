package sinktest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

type row = map[string]etl.Value

// A model is the contract in its plainest form: a list of rows, searched from the
// top for every question. It shares no rule with package etl, so that it can find a fault there too.
type model struct {
	columns []etl.Column
	rows    []row
}

// An account is what a load should report.
type account struct {
	etl.Counters
	rejects []string
}

func describe(line int64, code reject.Code, column string) string {
	return fmt.Sprintf("line %d %s %q", line, code, column)
}

func (m *model) load(l *load) (a account) {
	if l.mode.Clears() {
		before := len(m.rows)
		m.rows = slices.DeleteFunc(m.rows, func(r row) bool { return l.mode == etl.Replace || string(r[string(etl.SourceFile)]) == l.file })
		a.Cleared = int64(before - len(m.rows))
	}
	for i, cells := range l.rows {
		sent := make(row)
		line := int64(i + 2)
		for field, name := range l.header {
			if cells[field] != "" || !slices.Contains(l.keepIfEmpty, name) {
				sent[name] = etl.Value(cells[field])
			}
		}
		a.Read++
		if code, column := m.apply(l, sent, line, &a.Counters); code != "" {
			a.Rejected++
			a.rejects = append(a.rejects, describe(line, code, column))
		}
	}
	return a
}

func (m *model) apply(l *load, sent row, line int64, n *etl.Counters) (reject.Code, string) {
	var key []string
	for _, column := range m.columns {
		if column.Key {
			key = append(key, column.Name)
		}
	}
	at := slices.IndexFunc(m.rows, func(r row) bool {
		return len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return r[name] != sent[name] })
	})
	switch updates := l.mode == etl.UpdateOnly || l.mode == etl.CreateOrUpdate; {
	case at < 0 && l.mode == etl.Delete:
		return reject.NotFound, key[0]
	case at < 0 && l.mode == etl.UpdateOnly:
		return reject.UnknownData, key[0]
	case l.mode == etl.Delete:
		if m.isParent(at) {
			return reject.ConstraintViolation, anyColumn
		}
		m.rows = slices.Delete(m.rows, at, at+1)
		n.Deleted++
		return "", ""
	case at >= 0 && !updates:
		return reject.DataAlreadyExists, key[0]
	}

	next := make(row)
	if at >= 0 {
		next = maps.Clone(m.rows[at])
	}
	maps.Copy(next, sent)
	maps.DeleteFunc(next, func(_ string, v etl.Value) bool { return v == "" })
	if at >= 0 && maps.Equal(next, m.rows[at]) {
		n.Unchanged++
		return "", ""
	}
	if code, column := m.check(next, at); code != "" {
		return code, column
	}
	if l.file != "" {
		next[string(etl.RowIndex)] = etl.Value(fmt.Sprint(line))
		next[string(etl.SourceFile)] = etl.Value(l.file)
		next[string(etl.SourceTime)] = fileTime
	}
	switch {
	case at >= 0:
		m.rows[at] = next
		n.Updated++
	case l.maxRows > 0 && int64(len(m.rows)) >= l.maxRows:
		return reject.HardLimitExceeded, ""
	default:
		m.rows = append(m.rows, next)
		n.Created++
	}
	return "", ""
}

// anyColumn is the column of a reject for which the contract names none.
const anyColumn = "*"

// other returns whether a row but the one at a place has a value in a column.
func (m *model) other(at int, column string, v etl.Value) bool {
	for i, r := range m.rows {
		if i != at && r[column] == v {
			return true
		}
	}
	return false
}

func (m *model) check(next row, at int) (reject.Code, string) {
	for _, c := range m.columns {
		if _, parent := c.Parent(); parent != "" && next[c.Name] != "" && next[c.Name] != next[parent] && !m.other(at, parent, next[c.Name]) {
			return reject.UnknownReference, c.Name
		}
	}
	for _, c := range m.columns {
		if c.Unique && next[c.Name] != "" && m.other(at, c.Name, next[c.Name]) {
			return reject.DuplicateObject, c.Name
		}
	}
	return "", ""
}

func (m *model) isParent(at int) bool {
	return slices.ContainsFunc(m.columns, func(c etl.Column) bool {
		_, parent := c.Parent()
		return parent != "" && m.other(at, c.Name, m.rows[at][parent])
	})
}
