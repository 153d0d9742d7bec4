package xlsx

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// precision is how many significant digits of a fraction Excel keeps. The rest are noise of its binary form.
const precision = 15

// plainNumber writes a stored number in plain digits: all those of a whole number, and a fraction's to Excel's precision.
func plainNumber(stored string, a *arena.Arena) (text string, ok bool) {
	unsigned := strings.TrimPrefix(stored, "-")
	whole := leadingDigits(unsigned)
	if whole > 0 && (unsigned[0] != '0' || whole == 1) {
		rest := unsigned[whole:]
		if rest != "" && rest[0] == '.' && leadingDigits(rest[1:]) == len(rest)-1 {
			rest = strings.TrimSuffix(strings.TrimRight(rest, "0"), ".")
			if whole+len(rest) <= precision+1 {
				unsigned = unsigned[:whole+len(rest)]
				rest = ""
			} else if rest == "" {
				unsigned = unsigned[:whole]
			}
		}
		if rest == "" {
			if unsigned == "0" || stored[0] != '-' {
				return unsigned, true
			}
			return stored[:1+len(unsigned)], true
		}
	}
	f, ok := parseNumber(stored)
	if !ok {
		return stored, false
	}
	if f != math.Trunc(f) {
		var rounded [32]byte
		f, _ = strconv.ParseFloat(string(strconv.AppendFloat(rounded[:0], f, 'e', precision-1, 64)), 64) // it was just written
	}
	if f == 0 { // which may be negative
		return "0", true
	}
	return a.String(strconv.AppendFloat(a.Buffer(), f, 'f', -1, 64)), true
}

// withZeros fills a whole number up to so many digits.
func withZeros(text string, digits int, a *arena.Arena) string {
	unsigned := strings.TrimPrefix(text, "-")
	if len(unsigned) >= digits || strings.Contains(unsigned, ".") {
		return text
	}
	b := append(a.Buffer(), text[:len(text)-len(unsigned)]...)
	for range digits - len(unsigned) {
		b = append(b, '0')
	}
	return a.String(append(b, unsigned...))
}

func leadingDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

func parseNumber(stored string) (float64, bool) {
	f, err := strconv.ParseFloat(stored, 64)
	// Infinity, NaN and hexadecimal each have one of these letters.
	return f, err == nil && !strings.ContainsAny(stored, "nNxX_")
}

const (
	millisecondsADay = 24 * 60 * 60 * 1000
	// The days from 1970 to day 0 of each date system. That of 1900 holds from March of that year.
	epoch1900, epoch1904 = -25569, -24107
	// leapDay is 29 February 1900, which only Excel has.
	leapDay = 60
)

// moment writes a number of days as what its format says it is. It is not ok if there is no such date.
func (b *book) moment(days float64, m meaning, a *arena.Arena) (text string, ok bool) {
	if math.Abs(days) > 10_000*366 {
		return "", false
	}
	milliseconds := int64(math.Round(days * millisecondsADay))
	day := int64(math.Floor(float64(milliseconds) / millisecondsADay))
	switch {
	case m == duration || (m == timeOfDay && day < 0):
		buf := a.Buffer()
		if milliseconds < 0 {
			buf = append(buf, '-')
			milliseconds = -milliseconds
		}
		return a.String(appendClock(buf, milliseconds)), true
	case day == 0 && (m == timeOfDay || (!b.from1904 && !b.trueCalendar)):
		return a.String(appendClock(a.Buffer(), milliseconds)), true
	case b.from1904:
		milliseconds += epoch1904 * millisecondsADay
	case b.trueCalendar || day < 0 || day > leapDay: // Excel has no dates before 1900; those that do count back without a gap
		milliseconds += epoch1900 * millisecondsADay
	case day == leapDay:
		return "", false
	default:
		milliseconds += (epoch1900 + 1) * millisecondsADay
	}
	return dateTime(time.UnixMilli(milliseconds).UTC(), a)
}

func dateTime(t time.Time, a *arena.Arena) (text string, ok bool) {
	year, month, day := t.Date()
	if year < 1 || year > 9999 {
		return "", false
	}
	b := appendTwo(appendTwo(a.Buffer(), int64(year/100)), int64(year%100))
	b = appendTwo(append(appendTwo(append(b, '-'), int64(month)), '-'), int64(day))
	if milliseconds := sinceMidnight(t); milliseconds != 0 {
		b = appendClock(append(b, ' '), milliseconds)
	}
	return a.String(b), true
}

func sinceMidnight(t time.Time) int64 {
	hour, minute, second := t.Clock()
	return int64(((hour*60+minute)*60+second)*1000 + t.Nanosecond()/1e6)
}

func appendClock(b []byte, milliseconds int64) []byte {
	seconds := milliseconds / 1000
	if hundreds := seconds / 3600 / 100; hundreds > 0 {
		b = strconv.AppendInt(b, hundreds, 10)
	}
	b = append(appendTwo(b, seconds/3600%100), ':')
	b = appendTwo(append(appendTwo(b, seconds/60%60), ':'), seconds%60)
	if fraction := milliseconds % 1000; fraction != 0 {
		b = appendTwo(append(b, '.', byte('0'+fraction/100)), fraction%100)
	}
	return b
}

func appendTwo(b []byte, n int64) []byte { return append(b, byte('0'+n/10), byte('0'+n%10)) }

// isoMoment writes a date that is stored as ISO 8601 like any other. A Z is dropped, as
// Excel drops it: a sheet has no zone. Any other form stays as it is, for the column's type to judge.
func isoMoment(stored string, a *arena.Arena) string {
	local := strings.TrimSuffix(stored, "Z")
	if t, err := time.Parse("2006-01-02T15:04:05", local); err == nil {
		if text, ok := dateTime(t.Round(time.Millisecond), a); ok {
			return text
		}
	} else if t, err := time.Parse(time.TimeOnly, strings.TrimPrefix(local, "T")); err == nil {
		return a.String(appendClock(a.Buffer(), sinceMidnight(t.Round(time.Millisecond))))
	}
	return stored
}
