package etl

import "slices"

// A Column says where a column's values come from and what they must be.
// Only Name is needed.
type Column struct {
	// Name is the column's name in the table. It takes the header that is the same
	// but for case, spaces, _ and -, unless From or Value is set.
	Name string
	// From names the header to take. A file without it fails the load.
	From string
	// Value is a constant to use in place of a header.
	Value string

	// Type is the kind of values. Zero means the existing table's, or else [String].
	Type Type
	// Key makes the column part of the table's key.
	Key bool
	// Required rejects a row in which the column is empty.
	Required bool
	// Unique rejects a row with a value that another row has.
	Unique bool
	// References names the parent's column, as "table.column". A row with no parent is rejected.
	References string
	// MaxLength is the most characters that a value may have. Zero sets no limit.
	MaxLength int
	// Precision and Scale are the digits that a [Decimal] has in all, and after
	// the point. With neither, they are the existing table's, or else 38 and 9.
	Precision, Scale int

	// KeepIfEmpty leaves the stored value alone where the cell is empty.
	KeepIfEmpty bool
	// Transform changes the cell's text before it is judged.
	Transform Transformer
	// Validate judges the cell once it has its type.
	Validate Validator
}

const (
	defaultPrecision = 38
	defaultScale     = 9
)

// A Provenance is a column that says where each row came from. It is written
// with the row, and never makes a row count as changed.
type Provenance string

// The provenance columns.
const (
	RowIndex   Provenance = "__index__"  // the row's line in its file, an [Integer]
	SourceFile Provenance = "__source__" // the file's name, a [String]
	SourceTime Provenance = "__mtime__"  // when the file was last changed, a [DateTime]
)

// Provenances lists every provenance column.
func Provenances() []Provenance { return []Provenance{RowIndex, SourceFile, SourceTime} }

func (p Provenance) column() Column {
	switch p {
	case RowIndex:
		return Column{Name: string(p), Type: Integer}
	case SourceTime:
		return Column{Name: string(p), Type: DateTime}
	default:
		return Column{Name: string(p), Type: String}
	}
}

// IsProvenance reports whether the column is one of [Provenances].
func (c *Column) IsProvenance() bool {
	name := Provenance(c.Name)
	return name == RowIndex || name == SourceFile || name == SourceTime
}

// A Table is the shape of a table: as a [Describer] finds it, or as a [Load] needs it.
type Table struct {
	// Columns are those that can be written, in order, each with its Type.
	Columns []TableColumn
	// Key names the key's columns, in order.
	Key []string
	// Unique lists the other sets of columns whose values no two rows share.
	// A pipeline may take one as its key.
	Unique [][]string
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
	// Holds lists other types that a pipeline may declare for the column, where
	// the table keeps their plain form exactly.
	Holds []Type
	// Narrow, if set, takes each set value of a column that holds less than its
	// Type does, such as a 16-bit integer or a UUID. It returns the value as the
	// table would give it back, or an error that rejects the row. It is called
	// from several goroutines.
	Narrow func(Value) (Value, error)
}
