package datepattern

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// padded is the commonest form of a pattern of numbers, in which each has all its
// digits and so a known place. Such a text is checked eight bytes at a time.
type padded struct {
	length int
	words  []word
	// at has the place of each field, or -1.
	at [fraction]int
}

// In a word of the text, each byte XOR that of want, plus that of slack, must stay below 0x80.
type word struct {
	at          int
	want, slack uint64
}

func (p *layout) pad() *padded {
	if p.shortYear || !p.has[day] || p.has[fraction] || p.has[hour] != p.has[minute] {
		return nil
	}
	f := new(padded)
	for i := range f.at {
		f.at[i] = -1
	}
	var want, slack string
	for _, e := range p.elements {
		switch {
		case e.field == literal && !strings.ContainsAny(e.text, "0123456789"):
			want += e.text
			slack += strings.Repeat("\x7f", len(e.text))
		case e.most == 0:
			return nil
		default:
			f.at[e.field] = len(want)
			want += strings.Repeat("0", e.usual)
			slack += strings.Repeat("\x76", e.usual)
		}
	}
	f.length = len(want) // At least the eight digits of a date.
	for i := 0; i < f.length; i += 8 {
		at := min(i, f.length-8)
		f.words = append(f.words, word{at, swar.Load(want, at), swar.Load(slack, at)})
	}
	return f
}

// fits reports whether a text has the form, whether or not it is a real date.
func (f *padded) fits(s string) bool {
	if len(s) != f.length {
		return false
	}
	var wrong uint64
	for _, w := range f.words {
		differs := swar.Load(s, w.at) ^ w.want
		wrong |= differs | (differs + w.slack)
	}
	return wrong&swar.High == 0
}

// append moves the digits of a text that fits to their places in the plain form. It reports whether they are a real date.
func (f *padded) append(dst []byte, s string) ([]byte, bool) {
	y := s[f.at[year]:][:4]
	m := s[f.at[month]:][:2]
	d := s[f.at[day]:][:2]
	if !plain.IsDate(value(y)*100+value(y[2:]), value(m), value(d)) {
		return dst, false
	}
	if f.at[hour] < 0 {
		return append(dst, y[0], y[1], y[2], y[3], '-', m[0], m[1], '-', d[0], d[1]), true
	}
	h := s[f.at[hour]:][:2]
	n := s[f.at[minute]:][:2]
	c := "00"
	if f.at[second] >= 0 {
		c = s[f.at[second]:][:2]
	}
	if value(h) > 23 || n[0] > '5' || c[0] > '5' {
		return dst, false
	}
	return append(dst, y[0], y[1], y[2], y[3], '-', m[0], m[1], '-', d[0], d[1], ' ', h[0], h[1], ':', n[0], n[1], ':', c[0], c[1]), true
}

func value(pair string) int { return int(pair[1]&0xf) + int(pair[0]&0xf)*10 }
