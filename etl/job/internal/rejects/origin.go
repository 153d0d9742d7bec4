package rejects

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// An Origin says which load first refused the rows of a reject file. It is a stored format: see docs/stored-formats.md.
type Origin struct {
	// Day is the run date.
	Day time.Time
	// Feed and Vars are what [FeedID] and [VarsID] returned.
	Feed, Vars string
}

const (
	dayLayout = "20060102"
	feedLen   = 6
	loadLen   = 10
	varsLen   = 12
)

var originParts = regexp.MustCompile(`^(\d{8})([0-9a-f]{6})[0-9a-f]{10}([0-9a-f]{12})?$`)

// FeedID tells a feed from the job's others, whatever the variables and the order of its files.
func FeedID(f *spec.Feed) string {
	return ID(f.Written.Path(), f.Values.Item, f.PartAsWritten(), strconv.Itoa(f.Loads[0].Repeat))[:feedLen]
}

// VarsID tells a set of variables from others. It is "" for none.
func VarsID(vars map[string]string) string {
	if len(vars) == 0 {
		return ""
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		parts = append(parts, name, vars[name])
	}
	return ID(parts...)[:varsLen]
}

// NewOrigin returns the word that a load's rejects are stored with. The parts tell the load from the feed's others.
func NewOrigin(f *spec.Feed, day time.Time, parts ...string) string {
	return day.Format(dayLayout) + FeedID(f) + ID(parts...)[:loadLen] + VarsID(f.Values.Vars)
}

// ParseOrigin reads such a word, and reports whether it is one.
func ParseOrigin(word string) (Origin, bool) {
	parts := originParts.FindStringSubmatch(word)
	if parts == nil {
		return Origin{}, false
	}
	day, err := time.Parse(dayLayout, parts[1])
	return Origin{Day: day, Feed: parts[2], Vars: parts[3]}, err == nil
}
