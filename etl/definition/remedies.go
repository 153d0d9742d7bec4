package definition

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
	"github.com/flatfeed/flatfeed/etl/definition/internal/profile"
	"github.com/flatfeed/flatfeed/reject"
)

// A remedy is a setting that may make a sample read better.
type remedy struct {
	// path and value, as YAML, are the setting.
	path  []string
	value string
	// reason tells a person why it is in the definition.
	reason string
	// helped judges the trial that has the setting. With nil, any trial helps that reads the file.
	helped func(next *trial) bool
}

func remediesForRefusal(setting string) (remedies []remedy) {
	switch setting {
	case "header":
		return []remedy{{
			path:   []string{"header"},
			value:  "false",
			reason: "The first line looks like a row, so the file is read with no header. Give the columns their names, and keep their order.",
		}}
	case "merged":
		return []remedy{{
			path:   []string{"xlsx", "merged"},
			value:  "fill",
			reason: "Merged cells span rows, and each of those rows gets the value. If it is an amount that must count once, write merged: first.",
		}}
	case "separator":
		for _, separator := range []string{"~", "^", "¦", "§", "\x1f", "\x01", "#", "!", "*", ":"} {
			remedies = append(remedies, remedy{
				path:   []string{"csv", "separator"},
				value:  draft.Quote(separator),
				reason: fmt.Sprintf("The separator seems to be %q.", separator),
				helped: func(next *trial) bool { return len(next.Columns) > 1 && next.Result.Rejected < next.Result.Created },
			})
		}
	}
	return remedies
}

// keepsRows returns a judge that wants the same sound rows, and at least so many rejects fewer.
func (t *trial) keepsRows(fewer int) func(*trial) bool {
	return func(next *trial) bool {
		return next.Result.Created == t.Result.Created && next.Result.Rejected <= t.Result.Rejected-int64(fewer)
	}
}

// remediesForTitle is for a file whose rows start out malformed, since a line above the table gave it its width.
func (t *trial) remediesForTitle() []remedy {
	samples := t.Result.Samples
	if len(samples) == 0 || samples[0].Code != reject.MalformedRow {
		return nil
	}
	var lines int64
	switch {
	case t.Result.Rejected > t.Result.Created && profile.Breaks(samples[0], "long_row") && (t.FirstLine == 0 || samples[0].Line < t.FirstLine):
		lines = samples[0].Line - 1
	// A first line with more fields than the others is more likely a broken row.
	case t.Header.Positional && samples[0].Line < t.FirstLine && strings.Count(samples[0].Cells[0], t.Header.Separator) < len(t.Columns):
		lines = t.FirstLine - 1
	default:
		return nil
	}
	return []remedy{{
		path:   []string{"skip_rows"},
		value:  strconv.FormatInt(lines, 10),
		reason: fmt.Sprintf("The table seems to start on line %d, since the lines above it have another number of fields.", lines+1),
		helped: func(next *trial) bool {
			return next.Result.Rejected < next.Result.Created && next.Result.Created >= t.Result.Created && next.Result.Rejected < t.Result.Rejected
		},
	}}
}

func (t *trial) remediesForHeader() []remedy {
	above := 0
	for _, r := range t.Result.Samples {
		if profile.Breaks(r, "second_header") {
			above++
		}
	}
	if above == 0 {
		return nil
	}
	return []remedy{{
		path:   []string{"header_rows"},
		value:  strconv.Itoa(1 + above),
		reason: "Units or a second header stand under the header, and are joined to it.",
		helped: t.keepsRows(above),
	}}
}

// lineShapes returns ways to make a regular expression for lines like a reject's, the strictest first.
// The cells do not show how their line spelled them: with quotes, spaces, or separators at its end.
func (t *trial) lineShapes() []func(reject.Reject) string {
	separator := regexp.QuoteMeta(cmp.Or(t.Header.Separator, ","))
	exactly := func(r reject.Reject) string {
		if strings.HasPrefix(r.Cells[0], "# ") {
			return "^# "
		}
		return "^" + strings.Join(cellShapes(r.Cells), separator) + "$"
	}
	loosely := func(r reject.Reject) string {
		gap := `["\s` + separator + "]*"
		filled := slices.DeleteFunc(cellShapes(r.Cells), func(shape string) bool { return shape == "" })
		return "^" + gap + strings.Join(filled, gap) + gap + "$"
	}
	return []func(reject.Reject) string{exactly, loosely}
}

