package profile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
	"github.com/flatfeed/flatfeed/internal/locale/datepattern"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A catalog has the spellings and the date patterns that columns are tried against.
type catalog struct {
	spellings []spelling
	calendars []calendar
	today     time.Time
	arena     arena.Arena
	instant   func(string, *arena.Arena) (string, error)
}

var clocks = []string{"", " HH:mm", " HH:mm:ss", " HH:mm:ss.SSS", " h:mm a", " h:mm:ss a"}

// A calendar is a way of writing a day. It has a pattern for each of the clocks, and a bit for each that was used.
type calendar struct {
	day string
	// locale is the language of its months' names, or empty for English.
	locale   string
	patterns []*datepattern.Pattern
	used     uint8
}

const compactDay = "yyyyMMdd"

func newCatalog() (*catalog, error) {
	c := &catalog{today: time.Now(), instant: plain.DateTime(time.UTC)}
	days := []string{compactDay, "d MMM yyyy", "d MMMM yyyy", "d-MMM-yyyy", "MMM d, yyyy", "MMMM d, yyyy", "d-MMM-yy"}
	for _, separator := range []string{"/", ".", "-"} {
		for _, day := range []string{"dd/MM/yyyy", "MM/dd/yyyy", "yyyy/MM/dd", "dd/MM/yy", "MM/dd/yy"} {
			days = append(days, strings.ReplaceAll(day, "/", separator))
		}
	}
	for _, day := range days {
		c.calendars = append(c.calendars, calendar{day: day})
	}
	for _, locale := range datepattern.Locales() {
		for _, day := range []string{"d MMMM yyyy", "d MMM yyyy", "d. MMMM yyyy", "d. MMM yyyy", "d-MMM-yyyy", "d 'de' MMMM 'de' yyyy"} {
			c.calendars = append(c.calendars, calendar{day: day, locale: locale})
		}
	}
	for i := range c.calendars {
		calendar := &c.calendars[i]
		for _, clock := range clocks {
			pattern, err := datepattern.CompileIn(calendar.locale, calendar.day+clock)
			if err != nil {
				return nil, err
			}
			calendar.patterns = append(calendar.patterns, pattern)
		}
	}
	return c, c.addSpellings()
}

// dates keeps the calendars that read every value that is not in the plain form already.
type dates struct {
	*catalog
	// compact allows yyyyMMdd, which is otherwise a number.
	compact bool
	left    []calendar
	// local says that some value needed a calendar, and timed that one had a time of day.
	local, timed, plain, never bool
	// fine says that some time has more digits of a second than a column holds.
	fine bool
}

func (d *dates) see(text string) {
	if d.never {
		return
	}
	coarse := toMicroseconds(text)
	if _, err := d.instant(coarse, &d.arena); err == nil {
		d.fine = d.fine || coarse != text
		d.plain = true
		d.timed = d.timed || len(text) > len(time.DateOnly)
		return
	}
	if !d.local && len(text) >= len("1/1/24") && strings.ContainsAny(text, digits) {
		d.left = slices.DeleteFunc(slices.Clone(d.calendars), func(c calendar) bool { return c.day == compactDay && !d.compact })
	}
	kept := d.left[:0]
	for _, c := range d.left {
		if c.read(text, d.today) {
			kept = append(kept, c)
		}
	}
	d.left = kept
	d.local = true
	d.never = len(kept) == 0
}

// toMicroseconds cuts the fraction of a time in the plain form to six digits.
func toMicroseconds(text string) string {
	const point, most = len(time.DateTime), 6
	if len(text) <= point+1+most || text[point] != '.' {
		return text
	}
	rest := strings.TrimLeft(text[point+1:], digits)
	return text[:min(point+1+most, len(text)-len(rest))] + rest
}

func (c *calendar) read(text string, today time.Time) bool {
	for i, pattern := range c.patterns {
		if _, ok := pattern.Convert(text, today); ok {
			c.used |= 1 << i
			return true
		}
	}
	return false
}

