package delimited

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

const (
	separatorSetting = "csv.separator"
	quoteSetting     = "csv.quote"
)

// confirmSeparator looks again at a separator that was taken from the file, where the file may have one column, or only seem to.
func (r *Reader) confirmSeparator(l *layout, t top, want etl.Want) (*layout, error) {
	switch {
	case l.width > 1 && l.head.Named == 0 && want.Others && l.mayBeOneColumn():
		return nil, frame.Refusal(separatorSetting, "line %d may be the header of one column, or a title above line %d; set separator to %q if the file has several columns, "+
			"or to a character that it lacks if it has one (skip_rows settles it too)", l.rows[0].Line, l.headers[0].Line, l.Separator)
	case l.width > 1:
		return l, l.doubt
	}
	if l.head.Named == 0 {
		if err := l.notOneColumn(); err != nil && want.Others {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w: %w", etl.ErrHeader, err)
		}
	}
	absent := strings.IndexFunc(candidates, func(c rune) bool { return !strings.ContainsRune(l.sampled, c) })
	if l.misfits == 0 || !l.hasOnlyProseCommas() || absent < 0 {
		return l, l.doubt
	}
	whole, err := r.layoutUnder(candidates[absent:absent+1], t, want)
	if err != nil {
		return nil, err
	}
	return whole, whole.doubt
}

// mayBeOneColumn reports whether the title above a header may as well be the header of values that have the separator in them.
func (l *layout) mayBeOneColumn() bool {
	title := l.rows[0]
	if l.head.First == 0 || len(title.Cells) != 1 || l.standsOut() {
		return false
	}
	if slices.ContainsFunc(l.rows[:l.head.First+1], func(row frame.Row) bool { return row.Gap || len(row.Cells) == 0 }) {
		return false
	}
	return l.hasOnlyProseCommas() || !strings.Contains(title.Cells[0], " ") || (l.head.Doubt != nil && l.width == 2)
}

// hasOnlyProseCommas reports whether the separator is a comma, and a space follows each.
func (l *layout) hasOnlyProseCommas() bool {
	return l.Separator == "," && strings.Count(l.sampled, ",") == strings.Count(l.sampled, ", ")
}

// unusual are the separators that a file is told of, and not taken to have.
const unusual = "~^¦§þ¬·`!#\x01\x1f:"

// notOneColumn returns what a file is that reads as one column and is none, or nil.
func (l *layout) notOneColumn() error {
	var texts []string
	for _, row := range slices.Concat(l.headers, l.body) {
		if len(row.Cells) == 1 {
			texts = append(texts, row.Cells[0])
		}
	}
	if len(texts) == 0 {
		return nil
	}
	if line := l.firstOfWideRows(); line > 0 && !l.Frame.HasSkipRows {
		return frame.Refusal("skip_rows", "the file reads as one column, and a table seems to start on line %d; say how many lines stand above its header with skip_rows", line)
	}
	const orOne = "if it does have one column, name any separator that it lacks"
	for _, c := range candidates + unusual {
		separator := string(c)
		switch {
		case !dividesEvenly(texts, separator) || (c == ':' && (len(l.headers) == 0 || strings.ContainsAny(texts[0], "0123456789/"))):
		case strings.Contains(unusual, separator):
			return frame.Refusal(separatorSetting, "the file reads as one column, and its lines have %[1]q between their fields: set separator to %[1]q; %[2]s", separator, orOne)
		case len(texts) > 1 && strings.HasPrefix(strings.TrimSpace(l.sampled), string(rune(l.Quote))):
			return frame.Refusal(quoteSetting, "the file reads as one column, since each whole line is in quotes: have it saved without them, "+
				"or set quote to none and remove them with a step; %s", orOne)
		}
	}
	switch {
	case strings.HasPrefix(texts[0], "<") && strings.HasSuffix(texts[0], ">") && len(texts) > 1 && strings.HasPrefix(texts[1], "<"):
		return frame.Refusal("format", "the file is HTML or XML, not delimited text: save it as xlsx or csv")
	case isAligned(texts):
		return frame.Refusal("fixed", "the file reads as one column, and looks like fixed width: give its fields with fixed; %s", orOne)
	case len(l.headers) > 0 && isSpaced(texts):
		return frame.Refusal(separatorSetting, `the file reads as one column, and its lines have spaces between their fields: set separator to " "; %s`, orOne)
	}
	return nil
}

// firstOfWideRows returns the line from which the sample has nothing but rows of one width, with many fields, or else 0.
func (l *layout) firstOfWideRows() int64 {
	const fewest = 5
	first := len(l.rows)
	for first > 0 && len(l.rows[first-1].Cells) == len(l.rows[len(l.rows)-1].Cells) {
		first--
	}
	if len(l.rows)-first < fewest || len(l.rows[first].Cells) < fewest {
		return 0
	}
	return l.rows[first].Line
}

// dividesEvenly reports whether the first line has a separator, and most of the others as many. A first line by itself needs two.
func dividesEvenly(texts []string, separator string) bool {
	n := strings.Count(strings.Trim(texts[0], separator), separator)
	if len(texts) == 1 {
		return n > 1
	}
	return n > 0 && mostOf(texts[1:], func(text string) bool { return strings.Count(text, separator) == strings.Count(texts[0], separator) })
}

// isAligned reports whether lines are padded with runs of spaces: most of them, or some where all have one length.
func isAligned(texts []string) bool {
	const shortestRecord = 16
	if len(texts) < 2 {
		return false
	}
	padded := 0
	for _, text := range texts {
		if strings.Contains(text, "  ") {
			padded++
		}
	}
	if 2*padded > len(texts) {
		return true
	}
	length := len([]rune(texts[0]))
	return padded > 0 && length >= shortestRecord && mostOf(texts[1:], func(text string) bool { return len([]rune(text)) == length })
}

// isSpaced reports whether three or more words stand over as many in the lines below, of which some are numbers.
func isSpaced(texts []string) bool {
	const fewestLines = 3
	if len(texts) < fewestLines || strings.Count(texts[0], " ") < 2 || !dividesEvenly(texts, " ") {
		return false
	}
	return mostOf(texts[1:], func(text string) bool { return strings.ContainsAny(text, "0123456789") })
}

func mostOf(texts []string, holds func(string) bool) bool {
	n := 0
	for _, text := range texts {
		if holds(text) {
			n++
		}
	}
	return 2*n > len(texts)
}
