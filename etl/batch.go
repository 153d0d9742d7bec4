package etl

import (
	"cmp"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/reject"
)

// A Batch is a run of rows that have passed validation, in file order. It and
// its slices expire when Write returns. The values may be kept, but each holds
// on to the chunk of the file that it came from.
type Batch struct {
	plan *plan
	// kept says that a caller has been given some of the text.
	kept atomic.Bool

	// Set by the reading goroutine.
	chunk       Chunk
	size        int // that was asked for
	done, total int64
	ready       chan struct{}
	err         error

	// Set by a worker. Rows are numbered as in sent, and valid maps a sink's numbers to those.
	sent       Rows
	passed     int64       // rows of a reject file that are for another table
	origins    []rowOrigin // by row, in a reject file
	values     []Value     // by row, one for each of the plan's columns
	operations []Operation // by row, under ByRow
	outcomes   []Outcome   // by row
	valid      []int32
	faults     []fault     // in row order, and within a row the one that counts first
	warnings   []fault     // in row order
	keptInputs []keptInput // in row order
	failures   []int64     // of transformers, by column
	arena      arena.Arena // has the text that steps and types have made
	encoded    []byte
	ends       []int // of each valid row in encoded, after a 0; empty until the rows are encoded

	// Set by the writing goroutine.
	next         *Batch // the one that follows, if that had been read
	rejectedKeys [][]Value
	refusals     map[int]refusal // by row
	// encoderHidden says that the sink asked for encoded rows, and there were none.
	encoderHidden bool
}

// A fault is one thing wrong with a row.
type fault struct {
	row    int
	column int // wholeRow if none is at fault
	stage  reject.Stage
	code   reject.Code
	why    *reject.Violation
	// ofCheck says that a check of the whole row found it, and only reports it under the column.
	ofCheck bool
}

func sortFaults(faults []fault) {
	if len(faults) < 2 {
		return // without the allocations of package sort
	}
	sort.SliceStable(faults, func(i, j int) bool {
		a := &faults[i]
		b := &faults[j]
		return cmp.Or(a.row-b.row, int(a.stage)-int(b.stage), a.column-b.column) < 0
	})
}

// cutRow splits sorted faults into those of a row, and those of later rows.
func cutRow(faults []fault, row int) (own, later []fault) {
	for len(faults) > 0 && faults[0].row < row {
		faults = faults[1:]
	}
	n := 0
	for n < len(faults) && faults[n].row == row {
		n++
	}
	return faults[:n], faults[n:]
}

// A refusal is the reject of a row that reached the sink, for any reason but its operation's.
type refusal struct {
	code   reject.Code
	column string
	why    *reject.Violation
}

// Load returns the load that the batch is part of.
func (b *Batch) Load() *Load { return &b.plan.load }

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.valid) }

// Row returns the values of a row, in the order of [Load.Columns].
func (b *Batch) Row(i int) []Value {
	b.noteKept()
	return b.storedValues(int(b.valid[i]))
}

// valuesOf returns a row's values for all of the plan's columns, also those that are not stored.
func (b *Batch) valuesOf(row int) []Value {
	width := len(b.plan.columns)
	return b.values[row*width : (row+1)*width]
}

func (b *Batch) storedValues(row int) []Value {
	start := row * len(b.plan.columns)
	end := start + len(b.plan.load.Columns)
	return b.values[start:end:end]
}

// Line returns the line of the file on which a row starts.
func (b *Batch) Line(i int) int64 { return b.sent.lines[b.valid[i]] }

// Operation returns what a row may do. In one that deletes, the columns that this does not need are [Keep].
func (b *Batch) Operation(i int) Operation { return b.operationOf(int(b.valid[i])) }

func (b *Batch) operationOf(row int) Operation {
	if len(b.operations) == 0 {
		return b.plan.load.Operations
	}
	return b.operations[row]
}

// RejectedKeys returns, in a sync, the keys of the rows that were rejected before they came into
// the batch. The file has them, so they must not be removed. Each has its values in the order of [Load.Key].
// A batch that has such keys is written even if it has no rows.
func (b *Batch) RejectedKeys() [][]Value { return b.rejectedKeys }

