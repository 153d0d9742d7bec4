package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// The keys and values here are a stored format: see docs/stored-formats.md.

// clearedKey has the key of the file that last cleared the table, whichever job loaded it.
const clearedKey = "cleared"

// A fileEntry is the last load of a name.
type fileEntry struct {
	version
	Date      string `json:"date"`
	Execution string `json:"execution"`
	// Added says that the file was one that never clears.
	Added bool `json:"added,omitempty"`
	// Delivered is what the location last gave under the name, if the last load was of an Input.
	Delivered *version `json:"delivered,omitempty"`
	// Generation is part of the reject files' names, so that those of a committed load are not overwritten.
	Generation  int      `json:"generation"`
	RejectsSum  uint64   `json:"rejects_sum,omitempty,string"`
	RejectFiles []string `json:"reject_files,omitempty"`
}

// A version is one content of a file.
type version struct {
	Size    int64     `json:"size"`
	ModTime time.Time `json:"mtime"`
	Digest  string    `json:"sha256"`
}

func (v *version) looksLike(info source.FileInfo) bool {
	return v.Size == info.Size && v.ModTime.Equal(info.ModTime)
}

// A span is the first and the last run date of the plain files that were loaded, as yyyy-MM-dd.
type span struct {
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
}

func (s span) known() bool      { return s.First != "" }
func (s span) first() time.Time { return parseDay(s.First) }
func (s span) last() time.Time  { return parseDay(s.Last) }

func parseDay(text string) time.Time {
	day, _ := time.Parse(time.DateOnly, text) // "" is the zero time, before every date
	return day
}

func formatDay(day time.Time) string { return day.Format(time.DateOnly) }

func (s span) with(other span) span {
	if !s.known() || !other.known() {
		return span{s.First + other.First, s.Last + other.Last}
	}
	return span{min(s.First, other.First), max(s.Last, other.Last)}
}

// A loadEntry is what is known of all the files of one load.
type loadEntry struct {
	span
	// Newest is the latest time of a loaded file.
	Newest time.Time `json:"newest,omitzero"`
}

// A headerEntry is the header of a load's last file.
type headerEntry struct {
	Names []string `json:"names"`
	// Filled maps the columns that it filled to their headers.
	Filled map[string]string `json:"filled"`
}

// key joins parts so that no two lists give the same key. One that a database may refuse is hashed.
func key(kind string, parts ...string) string {
	const longest = 600
	b := append(make([]byte, 0, 96), kind...)
	for _, part := range parts {
		b = append(b, '|')
		for _, c := range []byte(part) {
			if c == '|' || c == '\\' {
				b = append(b, '\\')
			}
			b = append(b, c)
		}
	}
	if len(b) > longest || !utf8.Valid(b) || slices.Contains(b, 0) {
		return fmt.Sprintf("%s#%x", kind, sha256.Sum256(b))
	}
	return string(b)
}

// A ledger reads a destination's ledger in few calls, and remembers what it read and wrote.
// With no such destination it has no entries, and keeps none.
type ledger struct {
	job    string
	stored etl.Ledger
	// known has "" for a key that is known to be absent.
	known  map[[2]string]string
	wanted map[string][]string
}

func newLedger(job string, conn etl.Conn) *ledger {
	stored, _ := conn.(etl.Ledger)
	return &ledger{job: job, stored: stored, known: map[[2]string]string{}, wanted: map[string][]string{}}
}

func (l *ledger) kept() bool { return l.stored != nil }

func (l *ledger) fileKey(t *target, name string, day time.Time) string {
	return key("file", l.job, name, t.feed.part(day), strconv.Itoa(t.repeat))
}

func (l *ledger) loadKey(t *target) string {
	return key("load", l.job, t.feed.pattern(), t.feed.part(time.Time{}), strconv.Itoa(t.repeat))
}

