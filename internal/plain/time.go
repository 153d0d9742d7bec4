package plain

import (
	"errors"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

const (
	dateLen   = len(time.DateOnly)
	secondLen = len(time.DateTime)
	microLen  = secondLen + len(".000000")
	day       = 24 * 60 * 60
)

var (
	errDate     = errors.New("expected a real date as yyyy-MM-dd; the date step reads a local spelling such as dd/MM/yyyy")
	errMidnight = errors.New("expected a date, and its time of day would be lost")
	errDateTime = errors.New("expected a real date and time as yyyy-MM-dd HH:mm:ss; the date step reads a local spelling such as dd/MM/yyyy HH:mm")
	errFraction = errors.New("expected a time to the microsecond at most; it is never rounded")
	errSkipped  = errors.New("expected a time that exists in the timezone: clocks moved forward past this one")
	errYear     = errors.New("expected a time in the years 1 to 9999, in UTC")
)

// two reads two digits, and returns a number past every field's range for anything else.
func two(s string, i int) int {
	a := s[i] - '0'
	b := s[i+1] - '0'
	if a > 9 || b > 9 {
		return 1 << 16
	}
	return int(a)*10 + int(b)
}

var monthDays = [13]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// IsDate reports whether a day exists, in the years 1 to 9999.
func IsDate(year, month, day int) bool {
	if uint(year-1) >= 9999 || uint(month-1) >= 12 {
		return false
	}
	return uint(day-1) < uint(monthDays[month]) || (month == 2 && day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0))
}

func startsWithDate(s string) bool {
	return len(s) >= dateLen && s[4] == '-' && s[7] == '-' && IsDate(two(s, 0)*100+two(s, 2), two(s, 5), two(s, 8))
}

// A clock is what follows the date.
type clock struct {
	second, micro int // of the day, and of the second
	offset        int
	hasOffset     bool
}

func (c *clock) scan(s string) error {
	if s == "" {
		return nil
	}
	if len(s) < len(" 15:04") || (s[0] != ' ' && s[0]|0x20 != 't') || s[3] != ':' {
		return errDateTime
	}
	hour := two(s, 1)
	minute := two(s, 4)
	second := 0
	if s = s[6:]; len(s) >= 3 && s[0] == ':' {
		second = two(s, 1)
		s = s[3:]
		if len(s) > 1 && s[0] == '.' && s[1]-'0' <= 9 {
			end := digitsEnd(s, 1)
			digits := strings.TrimRight(s[1:end], "0")
			if len(digits) > 6 {
				return errFraction
			}
			for i := range 6 {
				c.micro *= 10
				if i < len(digits) {
					c.micro += int(digits[i] - '0')
				}
			}
			s = s[end:]
		}
	}
	if hour > 23 || minute > 59 || second > 59 || (s != "" && !c.scanOffset(strings.TrimPrefix(s, " "))) {
		return errDateTime
	}
	c.second = hour*3600 + minute*60 + second
	return nil
}

func (c *clock) scanOffset(s string) bool {
	c.hasOffset = true
	if s == "Z" || s == "z" {
		return true
	}
	start, negative := sign(s, 0)
	minute := 0
	switch {
	case start == 0:
		return false
	case len(s) == len("+0100"), len(s) == len("+01:00") && s[3] == ':':
		minute = two(s, len(s)-2)
	case len(s) != len("+01"):
		return false
	}
	hour := two(s, 1)
	c.offset = hour*3600 + minute*60
	if negative {
		c.offset = -c.offset
	}
	return hour <= 18 && minute <= 59
}

// Date returns yyyy-MM-dd, from that or from the same with a time of midnight.
func Date(s string, _ *arena.Arena) (string, error) {
	if !startsWithDate(s) {
		return "", errDate
	}
	if len(s) == dateLen {
		return s, nil
	}
	var c clock
	if c.scan(s[dateLen:]) != nil {
		return "", errDate
	}
	if c.second != 0 || c.micro != 0 {
		return "", errMidnight
	}
	return s[:dateLen], nil
}

// DateTime returns a parser, for one goroutine, of instants that are local to
// zone unless they have an offset. Their plain form is in UTC: yyyy-MM-dd HH:mm:ss,
// with six more digits if there is a fraction.
func DateTime(zone *time.Location) func(string, *arena.Arena) (string, error) {
	offsets := zoneOffsets{zone: zone}
	utc := zone == time.UTC
	return func(s string, a *arena.Arena) (string, error) {
		if !startsWithDate(s) {
			return "", errDateTime
		}
		var c clock
		if err := c.scan(s[dateLen:]); err != nil {
			return "", err
		}
		if utc && len(s) == secondLen && !c.hasOffset && s[dateLen] == ' ' {
			return s, nil
		}
		wall := Days(s)*day + int64(c.second)
		if !c.hasOffset && !utc {
			var exists bool
			if c.offset, exists = offsets.at(wall); !exists {
				return "", errSkipped
			}
		}
		t := time.Unix(wall-int64(c.offset), int64(c.micro)*1000).UTC()
		if year := t.Year(); year < 1 || year > 9999 {
			return "", errYear
		}
		return a.String(AppendTime(a.Buffer(), t)), nil
	}
}

// AppendTime appends the plain form of an instant, cut to the microsecond.
func AppendTime(b []byte, t time.Time) []byte {
	t = t.UTC()
	year, month, dayOfMonth := t.Date()
	hour, minute, second := t.Clock()
	b = appendTwo(appendTwo(b, year/100), year%100)
	b = appendTwo(append(b, '-'), int(month))
	b = appendTwo(append(b, '-'), dayOfMonth)
	b = appendTwo(append(b, ' '), hour)
	b = appendTwo(append(b, ':'), minute)
	b = appendTwo(append(b, ':'), second)
	if micro := t.Nanosecond() / 1000; micro != 0 {
		b = appendTwo(appendTwo(appendTwo(append(b, '.'), micro/10000), micro/100%100), micro%100)
	}
	return b
}

func appendTwo(b []byte, n int) []byte { return append(b, byte('0'+n/10), byte('0'+n%10)) }

// Days returns the days since 1970 of a date or instant in plain form.
func Days(s string) int64 {
	return time.Date(two(s, 0)*100+two(s, 2), time.Month(two(s, 5)), two(s, 8), 0, 0, 0, 0, time.UTC).Unix() / day
}

// Time returns a date or instant in plain form as a time in UTC, and the zero time for any other text.
func Time(s string) time.Time {
	var c clock
	if !startsWithDate(s) || len(s) > microLen || c.scan(s[dateLen:]) != nil {
		return time.Time{}
	}
	return time.Unix(Days(s)*day+int64(c.second-c.offset), int64(c.micro)*1000).UTC()
}
