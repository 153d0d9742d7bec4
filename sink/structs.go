package sink

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// A structField is a column that is a field of a struct.
type structField struct {
	column etl.TableColumn
	index  []int
	set    setter
}

// A setter stores a set value in a field, or says that the field cannot hold it.
type setter func(field reflect.Value, v etl.Value) error

func structFields(t reflect.Type) (fields []structField, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	for field := range t.Fields() {
		name := cmp.Or(field.Tag.Get("flatfeed"), field.Name)
		if name == "-" {
			continue
		}
		column, set := columnOf(field.Type)
		switch {
		case set == nil && field.Anonymous && field.Type.Kind() == reflect.Struct:
			inner, err := structFields(field.Type)
			if err != nil {
				return nil, err
			}
			for _, f := range inner {
				fields = append(fields, structField{f.column, append([]int{field.Index[0]}, f.index...), f.set})
			}
		case !field.IsExported():
		case set == nil:
			return nil, fmt.Errorf("no column can fill %s, a %v; leave it out with the tag `flatfeed:\"-\"`", field.Name, field.Type)
		default:
			column.Name = name
			fields = append(fields, structField{column, field.Index, set})
		}
	}
	return fields, nil
}

// columnOf returns no setter for a type that is no column.
func columnOf(t reflect.Type) (column etl.TableColumn, set setter) {
	if t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer {
		column, setElem := columnOf(t.Elem())
		column.Required = false
		if setElem == nil {
			return column, nil
		}
		return column, func(field reflect.Value, v etl.Value) error {
			field.Set(reflect.New(t.Elem()))
			return setElem(field.Elem(), v)
		}
	}
	column = etl.TableColumn{Column: etl.Column{Type: etl.String, Required: true}, HasDefault: true}
	errHolds := fmt.Errorf("expected a value that fits the type %v", t)
	narrow := false
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		column.Type = etl.DateTime
		column.Holds = []etl.Type{etl.Date}
		set = func(field reflect.Value, v etl.Value) error {
			to, _ := reflect.TypeAssert[*time.Time](field.Addr())
			*to = v.Time()
			return nil
		}
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		column.Holds = etl.Types()
		narrow = true
		set = func(field reflect.Value, v etl.Value) error {
			to, _ := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr())
			return errorIf(to.UnmarshalText([]byte(v)) != nil, errHolds) // its own error would repeat the value
		}
	case t.Kind() == reflect.String:
		column.Holds = etl.Types()
		column.Required = false
		set = func(field reflect.Value, v etl.Value) error { field.SetString(string(v)); return nil }
	case t.Kind() == reflect.Bool:
		column.Type = etl.Boolean
		set = func(field reflect.Value, v etl.Value) error { field.SetBool(v.Bool()); return nil }
	case zero.CanInt():
		column.Type = etl.Integer
		column.Narrow = func(v etl.Value) (etl.Value, error) { return v, errorIf(t.OverflowInt(v.Int()), errHolds) }
		set = func(field reflect.Value, v etl.Value) error { field.SetInt(v.Int()); return nil }
	case zero.CanUint():
		column.Type = etl.Integer
		column.Narrow = func(v etl.Value) (etl.Value, error) {
			return v, errorIf(v[0] == '-' || t.OverflowUint(uint64(v.Int())), errHolds)
		}
		set = func(field reflect.Value, v etl.Value) error { field.SetUint(uint64(v.Int())); return nil }
	case zero.CanFloat():
		column.Type = etl.Float
		if t.Kind() == reflect.Float32 {
			column.Narrow = func(v etl.Value) (etl.Value, error) {
				kept := etl.Value(strconv.FormatFloat(float64(float32(v.Float())), 'g', -1, 32))
				return v, errorIf(kept.Float() != v.Float(), errHolds)
			}
		}
		set = func(field reflect.Value, v etl.Value) error { field.SetFloat(v.Float()); return nil }
	}
	if narrow {
		column.Narrow = func(v etl.Value) (etl.Value, error) { return v, set(reflect.New(t).Elem(), v) }
	}
	return column, set
}

func errorIf(failed bool, err error) error {
	if failed {
		return err
	}
	return nil
}
