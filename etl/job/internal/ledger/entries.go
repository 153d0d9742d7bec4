package ledger

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// The keys and values here are a stored format: see docs/stored-formats.md.

// Entries are all that the ledger knows of one file and one load.
type Entries struct {
	// Key is that of File.
	Key string
	// File is nil if the load has never had a file of this name.
	File *FileEntry
	// InOtherLoad says that File is nil, and that another load of the feed has had the file.
	InOtherLoad bool
	Load        LoadEntry
	// Newest is Load.Newest as it was before this execution.
	Newest time.Time
	Header HeaderEntry
	// LastCleared is the Key of the file that last cleared the table, whichever job loaded it.
	LastCleared string
	// Owners are the jobs that have rows in the table with this file's name as their source.
	Owners []string
	// LineEnd says that the load's last file was text whose last line had a line end.
	LineEnd bool
	// Clearing is the job's last replacing of the table. It is read only for a load that adds a part.
	Clearing Clearing
	// Forgotten is a date, or "". The entries of files before it may have been pruned.
	Forgotten string
}

// A Clearing is a load that replaced the rows of a table.
type Clearing struct {
	Execution string `json:"execution"`
	Date      string `json:"date"`
}

// An OriginEntry is what is known of the rejects of one load.
type OriginEntry struct {
	// Source is the name of the file that had them.
	Source string `json:"source,omitempty"`
	// Corrected has the ids of those that have been appended since.
	Corrected map[string]bool `json:"corrected,omitempty"`
}

// Has implements [etl.Corrections].
func (e *OriginEntry) Has(id string) bool { return e.Corrected[id] }

// Add implements [etl.Corrections].
func (e *OriginEntry) Add(id string) { e.Corrected[id] = true }

// A FileEntry is the last load of a name.
type FileEntry struct {
	Version
	Date      string   `json:"date"`
	Execution string   `json:"execution"`
	Mode      etl.Mode `json:"mode,omitempty"`
	// After is the clearing to which the file was added as a part.
	After Clearing `json:"after,omitzero"`
	// Added says that the file was one that never clears.
	Added bool `json:"added,omitempty"`
	// Delivered is what the location last gave under the name, if the last load was of a file from outside it.
	Delivered *Version `json:"delivered,omitempty"`
	// Generation is part of the reject files' names, so that those of a committed load are not overwritten.
	Generation  int      `json:"generation"`
	RejectsSum  uint64   `json:"rejects_sum,omitempty,string"`
	RejectFiles []string `json:"reject_files,omitempty"`
	Outcome     *Outcome `json:"outcome,omitempty"`
}

// Versions returns the content that was last loaded, and then any other that the location last gave.
func (e *FileEntry) Versions() []Version {
	if e.Delivered != nil {
		return []Version{e.Version, *e.Delivered}
	}
	return []Version{e.Version}
}

// A Version is one content of a file.
type Version struct {
	Size    int64     `json:"size"`
	ModTime time.Time `json:"mtime"`
	Digest  string    `json:"sha256"`
	// Tag is [source.FileInfo.Version].
	Tag string `json:"tag,omitempty"`
	// Misstated says that Size is what the location said, and not the content's.
	Misstated bool `json:"misstated,omitempty"`
}

// NewVersion describes a file. It leaves out a time that JSON cannot write.
func NewVersion(info source.FileInfo, digest string) Version {
	v := Version{Size: info.Size, Digest: digest, Tag: info.Version}
	if t := info.ModTime.UTC(); t.Year() >= 1 && t.Year() <= 9999 {
		v.ModTime = t
	}
	return v
}

// MatchesListing reports whether a file has the version's size and time, and its tag if the version has one.
func (v Version) MatchesListing(info source.FileInfo) bool {
	return v.Size == info.Size && v.ModTime.Equal(info.ModTime) && (v.Tag == "" || v.Tag == info.Version)
}

// A Span is the first and the last run date of the plain files that were loaded, as yyyy-MM-dd.
type Span struct {
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
}

// With returns the span that covers both.
func (s Span) With(other Span) Span {
	return Span{min(cmp.Or(s.First, other.First), cmp.Or(other.First, s.First)), max(s.Last, other.Last)}
}

// A LoadEntry is what is known of all the files of one load.
type LoadEntry struct {
	Span
	// Newest is the latest time of a loaded file.
	Newest time.Time `json:"newest,omitzero"`
}

