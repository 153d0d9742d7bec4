package sink

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// Each is a sink that hands each row to a function as a struct, in file order and from one
// goroutine. It takes [etl.Append]. The function returns a [Refusal] to reject its row, and any
// other error fails the load. What it did cannot be undone, so the result then says how far it came.
//
// The struct is the table. Each exported field is a column, named by its tag
// (`flatfeed:"born"`, or "-" for none) or else by its own name, so a pipeline
// lists only the columns that need more. A field may be
//
//   - a string, a bool, any integer or float, or a [time.Time];
//   - a [time.Duration], which reads 1h30m and 01:30:00;
//   - a [encoding/json.RawMessage], which takes only JSON;
//   - any of the Null types of [database/sql];
//   - an [encoding.TextUnmarshaler] or a [database/sql.Scanner], whose error rejects the row;
//   - a pointer to one of those.
//
// An empty cell is a reject, never a zero, unless the field can be empty: a string, a pointer,
// a RawMessage, a Null type, or a type that itself takes empty text or NULL. The tag's options
// overrule that, as in `flatfeed:"born,required"` and `flatfeed:",nullable"`.
func Each[T any](handle func(ctx context.Context, row T) error) etl.Sink {
	fields, err := structFields(reflect.TypeFor[T]())
	if err != nil {
		err = fmt.Errorf("%w: sink.Each: %w", etl.ErrInvalid, err)
	}
	return &each[T]{handle, fields, err}
}

// A Refusal is the error by which the function of [Each] rejects its row.
type Refusal struct {
	// Code is the reason. The default is [reject.ConstraintViolation].
	Code reject.Code
	// Column is the column at fault, if any.
	Column string
	// Detail should say what was expected, without repeating a value.
	Detail string
}

// Error returns the detail.
func (r Refusal) Error() string { return r.Detail }

type each[T any] struct {
	handle func(context.Context, T) error
	fields []structField
	err    error
}

func (*each[T]) Capabilities() etl.Capabilities {
	return etl.Capabilities{Immediate: true, Scope: true, EmptyText: true}
}

func (e *each[T]) Describe(context.Context) (*etl.Table, error) {
	if e.err != nil {
		return nil, e.err
	}
	table := new(etl.Table)
	for _, field := range e.fields {
		table.Columns = append(table.Columns, field.column)
	}
	return table, nil
}

func (e *each[T]) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	if e.err != nil {
		return nil, e.err
	}
	if err := appendOnly("sink.Each", &load); err != nil {
		return nil, err
	}
	if !load.Described || len(load.Table.Columns) != len(e.fields) {
		return nil, unsupported("sink.Each", "a table other than its struct: a wrapper must not hide its Describe (see sink.Wrap)")
	}
	tx := &eachTx[T]{handle: e.handle, fields: make([]structField, len(load.Columns))}
	for i, place := range places(&load) {
		if place >= 0 {
			tx.fields[place] = e.fields[i]
		}
	}
	return funcTx{tx.write}, nil
}

type eachTx[T any] struct {
	handle func(context.Context, T) error
	// fields has the field of each of the load's columns.
	fields []structField
	row    T
}

func (t *eachTx[T]) write(ctx context.Context, b *etl.Batch) error {
	for i := range b.Len() {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := t.deliver(ctx, b.Load(), b.Row(i))
		if err == nil {
			// Only a row that was delivered has this outcome, should a later one fail the load.
			b.Decide(i, etl.Absent)
			continue
		}
		refusal, refused := errors.AsType[Refusal](err)
		if !refused {
			return fmt.Errorf("line %d: %w", b.Line(i), err)
		}
		if refusal.Code == "" {
			refusal.Code = reject.ConstraintViolation
		}
		b.Reject(i, refusal.Code, refusal.Column, refusal.Detail)
	}
	return nil
}

func (t *eachTx[T]) deliver(ctx context.Context, load *etl.Load, values []etl.Value) error {
	var zero T
	t.row = zero
	row := reflect.ValueOf(&t.row).Elem()
	for i, v := range values {
		column := &load.Columns[i]
		if err := t.fields[i].fill(row, v, column.Type); err != nil {
			code := reject.InvalidFieldValue
			if errors.Is(err, errRequired) {
				code = reject.MissingFieldValue
			}
			return Refusal{code, column.Name, err.Error()}
		}
	}
	return t.handle(ctx, t.row)
}