// step spells the date step that has the patterns which were used, and then some others.
func (c *calendar) step(others ...string) string {
	var patterns []string
	for i, clock := range clocks {
		if c.used&(1<<i) != 0 {
			patterns = append(patterns, c.day+clock)
		}
	}
	argument := draft.List(slices.Compact(append(patterns, others...)))
	if len(patterns)+len(others) == 1 {
		argument = draft.Quote(patterns[0])
	}
	if c.locale != "" {
		argument = fmt.Sprintf("{patterns: %s, locale: %s}", argument, c.locale)
	}
	return "{date: " + argument + "}"
}

// conclude reports whether the column has dates, decided or not.
func (d *dates) conclude(c *Column) bool {
	if d.never {
		return false
	}
	kind := etl.Date
	if d.timed || (d.local && d.left[0].used != 1) {
		kind = etl.DateTime
	}
	if d.fine && d.local {
		return false
	}
	if d.fine {
		c.Steps = []string{"{round: 6}"}
		c.Note = "rounded to microseconds, which is what a datetime holds; to keep every digit, make it text"
		c.Doubtful = true
	}
	if !d.local {
		c.Type = kind
		return true
	}
	switch best := d.left[0]; {
	case len(d.left) > 1 && !strings.Contains(best.day, "MMM"):
		c.Doubtful = true
		c.Note = fmt.Sprintf("text, since day and month are ambiguous: every value reads both ways. Give it type: %s, and the step %s or %s", kind, best.step(), d.left[1].step())
	case !strings.Contains(best.day, "yyyy"):
		c.Doubtful = true
		c.Note = fmt.Sprintf("text, since a year of two digits is ambiguous. If it comes last, and is at most 80 years ago or 20 ahead, give it type: %s, and the step %s", kind, best.step())
	case d.plain && !d.timed:
		c.Type = kind
		c.Steps = []string{best.step("yyyy-MM-dd")}
	case d.plain:
		return false // a date step would refuse the times that are plain already
	default:
		c.Type = kind
		c.Steps = []string{best.step()}
	}
	return true
}

// A count is a way of writing a time as a number. Its range is that of the years 1990 to 2040, or so.
type count struct {
	pattern, unit string
	least, most   float64
}

// counts keeps the ways whose range has every value of a column that is named like a time.
type counts struct {
	left       []count
	fractional bool
}

func newCounts(namedLikeTime bool) counts {
	if !namedLikeTime {
		return counts{}
	}
	return counts{left: []count{
		{"unix", "seconds since 1970", 6.3e8, 2.2e9},
		{"unix_ms", "milliseconds since 1970", 6.3e11, 2.2e12},
		{"excel", "Excel's days since 1900", 32874, 51136},
	}}
}

func (c *counts) see(text string) {
	if len(c.left) == 0 {
		return
	}
	whole, fraction, fractional := strings.Cut(text, ".")
	n, err := strconv.ParseFloat(text, 64)
	isPlain := err == nil && isDigits(whole) && isDigits(fraction) && text[0] != '0'
	c.fractional = c.fractional || fractional
	c.left = slices.DeleteFunc(c.left, func(way count) bool { return !isPlain || n < way.least || n > way.most })
}

// conclude reports whether the column has such times.
func (c *counts) conclude(column *Column) bool {
	if len(c.left) == 0 || (c.fractional && c.left[0].pattern != "excel") {
		return false
	}
	way := c.left[0]
	column.Type = etl.DateTime
	if way.pattern == "excel" && !c.fractional {
		column.Type = etl.Date
	}
	column.Steps = []string{"{date: " + way.pattern + "}"}
	column.Note = fmt.Sprintf("read as %s, by its name and its values; if it is a plain number, take its date step out and change its type", way.unit)
	column.Doubtful = true
	return true
}
