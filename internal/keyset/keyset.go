// Package keyset remembers which keys a load has seen, in bounded memory.
package keyset

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"
)

const (
	firstSlots = 1 << 8
	// maxSlots take 32 MiB, and hold 1.5 million keys.
	maxSlots = 1 << 21
)

// A digest stands for a key. At 127 bits, with seeds that differ from run to run, no two keys share one.
type digest struct{ high, low uint64 }

func (d digest) compare(other digest) int {
	return cmp.Or(cmp.Compare(d.high, other.high), cmp.Compare(d.low, other.low))
}

func (d digest) isFree() bool { return d.low == 0 }

// digests are sorted by package sort, which every program has. One more copy of slices.SortFunc would add 20 KB to it.
type digests []digest

func (d digests) Len() int           { return len(d) }
func (d digests) Less(i, j int) bool { return d[i].compare(d[j]) < 0 }
func (d digests) Swap(i, j int)      { d[i], d[j] = d[j], d[i] }

// A Set holds keys in memory up to a limit, and beyond it in a temporary file.
// The zero value is empty. A Set belongs to one goroutine, and must be closed.
type Set struct {
	seeds [2]maphash.Seed
	// slots is a hash table with open addressing.
	slots []digest
	used  int
	// slotLimit replaces maxSlots in tests.
	slotLimit int
	spilled   sortedFile
}

// Add puts a key in the set.
func (s *Set) Add(key string) error {
	if s.used*4 >= len(s.slots)*3 {
		if err := s.makeRoom(); err != nil {
			return err
		}
	}
	d := s.digest(key)
	if slot := s.slot(d); slot.isFree() {
		*slot = d
		s.used++
	}
	return nil
}

// Has reports whether a key was added.
func (s *Set) Has(key string) (bool, error) {
	if s.slots == nil {
		return false, nil
	}
	d := s.digest(key)
	if !s.slot(d).isFree() {
		return true, nil
	}
	return s.spilled.has(d)
}

// Close empties the set and removes its file.
func (s *Set) Close() error {
	err := s.spilled.content.Close()
	*s = Set{}
	return err
}

func (s *Set) digest(key string) digest {
	return digest{maphash.String(s.seeds[0], key), maphash.String(s.seeds[1], key) | 1}
}

// slot returns the slot that holds d, or else the free one where it belongs.
func (s *Set) slot(d digest) *digest {
	mask := uint64(len(s.slots) - 1)
	for i := d.high & mask; ; i = (i + 1) & mask {
		if slot := &s.slots[i]; slot.isFree() || *slot == d {
			return slot
		}
	}
}

func (s *Set) makeRoom() error {
	if s.slots == nil {
		s.seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
		s.slots = make([]digest, firstSlots)
		return nil
	}
	held := slices.DeleteFunc(s.slots, digest.isFree)
	if len(s.slots) < cmp.Or(s.slotLimit, maxSlots) {
		s.slots = make([]digest, 2*len(s.slots))
		for _, d := range held {
			*s.slot(d) = d
		}
		return nil
	}
	sort.Sort(digests(held))
	err := s.spilled.merge(held)
	clear(s.slots)
	s.used = 0
	return err
}
