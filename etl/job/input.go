package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// takeInput makes the task of a file from outside the location. Its error is a
// mistake in the options; a file that cannot be read fails its loads.
func takeInput(ctx context.Context, in *Input, feeds []*spec.Feed, today time.Time) (*plan.Task, *fetch.Content, error) {
	if in.Path == "" && in.Content == nil {
		return nil, nil, mistake("", errors.New("the input needs a path or a content"))
	}
	name := filepath.Base(cmp.Or(in.Path, "input"))
	f, err := feedFor(feeds, in.For, name, today)
	if err != nil {
		return nil, nil, mistake("", err)
	}
	if in.Path == "" {
		name += extensionOf(f)
	}
	content := fetch.Local(ctx, cmp.Or(in.Path, name), in.Content, f.MaxSize())
	task := &plan.Task{Feed: f, Role: plan.Due, Day: today, Turn: today, Input: true, Stray: true}
	// Under the name that it would have in the location, it shares that file's entry in the ledger.
	if file := matchName(f, name, today); file != nil {
		content.Info.Name = path.Join(f.FolderOn(file.Day), name)
		task.CatchUp = file.CatchUp()
		task.Stray = false
	}
	task.Info = content.Info
	return task, content, nil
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
func feedFor(feeds []*spec.Feed, said, name string, today time.Time) (*spec.Feed, error) {
	// A reject file is named STEM.TABLE.ID.reject.csv.
	parts := strings.Split(name, ".")
	isRejects := reject.IsFileName(name) && len(parts) == 5
	fitting := where(feeds, func(f *spec.Feed) bool {
		names := []string{"", strconv.Itoa(f.Index + 1), f.Written.Name, f.Written.Regex, f.Written.Entry, f.PathOn(today)}
		return slices.Contains(names, said) || slices.ContainsFunc(f.Loads, func(l *spec.Load) bool { return l.TableOn(today) == said })
	})
	for _, fits := range []func(*spec.Feed) bool{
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
