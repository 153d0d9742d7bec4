package sqlsink

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// AnyPrecision and AnyScale describe a decimal column that sets no limit of its own.
const (
	AnyPrecision = 2000
	AnyScale     = 1000
)

// A Codec is the way in which one column's values travel to a database and back.
type Codec interface {
	// Encode appends the payload of a value, as the database would send it back. The empty text is "".
	// It is called from several goroutines.
	Encode(b []byte, v etl.Value) []byte
	// Decode appends the plain form of a payload. What is not of the column's type is any other text.
	Decode(b, payload []byte) []byte
	// Param spells the nth parameter, counted from 1, so that it can be stored in the column or compared with it.
	Param(n int) string
	// Cast gives such a value the very type and collation of the column.
	Cast(value string) string
	// Select turns an expression of the column's type into what Decode takes.
	Select(expression string) string
}

// A Column is a table's column, with the way in which its values travel.
type Column struct {
	*etl.TableColumn
	Codec
	Quoted string
	// Equals, if set, is the format that compares the column with a value, in place of =.
	Equals string
	// Exact says that values are equal just when their cells are.
	Exact bool
	// Opaque says that only the database can read the values, and tell how it would spell them.
	Opaque bool
	// Fixed says that an update cannot set the column.
	Fixed bool
	// Misspelled, if set, says that the database takes the values for text, which another program may spell otherwise.
	// It is a condition that holds for all such rows, and may for others.
	Misspelled string
}

// appendCell appends a value as a cell.
func (c *Column) appendCell(b []byte, v etl.Value) []byte {
	switch {
	case v.IsSet():
	case v == etl.Null:
		return append(b, cell.Null...)
	case v == etl.EmptyText:
		v = ""
	default:
		return append(b, cell.Keep...)
	}
	start := len(b)
	b = c.Encode(append(b, 0, 0, 0, 0), v)
	binary.BigEndian.PutUint32(b[start:], uint32(len(b)-start-cell.Header))
	return b
}

// ValueOf returns what a cell from the database holds.
func (c *Column) ValueOf(stored cell.Cell, memory *arena.Arena) etl.Value {
	if !stored.IsSet() {
		return etl.Null
	}
	text := memory.String(c.Decode(memory.Buffer(), stored.Payload()))
	return cmp.Or(etl.Value(text), etl.EmptyText)
}

// AppendPlain appends stored text in the plain form of a type, or as it is if it is not of that type.
func AppendPlain(b []byte, t etl.Type, text []byte) []byte {
	if t != etl.String {
		if v, err := t.Parse(string(text), nil); err == nil {
			return append(b, v...)
		}
	}
	return append(b, text...)
}

// Names lists columns.
func Names(columns []*Column) string {
	return Join(columns, ", ", func(_ int, c *Column) string { return c.Quoted })
}

// Selected lists columns as results of a query.
func Selected(columns []*Column) string {
	return Join(columns, ", ", func(_ int, c *Column) string { return c.Select(c.Quoted) })
}

// Params spells a parameter for each of the columns, from the first on.
func Params(columns []*Column) []string {
	params := make([]string, len(columns))
	for i, c := range columns {
		params[i] = c.Param(i + 1)
	}
	return params
}

func indexOf(columns []*Column, name string) int {
	return slices.IndexFunc(columns, func(c *Column) bool { return c.Name == name })
}

// A filter is a condition on a table's rows, with its arguments. The zero value holds for all.
type filter struct {
	conditions []string
	args       []cell.Cell
}

// and returns the filter with one more condition.
func (f filter) and(condition string) filter {
	if condition != "" {
		f.conditions = append(slices.Clip(f.conditions), "("+condition+")")
	}
	return f
}

// with returns the filter with one more argument, and that argument's parameter.
func (f filter) with(c *Column, v etl.Value) (filter, string) {
	f.args = append(slices.Clip(f.args), c.appendCell(nil, v))
	return f, c.Param(len(f.args))
}

// having returns the filter for those of its rows that have a value in a column.
func (f filter) having(c *Column, v etl.Value) filter {
	if v == etl.Null {
		return f.and(c.Quoted + " IS NULL")
	}
	f, param := f.with(c, v)
	return f.and(fmt.Sprintf(cmp.Or(c.Equals, equals), c.Quoted, param))
}

func (f filter) condition() string {
	return cmp.Or(Join(f.conditions, " AND ", func(_ int, condition string) string { return condition }), "true")
}

// where is empty if the filter holds for all rows: SQLite then deletes whole pages.
func (f filter) where() string {
	if len(f.conditions) == 0 {
		return ""
	}
	return " WHERE " + f.condition()
}
