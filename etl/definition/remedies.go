package definition

import (
	"fmt"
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

func remediesForRefusal(err error) (remedies []remedy) {
	setting, value := refusedFor(err)
	if value != "" {
		return remediesProposed(setting, value)
	}
	switch setting {
	case "header":
		return []remedy{{
			path:   []string{"header"},
			value:  "false",
			reason: "The first line looks like a row, so the file is read with no header. Give the columns their names, and keep their order.",
		}}
	case "short_rows":
		return []remedy{{
			path:   []string{"csv", "short_rows"},
			value:  "true",
			reason: "The rows end before the header does, and their other cells are taken for empty. Make sure that no cell is missing in the middle.",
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

// remediesProposed is for a refusal that knows the value of its setting.
func remediesProposed(setting, value string) []remedy {
	r := remedy{path: []string{setting}, value: draft.Quote(value)}
	switch setting {
	case "stop_at":
		r.reason = "Another table stands under the first, and is not loaded: it needs an entry of its own under files, with skip_rows. " +
			"Make sure that the last row above it is no total."
	case "skip_rows":
		r.value = value
		r.reason = "A shorter table stands above this one, and is not loaded: it needs an entry of its own under files, with stop_at."
		// Among more than two tables, only a person can choose.
		r.helped = func(next *trial) bool { return !next.keys.Has("stop_at") && next.Result.Rejected < next.Result.Created }
	case "range":
		r.path = []string{"xlsx", "range"}
		r.reason = "Another table stands beside this one, and is not loaded: it needs an entry of its own under files, with its range."
	default:
		return nil
	}
	return []remedy{r}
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
	// One such row is more likely broken. Under the last whole one, many are more likely another table, and lone cells notes.
	const many = 5
	isLone := func(r reject.Reject) bool {
		return profile.Breaks(r, "short_row") && !strings.Contains(r.Cells[0], t.Header.Separator)
	}
	endsFile := t.FirstShortLine > t.LastLine
	if t.ShortRows < 2 || (endsFile && (t.ShortRows >= many || slices.ContainsFunc(t.Tail, isLone))) {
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