// A HeaderEntry is the header of a load's last file.
type HeaderEntry struct {
	Names []string `json:"names"`
	// Filled maps the columns that it filled to their headers.
	Filled map[string]string `json:"filled"`
}

var escapeKey = strings.NewReplacer(`|`, `\|`, `\`, `\\`)

// Key joins parts so that no two lists give the same key. One that a database may refuse is hashed.
func Key(kind string, parts ...string) string {
	const usualLength, longest = 128, 600
	var joined strings.Builder
	joined.Grow(usualLength)
	joined.WriteString(kind)
	for _, part := range parts {
		joined.WriteByte('|')
		joined.WriteString(escapeKey.Replace(part))
	}
	key := joined.String()
	if len(key) > longest || !utf8.ValidString(key) || strings.Contains(key, "\x00") {
		return fmt.Sprintf("%s#%x", kind, sha256.Sum256([]byte(key)))
	}
	return key
}

// kindOf returns the kind that [Key] was given.
func kindOf(key string) string {
	if end := strings.IndexAny(key, "|#"); end >= 0 {
		return key[:end]
	}
	return key
}

// ValidText is for names in an entry's value, which JSON would change if they were not UTF-8.
func ValidText(name string) string { return strings.ToValidUTF8(name, "\ufffd") }

// A Subject is one file and one load, which is what entries are about.
type Subject struct {
	Load *spec.Load
	Name string
	// Day is the run date that the file is loaded for.
	Day time.Time
}

// Table returns the name under which the destination keeps the entries.
func (s Subject) Table() string { return s.Load.Identity.On(s.Load.Feed.Shift(s.Day)) }

// ScopedKey is [Key] with a scope as its last part, if there is one.
func ScopedKey(scope, kind string, parts ...string) string {
	if scope != "" {
		parts = append(parts, scope)
	}
	return Key(kind, parts...)
}

// key is for what is known of the rows that the load writes on the subject's day.
func (s Subject) key(kind string, parts ...string) string {
	return ScopedKey(s.Load.ScopeOn(s.Day), kind, parts...)
}

// seriesKey is for what is known of all the load's files, whatever their date.
func (s Subject) seriesKey(kind string, parts ...string) string {
	return ScopedKey(s.Load.ScopeOn(time.Time{}), kind, append(parts, strconv.Itoa(s.Load.Repeat))...)
}

func (s Subject) fileKey(job string) string {
	return s.key("file", job, s.Name, s.Load.Feed.PartOn(s.Day), strconv.Itoa(s.Load.Repeat))
}

func (s Subject) loadKey(job string) string {
	return s.seriesKey("load", job, s.Load.Feed.Pattern(), s.Load.Feed.PartOn(time.Time{}))
}

// shapeKey goes by the load as it is written, with no variable filled in, so that this period's file is compared with the last one's.
func (l *Ledger) shapeKey(kind string, s Subject) string {
	f := s.Load.Feed
	if l.AdHoc {
		return s.seriesKey(kind, l.job)
	}
	return s.seriesKey(kind, l.job, f.Written.Path(), f.Values.Item, f.PartAsWritten())
}

func (s Subject) clearedKey() string { return s.key("cleared") }

func (s Subject) sourceKey() string { return s.key("source", s.Name) }

func (s Subject) contentKey(job, digest string) string {
	return s.key(contentKind, job, digest, s.Load.Feed.Written.Path(), s.Load.Feed.Values.Item, s.Load.Feed.PartOn(s.Day), strconv.Itoa(s.Load.Repeat))
}

// originKey goes by the file's name for a reject file that does not say which load wrote it.
func (s Subject) originKey(job, origin string) string {
	return s.key("origin", job, cmp.Or(origin, s.Name), strconv.Itoa(s.Load.Repeat))
}

// addedKey is a key of the job's state, which stands in for the file's entry where there is no ledger.
func (s Subject) addedKey() string {
	return s.key("added", s.Table(), s.Name, s.Load.Feed.PartOn(s.Day))
}

// shapeNoteKey is a key of the job's state, which stands in for one from shapeKey where there is no ledger.
func (s Subject) shapeNoteKey(key string) string { return Key("shape", s.Table(), key) }

const movedKind = "moved"

// movedKey is a key of the job's state.
func movedKey(f *spec.Feed, day time.Time) string {
	return Subject{Load: f.Loads[0], Day: day}.key(movedKind, pattern.FormatDay(day), f.PathOn(day), f.PartOn(day))
}
