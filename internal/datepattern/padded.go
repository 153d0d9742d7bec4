package datepattern

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/swar"
)

// padded is the commonest form of a pattern of numbers, in which each has all its
// digits and so a known place. Such a text is checked eight bytes at a time.
type padded struct {
	length int
	words  []word
	// at has the place of each field, or -1.
	at           [fraction + 1]int
	longYear     bool
	fractionSize int
}

// In a word of the text, each byte XOR that of want, plus that of slack, must stay below 0x80.
type word struct {
	at          int
	want, slack uint64
}

func (p *Pattern) pad() *padded {
	f := &padded{longYear: !p.shortYear}
	for i := range f.at {
		f.at[i] = -1
	}
	var want, slack string
	for _, e := range p.elements {
		switch {
		case e.field == literal && !strings.ContainsAny(e.text, "0123456789"):
			want, slack = want+e.text, slack+strings.Repeat("\x7f", len(e.text))
		case e.most == 0:
			return nil
		default:
			if f.at[e.field] = len(want); e.field == fraction {
				f.fractionSize = e.usual
			}
			want, slack = want+strings.Repeat("0", e.usual), slack+strings.Repeat("\x76", e.usual)
		}
	}
	if f.length = len(want); f.length < 8 {
		return nil
	}
	for i := 0; i < f.length; i += 8 {
		at := min(i, f.length-8)
		f.words = append(f.words, word{at, swar.Load(want, at), swar.Load(slack, at)})
	}
	return f
}

func (f *padded) read(r *reading, s string) bool {
	if len(s) != f.length {
		return false
	}
	var wrong uint64
	for _, w := range f.words {
		differs := swar.Load(s, w.at) ^ w.want
		wrong |= differs | (differs + w.slack)
	}
	if wrong&swar.High != 0 {
		return false
	}
	two := func(at int) int { return int(s[at+1]&0xf) + int(s[at]&0xf)*10 }
	// A pattern that has a field has all the larger ones.
	for i := year; i < fraction && f.at[i] >= 0; i++ {
		r.values[i] = two(f.at[i])
	}
	if f.longYear {
		r.values[year] = r.values[year]*100 + two(f.at[year]+2)
	}
	if at := f.at[fraction]; at >= 0 {
		r.fraction = s[at : at+f.fractionSize]
	}
	return true
}
