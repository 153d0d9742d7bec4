// Package pattern reads the placeholders in a job's names and values, fills in
// dates, and reads a date back from a file's name.
//
// A day is held as midnight in UTC, whatever the job's zone.
package pattern

import (
	"fmt"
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
	monthDay  unit = "dd"
)

func (u unit) isDate() bool { return u == year || u == shortYear || u == month || u == monthDay }

func (u unit) of(day time.Time) int {
	switch u {
	case year:
		return day.Year()
	case shortYear:
		return day.Year() % 100
	case month:
		return int(day.Month())
	}
	return day.Day()
}

type piece struct {
	text string
	unit unit
}

// A Template is a text whose variables have been filled in, and whose date has not.
type Template []piece

// Literal returns the template of a text that has no placeholder.
func Literal(text string) Template { return Template{{text: text}} }

// HasDate reports whether the template has any part of a date.
func (t Template) HasDate() bool {
	return slices.ContainsFunc(t, func(p piece) bool { return p.unit.isDate() })
}

// HasDay reports whether the template has the day of the month.
func (t Template) HasDay() bool { return slices.Contains(t, piece{unit: monthDay}) }

// HasTime reports whether the template has any part of a time of day.
func (t Template) HasTime() bool {
	return slices.ContainsFunc(t, func(p piece) bool { return p.unit != "" && !p.unit.isDate() })
}

// On fills in a day. Parts of the time stay placeholders, and so does all if the day is zero.
func (t Template) On(day time.Time) string {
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

// String returns the template with placeholders for its date.
func (t Template) String() string { return t.On(time.Time{}) }

// SplitPath moves any folders at the start of a name to the end of its folder.
func SplitPath(folder, name Template) (Template, Template) {
	for i, p := range slices.Backward(name) {
		if at := strings.LastIndexByte(p.text, '/'); at >= 0 {
			return slices.Concat(folder, Template{{text: "/"}}, name[:i], Template{{text: p.text[:at]}}),
				append(Template{{text: p.text[at+1:]}}, name[i+1:]...)
		}
	}
	return folder, name
}

// StampOn returns what the template says of a day.
func (t Template) StampOn(day time.Time) (s Stamp) {
	for _, p := range t {
		if p.unit.isDate() {
			s = append(s, datePart{p.unit, p.unit.of(day)})
		}
	}
	return s
}

// Match reports whether a name is the template's for some date, and says which.
func (t Template) Match(name string) (s Stamp, ok bool) {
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
			s = append(s, datePart{p.unit, int(value)})
		}
	}
	return s, name == ""
}
