package job

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A unit is a part of a date or a time, as a placeholder spells it. The empty one is plain text.
type unit string

const (
	year      unit = "yyyy"
	shortYear unit = "yy"
	month     unit = "MM"
	dayOf     unit = "dd"
)

func (u unit) isDate() bool { return u == year || u == shortYear || u == month || u == dayOf }
func (u unit) isTime() bool { return u != "" && !u.isDate() }

func (u unit) of(day time.Time) int {
	switch u {
	case year:
		return day.Year()
	case shortYear:
		return day.Year() % 100
	case month:
		return int(day.Month())
	default:
		return day.Day()
	}
}

type piece struct {
	text string
	unit unit
}

// A template is a text whose variables have been filled in, and whose date has not.
type template []piece

// A syntax says which placeholders a setting has.
type syntax uint8

const (
	inText  syntax = iota // variables, in single or double braces
	inPath                // those, and $ runs
	inRegex               // variables in double braces, as literal text
)

// A scope has what placeholders stand for.
type scope struct {
	vars    map[string]string
	item    string
	hasItem bool
}

func (s scope) parse(text string, in syntax) (template, error) {
	var t template
	for text != "" {
		pieces, rest, err := s.next(text, in)
		if err != nil {
			return nil, err
		}
		for _, p := range pieces {
			if last := len(t) - 1; last >= 0 && p.unit == "" && t[last].unit == "" {
				t[last].text += p.text
			} else {
				t = append(t, p)
			}
		}
		text = rest
	}
	return t, nil
}

// next reads one placeholder, or else one byte.
func (s scope) next(text string, in syntax) (pieces []piece, rest string, err error) {
	var name string
	if inner, after, closed := strings.Cut(text, "}}"); closed && strings.HasPrefix(text, "{{") && !strings.HasPrefix(text, "{{{") {
		name = strings.TrimSpace(inner[2:])
		rest = after
	} else if inner, after, closed := strings.Cut(text, "}"); closed && in != inRegex && text[0] == '{' && s.isVariable(inner[1:]) {
		name = "var:" + inner[1:]
		rest = after
	} else if text[0] == '$' && in == inPath {
		return dateRun(text)
	} else {
		return []piece{{text: text[:1]}}, text[1:], nil
	}
	pieces, err = s.fill(name)
	if err == nil && in == inRegex {
		pieces[0].text = regexp.QuoteMeta(pieces[0].text)
	}
	return pieces, rest, err
}

// isVariable tells {X} from braces that are text, as those of JSON are.
func (s scope) isVariable(name string) bool {
	_, set := s.vars[name]
	return set || (name != "" && !strings.ContainsAny(name, "{\"':, \t\n") && (name[0] < '0' || name[0] > '9'))
}

func (s scope) fill(name string) ([]piece, error) {
	switch variable, isVar := strings.CutPrefix(name, "var:"); {
	case isVar:
		if value, ok := s.vars[variable]; ok {
			return []piece{{text: value}}, nil
		}
		known := ""
		if len(s.vars) > 0 {
			known = "; the job has " + strings.Join(slices.Sorted(maps.Keys(s.vars)), ", ")
		}
		return nil, fmt.Errorf("the variable %q has no value: set it under vars, or with --var%s", variable, known)
	case name == "foreach:item" && s.hasItem:
		return []piece{{text: s.item}}, nil
	case name == "foreach:item":
		return nil, errors.New("{{foreach:item}} needs a foreach list on its file")
	case name == "ctx:year":
		return []piece{{unit: year}}, nil
	case name == "ctx:month":
		return []piece{{unit: month}}, nil
	case name == "ctx:day":
		return []piece{{unit: dayOf}}, nil
	case name == "ctx:date":
		return []piece{{unit: year}, {text: "-"}, {unit: month}, {text: "-"}, {unit: dayOf}}, nil
	}
	return nil, fmt.Errorf("{{%s}} is none of {{var:NAME}}, {{foreach:item}}, {{ctx:year}}, {{ctx:month}}, {{ctx:day}} and {{ctx:date}}", name)
}

