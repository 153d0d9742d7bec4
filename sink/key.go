package sink

import (
	"strings"

	"github.com/flatfeed/flatfeed/etl"
)

// A Key is the values of a row's key, as one comparable value. For a key of one
// column it is that column's text.
type Key string

// keyJoint is in no value's text.
const keyJoint = "\x00"

// KeyOf returns the key with these values.
func KeyOf(values ...etl.Value) Key {
	if len(values) == 1 {
		return Key(values[0].Text())
	}
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.Text()
	}
	return Key(strings.Join(parts, keyJoint))
}

// Values returns the key's values, in the order of the table's key.
func (k Key) Values() (values []etl.Value) {
	for part := range strings.SplitSeq(string(k), keyJoint) {
		v := etl.Value(part)
		if part == "" {
			v = etl.EmptyText // no part of a key is NULL
		}
		values = append(values, v)
	}
	return values
}

// keyAt returns the key that a row has in some columns. It has none if any of them is NULL.
func keyAt(row []etl.Value, columns []int) (key Key, ok bool) {
	if len(columns) == 1 {
		v := row[columns[0]]
		return Key(v.Text()), v != etl.Null
	}
	var b strings.Builder
	b.Grow(32)
	for i, column := range columns {
		if row[column] == etl.Null {
			return "", false
		}
		if i > 0 {
			b.WriteString(keyJoint)
		}
		b.WriteString(row[column].Text())
	}
	return Key(b.String()), true
}
