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
	refused, _ := refusedFor(t.err)
	if refused == "fixed" && !t.keys.Has("fixed") {
		return s.asFixedWidth(ctx, t)
	}
	if next := s.asRecords(ctx, t); next != nil {
		return next
	}
	remedies := remediesForRefusal(t.err)
	if t.err == nil {
		remedies = slices.Concat(t.remediesForHeader(), t.remediesForNotes(), t.remediesForFooter(), t.remediesForTitle(), t.remediesForMalformed())
	}
	for _, r := range remedies {
		if t.keys.Has(r.path...) {
			continue
		}
		next := s.read(ctx, t.keys.With(r.value, r.path...))
		next.reasons = append(slices.Clone(t.reasons), r.reason)
		// A file may be refused for one thing after another.
		if again, _ := refusedFor(next.err); next.err != nil && again != refused {
			next = cmp.Or(s.improve(ctx, next), next)
		}
		if next.err == nil && (r.helped == nil || r.helped(next)) {
			return next
		}
	}
	return nil
}

// refusedFor returns the last part of the key that would mend an error, if any would, and its value if that is known.
func refusedFor(err error) (setting, value string) {
	refusal, ok := errors.AsType[*etl.SettingError](err)
	if !ok {
		return "", ""
	}
	return refusal.Setting[strings.LastIndex(refusal.Setting, ".")+1:], refusal.Value
}

// asRecords returns the trial that takes one kind of record, if the first field of each line names its kind.
func (s *sampler) asRecords(ctx context.Context, t *trial) *trial {
	if t.keys.Has("only_lines") || !t.mayBeRecords() {
		return nil
	}
	lines := t
	if !t.keys.Has("header") {
		lines = s.read(ctx, t.keys.With("false", "header"))
	}
	if lines.err != nil || !lines.Header.Positional {
		return nil
	}
	main, others := lines.Records.Main()
	if main == "" {
		return nil
	}
	separator := regexp.QuoteMeta(cmp.Or(lines.Header.Separator, ","))
	next := s.read(ctx, lines.keys.With(draft.Quote(`^"?`+main+`"?`+separator), "only_lines"))
	if next.err != nil || next.Result.Created == 0 {
		return nil
	}
	next.reasons = append(slices.Clone(t.reasons), fmt.Sprintf("The first field of a line names its kind of record. Only kind %s is loaded, and not %s: "+
		"another kind needs an entry of its own under files. Give the columns their names, and keep their order.", main, strings.Join(others, ", ")))
	return next
}

// mayBeRecords reports whether a trial has no header, or one that may be a header record.
func (t *trial) mayBeRecords() bool {
	if t.err != nil {
		refused, _ := refusedFor(t.err)
		return refused == "skip_rows"
	}
	hasDigit := func(name string) bool { return strings.ContainsAny(name, "0123456789") }
	return t.Records.Coded() && (t.Header.Positional || slices.ContainsFunc(t.Header.Names, hasDigit))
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
