package sqlsink

import (
	"context"
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"modernc.org/memory"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

const (
	// fewRows is too few to repay a pass over the table.
	fewRows = 10_000
	// scansPerLookup is about how many rows a pass reads in the time that finding one takes.
	scansPerLookup = 3
	// maxSnapshotRows holds a snapshot to about 100 MB. Any further rows are looked up.
	maxSnapshotRows = 7_000_000
	probesAtOnce    = 64
	// worthAGoroutine is how many rows take longer to sift than handing them to another goroutine does.
	worthAGoroutine = 1000
)

// A Hint is what a snapshot knows of a row. Only [Same] is certain: keys may share a hash, or
// another writer may have come since, so whoever acts on another must notice if it is wrong.
type Hint uint8

// The hints.
const (
	Unknown Hint = iota
	New          // no row had the key
	Changed      // a row had the key, and other cells
	Same         // a row had the very cells
)

// A snapshot remembers stored rows by their hashes, so that a file which mostly
// repeats the table costs one pass over it in place of a look-up a row.
//
// To be taken for the same, a changed row would have to share a 64-bit hash with
// the one that it replaces, under a seed that is random and never leaves the process.
type snapshot struct {
	// memory is outside Go's heap, which would grow to twice the snapshot's size before it was collected.
	memory memory.Allocator
	// A row may be all key, so it takes two seeds for a slot to have the bits of two hashes.
	keySeed, rowSeed maphash.Seed
	slots            []slot
	room             int64
	// once says that a stored row is the same as only one row of the file.
	once bool
	// hints are those of the batch that is being written. Ahead has those of the next, if they were worked out meanwhile.
	hints []Hint
	ahead struct {
		batch *etl.Batch
		line  int64
		hints []Hint
	}
	// probes are rows that have been hashed. Their slots are fetched together, since each is a wait for memory.
	probes  []probe
	touched uint32
}

// A slot is made of 32-bit words so as to take 12 bytes.
type slot struct {
	// tag has bits of the key's hash, above the slot's flags.
	tag uint32
	row [2]uint32
}

// The flags of a slot.
const (
	used    = 1 << iota
	matched // a row of the file was the same
	stale   // a row of the file may have changed it
	flags   = used | matched | stale
)

// A probe is a row's slot as it would be, and where the search for it starts.
type probe struct {
	at   int
	want slot
}

// canTellRows reports whether equal rows have equal cells, and writing one row changes no other.
func (l *Load) canTellRows() bool {
	isOpaque := func(c *Column) bool { return c.Opaque }
	return l.ExactKey && !l.HasSideEffects && !slices.ContainsFunc(l.Columns, isOpaque)
}

// canSnapshot reports whether a snapshot can show which rows are unchanged.
func (l *Load) canSnapshot() bool {
	knowsAll := !l.Spec.MustResolve || l.Compared == len(l.Columns)
	return l.canTellRows() && knowsAll && !l.Spec.Operations.Deletes()
}

// considerSnapshot takes the snapshot before a batch, if the file seems mostly to repeat the table and enough rows are still to come.
func (x *tx) considerSnapshot(ctx context.Context, b *etl.Batch) (err error) {
	s := &x.snapshot
	if s.slots != nil || x.load.Spec.Sync || !x.load.Spec.Operations.Updates() || !x.load.canSnapshot() {
		return nil
	}
	if !x.expectsMany() {
		return nil
	}
	if isFirst := x.load.written == int64(b.Len()); isFirst {
		if x.repeats, err = x.mostlyRepeats(ctx, b); err != nil {
			return err
		}
	}
	if !x.repeats {
		return nil
	}
	stored, worthIt, err := x.isWorthAPass(ctx, scansPerLookup)
	if !worthIt {
		return err
	}
	if err := s.allocate(stored, x.load); err != nil {
		return err
	}
	return x.scan(ctx, x.load.Compared, func(row []byte) { s.add(row, x.load.Keys) })
}

// expectsMany reports whether so many rows are still to come that a pass over the table may pay.
func (x *tx) expectsMany() bool { return x.load.rowsToCome >= max(fewRows, 2*x.tooFew) }

// isWorthAPass reports whether a pass over the table costs less than finding the rows to come, and about how many rows it has.
func (x *tx) isWorthAPass(ctx context.Context, scansPerRow int64) (stored int64, worthIt bool, err error) {
	most := x.load.rowsToCome * scansPerRow
	stored, err = x.estimate(ctx, most)
	if err != nil || stored >= most {
		x.tooFew = x.load.rowsToCome
		return 0, false, err
	}
	return stored, true, nil
}

// outcomes counts the rows of a batch that have an outcome.
func outcomes(b *etl.Batch, outcome etl.Outcome) (n int) {
	for i := range b.Len() {
		if b.Outcome(i) == outcome {
			n++
		}
	}
	return n
}

// estimate returns about how many rows are in scope, and may stop counting at most.
func (x *tx) estimate(ctx context.Context, most int64) (int64, error) {
	if estimator, ok := x.table.(Estimator); ok && len(x.load.Spec.Scope) == 0 {
		// A table that seems too large may be mostly dead rows.
		if n, err := estimator.Estimate(ctx); err != nil || (n > 0 && n < most) {
			return n, err
		}
	}
	return count(ctx, x.session, x.load.Schema.ID.SQL(), x.load.scope, most)
}

// scan passes over the leading columns of the rows in scope that the key's index has.
func (x *tx) scan(ctx context.Context, columns int, row func([]byte)) error {
	rows := x.load.scope.and(x.load.Key.Predicate)
	query := "SELECT " + Selected(x.load.Columns[:columns]) + " FROM " + x.load.Schema.ID.SQL() + rows.where()
	_, err := x.session.Run(ctx, Statement{SQL: query, Args: rows.args, Row: row, Results: x.load.Columns[:columns]})
	return err
}

// allocate makes room for about so many rows of a load.
func (s *snapshot) allocate(rows int64, load *Load) error {
	s.keySeed = maphash.MakeSeed()
	s.rowSeed = maphash.MakeSeed()
	s.room = min(rows+rows/5, maxSnapshotRows)
	n := int(s.room + s.room/5 + 1)
	load.SnapshotSize = n * int(unsafe.Sizeof(slot{}))
	block, err := s.memory.UnsafeCalloc(load.SnapshotSize)
	if err == nil {
		s.slots = unsafe.Slice((*slot)(block), n)
	}
	return err
}

func (s *snapshot) close() {
	s.slots = nil
	_ = s.memory.Close() // it fails only for memory that is not mapped
}

func (s *snapshot) probe(key []byte, rowHash uint64) probe {
	keyHash := maphash.Bytes(s.keySeed, key)
	at, _ := bits.Mul64(keyHash, uint64(len(s.slots)))
	return probe{int(at), slot{uint32(keyHash)&^flags | used, [2]uint32{uint32(rowHash), uint32(rowHash >> 32)}}}
}

func (s *snapshot) hash(row []byte) uint64 { return maphash.Bytes(s.rowSeed, row) }

// fetch returns the probes and forgets them. Read in a tight loop, their slots come from memory side by side.
func (s *snapshot) fetch() []probe {
	probes := s.probes
	for i := range probes {
		s.touched |= s.slots[probes[i].at].tag
	}
	s.probes = probes[:0]
	return probes
}

func (s *snapshot) next(at int) int {
	if at+1 == len(s.slots) {
		return 0
	}
	return at + 1
}

// add remembers a stored row if there is room, and returns its hash.
func (s *snapshot) add(row []byte, keys int) uint64 {
	if s.room == 0 {
		return 0
	}
	rowHash := s.hash(row)
	s.probes = append(s.probes, s.probe(row[:cell.Length(row, keys)], rowHash))
	if len(s.probes) == probesAtOnce {
		s.store()
	}
	s.room--
	return rowHash
}

func (s *snapshot) store() {
	for _, p := range s.fetch() {
		for s.slots[p.at].tag != 0 {
			p.at = s.next(p.at)
		}
		s.slots[p.at] = p.want
	}
}

// sift returns a hint for each row of a batch, until its next call.
func (s *snapshot) sift(b *etl.Batch, load *Load) []Hint {
	switch {
	case s.slots == nil:
		s.hints = append(s.hints[:0], make([]Hint, b.Len())...)
	case s.ahead.batch == b && b.Len() > 0 && s.ahead.line == b.Line(0):
		s.hints = append(s.hints[:0], s.ahead.hints...)
	default:
		s.hints = s.appendHints(s.hints[:0], b, load)
	}
	s.ahead.batch = nil
	return s.hints
}

// siftAhead works on the batch after b while b is written, since no hint depends on how that goes.
// The snapshot must be left alone until wait has returned.
func (s *snapshot) siftAhead(b *etl.Batch, load *Load) (wait func()) {
	next := b.Next()
	if next == nil || s.slots == nil || next.Len() < worthAGoroutine {
		return func() {}
	}
	s.ahead.batch = next
	s.ahead.line = next.Line(0)
	var sifting sync.WaitGroup
	sifting.Go(func() { s.ahead.hints = s.appendHints(s.ahead.hints[:0], next, load) })
	return sifting.Wait
}

func (s *snapshot) appendHints(hints []Hint, b *etl.Batch, load *Load) []Hint {
	s.store()
	for from := 0; from < b.Len(); from += probesAtOnce {
		for i := from; i < min(from+probesAtOnce, b.Len()); i++ {
			row := load.prefix(Cells(b, i), load.Compared)
			s.probes = append(s.probes, s.probe(row[:cell.Length(row, load.Keys)], s.hash(row)))
		}
		for _, p := range s.fetch() {
			hints = append(hints, s.take(p))
		}
	}
	return hints
}

// take says what is known of a row. Unless it is the same, the load may now write it, and nothing more is known of its key.
func (s *snapshot) take(p probe) Hint {
	spent := uint32(stale)
	if s.once {
		spent |= matched
	}
	hint := New
	for ; s.slots[p.at].tag != 0; p.at = s.next(p.at) {
		found := &s.slots[p.at]
		switch {
		case (found.tag^p.want.tag)&^flags != 0:
			continue
		case found.tag&spent == 0 && found.row == p.want.row:
			found.tag |= matched
			return Same
		case found.tag&spent == 0 && hint == New:
			hint = Changed
		default:
			hint = Unknown
		}
		found.tag |= stale
	}
	if hint != New {
		return hint
	}
	if s.room == 0 {
		return Unknown
	}
	s.slots[p.at].tag = p.want.tag | stale
	s.room--
	return New
}
