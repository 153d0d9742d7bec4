package sinktest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

var (
	id     = etl.Column{Name: "id", Type: etl.Integer, Key: true}
	number = etl.Column{Name: "id", Type: etl.Integer}
	tag    = etl.Column{Name: "tag", Type: etl.String}
	unique = etl.Column{Name: "tag", Type: etl.String, Unique: true}
	amount = etl.Column{Name: "amount", Type: etl.Integer}
	parent = etl.Column{Name: "parent", Type: etl.Integer, References: "self.id"}

	keyedModes = []etl.Mode{
		etl.CreateOrUpdate, etl.UpdateOnly, etl.Delete, etl.CreateOnly, etl.CreateOrUpdate, etl.Delete, etl.Append, etl.UpdateOnly, etl.CreateOrUpdate,
	}
)

func basicChecks() []check {
	return []check{
		{"append", []Feature{Keyless}, []etl.Column{number, tag, amount}, modes(load{}, etl.Append, etl.Append, etl.Append)},
		{"values are stored exactly", []Feature{Keyless}, typed(number), func(s *session) { s.commit(awkward(etl.Append, 0)) }},
		{"values are compared exactly", []Feature{Keys}, typed(id), compared},
		{"modes", []Feature{Keys}, []etl.Column{id, tag, amount}, modes(load{}, keyedModes...)},
		{"composite key", []Feature{Keys}, []etl.Column{{Name: "left", Key: true}, {Name: "right", Key: true}, amount}, modes(load{}, keyedModes...)},
		{"absent and kept columns", []Feature{Keys}, []etl.Column{id, tag, amount}, partial},
		{"unique", []Feature{Keys, Unique}, []etl.Column{id, unique, amount}, modes(load{}, keyedModes...)},
		{"unique with no key", []Feature{Keyless, Unique}, []etl.Column{number, unique}, modes(load{}, etl.Append, etl.Append)},
		{"references", []Feature{Keys, References}, []etl.Column{id, parent, amount}, modes(load{}, keyedModes...)},
		{"row limit", []Feature{Keys, MaxRows}, []etl.Column{id, tag, amount}, modes(load{maxRows: keys / 2}, keyedModes...)},
		{"all constraints", []Feature{Keys, Unique, References, MaxRows}, []etl.Column{id, unique, parent}, modes(load{maxRows: keys / 3}, keyedModes...)},
		{"replace", []Feature{Keyless, Replace}, []etl.Column{number, tag}, modes(load{}, etl.Replace, etl.Append, etl.Replace)},
		{"replace by key", []Feature{Keys, Replace}, []etl.Column{id, tag}, modes(load{}, etl.Replace, etl.CreateOrUpdate, etl.Replace)},
		{"replace file", []Feature{Keyless, ReplaceFile}, []etl.Column{number, tag}, files(etl.ReplaceFile)},
		{"replace file by key", []Feature{Keys, ReplaceFile}, []etl.Column{id, tag}, files(etl.CreateOrUpdate)},
		{"rollback", []Feature{Keyless, Rollback}, []etl.Column{number, tag}, aborted(etl.Append, etl.Append)},
		{"rollback by key", []Feature{Rollback, Keys}, []etl.Column{id, tag}, aborted(etl.CreateOrUpdate, etl.CreateOrUpdate, etl.Delete)},
		{"rollback of clearing", []Feature{Rollback, Keys, Replace}, []etl.Column{id, tag}, aborted(etl.Replace, etl.Replace)},
	}
}

// modes loads a file in each mode, all with the same settings.
func modes(settings load, modes ...etl.Mode) func(*session) {
	return func(s *session) {
		for _, mode := range modes {
			l := settings
			l.mode = mode
			s.commit(s.makeUp(l))
		}
	}
}

func partial(s *session) {
	s.commit(s.file(etl.CreateOrUpdate, "amount", "id"))
	for _, mode := range []etl.Mode{etl.CreateOrUpdate, etl.UpdateOnly, etl.Delete, etl.CreateOnly, etl.CreateOrUpdate} {
		l := s.file(mode)
		l.keepIfEmpty = []string{"tag", "amount"}
		s.commit(l)
		s.commit(s.file(mode, "id", "tag"))
		s.commit(s.file(mode, "id"))
	}
}

// files replaces files whose names a careless pattern would confuse. A load in
// the other mode moves the rows that it changes to its own file, and only those.
func files(other etl.Mode) func(*session) {
	return func(s *session) {
		for i, name := range []string{"a_.csv", "ab.csv", "A_.csv", "a_.csv", "it's%.csv", "ab.csv"} {
			l := s.file(etl.ReplaceFile)
			l.file = name
			l.rows = l.rows[:40]
			if i == 4 {
				l.mode = other
			}
			s.commit(l)
		}
	}
}

func aborted(first etl.Mode, failing ...etl.Mode) func(*session) {
	return func(s *session) {
		s.commit(s.file(first))
		for _, mode := range failing {
			s.abort(s.file(mode), false)
			s.abort(s.file(mode), true)
		}
		s.commit(s.file(first))
	}
}

var awkwardValues = []struct {
	column etl.Column
	values []string
}{
	{etl.Column{Name: "text", Type: etl.String}, []string{
		"007", "7", "1e3", " padded ", "NULL", `\N`, `back\slash`, "'); drop table t; --", `"quoted", with a comma`, "two\r\nlines", "tab\t", "é😀", "É😀", strings.Repeat("long ", 2000),
	}},
	{etl.Column{Name: "whole", Type: etl.Integer}, []string{"0", "-1", "9223372036854775807", "9223372036854775806", "-9223372036854775808"}},
	{etl.Column{Name: "price", Type: etl.Decimal, Precision: 15, Scale: 2}, []string{"0", "0.1", "-0.01", "100", "9999999999999.99", "9999999999999.98"}},
	{etl.Column{Name: "exact", Type: etl.Decimal}, []string{"12345678901234567890.123456789", "12345678901234567890.123456788", "0.000000001", "-10000", "1.5"}},
	{etl.Column{Name: "measure", Type: etl.Float}, []string{"0.1", "0.30000000000000004", "0.3", "-1.7976931348623157e+308", "5e-324", "1e+21", "3"}},
	{etl.Column{Name: "flag", Type: etl.Boolean}, []string{"true", "false"}},
	{etl.Column{Name: "day", Type: etl.Date}, []string{"0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"}},
	{etl.Column{Name: "moment", Type: etl.DateTime}, []string{
		"1969-12-31 23:59:59.999999", "2024-03-15 14:30:00", "2024-03-15 14:30:00.000001", "2024-03-15 14:30:00.500000", "0001-01-01 00:00:00", "9999-12-31 23:59:59",
	}},
}

func typed(first etl.Column) []etl.Column {
	columns := []etl.Column{first}
	for _, a := range awkwardValues {
		columns = append(columns, a.column)
	}
	return columns
}

// awkward has a row for each value, and one for NULL. Shift gives each row the value after its own.
func awkward(mode etl.Mode, shift int) load {
	l := load{mode: mode, header: []string{"id"}}
	for column, a := range awkwardValues {
		l.header = append(l.header, a.column.Name)
		values := append(slices.Clone(a.values), "")
		for i := range values {
			cells := make([]string, 1+len(awkwardValues))
			cells[0] = strconv.Itoa(len(l.rows))
			cells[1+column] = values[(i+shift)%len(values)]
			l.rows = append(l.rows, cells)
		}
	}
	return l
}

func compared(s *session) {
	for _, shift := range []int{0, 0, 1, 1} {
		s.commit(awkward(etl.CreateOrUpdate, shift))
	}
}
