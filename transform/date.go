package transform

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/locale/datepattern"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/reject"
)

// Date reads a date by the first pattern that fits all of it, and writes
// yyyy-MM-dd, or yyyy-MM-dd HH:mm:ss with the fraction and offset if they were read.
//
// Patterns are in Java's letters:
//
//	yyyy, yy    year; yy falls from 80 years before the run date to 20 after it
//	M, MM       month
//	MMM, MMMM   month's English name, short or whole, in any case
//	d, dd       day
//	E           weekday's English name, which must be that of the date
//	H, HH       hour of 24; so is h without a
//	h, hh, a    hour of 12, and AM or PM
//	m, mm       minute
//	s, ss       second
//	S           fraction of a second
//	X, Z        offset: Z, +01, +0100, +01:00, GMT or UTC+01:00
//	'text'      the text itself
//	[ ]         an optional section, as in yyyy-MM-dd[ HH:mm]
//
// YYYY and DD mean yyyy and dd. Between separators dd, MM and HH take one digit too.
// A pattern with no day or no month gives the first.
//
// The patterns unix and unix_ms read seconds and milliseconds since 1970 in UTC, and excel reads a spreadsheet's count of days.
//
// A cell that its format stores as a date is left alone. Text that is already a plain date fails the step without rejecting its row.
func Date(patterns ...string) etl.Transformer { return DateIn("", patterns...) }

// DateIn is [Date] with the names of months and days in the language of a locale,
// such as "fr" or "pt-BR". Accents and an abbreviation's dot may be left out. "" is English.
func DateIn(locale string, patterns ...string) etl.Transformer {
	if len(patterns) == 0 {
		return invalid(errors.New("date needs a pattern, such as dd/MM/yyyy"))
	}
	var compiled []*datepattern.Pattern
	for _, text := range patterns {
		pattern, err := datepattern.CompileIn(locale, text)
		if err != nil {
			return invalid(err)
		}
		compiled = append(compiled, pattern)
	}
	failures := newDateFailures(cmp.Or(locale, "en"), patterns)
	if !slices.ContainsFunc(compiled, (*datepattern.Pattern).NeedsRunDate) {
		return &date{patterns: compiled, failures: failures}
	}
	return stage.FromEnv(func(env etl.Env) (etl.Transformer, error) {
		return &date{compiled, datepattern.WindowOf(env.RunDate), failures}, nil
	})
}

// DateLocales lists the languages that [DateIn] knows. Their names come from Unicode CLDR.
func DateLocales() []string { return datepattern.Locales() }

type date struct {
	patterns []*datepattern.Pattern
	window   datepattern.Window
	failures *dateFailures
}

func (d *date) Transform(c *etl.Cell) error {
	if c.Peek() == "" || c.IsTime() {
		return nil
	}
	closest := datepattern.Misfit
	for _, pattern := range d.patterns {
		b, verdict := pattern.Append(c.Buffer(), c.Peek(), d.window)
		if verdict == datepattern.OK {
			c.SetBytes(b)
			return nil
		}
		closest = max(closest, verdict)
	}
	return d.failures.explain(c.Peek(), closest)
}

var (
	errSwapped      = plain.WithHint(plain.ErrNoSuchDay, "if the day and the month are the other way round, swap them in the date step's pattern")
	errMilliseconds = plain.WithHint(plain.ErrYear, "the pattern unix_ms reads milliseconds")
	errHour         = &reject.Violation{Rule: "no_such_hour", Message: "expected an hour from 1 to 12 with AM or PM"}
	errWeekday      = &reject.Violation{Rule: "weekday", Message: "expected the weekday on which this date falls"}
)

// dateFailures are the errors that depend on a date step's settings.
type dateFailures struct {
	misfit, noDigit, unknownName, alreadyPlain error
}

func newDateFailures(locale string, patterns []string) *dateFailures {
	misfit := &reject.Violation{
		Rule:    "date_pattern",
		Args:    map[string]string{"patterns": strings.Join(patterns, " | ")},
		Message: "expected a date as " + strings.Join(patterns, " or "),
	}
	return &dateFailures{
		misfit:       plain.WithHint(misfit, "the date step takes a list of patterns, for a file with several spellings"),
		noDigit:      plain.WithHint(misfit, plain.NullHint),
		alreadyPlain: harmless{misfit},
		unknownName: &reject.Violation{
			Rule:    "date_name",
			Args:    map[string]string{"locale": locale},
			Message: "expected the name of a month or a day in the language " + locale,
			Hint:    "the date step's locale names another language",
		},
	}
}

// explain says why a text was not read, given the verdict of the pattern that came closest.
func (f *dateFailures) explain(text string, closest datepattern.Verdict) error {
	switch closest {
	case datepattern.OutOfRange:
		return plain.ErrYear
	case datepattern.Milliseconds:
		return errMilliseconds
	case datepattern.NoSuchDay:
		return plain.ErrNoSuchDay
	case datepattern.ZeroDate:
		return plain.ErrZeroDate
	case datepattern.Swapped:
		return errSwapped
	case datepattern.NoSuchTime:
		return plain.ErrNoSuchTime
	case datepattern.NoSuchHour:
		return errHour
	case datepattern.WrongWeekday:
		return errWeekday
	}
	switch err := plain.CheckTime(text); {
	case err == nil:
		return f.alreadyPlain
	case !errors.Is(err, plain.ErrNotPlain):
		return err
	case !plain.HasDigit(text):
		return f.noDigit
	case closest == datepattern.UnknownName:
		return f.unknownName
	}
	return f.misfit
}

// harmless is the error of a step that leaves text which the column's type reads rightly. It rejects no row.
type harmless struct{ error }

func (harmless) Harmless() bool  { return true }
func (h harmless) Unwrap() error { return h.error }
