package postgres

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// PostgreSQL reads much text by dropping what the type has no place for: the time of a date,
// the offset of a time, the last digits of a field. The checks in this file reject such values.

var (
	errClock = errors.New("expected a time of day, as HH:mm or HH:mm:ss, with an offset only if the column keeps one")

	// item finds the values inside an array or a range.
	item      = pattern(`[^\s\[\]{}(),"\\]([^\[\]{}(),"\\]*[^\s\[\]{}(),"\\])?`)
	keyword   = pattern(`(?i)^(null|empty|-?infinity)$`)
	clockForm = pattern(`(?i)^\d\d?:?\d\d(?::?[0-5]\d(?:\.\d+)?)?(?: ?[ap]m)?( ?(?:z|utc|[-+][\d:]+))?$`)
	numeral   = pattern(`\d*\.?\d+([eE][-+]?\d\d?\b)?`)
	zoned     = pattern(`:\d\d(\.\d+)?[-+]\d\d`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func narrowClock(keepsOffset, listed bool) sqlsink.Narrower {
	return func(v etl.Value) (etl.Value, error) {
		items := []string{string(v)}
		if listed {
			items = item().FindAllString(string(v), -1)
		}
		for _, text := range items {
			parts := clockForm().FindStringSubmatch(text)
			if (parts == nil && !keyword().MatchString(text)) || (parts != nil && parts[1] != "" && !keepsOffset) {
				return v, errClock
			}
		}
		return narrowMicros(v)
	}
}

// moments encodes an array or a range of dates or times, each read as it would be
// in a column of its own. One that cannot be is sent as text that the server refuses.
func moments(t etl.Type, zone *time.Location, layout string) func([]byte, etl.Value) []byte {
	return func(b []byte, v etl.Value) []byte {
		return append(b, item().ReplaceAllStringFunc(string(v), func(text string) string {
			if keyword().MatchString(text) {
				return text
			}
			moment, err := t.Parse(text, zone)
			switch {
			case err != nil:
				return "?"
			case t == etl.Date:
				return string(moment)
			case zone != nil:
				return moment.Time().In(zone).Format(layout)
			}
			return moment.Time().Format(layout)
		})...)
	}
}

// encodeSpelled returns the encoder of a column that only the server can read.
func encodeSpelled(base string, zone *time.Location) func([]byte, etl.Value) []byte {
	const wall = "2006-01-02T15:04:05.999999"
	switch base {
	case "date", "daterange", "datemultirange":
		return moments(etl.Date, zone, "")
	case "timestamp", "tsrange", "tsmultirange":
		return moments(etl.DateTime, zone, wall)
	case "timestamptz", "tstzrange", "tstzmultirange":
		return moments(etl.DateTime, zone, wall+"-07:00:00")
	}
	return appendText
}

// isForeign reports whether nothing is known of how the column reads text, so that its values must be seen to survive.
func (a *attribute) isForeign() bool {
	// PostGIS keeps every digit, and spells its values in hexadecimal.
	return (a.Base == "" && !strings.Contains(a.Loose, ".geometry") && !strings.Contains(a.Loose, ".geography")) || (a.Base == "jsonb" && a.Listed)
}

// survives reports whether a value, as the server spells it back, has every number and every key that was sent.
func survives(sent, back string) bool {
	bare := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	if sent == back || bare(sent) == bare(back) {
		return true
	}
	if strings.Count(back, "=>") < strings.Count(sent, "=>") || strings.Count(back, `":`) < strings.Count(sent, `":`) {
		return false
	}
	counts := make(map[etl.Value]int)
	for text, step := range map[string]int{sent: -1, back: 1} {
		for _, digits := range numeral().FindAllString(text, -1) {
			n, _ := etl.Decimal.Parse(digits, nil) // one too long for that counts as any other such
			counts[n] += step
		}
	}
	// An instant comes back in the session's zone, where only its fraction of a second is sure to be the same.
	shifted := zoned().MatchString(back)
	for n, count := range counts {
		if count < 0 && n != "0" && (!shifted || strings.Contains(string(n), ".")) {
			return false
		}
	}
	return true
}
