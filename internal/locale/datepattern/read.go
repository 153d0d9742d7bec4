package datepattern

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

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

func (p *layout) append(dst []byte, text string, window Window) ([]byte, Verdict) {
	if p.padded != nil && p.padded.fits(text) {
		if b, ok := p.padded.append(dst, text); ok {
			return b, OK
		}
	}
	var r reading
	v := &r.values
	v[month] = 1
	v[day] = 1
	if verdict := p.read(&r, text); verdict != OK {
		return dst, verdict
	}
	if p.shortYear {
		v[year] = window.place(v[year], v[month]*100+v[day])
	}
	if verdict := p.judge(&r); verdict != OK {
		return dst, verdict
	}
	if p.has[meridiem] {
		v[hour] = v[hour]%12 + v[meridiem]
	}
	c := pair(v[year] / 100)
	y := pair(v[year] % 100)
	m := pair(v[month])
	d := pair(v[day])
	dst = append(dst, c[0], c[1], y[0], y[1], '-', m[0], m[1], '-', d[0], d[1])
	if p.hasTime {
		dst = p.appendTime(dst, &r)
	}
	return dst, OK
}

// judge says whether a reading is a real date and time.
func (p *layout) judge(r *reading) Verdict {
	v := &r.values
	switch {
	case plain.IsDate(v[year], v[month], v[day]):
	case v[month] == 0 && v[day] == 0:
		return ZeroDate
	case p.has[day] && p.names == nil && plain.IsDate(v[year], v[day], v[month]):
		return Swapped
	default:
		return NoSuchDay
	}
	switch {
	case v[hour] > 23 || v[minute] > 59 || v[second] > 59:
		return NoSuchTime
	case p.has[meridiem] && (v[hour] < 1 || v[hour] > 12):
		return NoSuchHour
	case p.has[weekday] && int(time.Date(v[year], time.Month(v[month]), v[day], 0, 0, 0, 0, time.UTC).Weekday()) != v[weekday]:
		return WrongWeekday
	}
	return OK
}

func pair(n int) string {
	const pairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839404142434445464748495051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899"
	return pairs[2*n : 2*n+2]
}

func (p *layout) appendTime(dst []byte, r *reading) []byte {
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

func (p *layout) read(r *reading, s string) Verdict {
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
			n, value = p.names.months.read(s, p.dotFollows(i))
		case e.field == weekday:
			n, value = p.names.weekdays.read(s, p.dotFollows(i))
		case e.field == meridiem:
			n, value = readMeridiem(s)
		default:
			n, value = readOffset(s)
		}
		if n == 0 {
			return e.misfit(s)
		}
		s = s[n:]
		if e.field != literal {
			r.values[e.field] = value
		}
	}
	if s != "" {
		return Misfit
	}
	return OK
}

// dotFollows reports whether the pattern itself has a dot after an element.
func (p *layout) dotFollows(i int) bool {
	return i+1 < len(p.elements) && p.elements[i+1].text[0] == '.'
}

// misfit says why the element does not read the start of s.
func (e *element) misfit(s string) Verdict {
	isName := e.most == 0 && (e.field == month || e.field == weekday)
	if first, _ := utf8.DecodeRuneInString(s); isName && unicode.IsLetter(first) {
		return UnknownName
	}
	return Misfit
}

// number, like each read function, returns how many bytes it took, or 0 if s does not start with its kind of text.
func (e *element) number(s string) (n, value int) {
	most := e.most
	if e.reserved > 0 && e.fewest < most {
		all, _ := digits(s, most+e.reserved)
		most = all - e.reserved
	}
	n, value = digits(s, most)
	if n < e.fewest {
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

func readMeridiem(s string) (n, hours int) {
	if len(s) < 2 || s[1]|0x20 != 'm' {
		return 0, 0
	}
	switch s[0] | 0x20 {
	case 'a':
		return 2, 0
	case 'p':
		return 2, 12
	}
	return 0, 0
}

// startsWith takes a word of lower-case letters, and finds it in any case.
func startsWith(s, word string) bool {
	if len(s) < len(word) {
		return false
	}
	for i := range len(word) {
		if s[i]|0x20 != word[i] {
			return false
		}
	}
	return true
}
