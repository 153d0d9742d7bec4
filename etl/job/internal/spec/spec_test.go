package spec

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// Whatever name a feed is given, it stays in the location, and its own file is recognised with a date that gives the same name.
func FuzzFeedNames(f *testing.F) {
	for _, seed := range [][3]string{
		{"", "a_$yyyyMMdd.csv", ""}, {"/{V}/$yyyy", "{{ctx:date}}$.{V}", "x"}, {"a", "{V}/$dd$yy", "b/c"}, {"{{", "}}{", "{V}"}, {"a/{V}", "x", "../.."},
	} {
		f.Add(seed[0], seed[1], seed[2], uint16(59))
	}
	f.Fuzz(func(t *testing.T, folder, name, value string, days uint16) {
		feed := &Feed{Written: Names{Folder: folder, Name: name}, Values: pattern.Values{Vars: map[string]string{"V": value}}}
		if _, err := feed.Parse(); err != nil || feed.Name.HasTime() {
			return
		}
		day := time.Date(2024, 1, 1+int(days), 0, 0, 0, 0, time.UTC)
		path := feed.PathOn(day)
		require.NoError(t, fsutil.CheckNames(path))

		stamp, ok := feed.Name.Match(path[strings.LastIndexByte(path, '/')+1:])
		require.True(t, ok)
		read, ok := stamp.Day(day)
		require.True(t, ok)
		require.Equal(t, day, read)
	})
}
