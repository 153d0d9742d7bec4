// Package datepattern reads dates by patterns written in Java's letters, such as
// dd/MM/yyyy, and as counts of seconds or days.
package datepattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Verdict says whether a pattern reads a text, and if not, why. Of two
// failures, the greater is that of the pattern that came closer.
type Verdict uint8

// The verdicts. From OutOfRange on, the text has the pattern's form.
const (
	OK           Verdict = iota
	Misfit               // the text has another form
	UnknownName          // a word is not a name of a month or a day in the locale
	OutOfRange           // a count gives no year from 1 to 9999
	Milliseconds         // a count of seconds is out of range, and would not be as milliseconds
	NoSuchDay            // such as 31 February
	ZeroDate             // the day and the month are 0
	Swapped              // there is no such day, but there would be with day and month the other way round
	NoSuchTime           // such as 25:00
	NoSuchHour           // such as 13:00 PM
	WrongWeekday         // the weekday is not that of the date
)

// A Pattern reads one spelling of dates. It may be shared by goroutines.
type Pattern struct {
	// layouts has one for each choice of optional sections that makes sense.
	layouts []*layout
	// count is set in their place for unix, unix_ms and excel.
	count func(dst []byte, text string) ([]byte, Verdict)
}

// Compile is [CompileIn] English.
func Compile(pattern string) (*Pattern, error) { return CompileIn("", pattern) }

// CompileIn checks a pattern whose names of months and days are in one of [Locales],
// or a regional form of it such as fr-BE. Its errors say how to mend the pattern.
func CompileIn(locale, pattern string) (*Pattern, error) {
	language, _, _ := strings.Cut(strings.ReplaceAll(cmp.Or(locale, "en"), "_", "-"), "-")
	language = strings.ToLower(language)
	if !strings.Contains(nameLines, "\n"+language+" months ") {
		return nil, fmt.Errorf("the date step's locale is %q, and must be one of %s", locale, strings.Join(Locales(), ", "))
	}
	switch pattern {
	case "unix":
		return &Pattern{count: appendUnix}, nil
	case "unix_ms":
		return &Pattern{count: appendUnixMilli}, nil
	case "excel":
		return &Pattern{count: appendExcel}, nil
	}
	layouts, err := layoutsOf(pattern)
	if err != nil {
		return nil, fmt.Errorf("the date pattern %q %w", pattern, err)
	}
	for _, l := range layouts {
		if l.hasNames() {
			l.names = namesIn(language)
		}
	}
	return &Pattern{layouts: layouts}, nil
}

// NeedsRunDate reports whether the pattern has yy, whose century depends on the run date.
func (p *Pattern) NeedsRunDate() bool {
	return slices.ContainsFunc(p.layouts, func(l *layout) bool { return l.shortYear })
}

// Convert returns the plain spelling of a text, and whether the pattern reads it.
func (p *Pattern) Convert(text string, runDate time.Time) (string, bool) {
	b, verdict := p.Append(nil, text, WindowOf(runDate))
	return string(b), verdict == OK
}

// Append appends yyyy-MM-dd, followed by HH:mm:ss, the fraction and the offset if
// they were read. It appends nothing unless all of the text is a real date in the pattern.
func (p *Pattern) Append(dst []byte, text string, window Window) ([]byte, Verdict) {
	if p.count != nil {
		return p.count(dst, text)
	}
	closest := Misfit
	for _, l := range p.layouts {
		b, verdict := l.append(dst, text, window)
		if verdict == OK {
			return b, OK
		}
		closest = max(closest, verdict)
	}
	return dst, closest
}
