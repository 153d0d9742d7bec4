package sinktest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A row has a value by column. A stored one leaves out those that are NULL.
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
	// removable is how many rows a sync has in scope at its start.
	removable int64
	// orphans says that the load should fail, since it would leave rows without their parent.
	orphans bool
}

// A fault is why a row is rejected. The zero value is none.
type fault struct {
	code   reject.Code
	column string
}

// anyColumn is the column of a reject for which the contract names none.
const anyColumn = "*"

func describe(line int64, f fault) string {
	return fmt.Sprintf("line %d %s %q", line, f.code, f.column)
}

// A modelLoad is one load into the model.
type modelLoad struct {
	*load
	account
	columns []etl.Column
	key     []string
	// table is the rows as the load has left them so far.
	table []row
	// sent has every row of the file, and taken those that were applied.
	sent, taken []row
}

// load returns what a load should report, and applies it if it should commit.
func (m *model) load(l *load) account {
	ml := &modelLoad{load: l, columns: m.columns, table: slices.Clone(m.rows)}
	for _, column := range m.columns {
		if column.Key {
			ml.key = append(ml.key, column.Name)
		}
	}
	ml.removable = ml.count(ml.isRemovable)
	ml.Cleared = ml.deleteAll(ml.isCleared)
	for i, cells := range l.rows {
		line := int64(i + 2)
		ml.Read++
		if f := ml.apply(ml.read(cells), line); f != (fault{}) {
			ml.Rejected++
			ml.rejects = append(ml.rejects, describe(line, f))
		}
	}
	if l.mode == etl.Sync {
		ml.removeAbsent()
	}
	if !l.dryRun && !ml.orphans {
		m.rows = ml.table
	}
	return ml.account
}

func (m *modelLoad) count(test func(row) bool) (n int64) {
	for _, r := range m.table {
		if test(r) {
			n++
		}
	}
	return n
}

func (m *modelLoad) inScope(r row) bool { return m.scope == etl.Null || r[scopeColumn] == m.scope }

func (m *modelLoad) isCleared(r row) bool {
	ofFile := m.mode == etl.ReplaceFile && string(r[string(etl.SourceFile)]) == m.file
	return m.inScope(r) && (m.mode == etl.Replace || ofFile)
}

func (m *modelLoad) isRemovable(r row) bool {
	return m.inScope(r) && (m.mark == nil || r[m.mark.Column] == m.mark.Present)
}

// find returns the position of the first of some rows that has the key of another, or -1.
func (m *modelLoad) find(rows []row, wanted row) int {
	return slices.IndexFunc(rows, func(r row) bool {
		differs := func(name string) bool { return r[name] != wanted[name] }
		return len(m.key) > 0 && !slices.ContainsFunc(m.key, differs)
	})
}

// read returns a row of the file, without the cells that are to be kept.
func (m *modelLoad) read(cells []string) row {
	sent := make(row)
	for field, name := range m.header {
		switch {
		case cells[field] != "":
			sent[name] = etl.Value(cells[field])
		case slices.Contains(m.emptyText, name):
			sent[name] = etl.EmptyText
		case !slices.Contains(m.keepIfEmpty, name):
			sent[name] = etl.Null
		}
	}
	if m.scope != etl.Null {
		sent[scopeColumn] = m.scope
	}
	if m.mark != nil {
		sent[m.mark.Column] = m.mark.Present
	}
	m.sent = append(m.sent, sent)
	return sent
}

// prepare does to a row what comes before its mode, and returns that mode.
func (m *modelLoad) prepare(sent row) (etl.Mode, fault) {
	mode := m.mode
	if mode == etl.ByRow {
		mode = rowModes()[string(sent[modeHeader])]
		delete(sent, modeHeader)
	}
	if mode == "" {
		return mode, fault{reject.InvalidFieldValue, modeHeader}
	}
	for _, column := range m.columns {
		if column.Type == etl.Integer && sent[column.Name] == notNumber {
			return mode, fault{reject.InvalidFieldValue, column.Name}
		}
	}
	if m.lookUp && mode != etl.Delete && sent[lookupColumn] != etl.Null {
		at := slices.IndexFunc(m.table, func(r row) bool { return m.inScope(r) && r[lookupBy] == sent[lookupColumn] })
		if at < 0 {
			return mode, fault{reject.UnknownReference, lookupColumn}
		}
		sent[lookupColumn] = m.table[at][lookupTake]
	}
	return mode, fault{}
}

