package transform

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/letters"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/stage"
	"github.com/flatfeed/flatfeed/internal/text/lookup"
)

// A MapOption changes how [Map] matches.
type MapOption func(*mapping)

// IgnoreCase makes [Map] match a key in any letter case.
func IgnoreCase() MapOption { return func(m *mapping) { m.ignoreCase = true } }

// Default makes [Map] give this value to a cell that matches no key and is not empty.
func Default(value string) MapOption {
	return func(m *mapping) {
		m.fallback = value
		m.hasFallback = true
	}
}

// Map replaces a whole cell that is a key of values. Any other cell stays as it
// is, which is not a failure. An empty cell changes only if "" is a key.
func Map(values map[string]string, options ...MapOption) etl.Transformer {
	m := &mapping{exact: maps.Clone(values)}
	for _, option := range options {
		option(m)
	}
	if !plain.IsText(m.fallback) {
		return invalid(errors.New("map's default must be valid UTF-8 with no NUL"))
	}
	for key, value := range values {
		if !plain.IsText(key) || !plain.IsText(value) {
			return invalid(fmt.Errorf("map's key %q and its value must be valid UTF-8 with no NUL", key))
		}
	}
	if !m.ignoreCase {
		return m
	}
	folded, err := foldKeys(values)
	if err != nil {
		return invalid(err)
	}
	return stage.PerWorker(func() etl.Transformer {
		fold := letters.Mapper{Rule: letters.Fold}
		key := []byte(nil)
		return &anyCase{m, lookup.Memo[string]{Search: func(text string) (string, bool) {
			key = fold.Append(key[:0], text)
			value, found := folded[string(key)]
			return value, found
		}}}
	})
}

func foldKeys(values map[string]string) (map[string]string, error) {
	fold := letters.Mapper{Rule: letters.Fold}
	folded := make(map[string]string, len(values))
	for _, spelled := range slices.Sorted(maps.Keys(values)) {
		key := string(fold.Append(nil, spelled))
		if other, taken := folded[key]; taken && other != values[spelled] {
			return nil, fmt.Errorf("map has %q in two letter cases with different values, which ignore_case cannot tell apart", spelled)
		}
		folded[key] = values[spelled]
	}
	return folded, nil
}

type mapping struct {
	exact                   map[string]string
	fallback                string
	hasFallback, ignoreCase bool
}

func (m *mapping) Transform(c *etl.Cell) error {
	value, found := m.exact[c.Peek()]
	m.set(c, value, found)
	return nil
}

func (m *mapping) set(c *etl.Cell, value string, found bool) {
	if found {
		c.SetText(value)
	} else if m.hasFallback && c.Peek() != "" {
		c.SetText(m.fallback)
	}
}

type anyCase struct {
	mapping *mapping
	memo    lookup.Memo[string]
}

func (a *anyCase) Transform(c *etl.Cell) error {
	value, found := a.memo.Get(c.Peek())
	a.mapping.set(c, value, found)
	return nil
}
