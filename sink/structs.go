package sink

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
)

// Structs returns the rows of a table as structs, in the order in which they were created.
// The fields are those that [Each] takes, and each needs a column of its name, but for case,
// spaces, _ and -. A value that its field cannot hold is an error, which wraps that of the field's own type.
func Structs[T any](table *Memory) ([]T, error) {
	fields, err := structFields(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	s := table.state()
	if s.table.Columns == nil {
		return nil, errors.New("the table does not exist: no load into it has committed")
	}
	rows := make([]T, len(s.rows))
	for _, field := range fields {
		at := findColumn(&s.table, field.column.Name)
		if at < 0 {
			return nil, fmt.Errorf("the table has no column %q; leave the field out with the tag `flatfeed:\"-\"`", field.column.Name)
		}
		column := &s.table.Columns[at]
		for i, stored := range s.rows {
			if err := field.read(reflect.ValueOf(&rows[i]).Elem(), stored[at], column.Type); err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", i+1, column.Name, err)
			}
		}
	}
	return rows, nil
}

func findColumn(table *etl.Table, name string) int {
	if at := table.Index(name); at >= 0 {
		return at
	}
	return slices.IndexFunc(table.Columns, func(c etl.TableColumn) bool { return colname.Fold(c.Name) == colname.Fold(name) })
}

// A structField is a column that is a field of a struct.
type structField struct {
	fieldType
	index []int
}

var errRequired = errors.New("a value is required")

// fill stores in a struct a value that has passed the column's checks. Of is the type that it was read as.
func (f *structField) fill(row reflect.Value, v etl.Value, of etl.Type) error {
	switch {
	case v.IsSet() || v == etl.EmptyText:
		return f.set(row.FieldByIndex(f.index), v.Text(), of)
	case f.column.Required:
		return errRequired
	case v == etl.Null && f.setNull != nil:
		return f.setNull(row.FieldByIndex(f.index))
	}
	return nil
}

// read is fill for a value of any column.
func (f *structField) read(row reflect.Value, v etl.Value, of etl.Type) (err error) {
	if v.IsSet() && of != f.column.Type && !slices.Contains(f.column.Holds, of) {
		of = f.column.Type
		v, err = of.Parse(string(v), nil)
	}
	if err == nil && v.IsSet() && f.column.Narrow != nil {
		v, err = f.column.Narrow(v)
	}
	if err != nil {
		return err
	}
	return f.fill(row, v, of)
}

func structFields(t reflect.Type) (fields []structField, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	for field := range t.Fields() {
		own, err := columnsOf(field)
		if err != nil {
			return nil, err
		}
		fields = append(fields, own...)
	}
	for i, field := range fields {
		isSame := func(other structField) bool { return other.column.Name == field.column.Name }
		if slices.ContainsFunc(fields[:i], isSame) {
			return nil, fmt.Errorf("two fields of %v have the name %q", t, field.column.Name)
		}
	}
	return fields, nil
}

// columnsOf returns the column that a field is, or those of an embedded struct.
func columnsOf(field reflect.StructField) ([]structField, error) {
	tag := field.Tag.Get("flatfeed")
	if tag == "-" || (!field.IsExported() && !field.Anonymous) {
		return nil, nil
	}
	kind, ok := fieldTypeOf(field.Type)
	switch {
	case !ok && field.Anonymous && field.Type.Kind() == reflect.Struct:
		inner, err := structFields(field.Type)
		for i := range inner {
			inner[i].index = slices.Concat(field.Index, inner[i].index)
		}
		return inner, err
	case !field.IsExported():
		return nil, nil
	case !ok:
		return nil, fmt.Errorf("no column can fill %s, a %v; leave it out with the tag `flatfeed:\"-\"`", field.Name, field.Type)
	}
	parts := strings.Split(tag, ",")
	kind.column.Name = cmp.Or(parts[0], field.Name)
	// A file need not have every field.
	kind.column.HasDefault = true
	for _, option := range parts[1:] {
		switch option {
		case "required":
			kind.column.Required = true
		case "nullable":
			kind.column.Required = false
		default:
			return nil, fmt.Errorf("the tag of %s has the option %q; the options are required and nullable", field.Name, option)
		}
	}
	return []structField{{kind, field.Index}}, nil
}
