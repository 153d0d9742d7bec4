package datepattern

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/flatfeed/flatfeed/internal/plain"
)

// The first and the last second of the years 1 to 9999, since 1970.
const (
	firstSecond = -62135596800
	lastSecond  = 253402300799
)

func appendUnixMilli(dst []byte, text string) ([]byte, Verdict) { return appendSeconds(dst, text, -3) }

func appendUnix(dst []byte, text string) ([]byte, Verdict) {
	b, verdict := appendSeconds(dst, text, 0)
	if verdict == OutOfRange {
		if _, asMilli := appendUnixMilli(dst, text); asMilli == OK {
			return dst, Milliseconds
		}
	}
	return b, verdict
}

// appendSeconds reads seconds since 1970 in UTC, once the text's point has been moved by some places.
func appendSeconds(dst []byte, text string, places int) ([]byte, Verdict) {
	var room [32]byte
	number, err := plain.AppendShifted(room[:0], text, places)
	if errors.Is(err, plain.ErrNotPlain) {
		return dst, Misfit
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	seconds, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || seconds < firstSecond || seconds > lastSecond {
		return dst, OutOfRange
	}
	if number[0] == '-' && len(fraction) > 0 {
		if seconds == firstSecond {
			return dst, OutOfRange
		}
		seconds--
		complement(fraction)
	}
	dst = plain.AppendTime(dst, time.Unix(seconds, 0))
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return append(dst, "+00:00"...), OK
}

// complement replaces the digits of a fraction, whose last is not 0, by those of one minus it.
func complement(fraction []byte) {
	for i, digit := range fraction {
		fraction[i] = '9' - digit + '0'
	}
	fraction[len(fraction)-1]++
}

// appendExcel reads days as Excel counts them, from 1 for 1 January 1900. Their
// fraction is the time of day, which Excel keeps to the millisecond.
func appendExcel(dst []byte, text string) ([]byte, Verdict) {
	const (
		milliPerDay = 24 * 60 * 60 * 1000
		// leapDay is 29 February 1900, which Excel counts and the calendar lacks.
		leapDay = 60
		day1970 = 25569
	)
	var room [32]byte
	if _, err := plain.AppendShifted(room[:0], text, 0); errors.Is(err, plain.ErrNotPlain) {
		return dst, Misfit
	}
	days, err := strconv.ParseFloat(text, 64)
	switch {
	case days == 0:
		return dst, ZeroDate
	case err != nil || days < 1 || days > day1970+lastSecond/(24*60*60)+1:
		return dst, OutOfRange
	case int(days) == leapDay:
		return dst, NoSuchDay
	case days < leapDay:
		days++
	}
	milli := int64(math.Round(days*milliPerDay)) - day1970*milliPerDay
	if milli/1000 > lastSecond {
		return dst, OutOfRange
	}
	b := plain.AppendTime(dst, time.UnixMilli(milli))
	switch {
	case milli%milliPerDay == 0:
		return b[:len(dst)+len(time.DateOnly)], OK
	case milli%1000 != 0:
		return b[:len(b)-len("000")], OK
	}
	return b, OK
}
