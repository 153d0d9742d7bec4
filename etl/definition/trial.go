package definition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
	"github.com/flatfeed/flatfeed/etl/definition/internal/profile"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// A trial is one reading of a sample, under some keys of its file.
type trial struct {
	keys    draft.Keys
	options []source.Option
	// reasons say why each key is there that the caller did not give.
	reasons []string
	// Profile is nil if the file was refused, with err.
	*profile.Profile
	err error
}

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

// A sampler reads a sample, again and again if need be, to find the settings under which its rows are sound.
type sampler struct {
	Sample
	options Options
}

func (s *sampler) read(ctx context.Context, keys draft.Keys) *trial {
	// The real destination may need variables that are set only where the job runs.
	plain := Sample{Path: s.Path, Entry: s.Entry, Destination: "csv:.", Mode: etl.Replace}
	t := &trial{keys: keys}
	d, err := plain.untyped(sampleKeys{file: keys}, s.options)
	if err != nil {
		t.err = err
		return t
	}
	file := d.Job.Files[0]
	t.options = append(file.Options, source.Entry(s.Entry))
	t.Profile, t.err = profile.Read(ctx, source.File(s.options.path(s.Path), t.options...), file.NullValues)
	return t
}

// best adds one remedy after another for as long as any helps. None replaces a key that is set.
func (s *sampler) best(ctx context.Context, keys draft.Keys) *trial {
	t := s.read(ctx, keys)
	for {
		next := s.improve(ctx, t)
		if next == nil {
			return t
		}
		t = next
	}
}

func (s *sampler) improve(ctx context.Context, t *trial) *trial {
	refused := refusedFor(t.err)
	if refused == "fixed" && !t.keys.Has("fixed") {
		return s.asFixedWidth(ctx, t)
	}
	remedies := remediesForRefusal(refused)
	if t.err == nil {
		remedies = slices.Concat(t.remediesForHeader(), t.remediesForFooter(), t.remediesForTitle(), t.remediesForMalformed())
	}
	for _, r := range remedies {
		if t.keys.Has(r.path...) {
			continue
		}
		next := s.read(ctx, t.keys.With(r.value, r.path...))
		next.reasons = append(slices.Clone(t.reasons), r.reason)
		// A file may be refused for one thing after another.
		if next.err != nil && refusedFor(next.err) != refused {
			next = cmp.Or(s.improve(ctx, next), next)
		}
		if next.err == nil && (r.helped == nil || r.helped(next)) {
			return next
		}
	}
	return nil
}

// refusedFor returns the last part of the key that would mend an error, if any would.
func refusedFor(err error) string {
	refusal, ok := errors.AsType[*etl.SettingError](err)
	if !ok {
		return ""
	}
	return refusal.Setting[strings.LastIndex(refusal.Setting, ".")+1:]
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

func (s *sampler) asFixedWidth(ctx context.Context, t *trial) *trial {
	fields, headingLines, err := source.ProposeFields(ctx, s.options.path(s.Path), t.options...)
	if err != nil || len(fields) == 0 {
		return nil // the refusal says more
	}
	keys := t.keys
	for _, field := range fields {
		keys = keys.With(fmt.Sprintf("%d-%d", field.From, field.To), "fixed", "fields", field.Name)
	}
	if headingLines > 0 {
		keys = keys.WithDefault(strconv.Itoa(headingLines), "skip_rows")
	}
	next := s.read(ctx, keys)
	next.reasons = append(t.reasons, "The file is read as fixed width, with a field after each column of spaces. Fields that touch look like one: check them against the sender's layout.")
	return next
}

// keepsRows returns a judge that wants the same sound rows, and at least so many rejects fewer.
func (t *trial) keepsRows(fewer int) func(*trial) bool {
	return func(next *trial) bool {
		return next.Result.Created == t.Result.Created && next.Result.Rejected <= t.Result.Rejected-int64(fewer)
	}
}

// breaks reports whether a row was rejected under a rule.
func breaks(r reject.Reject, rule string) bool { return len(r.Faults) > 0 && r.Faults[0].Rule == rule }

// remediesForTitle is for a file whose rows start out malformed, since a line above the table gave it its width.
func (t *trial) remediesForTitle() []remedy {
	samples := t.Result.Samples
	if len(samples) == 0 || samples[0].Code != reject.MalformedRow {
		return nil
	}
	var lines int64
	switch {
	case t.Result.Rejected > t.Result.Created && breaks(samples[0], "long_row") && (t.FirstLine == 0 || samples[0].Line < t.FirstLine):
		lines = samples[0].Line - 1
	case t.Header.Positional && samples[0].Line < t.FirstLine:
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
		if r.Code == reject.NotData && r.Line < t.FirstLine {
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

// remediesForFooter lists the safest first. A later file that has no footer loses
// no row to skip_lines, and a footer of another shape is still noticed in it.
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
	const longest = 160
	separator := regexp.QuoteMeta(cmp.Or(t.Header.Separator, ","))
	// The cells do not show how their line spelled them: with quotes, spaces, or separators at its end.
	exactly := func(r reject.Reject) string { return "^" + strings.Join(cellShapes(r.Cells), separator) + "$" }
	loosely := func(r reject.Reject) string {
		gap := `["\s` + separator + "]*"
		filled := slices.DeleteFunc(cellShapes(r.Cells), func(shape string) bool { return shape == "" })
		return "^" + gap + strings.Join(filled, gap) + gap + "$"
	}
	shapes := []func(reject.Reject) string{exactly, loosely}
	for _, shape := range shapes {
		if lines := strings.Join(slices.Compact(each(footer, shape)), "|"); len(lines) <= longest {
			add("skip_lines", draft.Quote(lines), "passes over lines of that shape. If every file must end with one such line, use trailer instead.")
		}
	}
	for _, shape := range shapes {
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
		return breaks(r, "footer") || (r.Code == reject.MalformedRow && trailer.MatchString(r.Cells[0]))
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
	mends := func(least int64) func(*trial) bool {
		return func(next *trial) bool {
			return next.Result.Rejected <= t.Result.Rejected-least && next.Result.Created > t.Result.Created && next.Quoted == t.Quoted
		}
	}
	if strings.Contains(texts.String(), `\`) {
		remedies = append(remedies, remedy{
			path:   []string{"csv", "escape"},
			value:  draft.Quote(`\`),
			reason: "A backslash is taken to escape the character after it, since rows are malformed otherwise.",
			helped: mends(1),
		})
	}
	if strings.Contains(texts.String(), `"`) {
		remedies = append(remedies, remedy{
			path:   []string{"csv", "quote"},
			value:  "none",
			reason: "Quotes are taken for text, since rows are malformed otherwise.",
			helped: mends(1),
		})
	}
	return append(remedies, remedy{
		path:   []string{"csv", "short_rows"},
		value:  "true",
		reason: "Several rows end early, and their other cells are taken for empty. If they have lost a cell in the middle, take short_rows out.",
		helped: mends(2), // one such row is more likely broken
	})
}
