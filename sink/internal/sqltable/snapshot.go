package sqltable

import (
	"hash/maphash"
	"math/bits"
	"unsafe"

	"modernc.org/memory"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	// fewRows is too few to repay a pass over the table.
	fewRows = 10_000
	// scansPerLookup is about how many rows a pass reads in the time that finding one takes.
	scansPerLookup = 3
	// maxRows holds a snapshot to about 100 MB. Any further rows are looked up.
	maxRows = 7_000_000
)

// A Snapshot remembers stored rows by their hashes, so that a file which mostly
// repeats the table costs one pass over it in place of a look-up a row.
//
// Its only verdict is that a row is unchanged; of any other it gives a hint. To be
// wrong, a changed row would have to share a 64-bit hash with the one that it
// replaces, under a seed that is random and never leaves the process.
//
// It is of use only where equal keys have equal bytes, and writing one row changes no other.
type Snapshot struct {
	// memory is outside Go's heap, which would grow to twice the snapshot's size before it was collected.
	memory memory.Allocator
	seed   maphash.Seed
	slots  []slot
	room   int64
	// seen counts the load's rows, and tooFew is how many were expected when the table last proved too large.
	seen, tooFew int64
	others       []int
	hints        []Hint
	// probes are rows that have been hashed. Their slots are fetched together, since each is a wait for memory.
	probes  []probe
	touched uint32
}

// A probe is a row's entry, and where the search for it starts.
type probe struct {
	at   int
	want slot
}

const probesAtOnce = 64

// A slot is free while its tag is 0. It is made of 32-bit words so as to take 12 bytes.
type slot struct {
	tag uint32
	row [2]uint32
}

// spent is the row of a key that the load has come to.
var spent [2]uint32

// A Hint is what a snapshot makes of a row that is not unchanged. A key may share
// its tag, or another writer may have come since: whoever acts on one must notice if it is wrong.
type Hint uint8

// The hints.
const (
	Unknown Hint = iota
	New          // no row had the key
	Changed      // a row had the key, and other bytes
)

// Due is told of each batch that was looked up, with how many of its rows were
// unchanged. It reports whether the caller should now [Snapshot.Add] every stored row.
// Count tells about how many there are, and may stop at most.
func (s *Snapshot) Due(b *etl.Batch, unchanged int, count func(most int64) (int64, error)) (bool, error) {
	s.seen += int64(b.Len())
	if s.slots != nil || unchanged*2 < b.Len() {
		return false, nil
	}
	// An input of unknown size is taken to be half read.
	expected := s.seen
	if done, total := b.Position(); done > 0 && total > 0 {
		expected = int64(float64(s.seen) * float64(total-done) / float64(done))
	}
	if expected < max(fewRows, 2*s.tooFew) {
		return false, nil
	}
	stored, err := count(expected * scansPerLookup)
	if err != nil || stored >= expected*scansPerLookup {
		s.tooFew = expected
		return false, err
	}
	s.seed = maphash.MakeSeed()
	s.room = min(stored+stored/5, maxRows)
	n := int(s.room + s.room/5 + 1)
	block, err := s.memory.UnsafeCalloc(n * int(unsafe.Sizeof(slot{})))
	if err != nil {
		return false, err
	}
	s.slots = unsafe.Slice((*slot)(block), n)
	return true, nil
}

// Size returns the bytes that the snapshot takes.
func (s *Snapshot) Size() int { return len(s.slots) * int(unsafe.Sizeof(slot{})) }

// Close frees the snapshot.
func (s *Snapshot) Close() {
	s.slots = nil
	_ = s.memory.Close() // it fails only for memory that is not mapped
}

func (s *Snapshot) hash(row []byte, keyLength int) {
	key := maphash.Bytes(s.seed, row[:keyLength])
	all := maphash.Bytes(s.seed, row)
	place, _ := bits.Mul64(key, uint64(len(s.slots)))
	s.probes = append(s.probes, probe{int(place), slot{uint32(key) | 1, [2]uint32{uint32(all), uint32(all >> 32)}}})
}

// fetch returns the probes and forgets them. Read in a tight loop, their slots come from memory side by side.
func (s *Snapshot) fetch() []probe {
	probes := s.probes
	for i := range probes {
		s.touched |= s.slots[probes[i].at].tag
	}
	s.probes = probes[:0]
	return probes
}

func (s *Snapshot) next(at int) int {
	at++
	if at == len(s.slots) {
		return 0
	}
	return at
}

// Add remembers a stored row, which starts with its key. It reports whether there is room for more.
func (s *Snapshot) Add(row []byte, keyLength int) bool {
	if s.room == 0 {
		return false
	}
	s.hash(row, keyLength)
	if len(s.probes) == probesAtOnce {
		s.store()
	}
	s.room--
	return true
}

func (s *Snapshot) store() {
	for _, p := range s.fetch() {
		for s.slots[p.at].tag != 0 {
			p.at = s.next(p.at)
		}
		s.slots[p.at] = p.want
	}
}

// Sift gives their outcome to the rows that the table holds exactly, and returns
// the numbers of the others and their hints, until the next call.
// Row returns a row as [Snapshot.Add] takes it.
func (s *Snapshot) Sift(b *etl.Batch, row func(i int) (row []byte, keyLength int)) ([]int, []Hint) {
	s.others = s.others[:0]
	s.hints = s.hints[:0]
	if s.slots == nil {
		for i := range b.Len() {
			s.others = append(s.others, i)
			s.hints = append(s.hints, Unknown)
		}
		return s.others, s.hints
	}
	s.store()
	for from := 0; from < b.Len(); from += probesAtOnce {
		for i := from; i < min(from+probesAtOnce, b.Len()); i++ {
			s.hash(row(i))
		}
		for i, p := range s.fetch() {
			if unchanged, hint := s.take(p.at, p.want); unchanged {
				b.Decide(from+i, etl.Same)
			} else {
				s.others = append(s.others, from+i)
				s.hints = append(s.hints, hint)
			}
		}
	}
	return s.others, s.hints
}

// take says what is known of a row's key. Unless the row is unchanged, the load is about to write it, and nothing more is.
func (s *Snapshot) take(at int, want slot) (unchanged bool, hint Hint) {
	seen := false
	for ; s.slots[at].tag != 0; at = s.next(at) {
		found := &s.slots[at]
		if found.tag != want.tag {
			continue
		}
		if found.row != spent && found.row == want.row {
			return true, Unknown
		}
		hint = Unknown
		if !seen && found.row != spent {
			hint = Changed
		}
		found.row = spent
		seen = true
	}
	if !seen && s.room > 0 {
		s.slots[at].tag = want.tag
		hint = New
		s.room--
	}
	return false, hint
}
