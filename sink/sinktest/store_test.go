package sinktest

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
)

// A flawedStore is a keyed store over a map that does everything, with at most one planted fault.
type flawedStore struct {
	flaw      string
	committed map[sink.Key]row
	rows      map[sink.Key]row
	load      etl.Load
	changes   int
}

func newStore(flaw string) *flawedStore {
	return &flawedStore{flaw: flaw, committed: make(map[sink.Key]row)}
}

func (s *flawedStore) table(to etl.Sink) Table {
	rows := func() ([]row, error) { return slices.Collect(maps.Values(s.committed)), nil }
	return Table{Sink: to, Rows: rows, Name: "t", Strict: true}
}

func (*flawedStore) Capabilities() etl.Capabilities {
	return etl.Capabilities{Undo: true, Scope: true, Resolve: true, EmptyText: true}
}

func (s *flawedStore) Begin(_ context.Context, load etl.Load) (sink.StoreTx, error) {
	s.load = load
	s.rows = maps.Clone(s.committed)
	if s.flaw == "no rollback" {
		s.rows = s.committed
	}
	return s, nil
}

func (s *flawedStore) key(key sink.Key) sink.Key {
	if s.flaw == "keys joined" {
		return sink.Key(strings.ReplaceAll(string(key), "\x00", ""))
	}
	return key
}

func (s *flawedStore) values(r row) (values []etl.Value) {
	for _, column := range s.load.Columns {
		values = append(values, r[column.Name])
	}
	return values
}

// inScope is true of every row if the store has the flaw.
func (s *flawedStore) inScope(r row, flaw string) bool {
	return len(s.load.Scope) == 0 || r[scopeColumn] == s.load.Scope[0].Value || s.flaw == flaw
}

func (s *flawedStore) Find(_ context.Context, keys []sink.Key) (map[sink.Key][]etl.Value, error) {
	found := make(map[sink.Key][]etl.Value)
	from := s.rows
	if s.flaw == "blind to its own writes" {
		from = s.committed
	}
	for _, key := range keys {
		if r, ok := from[s.key(key)]; ok && (s.flaw != "other scopes hidden" || s.inScope(r, "")) {
			found[key] = s.values(r)
		}
	}
	return found, nil
}

func (s *flawedStore) Apply(_ context.Context, changes iter.Seq[sink.Change]) error {
	if s.flaw == "wrong order" {
		all := slices.Collect(changes)
		slices.Reverse(all)
		changes = slices.Values(all)
	}
	for change := range changes {
		s.changes++
		if s.flaw == "a dropped row" && s.changes == 30 {
			continue
		}
		key := s.key(change.Key)
		next := s.next(key, change)
		if f := s.check(key, next); f != (fault{}) {
			change.Refuse(f.code, f.column, "refused")
		} else if next == nil {
			delete(s.rows, key)
		} else {
			s.rows[key] = next
		}
	}
	return nil
}

func (s *flawedStore) next(key sink.Key, change sink.Change) row {
	if change.Outcome == etl.Deleted {
		return nil
	}
	r := make(row)
	if s.flaw != "absent columns wiped" {
		maps.Copy(r, s.rows[key])
	}
	for i, column := range s.load.Columns {
		v := change.Row[i]
		if s.flaw == "values trimmed" {
			v = etl.Value(strings.TrimSpace(string(v)))
		}
		if s.flaw == "empty text is NULL" {
			v = etl.Value(v.Text())
		}
		r[column.Name] = v
	}
	return r
}

func (s *flawedStore) otherHas(key sink.Key, column string, v etl.Value) bool {
	for other, r := range s.rows {
		if other != key && r[column] == v {
			return true
		}
	}
	return false
}

// check knows only the constraints of the suite: parent refers to id, and tag is unique.
func (s *flawedStore) check(key sink.Key, next row) fault {
	has := func(rule func(etl.TableColumn) bool) bool { return slices.ContainsFunc(s.load.Table.Columns, rule) }
	refers := has(func(c etl.TableColumn) bool { return c.References != "" })
	isUnique := has(func(c etl.TableColumn) bool { return c.Unique })
	parent := next["parent"]
	switch {
	case s.flaw == "constraints ignored":
	case refers && next == nil && s.otherHas(key, "parent", s.rows[key]["id"]):
		return fault{reject.ConstraintViolation, ""}
	case refers && parent != "" && parent != next["id"] && !s.otherHas(key, "id", parent):
		return fault{reject.UnknownReference, "parent"}
	case isUnique && next["tag"] != "" && s.otherHas(key, "tag", next["tag"]):
		return fault{reject.DuplicateObject, "tag"}
	case s.load.MaxRows > 0 && s.rows[key] == nil && s.count() >= s.load.MaxRows:
		return fault{reject.HardLimitExceeded, ""}
	}
	return fault{}
}

