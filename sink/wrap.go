package sink

import (
	"context"

	"github.com/flatfeed/flatfeed/etl"
)

// Wrap returns a sink that passes each of inner's transactions through wrap, to log, time
// or add to its Write, Commit and Rollback. The usual result of wrap is a struct that embeds
// the transaction. All else that inner and its transactions can do stays theirs, and [etl.As] finds it.
func Wrap(inner etl.Sink, wrap func(load etl.Load, tx etl.Tx) etl.Tx) etl.Sink {
	return wrappedSink{inner, wrap}
}

type wrappedSink struct {
	inner etl.Sink
	wrap  func(etl.Load, etl.Tx) etl.Tx
}

func (s wrappedSink) Unwrap() etl.Sink { return s.inner }

func (s wrappedSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	tx, err := s.inner.Begin(ctx, load)
	if err != nil {
		return nil, err
	}
	return wrappedTx{Tx: s.wrap(load, tx), inner: tx}, nil
}

type wrappedTx struct {
	etl.Tx
	inner etl.Tx
}

func (t wrappedTx) Unwrap() etl.Tx { return t.inner }
