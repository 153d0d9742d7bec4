package etl

import (
	"slices"

	"github.com/flatfeed/flatfeed/reject"
)

// A Batch is a run of rows that have passed validation, in file order. It and
// its slices expire when Write returns. The values may be kept, but each holds
// on to the chunk of the file that it came from.
type Batch struct {
	plan *plan

	// Set by the reading goroutine.
	chunk       Chunk
	done, total int64
	ready       chan struct{}
	err         error

	// Set by a worker. Rows are numbered as in sent, and valid maps a sink's numbers to those.
	sent     Rows
	passed   int64 // rows of a reject file that are for another table
	values   []Value
	valid    []int32
	faults   []fault // by row, and within a row the one that counts first
	failures []int64 // of transformers, by column
	encoded  []byte
	ends     []int // of each valid row in encoded

	// Set by the sink.
	outcomes []Outcome
	refusals map[int]refusal
}

// A fault is one thing wrong with a cell.
type fault struct {
	row, column int // column is -1 where none is at fault
	stage       reject.Stage
	code        reject.Code
	detail      string
}

// A refusal is a sink's reject, for any reason but the mode's.
type refusal struct {
	code           reject.Code
	column, detail string
}

// Load returns the load that the batch is part of.
func (b *Batch) Load() *Load { return &b.plan.load }

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.valid) }

// Row returns the values of a row, in the order of [Load.Columns].
func (b *Batch) Row(i int) []Value { return b.valuesOf(int(b.valid[i])) }

func (b *Batch) valuesOf(row int) []Value {
	width := len(b.plan.load.Columns)
	return b.values[row*width : (row+1)*width : (row+1)*width]
}

// Line returns the line of the file on which a row starts.
func (b *Batch) Line(i int) int64 { return b.sent.lines[b.valid[i]] }

// Position returns how many bytes of the input had been read by the end of the
// batch, and how many it has. A total of 0 is unknown.
func (b *Batch) Position() (done, total int64) { return b.done, b.total }

// Encoded returns what an [Encoder] made of the rows from up to, but not including, to.
func (b *Batch) Encoded(from, to int) []byte { return b.encoded[b.ends[from]:b.ends[to]] }

// Decide gives a row the outcome that the mode has for what the table holds
// under its key, and returns it for the sink to carry out. It replaces any earlier outcome.
func (b *Batch) Decide(i int, match Match) Outcome {
	outcome := b.plan.outcomes[match]
	if outcome == Created {
		// Only now is it known that there is no stored value to keep.
		for _, column := range b.plan.neededToCreate {
			if b.Row(i)[column] == Keep {
				b.Reject(i, reject.MissingFieldValue, b.plan.load.Columns[column].Name, "a value is required in a new row")
				return Rejected
			}
		}
	}
	if b.outcomes[i] == Rejected {
		delete(b.refusals, i)
	}
	b.outcomes[i] = outcome
	return outcome
}

// Reject refuses a row, in place of any earlier outcome. Column is the name in
// the table of the column at fault, or "". Detail should not repeat a cell's value.
func (b *Batch) Reject(i int, code reject.Code, column, detail string) {
	if b.refusals == nil {
		b.refusals = make(map[int]refusal)
	}
	b.outcomes[i] = Rejected
	b.refusals[i] = refusal{code, column, detail}
}

// Outcome returns the outcome that a row has been given so far.
func (b *Batch) Outcome(i int) Outcome { return b.outcomes[i] }

func (b *Batch) reset() {
	b.sent.reset(b.plan.sentWidth)
	b.passed = 0
	b.valid = b.valid[:0]
	b.faults = b.faults[:0]
	b.encoded = b.encoded[:0]
	b.ends = append(b.ends[:0], 0)
	b.failures = zeroed(b.failures, len(b.plan.load.Columns))
	clear(b.refusals)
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