func (s *flawedStore) count() (n int64) {
	for _, r := range s.rows {
		if s.inScope(r, "counts every scope") {
			n++
		}
	}
	return n
}

func (s *flawedStore) Clear(ctx context.Context) (int64, error) {
	if s.flaw == "clearing not undone" {
		clear(s.committed)
	}
	return s.ClearFile(ctx, "")
}

func (s *flawedStore) ClearFile(_ context.Context, file string) (int64, error) {
	before := len(s.rows)
	maps.DeleteFunc(s.rows, func(_ sink.Key, r row) bool {
		return s.inScope(r, "clears every scope") && (file == "" || r[string(etl.SourceFile)] == etl.Value(file))
	})
	return int64(before - len(s.rows)), nil
}

func (s *flawedStore) List(_ context.Context, each func([]etl.Value) error) error {
	for _, key := range slices.Sorted(maps.Keys(s.rows)) {
		if s.flaw == "rows left unlisted" && strings.HasPrefix(string(key), "1") {
			continue
		}
		if err := each(s.values(s.rows[key])); err != nil {
			return err
		}
	}
	return nil
}

func (s *flawedStore) LookupTable(_ context.Context, lookup etl.Lookup) (etl.LookupTable, error) {
	from := s.rows
	if s.flaw == "stale look-ups" {
		from = s.committed
	}
	table := &s.load.Table
	find := func(_ context.Context, keys []etl.Value, found func(int, etl.Value)) error {
		for _, r := range from {
			if i := slices.Index(keys, r[lookup.By]); i >= 0 && s.inScope(r, "looks up in every scope") {
				found(i, r[lookup.Take])
			}
		}
		return nil
	}
	return etl.LookupTable{By: table.Columns[table.Index(lookup.By)], Take: table.Columns[table.Index(lookup.Take)], Own: true, Find: find}, nil
}

func (s *flawedStore) Enforce(context.Context) error  { return nil }
func (s *flawedStore) Rollback(context.Context) error { return nil }

func (s *flawedStore) Commit(context.Context) error {
	s.committed = s.rows
	return nil
}

// A flawedSink does by hand what sink.Keyed would, so that faults can be planted in that too. It has no constraints.
type flawedSink struct {
	*flawedStore
	present map[sink.Key]bool
	before  map[sink.Key]row
}

func (s *flawedSink) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	s.present = make(map[sink.Key]bool)
	s.before = s.committed
	_, err := s.flawedStore.Begin(ctx, load)
	return s, err
}

func (s *flawedSink) Write(_ context.Context, b *etl.Batch) error {
	for _, key := range b.RejectedKeys() {
		if s.flaw != "rejected keys forgotten" {
			s.present[sink.KeyOf(key...)] = true
		}
	}
	for i := range b.Len() {
		var parts, stored []etl.Value
		for _, column := range s.load.Key {
			parts = append(parts, b.Row(i)[column])
		}
		key := sink.KeyOf(parts...)
		s.present[key] = true
		if r, ok := s.rows[key]; ok {
			stored = s.values(r)
		}
		outcome := b.Resolve(i, stored)
		if s.flaw == "decides and does not resolve" {
			outcome = b.Decide(i, s.load.Compare(stored, b.Row(i)))
		}
		next := s.load.Merge(stored, b.Row(i))
		if s.flaw == "does not merge" {
			next = b.Row(i)
		}
		switch {
		case outcome == etl.Deleted && (s.load.Mode == etl.Delete || s.flaw != "asks the mode"):
			delete(s.rows, key)
		case outcome == etl.Created || outcome == etl.Updated:
			s.rows[key] = s.next(key, sink.Change{Row: next})
		}
	}
	return nil
}

func (s *flawedSink) FindAbsent(context.Context) (etl.Removal, error) {
	mark := s.load.Mark
	var removal etl.Removal
	var absent []sink.Key
	for key, r := range s.before {
		isMarked := mark != nil && s.values(r)[mark.Column] != mark.Present && s.flaw != "marks again"
		if isMarked || !s.inScope(r, "removes in every scope") {
			continue
		}
		removal.InScope++
		if !s.present[key] {
			absent = append(absent, key)
		}
	}
	if s.flaw == "counts the rows after the load" {
		removal.InScope = int64(len(s.rows))
	}
	removal.Rows = int64(len(absent))
	removal.Apply = func(context.Context) error {
		for _, key := range absent {
			if mark == nil || s.flaw == "deletes in place of marking" {
				delete(s.rows, key)
				continue
			}
			s.rows[key] = maps.Clone(s.rows[key])
			s.rows[key][s.load.Columns[mark.Column].Name] = mark.Absent
		}
		return nil
	}
	return removal, nil
}
