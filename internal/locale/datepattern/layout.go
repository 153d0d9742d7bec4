package datepattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A field is a part of a date that a pattern can read.
type field uint8

const (
	year field = iota
	month
	day
	hour
	minute
	second
	fraction
	weekday
	meridiem
	offset
	literal
)

// An element is one run of a letter, or the text between runs.
type element struct {
	field field
	// fewest and most are the digits that a number takes. They are 0 for anything else.
	fewest, most int
	// reserved is how many digits the numbers that follow without a separator need.
	reserved int
	// usual is the digits that the number has when it is padded.
	usual int
	// text is the literal, or the run of letters.
	text string
}

// A layout is a pattern with no optional section: one sequence of elements.
type layout struct {
	elements  []element
	has       [literal]bool
	shortYear bool
	hasTime   bool
	padded    *padded
	// names is nil for a layout that has none.
	names *names
}

// newLayout's errors finish a sentence that starts with the pattern.
func newLayout(pattern string) (*layout, error) {
	p := new(layout)
	if err := p.split(pattern); err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	if err := p.fitAdjacent(); err != nil {
		return nil, err
	}
	p.hasTime = p.has[hour] || p.has[offset]
	p.padded = p.pad()
	return p, nil
}

func (p *layout) hasNames() bool {
	return slices.ContainsFunc(p.elements, func(e element) bool { return e.field == weekday || (e.field == month && e.most == 0) })
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func (p *layout) split(s string) error {
	if !utf8.ValidString(s) {
		return errors.New("is not valid UTF-8")
	}
	for quoted := false; s != "" || quoted; {
		n := 1
		switch {
		case s == "":
			return errors.New("has a ' that never closes")
		case strings.HasPrefix(s, "''"):
			p.addLiteral("'")
			n = 2
		case s[0] == '\'':
			quoted = !quoted
		case quoted || !isLetter(s[0]):
			p.addLiteral(s[:1])
		default:
			n = len(s) - len(strings.TrimLeft(s, s[:1]))
			if err := p.addRun(s[:n]); err != nil {
				return err
			}
		}
		s = s[n:]
	}
	return nil
}

func (p *layout) addLiteral(text string) {
	if n := len(p.elements); n > 0 && p.elements[n-1].field == literal {
		p.elements[n-1].text += text
		return
	}
	p.elements = append(p.elements, element{field: literal, text: text})
}

func (p *layout) addRun(run string) error {
	e := element{text: run, fewest: 1, most: 2, usual: 2}
	longest := 2
	switch run[0] {
	case 'y', 'Y':
		p.shortYear = len(run) == 2
		if !p.shortYear {
			e.most = 4
			e.usual = 4
		}
		e.field = year
		e.fewest = e.most
		longest = 4
	case 'M':
		if len(run) > 2 {
			e = element{text: run}
		}
		e.field = month
		longest = 4
	case 'd', 'D':
		e.field = day
	case 'H', 'h':
		e.field = hour
	case 'm':
		e.field = minute
		e.fewest = len(run)
	case 's':
		e.field = second
		e.fewest = len(run)
	case 'S':
		e.field = fraction
		e.most = 9
		e.usual = len(run)
		longest = 9
	case 'E':
		e = element{field: weekday, text: run}
		longest = 4
	case 'a':
		e = element{field: meridiem, text: run}
	case 'X', 'Z':
		e = element{field: offset, text: run}
		longest = 5
	default:
		return fmt.Errorf("has %s, which is none of y M d E H h m s S a X Z; put other text in single quotes, as in 'T'", run[:1])
	}
	switch {
	case len(run) > longest:
		return fmt.Errorf("has %s, and %s is the longest", run, run[:longest])
	case p.has[e.field] && (e.field == month || e.field == minute):
		return errors.New("has the month or the minutes twice: MM is the month, and mm the minutes")
	case p.has[e.field]:
		return fmt.Errorf("has %s, for something that it has already read", run)
	}
	p.has[e.field] = true
	p.elements = append(p.elements, e)
	return nil
}

func (p *layout) check() error {
	has := &p.has
	switch {
	case has[minute] && !has[hour]:
		return errors.New("has mm, the minutes, but no hour: the month is MM")
	case !has[year]:
		return errors.New("has no year: add yyyy or yy")
	case has[day] && !has[month]:
		return errors.New("has a day but no month: the month is MM, and mm the minutes")
	case (has[hour] || has[weekday]) && !has[day]:
		return errors.New("has an hour or a weekday but no day: add dd")
	case has[second] && !has[minute]:
		return errors.New("has seconds but no minutes: add mm")
	case has[fraction] && !has[second]:
		return errors.New("has S, the fraction of a second, but no seconds: they are ss")
	case has[meridiem] && !has[hour]:
		return errors.New("has a, for AM or PM, but no hour: add h")
	}
	for _, e := range p.elements {
		if e.field == hour && e.text[0] == 'H' && has[meridiem] {
			return errors.New("has H, the hour of 24, with a: the hour before AM or PM is h")
		}
	}
	return nil
}

// fitAdjacent fixes the widths of numbers with nothing between them. Only the
// first may vary, as in dMMyyyy: it takes the digits that the others leave.
func (p *layout) fitAdjacent() error {
	isNumber := func(i int) bool { return i >= 0 && i < len(p.elements) && p.elements[i].most > 0 }
	for i := len(p.elements) - 1; i >= 0; i-- {
		e := &p.elements[i]
		if !isNumber(i) || (!isNumber(i-1) && !isNumber(i+1)) {
			continue
		}
		if isNumber(i + 1) {
			e.reserved = p.elements[i+1].reserved + p.elements[i+1].most
		}
		switch {
		case len(e.text) > 1 || e.field == year || e.field == fraction:
			e.fewest = e.usual
			e.most = e.usual
		case isNumber(i - 1):
			return fmt.Errorf("has %s straight after another number, so one text could be two dates: write %[1]s%[1]s", e.text)
		}
	}
	return nil
}
