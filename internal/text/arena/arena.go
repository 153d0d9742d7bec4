// Package arena makes many small strings out of few allocations.
package arena

import "unsafe"

const (
	firstBlock = 1 << 10
	maxBlock   = 64 << 10
	maxRewound = 4 << 20
	minFree    = 128
)

// An Arena hands out immutable strings that share blocks of memory. A string stays
// valid for as long as anyone holds it, unless [Arena.Rewind] takes it back.
// The zero value is ready to use. An Arena belongs to one goroutine.
type Arena struct {
	block []byte
	used  int
	// kept is how much of the block Rewind leaves alone.
	kept int
	// spilled counts the bytes that Rewind would take back in earlier blocks.
	spilled int
}

// Buffer returns an empty slice to append to and then pass to [Arena.String].
// It expires at the next call of either method.
func (a *Arena) Buffer() []byte {
	if len(a.block)-a.used < minFree {
		a.grow(0)
	}
	return a.block[a.used:a.used]
}

// String returns the bytes as a string, with no copy if they still lie where
// [Arena.Buffer] put them.
func (a *Arena) String(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	if a.used == len(a.block) || &b[0] != &a.block[a.used] {
		a.place(b)
	}
	s := unsafe.String(&a.block[a.used], len(b))
	a.used += len(b)
	return s
}

// Keep puts the strings made so far out of the reach of [Arena.Rewind].
func (a *Arena) Keep() {
	a.kept = a.used
	a.spilled = 0
}

// Rewind takes back the strings made since the last [Arena.Keep], which nothing may hold.
// If they did not fit one block, the next has room for them all.
func (a *Arena) Rewind() {
	if made := a.spilled + a.used; a.spilled > 0 && made < maxRewound {
		a.grow(made + made/4)
	}
	a.used = a.kept
	a.spilled = 0
}

func (a *Arena) place(b []byte) {
	if len(a.block)-a.used < len(b) {
		a.grow(len(b))
	}
	copy(a.block[a.used:], b)
}

// grow starts small, so that a load of ten rows does not pay for a full block.
func (a *Arena) grow(need int) {
	a.block = make([]byte, max(need, firstBlock, min(4*len(a.block), maxBlock)))
	a.spilled += a.used - a.kept
	a.used = 0
	a.kept = 0
}
