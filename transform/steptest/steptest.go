// Package steptest tries one step or one rule on one cell, for tests. It runs
// a real pipeline, so the step or rule is prepared and called as it is in a load.
package steptest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A Cell is the input of a step or a rule. Only Text is needed.
type Cell struct {
	// Text is the cell as a file has it.
	Text string
	// Type is its column's. The default is [etl.String].
	Type etl.Type
	// Row has the other cells of the row, by header. They are text.
	Row map[string]string
	// RunDate and Zone are those of an [etl.Pipeline], with the same defaults.
	RunDate time.Time
	Zone    *time.Location
}

// Transform returns what a step makes of the cell, as text. If the step fails, the error
// is the step's own. If the row is rejected otherwise, by a step within a chain or
// by the cell's type, the error is that [reject.Violation].
// A step with a bad argument gives an error that wraps [etl.ErrInvalid].
func (c Cell) Transform(ctx context.Context, step etl.Transformer) (string, error) {
	seen := &outcome{text: c.Text}
	faults, err := c.load(ctx, etl.Column{Transform: &watchedStep{step, seen}, RejectOnFailure: true})
	switch {
	case err != nil:
		return c.Text, err
	case seen.err != nil:
		return c.Text, seen.err
	case len(faults) > 0:
		return seen.text, &faults[0].Violation
	}
	return seen.text, nil
}

// Validate reads the cell as its type, and returns the rule's own error, which may be a
// warning. A cell that is not of the type gives the type's [reject.Violation].
// A rule with a bad argument gives an error that wraps [etl.ErrInvalid].
func (c Cell) Validate(ctx context.Context, rule etl.Validator) error {
	seen := new(outcome)
	faults, err := c.load(ctx, etl.Column{Validate: &watchedRule{rule, seen}})
	switch {
	case err != nil:
		return err
	case seen.err == nil && len(faults) > 0:
		return &faults[0].Violation
	}
	return seen.err
}

// load returns the faults of the cell's row.
func (c Cell) load(ctx context.Context, column etl.Column) ([]reject.Fault, error) {
	column.Name = "steptest_cell"
	column.Type = c.Type
	// The first cell keeps the row from being blank.
	header := []string{"steptest_row", column.Name}
	row := []string{"1", c.Text}
	for _, name := range slices.Sorted(maps.Keys(c.Row)) {
		header = append(header, name)
		row = append(row, c.Row[name])
	}
	rejects := new(reject.Collector)
	_, err := etl.Pipeline{
		Source:  source.Rows(header, row),
		Columns: []etl.Column{column},
		Mode:    etl.Append,
		Sink:    new(sink.Memory),
		Rejects: rejects,
		RunDate: c.RunDate,
		Zone:    c.Zone,
		Workers: 1,
	}.Run(ctx)
	if rejected := rejects.Rejects(); len(rejected) > 0 {
		return rejected[0].Faults, err
	}
	return nil, err
}

// An outcome is what a step or a rule did.
type outcome struct {
	text string
	err  error
}

type watchedStep struct {
	step etl.Transformer
	seen *outcome
}

func (w *watchedStep) Prepare(env etl.Env) (etl.Transformer, error) {
	prepared, err := etl.Prepare(w.step, env)
	return &watchedStep{prepared, w.seen}, err
}

func (w *watchedStep) Transform(c *etl.Cell) error {
	w.seen.err = w.step.Transform(c)
	w.seen.text = c.Text()
	return w.seen.err
}

type watchedRule struct {
	rule etl.Validator
	seen *outcome
}

func (w *watchedRule) Prepare(env etl.Env) (etl.Validator, error) {
	prepared, err := etl.Prepare(w.rule, env)
	return &watchedRule{prepared, w.seen}, err
}

func (w *watchedRule) Validate(c *etl.Cell) error {
	w.seen.err = w.rule.Validate(c)
	return w.seen.err
}