// Position returns how many bytes of the input had been read by the end of the
// batch, and how many it has. A total of 0 is unknown.
func (b *Batch) Position() (done, total int64) { return b.done, b.total }

// Next returns the batch that the next Write will be given, if its rows are encoded already, and otherwise nil.
// Until this Write returns, any goroutine may read that batch's Len, Line and Encoded.
func (b *Batch) Next() *Batch {
	next := b.next
	if next == nil || b.plan.encoder == nil {
		return nil
	}
	select {
	case token := <-next.ready:
		next.ready <- token
		if next.err == nil && next.Len() > 0 {
			return next
		}
	default:
	}
	return nil
}

// Encode has the rows encoded, unless they are already. They are not if a wrapper hides the [Encoder].
func (b *Batch) Encode(encoder Encoder) {
	if len(b.ends) == 0 {
		b.encodeFrom(0, encoder)
	}
}

// encodeFrom encodes the valid rows from one on.
func (b *Batch) encodeFrom(first int, encoder Encoder) {
	if len(b.ends) == 0 {
		b.encoded = b.encoded[:0]
		b.ends = append(b.ends, 0)
	}
	for _, row := range b.valid[first:] {
		b.encoded = encoder.AppendRow(b.encoded, b.storedValues(int(row)))
		b.ends = append(b.ends, len(b.encoded))
	}
}

// Encoded returns what an [Encoder] made of the rows from up to, but not including, to.
func (b *Batch) Encoded(from, to int) []byte {
	if len(b.ends) == 0 {
		b.encoderHidden = true
		return nil
	}
	return b.encoded[b.ends[from]:b.ends[to]]
}

// Reject refuses a row, in place of any earlier outcome. Column is the name in
// the table of the column at fault, or "". Detail should not repeat a cell's value.
func (b *Batch) Reject(i int, code reject.Code, column, detail string) {
	b.refuse(i, refusal{code, column, described(code, "", detail)})
}

func (b *Batch) refuse(i int, r refusal) Outcome {
	b.refuseRow(b.valid[i], r)
	return Rejected
}

func (b *Batch) refuseRow(row int32, r refusal) {
	if b.refusals == nil {
		b.refusals = make(map[int]refusal)
	}
	b.outcomes[row] = Rejected
	b.refusals[int(row)] = r
}

// Outcome returns the outcome that a row has been given so far.
func (b *Batch) Outcome(i int) Outcome { return b.outcomes[b.valid[i]] }

func (b *Batch) setOutcome(i int, outcome Outcome) Outcome {
	row := b.valid[i]
	if b.outcomes[row] == Rejected {
		delete(b.refusals, int(row))
	}
	b.outcomes[row] = outcome
	return outcome
}

func (b *Batch) reset() {
	b.sent.reset(b.plan.sentWidth)
	b.passed = 0
	b.origins = b.origins[:0]
	b.valid = b.valid[:0]
	b.faults = b.faults[:0]
	b.warnings = b.warnings[:0]
	b.keptInputs = b.keptInputs[:0]
	b.ends = b.ends[:0]
	b.failures = zeroed(b.failures, len(b.plan.columns))
	b.rejectedKeys = nil
	clear(b.refusals)
}

// makeRoom readies the batch for so many rows.
func (b *Batch) makeRoom(rows int) {
	b.values = resized(b.values, rows*len(b.plan.columns))
	b.outcomes = zeroed(b.outcomes, rows)
	b.valid = slices.Grow(b.valid, rows)
	if b.plan.operation != noColumn {
		b.operations = resized(b.operations, rows)
	}
}

// resized returns a slice of length n, with whatever was in it.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		// Chunks differ a little in their number of rows: leave room for the next.
		return slices.Grow([]T(nil), n+n/16)[:n]
	}
	// What is cut off must let go of its chunk, or a file whose rows grow longer would keep them all.
	clear(s[min(n, len(s)):])
	return s[:n]
}

func zeroed[T any](s []T, n int) []T {
	s = resized(s, n)
	clear(s)
	return s
}
