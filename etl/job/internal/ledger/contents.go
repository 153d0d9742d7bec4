package ledger

import "context"

const (
	// contentKind starts the key under which a keyless append has had a content.
	contentKind = "content"
	// After so many contents have been asked for one by one, all are read at once, if they are at most mostContents.
	askedAlone, mostContents = 16, 5000
)

// contents is what an execution knows of one table's content entries. Their keys have a
// file's digest, so they cannot be read ahead as those of the files are.
type contents struct {
	asked int
	// all has every entry by its key, or is nil.
	all map[string]string
}

// NameOf returns the name under which a keyless append has had a content, or "".
func (l *Ledger) NameOf(ctx context.Context, s Subject, digest string) (name string) {
	if !l.Kept() {
		return ""
	}
	table := s.Table()
	known := l.contents[table]
	known.asked++
	if known.asked == askedAlone {
		known.all = l.readContents(ctx, table)
	}
	l.contents[table] = known

	key := s.contentKey(l.job, digest)
	values := known.all
	if values == nil {
		var err error
		values, err = l.stored.ReadLedger(ctx, table, []string{key})
		l.fail("the ledger", err)
	}
	l.decode(key, values[key], &name)
	return name
}

// readContents returns nil if the destination cannot list the entries, or has too many.
func (l *Ledger) readContents(ctx context.Context, table string) map[string]string {
	if l.pruner == nil {
		return nil
	}
	entries, err := l.pruner.ScanLedger(ctx, table, contentKind, "", mostContents)
	l.fail("the ledger", err)
	if err != nil || len(entries) == mostContents {
		return nil
	}
	all := make(map[string]string)
	for _, entry := range entries {
		all[entry.Key] = entry.Value
	}
	return all
}
