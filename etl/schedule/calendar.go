package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Slot is one scheduled time.
type Slot struct {
	// At is the moment at which it fires.
	At time.Time
	// Date is its run date, as noon of that day in the job's zone. It is the day
	// before At's where a change of clocks pushes a late time past midnight.
	Date time.Time
}

// longBacklog is the number of missed times past which those of one date are run as one.
const longBacklog = 100

// Due returns the scheduled times after last and up to now, oldest first, and
// the first one after now. It reads no clock, and a nil zone is UTC. A plan with
// neither At nor Cron has no times: next is then zero.
//
// A time that a change of clocks skips fires as the clocks jump, and one that
// comes twice fires the first time. A Cron that names every hour keeps its pace
// through both changes. Of more than 100 due times, only the last of each date is returned.
func (p Plan) Due(zone *time.Location, last, now time.Time) (due []Slot, next time.Time, err error) {
	if !p.timed() {
		return nil, time.Time{}, nil
	}
	c, err := p.calendar(zone)
	if err != nil {
		return nil, time.Time{}, err
	}
	slot := c.after(last)
	count := 0
	for ; !slot.At.IsZero() && !slot.At.After(now); slot = c.after(slot.At) {
		due = append(due, slot)
		count++
		if count > longBacklog {
			due = lastOfEachDate(due)
		}
	}
	return due, slot.At, nil
}

// nextAfter returns the first scheduled time after t, or the zero time if the plan has none.
func (p Plan) nextAfter(zone *time.Location, t time.Time) time.Time {
	_, next, _ := p.Due(zone, t, t)
	return next
}

// lastBefore returns the last scheduled time before t, or the zero time if the plan has none.
func (p Plan) lastBefore(zone *time.Location, t time.Time) time.Time {
	const longestGap = 9 * 366 * 24 * time.Hour // 29 February may not come for eight years
	for back := time.Minute; back < 2*longestGap; back *= 2 {
		if due, _, _ := p.Due(zone, t.Add(-back), t.Add(-1)); len(due) > 0 {
			return due[len(due)-1].At
		}
	}
	return time.Time{}
}

func lastOfEachDate(slots []Slot) []Slot {
	kept := slots[:0]
	for i, slot := range slots {
		if i == len(slots)-1 || !slots[i+1].Date.Equal(slot.Date) {
			kept = append(kept, slot)
		}
	}
	return kept
}

// A calendar places a cron's times in a zone. The library is asked only about
// wall-clock times, held as UTC: in a real zone it drops a skipped time and repeats a doubled one.
type calendar struct {
	wall *cron.SpecSchedule
	zone *time.Location
}

func (p Plan) calendar(zone *time.Location) (calendar, error) {
	if zone == nil {
		zone = time.UTC
	}
	spec := strings.TrimSpace(p.Cron)
	if p.At != "" {
		at, err := time.Parse("15:04", p.At)
		if err != nil {
			return calendar{}, fmt.Errorf("at is %q, and must be a time of day from 00:00 to 23:59", p.At)
		}
		spec = fmt.Sprintf("%d %d * * *", at.Minute(), at.Hour())
	}
	if strings.Contains(spec, "TZ=") {
		return calendar{}, fmt.Errorf("cron %q names a zone: set the job's timezone instead", p.Cron)
	}
	parsed, err := cron.ParseStandard(withWeekdaysListed(spec))
	if err != nil {
		return calendar{}, fmt.Errorf("cron %q is not minute, hour, day, month and weekday: %w", p.Cron, err)
	}
	wall, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return calendar{}, fmt.Errorf("cron %q has no fixed times: write five fields, such as */15 * * * *", p.Cron)
	}
	wall.Location = time.UTC
	if wall.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return calendar{}, fmt.Errorf("cron %q names a day that never comes", p.Cron)
	}
	return calendar{wall, zone}, nil
}

// withWeekdaysListed rewrites the weekdays that crontabs take and the library does not:
// 7 for Sunday, and a range that reaches or passes Sunday, such as 1-7/2 or fri-mon.
func withWeekdaysListed(spec string) string {
	fields := strings.Fields(spec)
	if len(fields) != 5 {
		return spec
	}
	items := strings.Split(fields[4], ",")
	for i, item := range items {
		items[i] = listWeekdays(item)
	}
	fields[4] = strings.Join(items, ",")
	return strings.Join(fields, " ")
}

// listWeekdays returns a weekday or a range of them as a list of numbers from 0 to 6.
// It returns anything else as it is, for the library to read or refuse.
func listWeekdays(item string) string {
	span, stepText, stepped := strings.Cut(item, "/")
	firstText, lastText, ranged := strings.Cut(span, "-")
	if !ranged && !stepped {
		lastText = firstText
	}
	if !stepped {
		stepText = "1"
	}
	first := weekdayNumber(firstText)
	last := weekdayNumber(lastText)
	step, err := strconv.ParseUint(stepText, 10, 8)
	if first < 0 || last < 0 || err != nil || step == 0 {
		return item
	}
	if last < first {
		last += 7
	}
	var days []string
	for day := first; day <= last; day += int(step) {
		days = append(days, strconv.Itoa(day%7))
	}
	return strings.Join(days, ",")
}

// weekdayNumber reads 0 to 7, or sun to sat. It returns -1 for any other text.
func weekdayNumber(text string) int {
	if n, err := strconv.ParseUint(text, 10, 3); err == nil {
		return int(n)
	}
	return slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, strings.ToLower(text))
}

// after returns the first slot later than t. It walks the zone one stretch of constant offset at a time.
func (c calendar) after(t time.Time) Slot {
	const everyHour = 1<<24 - 1
	keepsPace := c.wall.Hour&everyHour == everyHour
	for {
		start, end := t.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(t) {
			end = t.Add(24 * time.Hour) // past its table of changes, the time package ends a leap year a day early
		}
		offset := c.offset(t)
		from := t.UTC().Add(offset)
		if !start.IsZero() && !keepsPace {
			// The times that the clock showed before it went back have had their turn.
			if shown := start.UTC().Add(c.offset(start.Add(-1))).Add(-1); shown.After(from) {
				from = shown
			}
		}
		wall := c.wall.Next(from)
		if wall.IsZero() {
			return Slot{}
		}
		if at := wall.Add(-offset); end.IsZero() || at.Before(end) {
			return c.slot(at, wall)
		}
		resumes := end.UTC().Add(c.offset(end))
		if keepsPace {
			wall = c.wall.Next(resumes.Add(-1))
		}
		if !wall.After(resumes) {
			return c.slot(end, wall)
		}
		t = end
	}
}

func (c calendar) slot(at, wall time.Time) Slot {
	return Slot{at.In(c.zone), time.Date(wall.Year(), wall.Month(), wall.Day(), 12, 0, 0, 0, c.zone)}
}

func (c calendar) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
