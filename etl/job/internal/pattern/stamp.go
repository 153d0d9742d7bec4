package pattern

import (
	"slices"
	"time"
)

// A Stamp is what a path says of its date. A name may give only a part of it, or nothing.
type Stamp []datePart

type datePart struct {
	unit  unit
	value int
}

// Fits reports whether the stamp may be that of a day.
func (s Stamp) Fits(day time.Time) bool {
	return !slices.ContainsFunc(s, func(part datePart) bool { return part.unit.of(day) != part.value })
}

// value returns -1 if the stamp lacks the unit.
func (s Stamp) value(u unit) int {
	for _, part := range s {
		if part.unit == u {
			return part.value
		}
	}
	return -1
}

// Day returns the day that the stamp stands for. If it names no single one, that is the latest up to near.
func (s Stamp) Day(near time.Time) (day time.Time, ok bool) {
	y := s.value(year)
	if short := s.value(shortYear); y < 0 && short >= 0 {
		// As in the date step, it lies within 80 years before and 20 after.
		y = near.Year() + 20 - (near.Year()+20-short)%100
	}
	if min(y, s.value(month), s.value(monthDay)) >= 0 {
		day = time.Date(y, time.Month(s.value(month)), s.value(monthDay), 0, 0, 0, 0, time.UTC)
		return day, s.Fits(day)
	}
	day = near
	if y >= 0 && y < near.Year() {
		day = time.Date(y, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	for range 366 {
		if s.Fits(day) {
			return day, true
		}
		day = day.AddDate(0, 0, -1)
	}
	return time.Time{}, false
}

// DayOf returns the calendar day of a time, in that time's own zone.
func DayOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// Noon returns noon of a day in a zone. Every day has that time, whatever the zone does with its clocks.
func Noon(day time.Time, zone *time.Location) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day(), 12, 0, 0, 0, zone)
}

// FormatDay writes a day as yyyy-MM-dd.
func FormatDay(day time.Time) string { return day.Format(time.DateOnly) }

// ParseDay reads yyyy-MM-dd. Any other text gives the zero time, which is before every date.
func ParseDay(text string) time.Time {
	day, _ := time.Parse(time.DateOnly, text)
	return day
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	return slices.MinFunc([]time.Time{a, b}, time.Time.Compare)
}
