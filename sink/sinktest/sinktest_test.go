package sinktest

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink"
)

// A flawedStore is a keyed store over a map, with at most one planted fault.
type flawedStore struct {
	flaw      string
	committed map[sink.Key]row
	rows      map[sink.Key]row
	load      etl.Load
	changes   int
}

func (s *flawedStore) Begin(_ context.Context, load etl.Load) (sink.StoreTx, error) {
	if s.load, s.rows = load, maps.Clone(s.committed); s.flaw == "no rollback" {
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

func (s *flawedStore) Find(_ context.Context, keys []sink.Key) (map[sink.Key][]etl.Value, error) {
	found, from := make(map[sink.Key][]etl.Value), s.rows
	if s.flaw == "blind to its own writes" {
		from = s.committed
	}
	for _, key := range keys {
		if r, ok := from[s.key(key)]; ok {
			for _, column := range s.load.Columns {
				found[key] = append(found[key], r[column.Name])
			}
		}
	}
	return found, nil
}

func (s *flawedStore) Apply(_ context.Context, all iter.Seq[sink.Change]) error {
	changes := slices.Collect(all)
	if s.flaw == "wrong order" {
		slices.Reverse(changes)
	}
	for _, change := range changes {
		key := s.key(change.Key)
		if s.changes++; s.flaw == "a dropped row" && s.changes == 30 {
			continue
		}
		if change.Outcome == etl.Deleted {
			delete(s.rows, key)
			continue
		}
		r := make(row)
		if s.flaw != "absent columns wiped" {
			maps.Copy(r, s.rows[key])
		}
		for i, column := range s.load.Columns {
			if r[column.Name] = change.Row[i]; s.flaw == "values trimmed" {
				r[column.Name] = etl.Value(strings.TrimSpace(string(change.Row[i])))
			}
		}
		s.rows[key] = r
	}
	return nil
}

func (s *flawedStore) Clear(context.Context) (int64, error) {
	n := len(s.rows)
	if clear(s.rows); s.flaw == "clearing not undone" {
		clear(s.committed)
	}
	return int64(n), nil
}

// Enforce promises constraints that the store never checks.
func (s *flawedStore) Enforce(context.Context) error  { return nil }
func (s *flawedStore) Commit(context.Context) error   { s.committed = s.rows; return nil }
func (s *flawedStore) Rollback(context.Context) error { return nil }

func failing(t *testing.T, flaw string, without ...Feature) (names []string) {
	for _, c := range checks(append(without, Keyless)) {
		store := &flawedStore{flaw: flaw, committed: make(map[sink.Key]row)}
		rows := func() ([]row, error) { return slices.Collect(maps.Values(store.committed)), nil }
		if c.run(t.Context(), Table{Sink: sink.Keyed(store), Rows: rows, Name: "t"}) != nil {
			names = append(names, c.name)
		}
	}
	return names
}

func TestPlantedFaultsAreFound(t *testing.T) {
	unkept := []Feature{Unique, References, MaxRows, ReplaceFile}
	assert.Empty(t, failing(t, "", unkept...))
	for flaw, finder := range map[string]string{
		"a dropped row":           "values are compared exactly",
		"wrong order":             "modes",
		"blind to its own writes": "modes",
		"no rollback":             "rollback by key",
		"clearing not undone":     "rollback of clearing",
		"keys joined":             "composite key",
		"absent columns wiped":    "absent and kept columns",
		"values trimmed":          "values are compared exactly",
	} {
		assert.Contains(t, failing(t, flaw, unkept...), finder, flaw)
	}
}

func TestIgnoredConstraintsAreFound(t *testing.T) {
	assert.Equal(t, []string{"unique", "references", "row limit", "all constraints", "replace file by key"}, failing(t, ""))
}