func (m *modelLoad) apply(sent row, line int64) fault {
	mode, f := m.prepare(sent)
	if f != (fault{}) {
		return f
	}
	creates := mode != etl.UpdateOnly && mode != etl.Delete
	changes := !creates || mode == etl.CreateOrUpdate || mode == etl.Sync

	at := m.find(m.table, sent)
	if at >= 0 && !m.inScope(m.table[at]) {
		if creates {
			return fault{reject.DuplicateObject, m.key[0]}
		}
		at = -1
	}
	repeated := m.find(m.taken, sent) >= 0
	switch {
	case repeated && m.repeats == etl.RepeatsReject:
		return fault{reject.DataAlreadyExists, m.key[0]}
	case repeated && m.repeats == etl.RepeatsFirst:
		m.Skipped++
		return fault{}
	case m.isStale(at, sent):
		m.Skipped++
		if m.mark != nil && at >= 0 {
			m.table[at] = maps.Clone(m.table[at])
			m.table[at][m.mark.Column] = m.mark.Present
		}
		return fault{}
	case at < 0 && mode == etl.Delete:
		return fault{reject.NotFound, m.key[0]}
	case at < 0 && mode == etl.UpdateOnly:
		return fault{reject.UnknownData, m.key[0]}
	case at >= 0 && !changes:
		return fault{reject.DataAlreadyExists, m.key[0]}
	case mode == etl.Delete:
		f = m.delete(at)
	case at >= 0:
		f = m.update(at, sent, line)
	default:
		f = m.create(sent, line)
	}
	if f == (fault{}) {
		m.taken = append(m.taken, sent)
	}
	return f
}

func (m *modelLoad) isStale(at int, sent row) bool {
	switch {
	case !m.newer:
		return false
	case sent[newerColumn] == etl.Null:
		return true
	case at < 0 || m.table[at][newerColumn] == etl.Null:
		return false
	}
	return sent[newerColumn].Int() < m.table[at][newerColumn].Int()
}

func (m *modelLoad) delete(at int) fault {
	for _, c := range m.columns {
		_, parent := c.Parent()
		if parent != "" && m.otherHas(at, c.Name, m.table[at][parent]) {
			return fault{reject.ConstraintViolation, anyColumn}
		}
	}
	m.table = slices.Delete(m.table, at, at+1)
	m.Deleted++
	return fault{}
}

func (m *modelLoad) update(at int, sent row, line int64) fault {
	next := maps.Clone(m.table[at])
	changed := false
	for name, v := range sent {
		if m.write[name] == etl.OnCreate {
			continue
		}
		changed = changed || (v != next[name] && m.write[name] != etl.OnChange)
		next[name] = v
	}
	if !changed {
		m.Unchanged++
		return fault{}
	}
	if f := m.check(next, at); f != (fault{}) {
		return f
	}
	m.table[at] = m.stored(next, line)
	m.Updated++
	return fault{}
}

func (m *modelLoad) create(sent row, line int64) fault {
	if f := m.check(sent, -1); f != (fault{}) {
		return f
	}
	if m.maxRows > 0 && m.count(m.inScope) >= m.maxRows {
		return fault{reject.HardLimitExceeded, ""}
	}
	m.table = append(m.table, m.stored(sent, line))
	m.Created++
	return fault{}
}

// stored returns a row as the table holds it.
func (m *modelLoad) stored(r row, line int64) row {
	r = maps.Clone(r)
	maps.DeleteFunc(r, func(_ string, v etl.Value) bool { return v == etl.Null })
	if m.file != "" {
		r[string(etl.RowIndex)] = etl.Value(fmt.Sprint(line))
		r[string(etl.SourceFile)] = etl.Value(m.file)
		r[string(etl.SourceTime)] = fileTime
	}
	return r
}

// otherHas reports whether any row but the one at a position has a value in a column.
func (m *modelLoad) otherHas(at int, column string, v etl.Value) bool {
	for i, r := range m.table {
		if i != at && r[column] == v {
			return true
		}
	}
	return false
}

// check holds to the constraints what the row at a position is to become. A new row is at -1.
func (m *modelLoad) check(next row, at int) fault {
	for _, c := range m.columns {
		_, parent := c.Parent()
		v := next[c.Name]
		if parent != "" && v != etl.Null && v != next[parent] && !m.otherHas(at, parent, v) {
			return fault{reject.UnknownReference, c.Name}
		}
	}
	for _, c := range m.columns {
		if c.Unique && next[c.Name] != etl.Null && m.otherHas(at, c.Name, next[c.Name]) {
			return fault{reject.DuplicateObject, c.Name}
		}
	}
	return fault{}
}

// deleteAll deletes rows as one, and returns how many.
func (m *modelLoad) deleteAll(test func(row) bool) int64 {
	deleted := m.count(test)
	m.table = slices.DeleteFunc(m.table, test)
	for at, r := range m.table {
		m.orphans = m.orphans || (deleted > 0 && m.check(r, at).code == reject.UnknownReference)
	}
	return deleted
}

func (m *modelLoad) removeAbsent() {
	isAbsent := func(r row) bool { return m.isRemovable(r) && m.find(m.sent, r) < 0 }
	if m.mark == nil {
		m.Removed = m.deleteAll(isAbsent)
		return
	}
	for at, r := range m.table {
		if isAbsent(r) {
			m.table[at] = maps.Clone(r)
			m.table[at][m.mark.Column] = m.mark.Absent
			m.Removed++
		}
	}
}
