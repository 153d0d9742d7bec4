package datepattern

import (
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// A Window is the hundred years in which a year of two digits falls.
type Window struct{ year, monthAndDay int }

// WindowOf returns the window from 80 years before a run date to 20 years after it.
func WindowOf(runDate time.Time) Window {
	y, m, d := runDate.Date()
	return Window{y - 80, int(m)*100 + d}
}

func (w Window) place(short, monthAndDay int) int {
	full := w.year - w.year%100 + short
	if full*10000+monthAndDay < w.year*10000+w.monthAndDay {
		full += 100
	}
	return full
}

// A reading is what a pattern found in a text, not yet known to be a real date.
type reading struct {
	// values has the weekday from Sunday, 12 for PM, and the offset in minutes.
	values   [literal]int
	fraction string
}

// Convert returns the plain spelling of a text, and whether the pattern reads it.
func (p *Pattern) Convert(text string, runDate time.Time) (string, bool) {
	b, ok := p.Append(nil, text, WindowOf(runDate))
	return string(b), ok
}

// Append appends yyyy-MM-dd, followed by HH:mm:ss, the fraction and the offset
// if the pattern has them. It reports whether all of the text is a real date in the pattern.
func (p *Pattern) Append(dst []byte, text string, window Window) ([]byte, bool) {
	if p.padded != nil && p.padded.fits(text) {
		return p.padded.append(dst, text)
	}
	return p.appendRead(dst, text, window)
}

func (p *Pattern) appendRead(dst []byte, text string, window Window) ([]byte, bool) {
	var r reading
	r.values[month] = 1
	r.values[day] = 1
	if !p.read(&r, text) {
		return dst, false
	}
	v := &r.values
	if p.shortYear {
		v[year] = window.place(v[year], v[month]*100+v[day])
	}
	if !plain.IsDate(v[year], v[month], v[day]) ||
		(p.has[weekday] && int(time.Date(v[year], time.Month(v[month]), v[day], 0, 0, 0, 0, time.UTC).Weekday()) != v[weekday]) {
		return dst, false
	}
	if p.has[meridiem] {
		if v[hour] < 1 || v[hour] > 12 {
			return dst, false
		}
		v[hour] = v[hour]%12 + v[meridiem]
	}
	if v[hour] > 23 || v[minute] > 59 || v[second] > 59 {
		return dst, false
	}
	c := pair(v[year] / 100)
	y := pair(v[year] % 100)
	m := pair(v[month])
	d := pair(v[day])
	dst = append(dst, c[0], c[1], y[0], y[1], '-', m[0], m[1], '-', d[0], d[1])
	if p.hasTime {
		dst = p.appendTime(dst, &r)
	}
	return dst, true
}

func pair(n int) string {
	const pairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839404142434445464748495051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899"
	return pairs[2*n : 2*n+2]
}

func (p *Pattern) appendTime(dst []byte, r *reading) []byte {
	h := pair(r.values[hour])
	m := pair(r.values[minute])
	s := pair(r.values[second])
	dst = append(dst, ' ', h[0], h[1], ':', m[0], m[1], ':', s[0], s[1])
	if r.fraction != "" {
		dst = append(append(dst, '.'), r.fraction...)
	}
	if p.has[offset] {
		sign := byte('+')
		minutes := r.values[offset]
		if minutes < 0 {
			sign = '-'
			minutes = -minutes
		}
		h = pair(minutes / 60)
		m = pair(minutes % 60)
		dst = append(dst, sign, h[0], h[1], ':', m[0], m[1])
	}
	return dst
}

func (p *Pattern) read(r *reading, s string) bool {
	for i := range p.elements {
		e := &p.elements[i]
		var n, value int
		switch {
		case e.most > 0:
			n, value = e.number(s)
			if e.field == fraction {
				r.fraction = s[:n]
			}
		case e.field == literal && len(e.text) == 1 && s != "" && s[0] == e.text[0] && s[0] != ' ':
			n = 1
		case e.field == literal:
			n = readLiteral(s, e.text)
		case e.field == month:
			n, value = readMonth(s)
		case e.field == weekday:
			n, value = readWeekday(s)
		case e.field == meridiem:
			n, value = readMeridiem(s)
		default:
			n, value = readOffset(s)
		}
		if n == 0 {
			return false
		}
		s = s[n:]
		if e.field != literal {
			r.values[e.field] = value
		}
	}
	return s == ""
}

// number, like each read function, returns how many bytes it took, or 0 if s does not start with its kind of text.
func (e *element) number(s string) (n, value int) {
	most := e.most
	if e.reserved > 0 && e.fewest < most {
		all, _ := digits(s, most+e.reserved)
		most = all - e.reserved
	}
	if n, value = digits(s, most); n < e.fewest {
		return 0, 0
	}
	return n, value
}

func digits(s string, most int) (n, value int) {
	for ; n < min(most, len(s)) && s[n]-'0' <= 9; n++ {
		value = value*10 + int(s[n]-'0')
	}
	return n, value
}

// readLiteral lets a space stand for several, which pad days in logs, and for
// the no-break kinds, which newer systems put before AM and PM.
func readLiteral(s, text string) int {
	n := 0
	for i := range len(text) {
		start := n
		if text[i] == ' ' {
			if i > 0 && text[i-1] == ' ' {
				continue
			}
			for size := spaceAt(s[n:]); size > 0; size = spaceAt(s[n:]) {
				n += size
			}
		} else if n < len(s) && s[n] == text[i] {
			n++
		}
		if n == start {
			return 0
		}
	}
	return n
}

func spaceAt(s string) int {
	switch {
	case strings.HasPrefix(s, " "):
		return 1
	case strings.HasPrefix(s, "\u00a0"):
		return len("\u00a0")
	case strings.HasPrefix(s, "\u202f"):
		return len("\u202f")
	}
	return 0
}

func readOffset(s string) (n, minutes int) {
	switch {
	case s != "" && s[0]|0x20 == 'z':
		return 1, 0
	case startsWith(s, "gmt"), startsWith(s, "utc"):
		if len(s) > 3 && (s[3] == '+' || s[3] == '-') {
			n, minutes = readOffset(s[3:])
		}
		return 3 + n, minutes
	case s == "" || (s[0] != '+' && s[0] != '-'):
		return 0, 0
	}
	taken, hours := digits(s[1:], 2)
	n = len("+01")
	if taken < 2 {
		return 0, 0
	}
	rest := strings.TrimPrefix(s[n:], ":")
	if taken, value := digits(rest, 2); taken == 2 {
		n = len(s) - len(rest) + 2
		minutes = value
	}
	if minutes > 59 || hours*60+minutes > 18*60 {
		return 0, 0
	}
	minutes += hours * 60
	if s[0] == '-' {
		minutes = -minutes
	}
	return n, minutes
}
