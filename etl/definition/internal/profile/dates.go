package profile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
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
	day      string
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
		calendar := calendar{day: day}
		for _, clock := range clocks {
			pattern, err := datepattern.Compile(day + clock)
			if err != nil {
				return nil, err
			}
			calendar.patterns = append(calendar.patterns, pattern)
		}
		c.calendars = append(c.calendars, calendar)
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
}

func (d *dates) see(text string) {
	if d.never {
		return
	}
	if _, err := d.instant(text, &d.arena); err == nil {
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

func (c *calendar) read(text string, today time.Time) bool {
	for i, pattern := range c.patterns {
		if _, ok := pattern.Convert(text, today); ok {
			c.used |= 1 << i
			return true
		}
	}
	return false
}

func (c *calendar) spelled() (patterns []string) {
	for i, clock := range clocks {
		if c.used&(1<<i) != 0 {
			patterns = append(patterns, c.day+clock)
		}
	}
	return patterns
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
	if !d.local {
		c.Type = kind
		return true
	}
	step := func(c calendar) string {
		if patterns := c.spelled(); len(patterns) > 1 {
			return fmt.Sprintf(`{date: ["%s"]}`, strings.Join(patterns, `", "`))
		}
		return fmt.Sprintf("{date: %q}", c.spelled()[0])
	}
	switch best := d.left[0]; {
	case len(d.left) > 1 && !strings.Contains(best.day, "MMM"):
		c.Note = fmt.Sprintf("text, since day and month are ambiguous: every value reads both ways. Give it type: %s, and the step %s or %s", kind, step(best), step(d.left[1]))
	case !strings.Contains(best.day, "yyyy"):
		c.Note = fmt.Sprintf("text, since a year of two digits is ambiguous. If it comes last, and is at most 80 years ago or 20 ahead, give it type: %s, and the step %s", kind, step(best))
	default:
		c.Type = kind
		c.DatePatterns = best.spelled()
		if d.plain && !d.timed && !slices.Contains(c.DatePatterns, "yyyy-MM-dd") {
			c.DatePatterns = append(c.DatePatterns, "yyyy-MM-dd") // so that those count as no failure of the step
		}
	}
	return true
}
