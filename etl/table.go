package etl

import (
	"slices"
	"time"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A Table is the shape of a table: as a [Describer] finds it, or as a [Load] needs it.
type Table struct {
	// Columns are those that can be written, in order, each with its Type.
	Columns []TableColumn
	// Key names the key's columns, in order.
	Key []string
	// Unique lists the other sets of columns whose values no two rows share.
	// A pipeline may take one as its key.
	Unique [][]string
	// Partial lists the sets that are unique only among the rows that meet a condition. A pipeline may take one as its key too.
	Partial [][]string
	// FromHeader marks a table whose columns come from headers, and which gains
	// columns when later files do. No other table is ever altered.
	FromHeader bool
}

// Index returns the position of the column of exactly this name, or -1.
func (t *Table) Index(name string) int { return indexOf(t.Columns, name) }

func indexOf(columns []TableColumn, name string) int {
	return slices.IndexFunc(columns, func(c TableColumn) bool { return c.Name == name })
}

// A TableColumn is a [Column] with what only its table knows.
type TableColumn struct {
	Column
	// HasDefault says that the table fills the column in where a new row leaves it out.
	HasDefault bool
	// Origin is the header that made a column of a table with FromHeader. The table
	// remembers it, so that headers which clean to one name never trade columns.
	Origin string
	// Holds lists other types that a pipeline may declare for the column, where
	// the table keeps their plain form exactly.
	Holds []Type
	// Narrow, if set, takes each set value of a column that holds less than its
	// Type does, such as a 16-bit integer or a UUID. It returns the value as the
	// table would give it back, or an error that rejects the row. It is called
	// from several goroutines.
	Narrow func(Value) (Value, error)
}

// Compared reports whether another value in the column makes a row count as changed.
func (c *TableColumn) Compared() bool { return c.Write == Always && !c.IsProvenance() }

// Updated reports whether the column is written when its row is updated.
func (c *TableColumn) Updated() bool { return c.Write != OnCreate }

func (c *TableColumn) holds(t Type) bool { return slices.Contains(c.Holds, t) }

// parse reads one text as the column would store it. It is for constants: rows have a faster way.
func (c *TableColumn) parse(v Value, zone *time.Location) (Value, error) {
	return c.read(v, c.Type.converter(c.Precision, c.Scale, zone), new(arena.Arena))
}

// read is parse with a converter, which may be nil.
func (c *TableColumn) read(v Value, convert converter, texts *arena.Arena) (Value, error) {
	if !v.IsSet() {
		return v, nil
	}
	if c.MaxLength > 0 && utf8.RuneCountInString(string(v)) > c.MaxLength {
		return v, tooLong(c.MaxLength)
	}
	if convert != nil {
		text, err := convert(string(v), texts)
		if err != nil {
			return v, err
		}
		v = Value(text)
	}
	if c.Narrow != nil {
		return c.Narrow(v)
	}
	return v, nil
}

func (t *Table) isUnique(columns []string) bool {
	if i := t.Index(columns[0]); len(columns) == 1 && i >= 0 && t.Columns[i].Unique {
		return true
	}
	isSame := func(set []string) bool { return sameSet(set, columns) }
	return isSame(t.Key) || slices.ContainsFunc(t.Unique, isSame)
}

func (t *Table) canBeKey(columns []string) bool {
	return t.isUnique(columns) || slices.ContainsFunc(t.Partial, func(set []string) bool { return sameSet(set, columns) })
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func columnNames(columns []TableColumn) []string {
	all := make([]string, len(columns))
	for i := range columns {
		all[i] = columns[i].Name
	}
	return all
}
