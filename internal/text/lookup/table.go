// Package lookup finds the value of a short text faster than a map does.
package lookup

import (
	"math/bits"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

const (
	// shortest and longest are the lengths of text that a fingerprint holds whole.
	shortest, longest = 1, 16
	// Slots are kept so empty that nearly every search ends at its first one,
	// which the processor then predicts. Past mostShort keys they would outgrow its cache.
	slotsPerKey = 8
	mostShort   = 2048
)

// A Table maps text to values. The zero value is empty. Once it is filled, any
// number of goroutines may read it.
type Table[V any] struct {
	// slots has positions in entries, from 1.
	slots   []uint16
	entries []entry[V]
	others  map[string]V
}

type entry[V any] struct {
	key   fingerprint
	value V
}

// Two fingerprints are equal only if their texts are.
type fingerprint struct{ head, tail, rest uint64 }

func fingerprintOf(s string) fingerprint {
	rest := uint64(s[0]) | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])<<16 | uint64(len(s))<<24
	// An index, since a branch on the length would be mispredicted.
	s = [2]string{"none", s}[uint(3-len(s))>>(bits.UintSize-1)]
	n := len(s)
	d := swar.Stride(len(s))
	return fingerprint{swar.Load4(s, 0) | swar.Load4(s, d)<<32, swar.Load4(s, n-4-d) | swar.Load4(s, n-4)<<32, rest}
}

func (f fingerprint) hash() int {
	high, low := bits.Mul64(f.head^0xa0761d6478bd642f, (f.tail+f.rest)^0xe7037ed1a0b428db)
	return int((high ^ low) >> 24)
}

func isShort(key string) bool { return len(key) >= shortest && len(key) <= longest }

// Len returns the number of keys.
func (t *Table[V]) Len() int { return len(t.entries) + len(t.others) }

// Get returns the value of a key, and whether it has one.
func (t *Table[V]) Get(key string) (value V, found bool) {
	if isShort(key) && len(t.slots) > 0 {
		f := fingerprintOf(key)
		mask := len(t.slots) - 1
		for i := f.hash(); t.slots[i&mask] != 0; i++ {
			e := &t.entries[t.slots[i&mask]-1]
			if (e.key.head^f.head)|(e.key.tail^f.tail)|(e.key.rest^f.rest) == 0 {
				return e.value, true
			}
		}
		if len(t.entries) < mostShort {
			return value, false
		}
	}
	value, found = t.others[key]
	return value, found
}

// Add gives a value to a key that has none yet.
func (t *Table[V]) Add(key string, value V) {
	if !isShort(key) || len(t.entries) == mostShort {
		if t.others == nil {
			t.others = make(map[string]V)
		}
		t.others[key] = value
		return
	}
	from := len(t.entries)
	t.entries = append(t.entries, entry[V]{fingerprintOf(key), value})
	if len(t.entries)*slotsPerKey > len(t.slots) {
		t.slots = make([]uint16, max(256, 2*len(t.slots)))
		from = 0
	}
	mask := len(t.slots) - 1
	for position := from; position < len(t.entries); position++ {
		i := t.entries[position].key.hash()
		for t.slots[i&mask] != 0 {
			i++
		}
		t.slots[i&mask] = uint16(position + 1)
	}
}
