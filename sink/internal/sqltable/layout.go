package sqltable

import (
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// A Layout is the order in which a sink encodes a load's columns: the key, the
// others that are compared, and then provenance. So a row's key, and all that can
// make it count as changed, are each a prefix of its bytes.
type Layout struct {
	// Order has the position in the load of each encoded column.
	Order []int
	// Keys and Compared are the lengths of the two prefixes, in columns.
	Keys, Compared int
}

// NewLayout returns the layout of a load.
func NewLayout(load *etl.Load) Layout {
	l := Layout{Order: slices.Clone(load.Key), Keys: len(load.Key)}
	for _, provenance := range [...]bool{false, true} {
		l.Compared = len(l.Order)
		for i := range load.Columns {
			if load.Columns[i].IsProvenance() == provenance && !slices.Contains(load.Key, i) {
				l.Order = append(l.Order, i)
			}
		}
	}
	return l
}

// SameValue reports whether stored text, however it is spelled, is a value of a type.
func SameValue(t etl.Type, stored string, v etl.Value) bool {
	parsed, err := t.Parse(stored, nil)
	return err == nil && parsed == v && stored != ""
}
