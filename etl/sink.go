package etl

import "context"

// A Sink is where rows go: one table. Package sink has the simple ones, helpers
// for writing your own, and a suite that holds them to this contract.
type Sink interface {
	// Begin starts a load. It makes the table if need be, and does the clearing
	// that the load asks for. None of that may last unless the load commits.
	Begin(ctx context.Context, load Load) (Tx, error)
}

// A Tx is one load into a [Sink]. Its methods are called from one goroutine:
// Write for each batch in file order, and then exactly one of Commit and Rollback.
type Tx interface {
	// Write applies the rows as if one at a time, and gives each its outcome by
	// [Batch.Resolve], [Batch.Decide] or [Batch.Reject]. A row left with none counts as created, or
	// in a keyed mode fails the load. An error is for faults that are no row's.
	Write(ctx context.Context, b *Batch) error
	// Commit makes the load last. If it fails, it leaves nothing behind, or else returns [ErrCommitUnknown].
	Commit(ctx context.Context) error
	// Rollback undoes the load. Its context is never cancelled.
	Rollback(ctx context.Context) error
}

// A Describer is a [Sink] whose table may already exist. Types, lengths and the
// key are then taken from it, and a pipeline that contradicts them fails.
type Describer interface {
	// Describe returns nil if there is no table yet.
	Describe(ctx context.Context) (*Table, error)
}

// A Clearer is a [Tx] that can do the modes that clear. Any other is refused them.
type Clearer interface {
	// Cleared returns the number of stored rows that the load removed before it wrote.
	Cleared() int64
}

// An Encoder is a [Tx] that has its rows turned into bytes in parallel, and finds them in [Batch.Encoded].
// Its Write first calls [Batch.Encode], in case a wrapper has hidden it.
type Encoder interface {
	// AppendRow appends one row to b. It is called from several goroutines, beside Write.
	AppendRow(b []byte, row []Value) []byte
}

// A BatchSizer is a [Tx] that wants larger or smaller batches, as one with a round trip for each may.
type BatchSizer interface {
	// BatchSize returns about how many bytes of input make a batch. It is asked again
	// after each Write, and its answer holds for the batches that have yet to be asked for.
	BatchSize() int
}

// A Flusher is a [Tx] with work to do after the last batch, before it is asked what it has cleared or would remove.
type Flusher interface {
	Flush(ctx context.Context) error
}

// A Syncer is a [Tx] that can do [Sync]. Any other is refused it.
type Syncer interface {
	// FindAbsent is called after the last batch. It finds the stored rows in scope whose keys were
	// neither those of a batch's rows, whatever their outcome, nor among its RejectedKeys.
	FindAbsent(ctx context.Context) (Removal, error)
}

// A Removal is the rows that a [Sync] would remove.
type Removal struct {
	// Rows is how many there are, and InScope how many rows the scope had before the load.
	// Neither counts rows that are marked already.
	Rows, InScope int64
	// Unsure says that the table could not read the key of a rejected row. Nothing is then removed.
	Unsure bool
	// Apply deletes or marks them. It is called before Commit, or not at all.
	// Inside [Transactor.Atomically] it may be called after Commit.
	Apply func(ctx context.Context) error
}

// A Capable is a [Sink] or a [Destination] that says what it can do. One that
// does not say can do none of it, and is refused a load that needs any.
type Capable interface {
	Capabilities() Capabilities
}

// Capabilities are what not every sink can do.
type Capabilities struct {
	// Undo says that rolling back leaves no trace, which a dry run needs.
	Undo bool
	// Immediate says that Write delivers rows for good. After a failure, the result counts those
	// before the first that has no outcome, and the rejects up to there are stored.
	Immediate bool
	// Scope says that the sink clears, removes, counts and looks up only within [Load.Scope].
	Scope bool
	// Resolve says that the sink honours [Batch.Operation], [Load.MustResolve] and [Column.Write].
	Resolve bool
	// EmptyText says that the sink tells [EmptyText] from [Null].
	EmptyText bool
}

// CapabilitiesOf returns what a [Sink] or a [Destination], or one that it wraps, says that it can do.
func CapabilitiesOf(x any) Capabilities {
	if capable, ok := As[Capable](x); ok {
		return capable.Capabilities()
	}
	return Capabilities{}
}

// As finds an optional interface, or a concrete type, in a [Sink], [Tx], [Destination] or [Conn].
// It looks through wrappers that have an Unwrap method, which returns one of those four.
func As[T any](x any) (T, bool) {
	for {
		if found, ok := x.(T); ok {
			return found, true
		}
		switch wrapper := x.(type) {
		case interface{ Unwrap() Sink }:
			x = wrapper.Unwrap()
		case interface{ Unwrap() Tx }:
			x = wrapper.Unwrap()
		case interface{ Unwrap() Destination }:
			x = wrapper.Unwrap()
		case interface{ Unwrap() Conn }:
			x = wrapper.Unwrap()
		default:
			var none T
			return none, false
		}
	}
}
