// Package swar treats a 64-bit word as eight bytes of text.
//
// Cells are short and of every length, so a loop over their bytes costs more in
// the branch that ends it, which no processor can predict, than in its work.
package swar

// Ones has 1 in each byte, and High each byte's top bit.
const (
	Ones = 0x0101010101010101
	High = 0x8080808080808080
)

// Load returns the eight bytes at i, the first one lowest.
func Load(s string, i int) uint64 {
	s = s[i : i+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// Load4 returns the four bytes at i, the first one lowest.
func Load4(s string, i int) uint64 {
	s = s[i : i+4]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

// Stride returns the d for which four bytes at each of 0, d, n-4-d and n-4
// cover a text of n bytes, where n is from 4 to 16.
func Stride(n int) int { return n >> 3 << 2 }

// Between returns the top bit of each byte that is from lo to hi, both ASCII.
func Between(word uint64, lo, hi byte) uint64 {
	low := word &^ High
	return (low + (0x80-uint64(lo))*Ones) &^ (low + (0x7f-uint64(hi))*Ones) &^ word & High
}

// IsASCII reports whether every byte is below 0x80.
func IsASCII(s string) bool { return isASCIIFrom(s, 0) }

// IsASCIIText reports whether every byte is from 1 to 0x7f.
func IsASCIIText(s string) bool { return isASCIIFrom(s, Ones) }

// isASCIIFrom takes a word that has the lowest byte allowed in each place.
func isASCIIFrom(s string, lowest uint64) bool {
	var all uint64
	add := func(word uint64) { all |= word | (word - lowest) }
	switch n := len(s); {
	case n > 16:
		for i := 0; i < n-16; i += 16 {
			add(Load(s, i))
			add(Load(s, i+8))
		}
		add(Load(s, n-16))
		add(Load(s, n-8))
	case n >= 4:
		d := Stride(n)
		add(Load4(s, 0) | Load4(s, d)<<32)
		add(Load4(s, n-4-d) | Load4(s, n-4)<<32)
	case n > 0:
		add(uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16 | Ones&^0xffffff)
	}
	return all&High == 0
}
