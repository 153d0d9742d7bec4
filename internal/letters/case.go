package letters

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// A Case writes text in lower or upper case. It belongs to one goroutine.
type Case struct {
	// first is the first of the 26 ASCII letters that change.
	first  byte
	mapper Mapper
}

// Lower returns lower case.
func Lower() Case {
	return Case{'A', Mapper{Rule: func(dst []byte, r rune) []byte { return utf8.AppendRune(dst, unicode.ToLower(r)) }}}
}

// Upper returns upper case, in which ß is SS.
func Upper() Case { return Case{'a', Mapper{Rule: appendUpper}} }

// Append appends s in the case.
func (c *Case) Append(dst []byte, s string) []byte {
	n := len(s)
	start := len(dst)
	dst = slices.Grow(dst, n)[:start+n]
	out := dst[start:]
	first := c.first
	var all uint64
	flip := func(word uint64) uint64 {
		all |= word
		return word ^ swar.Between(word, first, first+25)>>2
	}
	switch {
	case n > 16:
		for i := 0; i < n-16; i += 16 {
			binary.LittleEndian.PutUint64(out[i:], flip(swar.Load(s, i)))
			binary.LittleEndian.PutUint64(out[i+8:], flip(swar.Load(s, i+8)))
		}
		binary.LittleEndian.PutUint64(out[n-16:], flip(swar.Load(s, n-16)))
		binary.LittleEndian.PutUint64(out[n-8:], flip(swar.Load(s, n-8)))
	case n >= 4:
		d := swar.Stride(n)
		head := flip(swar.Load4(s, 0) | swar.Load4(s, d)<<32)
		tail := flip(swar.Load4(s, n-4-d) | swar.Load4(s, n-4)<<32)
		binary.LittleEndian.PutUint32(out, uint32(head))
		binary.LittleEndian.PutUint32(out[d:], uint32(head>>32))
		binary.LittleEndian.PutUint32(out[n-4-d:], uint32(tail))
		binary.LittleEndian.PutUint32(out[n-4:], uint32(tail>>32))
	case n > 0:
		word := flip(uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16)
		out[0] = byte(word)
		out[n/2] = byte(word >> 8)
		out[n-1] = byte(word >> 16)
	}
	if all&swar.High == 0 {
		return dst
	}
	if first == 'A' {
		return c.appendLower(dst[:start], s, 0, n)
	}
	return c.mapper.Append(dst[:start], s)
}

// appendLower appends s[from:to]. The rest of s decides whether a sigma ends its word.
func (c *Case) appendLower(dst []byte, s string, from, to int) []byte {
	const sigma = "Σ"
	for {
		i := strings.Index(s[from:to], sigma)
		if i < 0 {
			return c.mapper.Append(dst, s[from:to])
		}
		dst = c.mapper.Append(dst, s[from:from+i])
		before, _ := utf8.DecodeLastRuneInString(s[:from+i])
		from += i + len(sigma)
		if after, _ := utf8.DecodeRuneInString(s[from:]); IsLetter(before) && !IsLetter(after) {
			dst = append(dst, "ς"...)
		} else {
			dst = append(dst, "σ"...)
		}
	}
}

// IsLetter reports whether r is a letter, or a mark that combines with one.
func IsLetter(r rune) bool {
	// Most letters of the commonest scripts, which would each take a search.
	if (r >= 0xf8 && r <= 0x2af) || (r >= 0x3a3 && r <= 0x3f5) || (r >= 0x400 && r <= 0x481) || (r >= 0x620 && r <= 0x65f) ||
		(r >= 0x3041 && r <= 0x3096) || (r >= 0x30a1 && r <= 0x30fa) || (r >= 0x4e00 && r <= 0x9fff) || (r >= 0xac00 && r <= 0xd7a3) {
		return true
	}
	return unicode.IsLetter(r) || (r >= 0x300 && unicode.IsMark(r))
}

// Fold appends the same bytes for characters that differ only in case. It is a [Mapper]'s rule.
func Fold(dst []byte, r rune) []byte {
	if r = unicode.ToLower(unicode.ToUpper(r)); r == 'ß' {
		return append(dst, "ss"...)
	}
	return utf8.AppendRune(dst, r)
}
