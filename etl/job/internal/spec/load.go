package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
)

// A Load is one of a feed's loads.
type Load struct {
	Feed *Feed
	// Index is the position in the file's loads.
	Index int
	Table pattern.Template
	// Identity is Table as the first load into that table spells it.
	Identity pattern.Template
	Mode     etl.Mode
	Scope    map[string]pattern.Template
	// KeepsSource says that rows are stored with the name of their file.
	KeepsSource bool

	// Repeat counts the earlier loads of the same part of the same file into the same table. [Link] sets it.
	Repeat int
	// ClearedBy is the earlier load that replaces the table to which this one adds a named file, if there is one.
	// The two files are parts of one whole. [Link] sets it.
	ClearedBy *Load
}

// TableOn returns the table's name for a run date.
func (l *Load) TableOn(day time.Time) string { return l.Table.On(l.Feed.Shift(day)) }

// ScopeOn returns the scope for a run date as one text, which is empty if there is none.
func (l *Load) ScopeOn(day time.Time) string {
	if len(l.Scope) == 0 {
		return ""
	}
	var parts []string
	for _, column := range slices.Sorted(maps.Keys(l.Scope)) {
		parts = append(parts, fmt.Sprintf("%q=%q", column, l.Scope[column].On(l.Feed.Shift(day))))
	}
	return strings.Join(parts, ",")
}

// Replaces reports whether the load leaves in the table, or in its scope, only the rows of its file.
func (l *Load) Replaces() bool { return l.Mode == etl.Replace || l.Mode == etl.Sync }

// OnlyAdds reports whether the load never changes what another file wrote, so that an old file cannot undo a newer one.
func (l *Load) OnlyAdds() bool {
	return l.Mode == etl.Append || l.Mode == etl.CreateOnly || l.Mode == etl.ReplaceFile
}

// Loads returns the loads of all feeds, in order.
func Loads(feeds []*Feed) (all []*Load) {
	for _, f := range feeds {
		all = append(all, f.Loads...)
	}
	return all
}

// Link works out how the loads into one table bear on each other.
func Link(feeds []*Feed) {
	repeats := make(map[[4]string]int)
	replacing := make(map[[2]string]*Load)
	for _, l := range Loads(feeds) {
		rows := [2]string{l.Identity.String(), l.ScopeOn(time.Time{})}
		same := [4]string{l.Feed.Pattern(), l.Feed.PartOn(time.Time{}), rows[0], rows[1]}
		l.Repeat = repeats[same]
		repeats[same]++
		if l.Replaces() {
			replacing[rows] = l
		} else if l.Feed.Named() && (l.Mode == etl.Append || l.Mode == etl.CreateOnly) {
			l.ClearedBy = replacing[rows]
		}
	}
}

// SharedScope returns the values of the loads' scope if all have the same, and otherwise "". It leaves out those
// with a date, since one execution may load several dates. Executions with different shared scopes have no row in common.
func SharedScope(feeds []*Feed) string {
	var scopes []string
	for _, l := range Loads(feeds) {
		var values []string
		for _, column := range slices.Sorted(maps.Keys(l.Scope)) {
			if !l.Scope[column].HasDate() {
				values = append(values, l.Scope[column].String())
			}
		}
		scopes = append(scopes, strings.Join(values, ","))
	}
	if len(slices.Compact(scopes)) != 1 {
		return ""
	}
	return scopes[0]
}
