// Package stage makes steps and rules that keep state for each goroutine, or
// that report a constructor's bad argument.
package stage

import (
	"errors"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
)

// PerWorker returns a stage of which each goroutine has its own. S is
// [etl.Transformer] or [etl.Validator].
func PerWorker[S any](build func() S) S {
	return any(&perWorker[S]{sync.Pool{New: func() any { return build() }}}).(S)
}

// A perWorker builds a new stage each time it is prepared. The pool serves a caller
// whose own stage holds this one and calls it without preparing it.
type perWorker[S any] struct{ pool sync.Pool }

func (p *perWorker[S]) Prepare(etl.Env) (S, error) { return p.pool.New().(S), nil }

func (p *perWorker[S]) Transform(c *etl.Cell) error {
	own := p.pool.Get()
	defer p.pool.Put(own)
	return own.(etl.Transformer).Transform(c)
}

func (p *perWorker[S]) Validate(c *etl.Cell) error {
	own := p.pool.Get()
	defer p.pool.Put(own)
	return own.(etl.Validator).Validate(c)
}

// FromEnv returns a stage that cannot work until it knows its column or its run date.
func FromEnv[S any](prepare func(etl.Env) (S, error)) S {
	return any(&fromEnv[S]{prepare, errUnprepared}).(S)
}

// Invalid returns a stage that refuses to be prepared.
func Invalid[S any](err error) S {
	return any(&fromEnv[S]{func(etl.Env) (none S, _ error) { return none, err }, err}).(S)
}

var errUnprepared = errors.New("a stage that holds this one must be an etl.Preparer, and hand it to etl.Prepare")

type fromEnv[S any] struct {
	prepare    func(etl.Env) (S, error)
	unprepared error
}

func (f *fromEnv[S]) Prepare(env etl.Env) (S, error) { return f.prepare(env) }
func (f *fromEnv[S]) Transform(*etl.Cell) error      { return etl.Fatal(f.unprepared) }
func (f *fromEnv[S]) Validate(*etl.Cell) error       { return etl.Fatal(f.unprepared) }

// PrepareAll prepares each stage for one goroutine, and leaves out those that are nil.
func PrepareAll[S comparable](stages []S, env etl.Env) ([]S, error) {
	var none S
	prepared := make([]S, 0, len(stages))
	for _, s := range stages {
		s, err := etl.Prepare(s, env)
		if err != nil {
			return nil, err
		}
		if s != none {
			prepared = append(prepared, s)
		}
	}
	return prepared, nil
}
