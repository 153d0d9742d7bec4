package draft

import (
	"slices"
	"strings"
)

// Keys are a map of a definition, in the order in which they were set. No method changes them.
type Keys []entry

// An entry has a value, as YAML, or else keys of its own.
type entry struct {
	key, value string
	inner      Keys
}

func (k Keys) index(key string) int {
	return slices.IndexFunc(k, func(e entry) bool { return e.key == key })
}

// Has reports whether the key at a path is set.
func (k Keys) Has(path ...string) bool {
	i := k.index(path[0])
	return i >= 0 && (len(path) == 1 || k[i].inner.Has(path[1:]...))
}

// With returns the keys with a value, as YAML, at a path.
func (k Keys) With(value string, path ...string) Keys {
	k = slices.Clone(k)
	i := k.index(path[0])
	if i < 0 {
		i = len(k)
		k = append(k, entry{key: path[0]})
	}
	if len(path) == 1 {
		k[i] = entry{key: path[0], value: value}
	} else {
		k[i] = entry{key: path[0], inner: k[i].inner.With(value, path[1:]...)}
	}
	return k
}

// WithDefault is With for a key that is not set yet. One that is stays as it is.
func (k Keys) WithDefault(value string, path ...string) Keys {
	if k.Has(path...) {
		return k
	}
	return k.With(value, path...)
}

// flow spells an entry on one line.
func (e entry) flow() string {
	if e.inner == nil {
		return Quote(e.key) + ": " + e.value
	}
	var parts []string
	for _, inner := range e.inner {
		parts = append(parts, inner.flow())
	}
	return Quote(e.key) + ": {" + strings.Join(parts, ", ") + "}"
}

// Keys writes a key a line. A map that is too long for one, and that of columns, gets a line for each of its own keys.
func (d *Draft) Keys(indent string, keys Keys) {
	const width = 160
	for _, e := range keys {
		if line := indent + e.flow(); e.inner == nil || (len(line) <= width && e.key != "columns") {
			d.Line("%s", line)
			continue
		}
		d.Line("%s%s:", indent, Quote(e.key))
		d.Keys(indent+"  ", e.inner)
	}
}
