package plain

import (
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

// notDigits is past every field's range.
const notDigits = 1 << 16

// two reads two digits, or returns notDigits.
func two(s string, i int) int {
	a := s[i] - '0'
	b := s[i+1] - '0'
	if a > 9 || b > 9 {
		return notDigits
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

// CheckTime returns nil for a real date, or date and time, in plain spelling, whatever the digits of its fraction.
// It returns [ErrNotPlain] for any other spelling.
func CheckTime(s string) error {
	if len(s) < dateLen || s[4] != '-' || s[7] != '-' || max(two(s, 0), two(s, 2), two(s, 5), two(s, 8)) == notDigits {
		return ErrNotPlain
	}
	var c clock
	switch {
	case !c.scan(s[dateLen:]):
		return ErrNotPlain
	case !startsWithDate(s):
		return ErrNoSuchDay
	case c.impossible:
		return ErrNoSuchTime
	}
	return nil
}

// A clock is what follows the date.
type clock struct {
	second, micro int // of the day, and of the second
	offset        int
	hasOffset     bool
	// impossible is for such as 25:00, and tooFine for a fraction of a microsecond.
	impossible, tooFine bool
}

// scan reports whether s is spelled as a time of day, or is empty.
func (c *clock) scan(s string) bool {
	if s == "" {
		return true
	}
	if len(s) < len(" 15:04") || (s[0] != ' ' && s[0]|0x20 != 't') || s[3] != ':' {
		return false
	}
	hour := two(s, 1)
	minute := two(s, 4)
	second := 0
	s = s[6:]
	if len(s) >= 3 && s[0] == ':' {
		second = two(s, 1)
		s = s[3:]
		if len(s) > 1 && s[0] == '.' && s[1]-'0' <= 9 {
			s = c.scanFraction(s[1:])
		}
	}
	c.second = hour*3600 + minute*60 + second
	c.impossible = hour > 23 || minute > 59 || second > 59
	return max(hour, minute, second) != notDigits && (s == "" || c.scanOffset(strings.TrimPrefix(s, " ")))
}

func (c *clock) scanFraction(s string) (rest string) {
	end := digitsEnd(s, 0)
	digits := strings.TrimRight(s[:end], "0")
	c.tooFine = len(digits) > 6
	for i := range 6 {
		c.micro *= 10
		if i < len(digits) {
			c.micro += int(digits[i] - '0')
		}
	}
	return s[end:]
}

// read reports whether s is a real date, or date and time, in plain spelling.
func (c *clock) read(s string) bool { return startsWithDate(s) && c.scan(s[dateLen:]) && !c.impossible }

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
	if len(s) == dateLen && startsWithDate(s) {
		return s, nil
	}
	var c clock
	if !c.read(s) {
		return "", dateErrors.explain(s)
	}
	if c.second != 0 || c.micro != 0 || c.tooFine {
		return "", errMidnight
	}
	return s[:dateLen], nil
}

// isPlainSecond reports whether a text is a real yyyy-MM-dd HH:mm:ss.
func isPlainSecond(s string) bool {
	return len(s) == secondLen && s[10] == ' ' && s[13] == ':' && s[16] == ':' &&
		two(s, 11) < 24 && two(s, 14) < 60 && two(s, 17) < 60 && startsWithDate(s)
}

// DateTime returns a parser, for one goroutine, of instants that are local to
// zone unless they have an offset. Their plain form is in UTC: yyyy-MM-dd HH:mm:ss,
// with six more digits if there is a fraction.
func DateTime(zone *time.Location) func(string, *arena.Arena) (string, error) {
	offsets := zoneOffsets{zone: zone}
	utc := zone == time.UTC
	return func(s string, a *arena.Arena) (string, error) {
		if utc && isPlainSecond(s) {
			return s, nil
		}
		var c clock
		if !c.read(s) {
			return "", dateTimeErrors.explain(s)
		}
		if c.tooFine {
			return "", errFraction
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
			return "", ErrYear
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
	if len(s) > microLen || !c.read(s) {
		return time.Time{}
	}
	return time.Unix(Days(s)*day+int64(c.second-c.offset), int64(c.micro)*1000).UTC()
}
