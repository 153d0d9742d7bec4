package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// runInput is [Job.Run] for a file from outside the location. A file that cannot be read fails its loads.
func (j Job) runInput(ctx context.Context, options Options) (Record, error) {
	in := options.Input
	if in.Path == "" && in.Content == nil {
		return Record{}, mistake("", errors.New("the input needs a path or a content"))
	}
	if err := cmp.Or(j.checkIdentity(), j.checkSettings()); err != nil {
		return Record{}, err
	}
	content := fetch.Local(ctx, cmp.Or(in.Path, "input"), in.Content, j.maxSize())
	defer content.Close()
	origin, isRejects := j.originOf(ctx, content)
	if isRejects {
		// What is wrong with the variables is for the load to report.
		vars, _ := withConnIfMade(ctx, &j, func(conn etl.Conn) (map[string]string, error) { return j.varsOf(ctx, conn, origin) })
		j.Vars = merged(j.Vars, vars)
		options.Date = origin.Day
	}
	j.Vars = merged(j.Vars, options.Vars)
	feeds, err := j.check()
	if err != nil {
		return Record{}, err
	}
	x := &execution{job: &j, options: options, feeds: feeds, today: options.runDate(j.zone())}
	f, err := feedFor(feeds, in.For, content.Info.Name, origin, x.today)
	if err != nil {
		return Record{}, mistake("", &etl.SettingError{Setting: "for", Err: err})
	}
	if in.Path == "" {
		content.Info.Name += extensionOf(f)
	}
	task := &plan.Task{Feed: f, Role: plan.Due, Day: x.today, Turn: x.today, Input: true, OtherName: true, RejectFile: isRejects}
	// Under the name that it would have in the location, it shares that file's entry in the ledger.
	if file := matchName(f, content.Info.Name, x.today); file != nil {
		content.Info.Name = path.Join(f.FolderOn(file.Day), content.Info.Name)
		task.CatchUp = file.CatchUp()
		task.OtherName = false
	}
	task.Info = content.Info
	return x.run(ctx, options.access(), func(ctx context.Context) error {
		if err := resolveTables(ctx, x.conn, feeds, x.today); err != nil {
			return err
		}
		return x.loadDates(ctx, []plan.Date{{Day: x.today, Tasks: []*plan.Task{task}}}, map[string]*fetch.Content{task.Info.Name: content}, nil)
	})
}

// maxSize returns the most bytes that any of the job's files may have.
func (j *Job) maxSize() (most int64) {
	for _, file := range j.Files {
		most = max(most, spec.MaxSize(spec.SettingsOf(file.Options)))
	}
	return most
}

// originOf returns the load that wrote a reject file, and whether the content is one that says so.
func (j *Job) originOf(ctx context.Context, content *fetch.Content) (rejects.Origin, bool) {
	// A reject file is known by its name and its header, whatever a feed's other settings.
	var formats []source.Format
	for _, file := range j.Files {
		formats = append(formats, spec.SettingsOf(file.Options).Formats...)
	}
	word, _ := etl.RejectOrigin(ctx, content.Peek(source.Formats(formats...))) // a file that cannot be read is none
	return rejects.ParseOrigin(word)
}

var errUnknownVars = errors.New("the reject file was written by a run with variables that this job's destination has not kept: " +
	"give the run the same ones, or force it to load the file with its own")

// varsOf returns the variables of the load that wrote a reject file, or nil if they are the job's.
func (j *Job) varsOf(ctx context.Context, conn etl.Conn, origin rejects.Origin) (vars map[string]string, err error) {
	if origin.Vars == "" || origin.Vars == rejects.VarsID(j.Vars) {
		return nil, nil
	}
	if err := readJSON(ctx, conn, ledger.Key(varsKind, origin.Vars), &vars); err != nil || vars != nil {
		return vars, err
	}
	return nil, during(etl.Validation, &etl.SettingError{Setting: "force", Err: errUnknownVars})
}

// extensionOf returns the feed's name from its first dot on.
func extensionOf(f *spec.Feed) string {
	stem, _, _ := strings.Cut(f.Name.String(), ".")
	return f.Name.String()[len(stem):]
}

func matchName(f *spec.Feed, name string, today time.Time) *listing.File {
	return listing.NewMatcher(f, today, today).Match(source.FileInfo{Name: name})
}

// feedFor returns the one feed that an input stands for, given what the caller said and the input's name.
func feedFor(feeds []*spec.Feed, said, name string, origin rejects.Origin, today time.Time) (*spec.Feed, error) {
	// A reject file is named STEM.TABLE.ID.reject.csv.
	parts := strings.Split(name, ".")
	isRejects := reject.IsFileName(name) && len(parts) == 5
	fitting := where(feeds, func(f *spec.Feed) bool {
		names := []string{"", strconv.Itoa(f.Index + 1), f.Written.Name, f.Written.Regex, f.Written.Glob, f.Written.Entry, f.PathOn(today)}
		return slices.Contains(names, said) || slices.ContainsFunc(f.Loads, func(l *spec.Load) bool { return l.TableOn(today) == said })
	})
	for _, fits := range []func(*spec.Feed) bool{
		func(f *spec.Feed) bool { return rejects.FeedID(f) == origin.Feed },
		func(f *spec.Feed) bool { return matchName(f, name, today) != nil },
		func(f *spec.Feed) bool {
			return isRejects && slices.ContainsFunc(f.Loads, func(l *spec.Load) bool { return fsutil.SafeName(l.TableOn(today)) == parts[1] })
		},
		func(f *spec.Feed) bool { return isRejects && matchName(f, parts[0]+extensionOf(f), today) != nil },
	} {
		if narrower := where(fitting, fits); len(narrower) > 0 {
			fitting = narrower
		}
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	var choices []string
	for _, f := range feeds {
		choices = append(choices, fmt.Sprintf("%d (%s)", f.Index+1, f.PathOn(today)))
	}
	return nil, fmt.Errorf("say which entry of the job's files %s stands for, by its number, its name or its table: %s", name, strings.Join(choices, ", "))
}

func where(feeds []*spec.Feed, fits func(*spec.Feed) bool) []*spec.Feed {
	return slices.DeleteFunc(slices.Clone(feeds), func(f *spec.Feed) bool { return !fits(f) })
}