// remediesForNotes passes over totals and notes by their shape. That is the safest way: a later
// file that has none loses no row, and one of another shape is still noticed in it.
func (t *trial) remediesForNotes() (remedies []remedy) {
	const longest = 200
	notes := slices.Concat(t.Notes, t.footer())
	if len(notes) == 0 {
		return nil
	}
	for _, shape := range t.lineShapes() {
		pattern := strings.Join(slices.Compact(slices.Sorted(slices.Values(each(notes, shape)))), "|")
		if len(pattern) > longest {
			continue
		}
		remedies = append(remedies, remedy{
			path:  []string{"skip_lines"},
			value: draft.Quote(pattern),
			reason: fmt.Sprintf("Line %d is taken for a total or a note, and is not loaded. skip_lines passes over every line of the shapes that it lists. "+
				"If every file must end with one such line, use trailer instead.", notes[0].Line),
			helped: t.keepsRows(len(notes)),
		})
	}
	return remedies
}

// remediesForFooter is for a footer that is too long or too odd for skip_lines.
func (t *trial) remediesForFooter() (remedies []remedy) {
	footer := t.footer()
	if len(footer) == 0 {
		return nil
	}
	add := func(key, value, reason string) {
		remedies = append(remedies, remedy{
			path:   []string{key},
			value:  value,
			reason: fmt.Sprintf("What follows the last row, from line %d, is taken for totals or notes, and not loaded. %s %s", footer[0].Line, key, reason),
			helped: t.keepsRows(len(footer)),
		})
	}
	for _, shape := range t.lineShapes() {
		add("stop_at", draft.Quote(shape(footer[0])), "ends the table at the first line of that shape.")
	}
	lines := len(footer)
	for _, r := range footer {
		lines += strings.Count(strings.Join(r.Cells, ""), "\n")
	}
	add("skip_footer", strconv.Itoa(lines), "drops as many last lines of every file, whatever they are.")
	return remedies
}

// footer returns the rejects at the end that are not data. A row that was only cut or broken is none of them.
func (t *trial) footer() []reject.Reject {
	if t.Header.JSON || t.LastLine == 0 {
		return nil
	}
	trailer := regexp.MustCompile(`(?i)^\W*(total|count|end|eof|trailer)\b|^(T|TRL|Z|9+)\W\d+$`)
	start := slices.IndexFunc(t.Tail, func(r reject.Reject) bool {
		return profile.Breaks(r, "footer", "note", "subtotal") || (r.Code == reject.MalformedRow && trailer.MatchString(r.Cells[0]))
	})
	if start < 0 {
		return nil
	}
	return t.Tail[start:]
}

// cellShapes returns a regular expression for each cell, with any number in place of its own. A long cell's has only its start.
func cellShapes(cells []string) []string {
	number := regexp.MustCompile(`-?\d([-\d.,:/]*\d)?`)
	start := regexp.MustCompile(`^.{0,40}`)
	return each(cells, func(cell string) string {
		kept := start.FindString(cell)
		anyNumber := `[-\d.:/]+`
		if strings.Contains(kept, ",") { // which may be the separator, and would then let the shape span cells
			anyNumber = `[-\d.,:/]+`
		}
		shape := strings.Join(each(number.Split(kept, -1), regexp.QuoteMeta), anyNumber)
		if kept != cell {
			shape += ".*"
		}
		return shape
	})
}

func (t *trial) remediesForMalformed() (remedies []remedy) {
	var texts strings.Builder
	for _, r := range t.Result.Samples {
		if r.Code == reject.MalformedRow {
			texts.WriteString(r.Cells[0])
		}
	}
	if texts.Len() == 0 || t.Header.Separator == "" {
		return nil
	}
	mends := func(next *trial) bool {
		return next.Result.Rejected < t.Result.Rejected && next.Result.Created > t.Result.Created && next.Quoted == t.Quoted
	}
	if strings.Contains(texts.String(), `\`) {
		remedies = append(remedies, remedy{
			path:   []string{"csv", "escape"},
			value:  draft.Quote(`\`),
			reason: "A backslash is taken to escape the character after it, since rows are malformed otherwise.",
			helped: mends,
		})
	}
	if strings.Contains(texts.String(), `"`) {
		remedies = append(remedies, remedy{
			path:   []string{"csv", "quote"},
			value:  "none",
			reason: "Quotes are taken for text, since rows are malformed otherwise.",
			helped: mends,
		})
	}
	if t.ShortRows < 2 { // one such row is more likely broken
		return remedies
	}
	return append(remedies, remedy{
		path:   []string{"csv", "short_rows"},
		value:  "true",
		reason: "Several rows end early, and their other cells are taken for empty. If they have lost a cell in the middle, take short_rows out.",
		// Notes, or the rows of another table, would come in too, or spoil a column's type.
		helped: func(next *trial) bool {
			keepsType := func(a, b profile.Column) bool {
				return a.Type == "" || a.Type == b.Type || (a.IsNumber() && b.IsNumber())
			}
			return mends(next) && next.Result.Created-t.Result.Created <= t.ShortRows && slices.EqualFunc(t.Columns, next.Columns, keepsType)
		},
	})
}
