package sink

import (
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// A fieldType is how a struct's field of some Go type is a column.
type fieldType struct {
	column etl.TableColumn
	// set stores the plain form of a value that was read as a type, or says that the field cannot hold it.
	set func(field reflect.Value, text string, of etl.Type) error
	// setNull stores an empty cell. If it is nil, that is the zero value.
	setNull func(field reflect.Value) error
}

// A scanner is a [database/sql.Scanner]. Naming that would bring the package into every program.
type scanner interface{ Scan(src any) error }

// fieldTypeOf reports false for a type that is no column.
func fieldTypeOf(t reflect.Type) (fieldType, bool) {
	pointer := reflect.PointerTo(t)
	switch {
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerType(t)
	case t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null"):
		return nullType(t)
	case t == reflect.TypeFor[time.Time]():
		return timeType(), true
	case t == reflect.TypeFor[time.Duration]():
		return textType(t, setDuration, true), true
	case t == reflect.TypeFor[json.RawMessage]():
		return textType(t, setJSON, false), true
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return unmarshalerType(t), true
	case pointer.Implements(reflect.TypeFor[scanner]()):
		return scannerType(t), true
	}
	return basicType(t)
}

func pointerType(t reflect.Type) (fieldType, bool) {
	elem, ok := fieldTypeOf(t.Elem())
	f := fieldType{column: elem.column}
	f.column.Required = false
	f.set = func(field reflect.Value, text string, of etl.Type) error {
		field.Set(reflect.New(t.Elem()))
		return elem.set(field.Elem(), text, of)
	}
	return f, ok
}

// nullType is for the Null types of database/sql, each of which has its value and then Valid.
func nullType(t reflect.Type) (fieldType, bool) {
	value, ok := fieldTypeOf(t.Field(0).Type)
	f := fieldType{column: value.column}
	f.column.Required = false
	f.set = func(field reflect.Value, text string, of etl.Type) error {
		field.Field(1).SetBool(true)
		return value.set(field.Field(0), text, of)
	}
	return f, ok
}

func requiredColumn(of etl.Type) etl.TableColumn {
	return etl.TableColumn{Column: etl.Column{Type: of, Required: true}}
}

func timeType() fieldType {
	f := fieldType{column: requiredColumn(etl.DateTime)}
	f.column.Holds = []etl.Type{etl.Date}
	f.set = func(field reflect.Value, text string, _ etl.Type) error {
		to, _ := reflect.TypeAssert[*time.Time](field.Addr())
		*to = etl.Value(text).Time()
		return nil
	}
	return f
}

// textType is for a type that reads text. Trying that with the other checks puts its faults among theirs.
func textType(t reflect.Type, set func(field reflect.Value, text string) error, required bool) fieldType {
	f := fieldType{column: requiredColumn(etl.String)}
	f.column.Required = required
	f.column.Holds = etl.Types()
	f.column.Narrow = func(v etl.Value) (etl.Value, error) { return v, set(reflect.New(t).Elem(), string(v)) }
	f.set = func(field reflect.Value, text string, _ etl.Type) error { return set(field, text) }
	return f
}

var (
	errDuration = errors.New("expected a duration such as 1h30m or 01:30:00")
	errJSON     = errors.New("expected JSON")
)

func setDuration(field reflect.Value, text string) error {
	if clock := strings.Split(text, ":"); len(clock) == 3 {
		seconds, _, _ := strings.Cut(clock[2], ".")
		if !isSixtieth(clock[1]) || !isSixtieth(seconds) || strings.Trim(clock[0], "-0123456789") != "" {
			return errDuration
		}
		text = clock[0] + "h" + clock[1] + "m" + clock[2] + "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return errDuration
	}
	field.SetInt(int64(d))
	return nil
}

// isSixtieth reports whether text is 00 to 59.
func isSixtieth(text string) bool {
	n, err := strconv.ParseUint(text, 10, 8)
	return err == nil && len(text) == 2 && n < 60
}

func setJSON(field reflect.Value, text string) error {
	raw := []byte(text)
	if !json.Valid(raw) {
		return errJSON
	}
	field.SetBytes(raw)
	return nil
}

func unmarshalerType(t reflect.Type) fieldType {
	unmarshal := func(field reflect.Value, text string) error {
		to, _ := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr())
		return refusedBy(t, text, to.UnmarshalText([]byte(text)))
	}
	f := textType(t, unmarshal, true)
	for _, setNull := range []func(reflect.Value) error{scanNull, func(field reflect.Value) error { return unmarshal(field, "") }} {
		if takesNull(t, setNull) {
			f.column.Required = false
			f.setNull = setNull
			break
		}
	}
	return f
}

// scannerType has no Narrow, since what Scan is given depends on the type that the pipeline declares.
func scannerType(t reflect.Type) fieldType {
	f := fieldType{column: requiredColumn(etl.String)}
	f.column.Holds = etl.Types()
	f.set = func(field reflect.Value, text string, of etl.Type) error {
		to, _ := reflect.TypeAssert[scanner](field.Addr())
		return refusedBy(t, text, scan(to, etl.Value(text), of))
	}
	if takesNull(t, scanNull) {
		f.column.Required = false
		f.setNull = scanNull
	}
	return f
}

