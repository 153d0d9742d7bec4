package etl

import (
	"cmp"
	"strings"
)

// A Column says where a column's values come from and what they must be.
// Only Name is needed.
type Column struct {
	// Name is the column's name in the table. It takes the header that is the same
	// but for case, spaces, _ and -, unless From names another or it needs none.
	Name string
	// From names the header to take. A file without it fails the load.
	From string
	// Value is a constant to use in place of a header.
	Value string
	// Compute gives the value from the row's other cells, transformed and typed. Its result is
	// read as the column's type, and its error rejects the row, unless it is [Fatal]. The column
	// takes no header unless it has From; its own name then stands for that cell.
	// A time with no offset is local, unless it is the value of another [DateTime] column.
	// It is called from several goroutines at once.
	Compute func(Row) (Value, error)
	// Formula is Compute for code that is checked before anything is read, such as an expression.
	Formula Formula
	// Rest gives the column a JSON object of the filled cells whose headers nothing takes.
	Rest bool
	// Lookup stores, in place of the cell, a value from the row of another table that the cell names.
	Lookup Lookup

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
	// IfEmpty is what an empty cell stores. It may be [EmptyText]. The default is [Null].
	IfEmpty Value
	// Write says when the column is written. The default is [Always].
	Write When
	// NotStored reads the column, for other columns and checks to use, and does not write it.
	NotStored bool
	// NotLoaded declares a column of the table that this load leaves alone, whatever headers the file has.
	NotLoaded bool

	// Transform changes the cell's text before it is judged.
	Transform Transformer
	// RejectOnFailure rejects a row in which a step cannot be applied. Any type but [String] does so anyway.
	RejectOnFailure bool
	// Validate judges the cell once it has its type.
	Validate Validator
}

// A When says when a column is written.
type When string

// The times at which a column may be written.
const (
	Always   When = ""          // in new rows and in updates
	OnCreate When = "on_create" // in new rows only
	OnChange When = "on_change" // whenever its row is, without making the row count as changed
)

// Parent returns the table and the column that References names.
func (c *Column) Parent() (table, column string) {
	dot := strings.LastIndexByte(c.References, '.')
	return c.References[:max(dot, 0)], c.References[dot+1:]
}

func (c *Column) isComputed() bool { return c.Compute != nil || c.Formula != nil }

func (c *Column) looksUp() bool { return c.Lookup != Lookup{} }

func (c *Column) takesHeader() bool {
	return c.From != "" || (c.Value == "" && !c.isComputed() && !c.Rest && !c.IsProvenance())
}

// header returns the header that the column would take, which is also what a reject calls it.
func (c *Column) header() string { return cmp.Or(c.From, c.Name) }

func (c *Column) setDefaults() {
	c.Type = cmp.Or(c.Type, String)
	if c.Type == Decimal && c.Precision == 0 {
		c.Precision = defaultPrecision
		c.Scale = cmp.Or(c.Scale, defaultScale)
	}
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
