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
	for {
		if dst, s = m.appendKnown(dst, s); s == "" {
			return dst
		}
		r, size := utf8.DecodeRuneInString(s)
		dst = m.learn(slices.Grow(dst, len(s)+16), r)
		s = s[size:]
	}
}

// appendKnown stops at a new character, or for want of room. It makes no call,
// so that its variables stay in registers.
func (m *Mapper) appendKnown(dst []byte, s string) (_ []byte, rest string) {
	pages := m.pages
	n := len(dst)
	i := 0
	dst = dst[:cap(dst)]
	for i < len(s) && n+8 <= len(dst) {
		r := uint(s[i])
		size := 1
		switch {
		case r < utf8.RuneSelf:
		case r < 0xe0 && i+1 < len(s):
			r = r&0x1f<<6 | uint(s[i+1]&0x3f)
			size = 2
		case r < 0xf0 && i+2 < len(s):
			r = r&0xf<<12 | uint(s[i+1]&0x3f)<<6 | uint(s[i+2]&0x3f)
			size = 3
		case i+3 < len(s):
			r = r&7<<18 | uint(s[i+1]&0x3f)<<12 | uint(s[i+2]&0x3f)<<6 | uint(s[i+3]&0x3f)
			size = 4
		default:
			r = remembered
		}
		if r >= remembered || pages[r>>pageBits] == nil {
			break
		}
		known := pages[r>>pageBits][uint8(r)]
		if known == 0 {
			break
		}
		binary.LittleEndian.PutUint64(dst[n:n+8], known)
		n += int(known>>56) - 1
		i += size
	}
	return dst[:n], s[i:]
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
