package sink

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// Each is a sink that hands each row to a function as a struct, in file order and
// from one goroutine. It takes [etl.Append], and like [Func] cannot undo what the
// function did. The function returns a [Refusal] to reject its row; any other error fails the load.
//
// The struct is the table. Each exported field is a column, named by its tag
// (`flatfeed:"born"`, or "-" for none) or else by its own name, so a pipeline
// lists only the columns that need more. A field may be a string, a bool, any
// integer or float, a [time.Time], an [encoding.TextUnmarshaler], or a pointer to
// one of those. Only a string or a pointer can be empty: for any other field an
// empty cell is a reject, never a zero.
func Each[T any](handle func(ctx context.Context, row T) error) etl.Sink {
	fields, err := structFields(reflect.TypeFor[T]())
	return &each[T]{handle, fields, err}
}

// A Refusal is the error by which the function of [Each] rejects its row.
type Refusal struct {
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

func (e *each[T]) Describe(context.Context) (*etl.Table, error) {
	if e.err != nil {
		return nil, fmt.Errorf("%w: sink.Each: %w", etl.ErrInvalid, e.err)
	}
	table := new(etl.Table)
	for _, field := range e.fields {
		table.Columns = append(table.Columns, field.column)
	}
	return table, nil
}

func (e *each[T]) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	if err := appendOnly("sink.Each", &load); err != nil {
		return nil, err
	}
	if len(load.Table.Columns) != len(e.fields) {
		return nil, unsupported("sink.Each", "a table other than its struct: a sink that wraps it has to pass on Describe")
	}
	var row, zero T
	targets := make([]reflect.Value, len(load.Columns))
	setters := make([]setter, len(load.Columns))
	for i, place := range places(&load) {
		if place >= 0 {
			targets[place] = reflect.ValueOf(&row).Elem().FieldByIndex(e.fields[i].index)
			setters[place] = e.fields[i].set
		}
	}
	return funcTx{func(ctx context.Context, b *etl.Batch) error {
		for i := range b.Len() {
			if err := ctx.Err(); err != nil {
				return err
			}
			row = zero
			err := fill(targets, setters, b.Row(i))
			if err == nil {
				err = e.handle(ctx, row)
			}
			if err == nil {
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
	}}, nil
}

func fill(targets []reflect.Value, setters []setter, row []etl.Value) error {
	for i, v := range row {
		if v.IsSet() {
			if err := setters[i](targets[i], v); err != nil {
				return err
			}
		}
	}
	return nil
}