// headerKey goes by the load as it is written, so that this period's file is held to the last one's.
func (l *ledger) headerKey(t *target) string {
	f := t.feed
	return key("header", l.job, path.Join(f.Folder, cmp.Or(f.Name, f.Regex)), f.item, f.partOf(cmp.Or(f.Entry, f.settings.Entry)), strconv.Itoa(t.repeat))
}

// sourceKey has the jobs that have rows in the table with this __source__.
func sourceKey(name string) string { return key("source", name) }

// want has a key read along with the next of its table that is needed.
func (l *ledger) want(table, key string) {
	if _, known := l.known[[2]string{table, key}]; l.kept() && !known {
		l.wanted[table] = append(l.wanted[table], key)
	}
}

// read sets value from an entry, and reports whether there is one.
func (l *ledger) read(ctx context.Context, table, key string, value any) (bool, error) {
	if !l.kept() {
		return false, nil
	}
	if _, known := l.known[[2]string{table, key}]; !known {
		const atOnce = 5000
		for keys := range slices.Chunk(append(l.wanted[table], key), atOnce) {
			values, err := l.stored.ReadLedger(ctx, table, keys)
			if err != nil {
				return false, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the ledger: %w", err)}
			}
			for _, key := range keys {
				l.known[[2]string{table, key}] = values[key]
			}
		}
		delete(l.wanted, table)
	}
	text := l.known[[2]string{table, key}]
	if text == "" {
		return false, nil
	}
	if err := json.Unmarshal([]byte(text), value); err != nil {
		return false, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the ledger's entry %q of %s: %w", key, table, err)}
	}
	return true, nil
}

// file returns nil if the load has never had a file of this name.
func (l *ledger) file(ctx context.Context, t *target, name string, day time.Time) (*fileEntry, error) {
	entry := new(fileEntry)
	if found, err := l.read(ctx, t.tableOn(day), l.fileKey(t, name, day), entry); !found {
		return nil, err
	}
	return entry, nil
}

func (l *ledger) load(ctx context.Context, t *target, day time.Time) (entry loadEntry, err error) {
	_, err = l.read(ctx, t.tableOn(day), l.loadKey(t), &entry)
	return entry, err
}

// span returns the dates that the job has loaded.
func (l *ledger) span(ctx context.Context, feeds []*feed, today time.Time) (all span, err error) {
	for _, f := range feeds {
		for _, t := range f.targets {
			if !f.dated() {
				break
			}
			// A table with a date in its name knows only its own files, so the ones before it are asked too.
			days := 1
			if t.table.has(unit.isDate) {
				days = 2 * foldersBack
			}
			for back := range days {
				entry, err := l.load(ctx, t, today.AddDate(0, 0, -back))
				if err != nil {
					return span{}, err
				}
				all = all.with(entry.span)
			}
		}
	}
	return all, nil
}

// An entries is what one load adds to the ledger.
type entries []etl.LedgerEntry

func (e *entries) add(key string, value any, once bool) {
	text, _ := json.Marshal(value) // only a time past the year 9999 could fail, and see storable
	*e = append(*e, etl.LedgerEntry{Key: key, Value: string(text), Once: once})
}

// storable returns a time that JSON can write.
func storable(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func (e entries) write(ctx context.Context, tx etl.Tx) error {
	keeper, ok := tx.(etl.LedgerTx)
	if !ok {
		return fmt.Errorf("%w: the destination is an etl.Ledger, but its %T is no etl.LedgerTx", etl.ErrInvalid, tx)
	}
	if err := keeper.WriteLedger(ctx, e); err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	return nil
}

// committed takes note of entries that now last.
func (l *ledger) committed(table string, written entries) {
	for _, e := range written {
		l.known[[2]string{table, e.Key}] = e.Value
	}
}

// doubt forgets entries that may or may not have been committed.
func (l *ledger) doubt(table string, written entries) {
	for _, e := range written {
		delete(l.known, [2]string{table, e.Key})
	}
}

// validText is for names in an entry's value, which JSON would change if they were not UTF-8.
func validText(name string) string { return strings.ToValidUTF8(name, "\ufffd") }
