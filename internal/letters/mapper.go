// Package letters changes the case and accents of valid UTF-8, without allocating.
package letters

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

const (
	pageBits = 8
	// remembered covers every script in common use, and emoji.
	remembered = 0x20000
)

// A Mapper replaces each character by what a rule gives for it, asking the rule
// only once. It belongs to one goroutine.
type Mapper struct {
	// Rule appends what a character becomes, which may be nothing.
	Rule func(dst []byte, r rune) []byte

	// pages has replacements of up to seven bytes, with their length plus one in the top byte.
	pages *[remembered >> pageBits]*[1 << pageBits]uint64
}

// Append appends the replacements of the characters of s.
func (m *Mapper) Append(dst []byte, s string) []byte {
	if m.pages == nil {
		m.pages = new([remembered >> pageBits]*[1 << pageBits]uint64)
	}
	for i := 0; i < len(s); {
		r, size := rune(s[i]), 1
		if r >= utf8.RuneSelf {
			if r < 0xe0 && i+1 < len(s) {
				r, size = r&0x1f<<6|rune(s[i+1]&0x3f), 2
			} else {
				r, size = utf8.DecodeRuneInString(s[i:])
			}
		}
		i += size
		if page := m.pages[r%remembered>>pageBits]; page != nil && r < remembered && cap(dst)-len(dst) >= 8 {
			if known := page[uint8(r)]; known != 0 {
				binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], known)
				dst = dst[:len(dst)+int(known>>56)-1]
				continue
			}
		}
		dst = m.learn(slices.Grow(dst, len(s)-i+16), r)
	}
	return dst
}

func (m *Mapper) learn(dst []byte, r rune) []byte {
	start := len(dst)
	dst = m.Rule(dst, r)
	if r < remembered && len(dst)-start < 8 {
		page := &m.pages[r>>pageBits]
		if *page == nil {
			*page = new([1 << pageBits]uint64)
		}
		word := [8]byte{7: byte(len(dst) - start + 1)}
		copy(word[:], dst[start:])
		(*page)[uint8(r)] = binary.LittleEndian.Uint64(word[:])
	}
	return dst
}
