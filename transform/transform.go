// Package transform has the standard steps, which change a cell's text before it
// is judged. The step for phone numbers is in a package of its own.
//
// A step that cannot be applied leaves its input as it was, and is counted in
// [etl.Result.TransformFailures]. In a column of text, validation then judges the
// value. In a column of any other type, or with [etl.Column.RejectOnFailure], the row
// is rejected, and the step's [reject.Violation] says why.
//
// Empty cells skip every step but [Map]. A constructor's bad argument
// comes back from [etl.Pipeline.Run] and [etl.Pipeline.Check].
//
// Every step may be shared by columns, pipelines and goroutines.
package transform

import (
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/reject"
)

// A Func is a step written as a function. It is called from several goroutines at
// once, and not for empty cells. An error fails the step, and so does a result
// that is not valid UTF-8 or has a NUL; one that is [etl.Fatal] fails the load.
//
// To see empty cells, the row or the context, implement [etl.Transformer].
type Func func(text string) (string, error)

var errNotText = &reject.Violation{Rule: "not_text", Message: "a step made text of it that is not valid UTF-8, or has a NUL"}

// Transform implements [etl.Transformer].
func (f Func) Transform(c *etl.Cell) error {
	if c.Text() == "" {
		return nil
	}
	text, err := f(c.Text())
	if err != nil {
		return err
	}
	if !plain.IsText(text) {
		return errNotText
	}
	c.SetText(text)
	return nil
}

// Chain runs steps in order, passing over any that is nil. A step that fails is
// counted, and the next one gets the text that it was given.
func Chain(steps ...etl.Transformer) etl.Transformer { return chain(slices.Clone(steps)) }

type chain []etl.Transformer

func (steps chain) Prepare(env etl.Env) (etl.Transformer, error) {
	prepared, err := stage.PrepareAll(steps, env)
	if len(prepared) == 1 {
		return prepared[0], err
	}
	return chain(prepared), err
}

func (steps chain) Transform(c *etl.Cell) error {
	for _, step := range steps {
		if step == nil {
			continue
		}
		if err := c.Apply(step); err != nil {
			return err
		}
	}
	return nil
}

func invalid(err error) etl.Transformer { return stage.Invalid[etl.Transformer](err) }