// dateRun reads the units after a $. With none, the $ is text.
func dateRun(text string) (pieces []piece, rest string, err error) {
	units := []unit{year, shortYear, month, dayOf, "HH", "mm", "ss"}
	for rest = text[1:]; ; {
		i := slices.IndexFunc(units, func(u unit) bool { return strings.HasPrefix(rest, string(u)) })
		if i < 0 {
			break
		}
		pieces = append(pieces, piece{unit: units[i]})
		rest = rest[len(units[i]):]
	}
	run := text[:len(text)-len(rest)]
	switch {
	case strings.HasPrefix(rest, "YY"), strings.HasPrefix(rest, "DD"):
		return nil, "", errors.New("after a $, write the year as yyyy or yy and the day as dd")
	case strings.Contains(run, "yymm"), strings.Contains(run, "mmdd"), strings.Contains(run, "mmyy"):
		return nil, "", fmt.Errorf("in %s, mm is the minute: the month is MM", run)
	case len(pieces) == 0:
		pieces = []piece{{text: "$"}}
	}
	return pieces, rest, nil
}

func (t template) has(is func(unit) bool) bool {
	return slices.ContainsFunc(t, func(p piece) bool { return is(p.unit) })
}

// on fills in a day. Parts of the time stay placeholders, and so does all if the day is zero.
func (t template) on(day time.Time) string {
	if len(t) == 1 && t[0].unit == "" {
		return t[0].text
	}
	var b strings.Builder
	for _, p := range t {
		switch {
		case p.unit == "":
			b.WriteString(p.text)
		case p.unit.isDate() && !day.IsZero():
			fmt.Fprintf(&b, "%0*d", len(p.unit), p.unit.of(day))
		default:
			b.WriteString("$" + string(p.unit))
		}
	}
	return b.String()
}

func (t template) String() string { return t.on(time.Time{}) }

// splitPath cuts at the last slash.
func (t template) splitPath() (folder, name template) {
	for i, p := range slices.Backward(t) {
		if at := strings.LastIndexByte(p.text, '/'); at >= 0 {
			return append(slices.Clone(t[:i]), piece{text: p.text[:at]}), append(template{{text: p.text[at+1:]}}, t[i+1:]...)
		}
	}
	return nil, t
}

// A stamp is what a path says of its date. A name may give only a part of it, or nothing.
type stamp []stamped

type stamped struct {
	unit  unit
	value int
}

// stampOn returns what the template says of a day.
func (t template) stampOn(day time.Time) (s stamp) {
	for _, p := range t {
		if p.unit.isDate() {
			s = append(s, stamped{p.unit, p.unit.of(day)})
		}
	}
	return s
}

// match reports whether a name is the template's for some date, and says which.
func (t template) match(name string) (s stamp, ok bool) {
	for _, p := range t {
		if p.unit == "" {
			if name, ok = strings.CutPrefix(name, p.text); !ok {
				return nil, false
			}
			continue
		}
		digits := name[:min(len(p.unit), len(name))]
		value, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || len(digits) < len(p.unit) {
			return nil, false
		}
		name = name[len(digits):]
		if p.unit.isDate() {
			s = append(s, stamped{p.unit, int(value)})
		}
	}
	return s, name == ""
}

func (s stamp) fits(day time.Time) bool {
	return !slices.ContainsFunc(s, func(part stamped) bool { return part.unit.of(day) != part.value })
}

// day returns the day that the stamp stands for. If it names no single one, that is the latest up to near.
func (s stamp) day(near time.Time) (day time.Time, ok bool) {
	y := -1
	m := -1
	d := -1
	for _, part := range s {
		switch part.unit {
		case year:
			y = part.value
		case shortYear:
			if y < 0 { // as the date step does: within 80 years before and 20 after
				y = near.Year() + 20 - (near.Year()+20-part.value)%100
			}
		case month:
			m = part.value
		default:
			d = part.value
		}
	}
	if min(y, m, d) >= 0 {
		day = time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
		return day, s.fits(day)
	}
	day = near
	if y >= 0 && y < near.Year() {
		day = time.Date(y, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	for range 366 {
		if s.fits(day) {
			return day, true
		}
		day = day.AddDate(0, 0, -1)
	}
	return time.Time{}, false
}

// dayIn returns the calendar day of a time, as midnight in UTC, which is how this package holds dates.
func dayIn(t time.Time) time.Time {
	y, m, d := t.Date()
	return time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
}
