package definition

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
	"github.com/flatfeed/flatfeed/etl/definition/internal/profile"
	"github.com/flatfeed/flatfeed/reject"
)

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
	// Subtotals name their groups, so that no two are the same.
	total := regexp.MustCompile(`(?i)\b(sub)?total\b|summe`)
	anyGroup := func(r reject.Reject) string {
		shapes := cellShapes(r.Cells)
		for i, cell := range r.Cells {
			if word := total.FindString(cell); word != "" && r.Code == reject.NotData && profile.Breaks(r, "subtotal", "footer") {
				shapes[i] = aroundWord(cell, word, `[^`+separator+`]*`)
			}
		}
		return `^"?` + strings.Join(shapes, `"?`+separator+`"?`) + `"?$`
	}
	return []func(reject.Reject) string{exactly, loosely, anyGroup}
}

// aroundWord returns a pattern for a word of a text, with another for what the text has before or after it.
func aroundWord(text, word, rest string) string {
	before, after, _ := strings.Cut(text, word)
	if before != "" {
		word = rest + word
	}
	if after != "" {
		word += rest
	}
	return word
}

// remediesForNotes passes over totals and notes by their shape. That is the safest way: a later
// file that has none loses no row, and one of another shape is still noticed in it.
func (t *trial) remediesForNotes() (remedies []remedy) {
	const longest, longestFooter = 300, 4
	notes := slices.DeleteFunc(slices.Clone(t.Asides), func(r reject.Reject) bool { return !t.losesNothing(r) })
	if footer := t.footer(); len(footer) <= longestFooter && !slices.ContainsFunc(footer, isOtherTable) {
		notes = append(notes, footer...)
	}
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

// losesNothing reports whether a line above the last row can be passed over. A title
// between two rows cannot: it may be all that tells those under it from those above.
func (t *trial) losesNothing(r reject.Reject) bool {
	return profile.Breaks(r, "note", "subtotal") || profile.IsLeading(r) || (profile.Breaks(r, "title") && t.Asides[len(t.Asides)-1].Line < t.FirstLine)
}

// refuseUnnoticed returns an error if a row of names is a reject only while the table has no declared columns, and no type would take over.
func (t *trial) refuseUnnoticed() error {
	for _, r := range slices.Concat(t.Result.Samples, t.Asides, t.Tail) {
		if r.Code != reject.NotData || !profile.Breaks(r, "other_table", "second_header") || t.breaksType(r) {
			continue
		}
		setting := "header_rows"
		if isOtherTable(r) {
			setting = "stop_at"
		}
		return &etl.SettingError{Setting: setting, Err: fmt.Errorf("line %d: %s", r.Line, r.Detail)}
	}
	return nil
}

func (t *trial) breaksType(names reject.Reject) bool {
	for i, cell := range names.Cells[:min(len(names.Cells), len(t.Columns))] {
		if cell != "" && t.Columns[i].Type != "" {
			return true
		}
	}
	return false
}

// adviceOnTitles gives the two settings between which only a person can choose.
func (t *trial) adviceOnTitles() []string {
	const mostShown = 3
	titles := slices.DeleteFunc(slices.Clone(t.Asides), func(r reject.Reject) bool { return !profile.Breaks(r, "title", "other_table") })
	if len(titles) == 0 {
		return nil
	}
	shapes := each(titles[:min(len(titles), mostShown)], t.lineShapes()[1])
	return []string{fmt.Sprintf("Line %d may start another table, so it stays a reject. If it does, end the first with {stop_at: %s}. "+
		"If the rows under it are more of the same, pass over such lines with {skip_lines: %s}.", titles[0].Line, draft.Quote(shapes[0]), draft.Quote(strings.Join(shapes, "|")))}
}

func isOtherTable(r reject.Reject) bool { return profile.Breaks(r, "other_table") }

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
			reason: fmt.Sprintf("What follows the last row, from line %d, is taken for totals, notes or other tables, and not loaded. %s %s", footer[0].Line, key, reason),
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
		return profile.IsAside(r) || (r.Code == reject.MalformedRow && trailer.MatchString(r.Cells[0]))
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
