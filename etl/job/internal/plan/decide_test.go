package plan

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A question starts as a dated file that looks like the one which was last appended.
type question struct {
	file    File
	load    spec.Load
	known   ledger.Entries
	options Options
}

func (q *question) changed() { q.file.Digest = "other" }

func (q *question) matched(mode etl.Mode) {
	q.changed()
	q.load.Mode = mode
	q.file.Matched = &etl.Load{Mode: mode}
}

func TestDecide(t *testing.T) {
	day := time.Date(2024, 1, 5, 0, 0, 0, 0, time.UTC)
	older := func(q *question) { q.known.Newest = day.Add(time.Hour) }
	for name, test := range map[string]struct {
		change  func(*question)
		want    Action
		setting string
	}{
		"never loaded":           {func(q *question) { q.known.File = nil }, Load, ""},
		"the newest":             {func(*question) {}, NeedDigest, ""},
		"the same content":       {func(q *question) { q.file.Digest = "same" }, Skip, ""},
		"other content":          {(*question).changed, Load, ""},
		"another size":           {func(q *question) { q.file.Task.Info.Size++ }, Load, ""},
		"no size":                {func(q *question) { q.file.Task.Info.Size = source.UnknownSize }, NeedDigest, ""},
		"older than the newest":  {older, Skip, ""},
		"older, and to be moved": {func(q *question) { older(q); q.options.Moves = true }, NeedDigest, ""},
		"at a glance":            {func(q *question) { q.options.TrustListing = true }, Skip, ""},
		"forced":                 {func(q *question) { older(q); q.options.Force = true }, Load, ""},
		"replaced by another":    {func(q *question) { older(q); q.load.Mode = etl.Sync; q.known.LastCleared = "other" }, Load, ""},
		"the last to replace":    {func(q *question) { older(q); q.load.Mode = etl.Sync; q.known.LastCleared = "key" }, Skip, ""},
		"outdated and the same":  {func(q *question) { q.file.Task.Role = Outdated }, Skip, ""},
		"outdated and changed":   {func(q *question) { q.file.Task.Role = Outdated; q.file.Task.Info.Size++ }, Leave, "date"},
		"appended again":         {func(q *question) { q.matched(etl.Append) }, Refuse, "force"},
		"updated again":          {func(q *question) { q.matched(etl.CreateOrUpdate) }, Load, ""},
		"cut": {func(q *question) {
			q.matched(etl.CreateOrUpdate)
			q.known.LineEnd = true
			q.file.Result = &etl.Result{Unterminated: true}
		}, Refuse, "force"},
	} {
		t.Run(name, func(t *testing.T) {
			feed := &spec.Feed{Written: spec.Names{Name: "d_$yyyyMMdd.csv"}}
			_, err := feed.Parse()
			require.NoError(t, err)
			info := source.FileInfo{Name: "d_20240105.csv", Size: 10, ModTime: day}
			q := &question{
				file:  File{Task: &Task{Feed: feed, Info: info, Day: day, Turn: day}},
				load:  spec.Load{Feed: feed, Mode: etl.Append},
				known: ledger.Entries{Key: "key", File: &ledger.FileEntry{Version: ledger.NewVersion(info, "same")}, Newest: day},
			}
			test.change(q)
			verdict := Decide(q.file, &q.load, q.known, q.options)
			assert.Equal(t, test.want, verdict.Action)
			setting := ""
			if mendable, ok := errors.AsType[*etl.SettingError](verdict.Reason); ok {
				setting = mendable.Setting
			}
			assert.Equal(t, test.setting, setting)
		})
	}
}