// scan gives a value as a database's driver would.
func scan(to scanner, v etl.Value, of etl.Type) error {
	switch of {
	case etl.Integer:
		return to.Scan(v.Int())
	case etl.Float:
		return to.Scan(v.Float())
	case etl.Boolean:
		return to.Scan(v.Bool())
	case etl.Date, etl.DateTime:
		return to.Scan(v.Time())
	}
	// Drivers differ in how they give text, and many types take only one of the two.
	asString := to.Scan(string(v))
	if asString == nil {
		return nil
	}
	asBytes := to.Scan([]byte(v))
	if asBytes == nil || asBytes.Error() == asString.Error() {
		return asBytes
	}
	return fmt.Errorf("as a string: %w; as bytes: %w", asString, asBytes)
}

var errNoScanner = errors.New("the type is no Scanner")

func scanNull(field reflect.Value) error {
	if to, ok := reflect.TypeAssert[scanner](field.Addr()); ok {
		return to.Scan(nil)
	}
	return errNoScanner
}

// takesNull reports whether setNull gives a type a value that stands for none. It does not
// if the type would store that value as anything but NULL, as a UUID of zeros is.
func takesNull(t reflect.Type, setNull func(reflect.Value) error) (takes bool) {
	defer func() {
		if recover() != nil {
			takes = false // the type was never meant to be given nothing
		}
	}()
	probe := reflect.New(t)
	if setNull(probe.Elem()) != nil {
		return false
	}
	valuer, ok := reflect.TypeAssert[driver.Valuer](probe)
	if !ok {
		return true
	}
	stored, err := valuer.Value()
	return stored == nil && err == nil
}

// A fieldError is the error of a field's own type. Its text ends up in the execution record, so it is without the cell.
type fieldError struct {
	text  string
	cause error
}

func (e *fieldError) Error() string { return e.text }
func (e *fieldError) Unwrap() error { return e.cause }

// refusedBy wraps the error that a type gave for a cell. It returns nil for nil.
func refusedBy(t reflect.Type, cell string, err error) error {
	if err == nil {
		return nil
	}
	return &fieldError{fmt.Sprintf("%v: %s", doesNotFit(t), withoutCell(err.Error(), cell)), err}
}

// withoutCell puts … where a message repeats a cell. A very short one is as likely to be part of a word, unless it is quoted.
func withoutCell(message, cell string) string {
	message = strings.ReplaceAll(message, strconv.Quote(cell), "…")
	if len(cell) < 3 {
		return message
	}
	return strings.ReplaceAll(message, cell, "…")
}

func doesNotFit(t reflect.Type) error { return fmt.Errorf("expected a value that fits the type %v", t) }

func basicType(t reflect.Type) (f fieldType, ok bool) {
	errFit := doesNotFit(t)
	fits := func(test func(v etl.Value) bool) func(etl.Value) (etl.Value, error) {
		return func(v etl.Value) (etl.Value, error) {
			if !test(v) {
				return v, errFit
			}
			return v, nil
		}
	}
	var set func(field reflect.Value, v etl.Value)
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.String:
		f.column = etl.TableColumn{Column: etl.Column{Type: etl.String}, Holds: etl.Types()}
		set = func(field reflect.Value, v etl.Value) { field.SetString(string(v)) }
	case t.Kind() == reflect.Bool:
		f.column = requiredColumn(etl.Boolean)
		set = func(field reflect.Value, v etl.Value) { field.SetBool(v.Bool()) }
	case zero.CanInt():
		f.column = requiredColumn(etl.Integer)
		f.column.Narrow = fits(func(v etl.Value) bool { return !t.OverflowInt(v.Int()) })
		set = func(field reflect.Value, v etl.Value) { field.SetInt(v.Int()) }
	case zero.CanUint():
		f.column = requiredColumn(etl.Integer)
		f.column.Narrow = fits(func(v etl.Value) bool { return v.Int() >= 0 && !t.OverflowUint(uint64(v.Int())) })
		set = func(field reflect.Value, v etl.Value) { field.SetUint(uint64(v.Int())) }
	case zero.CanFloat():
		f.column = requiredColumn(etl.Float)
		if t.Kind() == reflect.Float32 {
			f.column.Narrow = fits(fitsFloat32)
		}
		set = func(field reflect.Value, v etl.Value) { field.SetFloat(v.Float()) }
	default:
		return f, false
	}
	f.set = func(field reflect.Value, text string, _ etl.Type) error {
		set(field, etl.Value(text))
		return nil
	}
	return f, true
}

// fitsFloat32 reports whether a float32 reads back with the same digits.
func fitsFloat32(v etl.Value) bool {
	kept := strconv.FormatFloat(float64(float32(v.Float())), 'g', -1, 32)
	return etl.Value(kept).Float() == v.Float()
}
