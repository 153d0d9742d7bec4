package definition

import (
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
)

// An object is a map of known keys: those that are asked for, by get and need.
type object struct {
	value
	known []string
	// needed has each key that must be there, and then its choices, if it has any.
	needed [][]string
}

// object calls read, which must ask for every key that the map may have, and then reports the others.
func (v value) object(what string, read func(o *object)) {
	o := &object{value: v}
	read(o)
	if !v.is(yamltree.Map) {
		if !v.none() || (v.node != nil && len(o.needed) > 0) {
			v.fail("%s must be a map with keys from: %s", what, strings.Join(o.known, ", "))
		}
		return
	}
	var meant []string
	for _, entry := range v.entries() {
		if !slices.Contains(o.known, entry.key) {
			meant = append(meant, nearest(entry.key, o.known))
			o.unknown(what, entry)
		}
	}
	for _, needed := range o.needed {
		switch key, choices := needed[0], needed[1:]; {
		case o.find(key).given(), slices.Contains(meant, key):
		case len(choices) > 0:
			v.fail("%s needs %s: %s", what, key, v.advice("", choices))
		default:
			v.fail("%s needs %s", what, key)
		}
	}
}

func (o *object) unknown(what string, entry value) {
	// A slip of punctuation makes a key out of a value, which may be a secret.
	key, _, joined := strings.Cut(entry.key, ":")
	switch {
	case joined && slices.Contains(o.known, key):
		entry.fail("%s: put a space after its colon", key)
	case joined || (!entry.given() && nearest(key, o.known) == ""):
		entry.fail("%s has text where a key should be: put quotes around a value that has a comma; %s", what, o.advice("", o.known))
	default:
		entry.fail("%s has no key %.40q: %s", what, key, o.advice(key, o.known))
	}
}

func (o *object) find(key string) value {
	if o.node != nil {
		for _, entry := range o.node.Entries {
			if entry.Key == key && entry.Value.Kind != yamltree.Blank {
				return value{o.mistakes, entry.Value, key, entry.Line}
			}
		}
	}
	return value{o.mistakes, nil, key, o.line}
}

func (o *object) get(key string) value {
	o.known = append(o.known, key)
	return o.find(key)
}

func (o *object) need(key string, choices ...string) value {
	o.needed = append(o.needed, append([]string{key}, choices...))
	return o.get(key)
}

// either returns the one of some keys that is given, and reports none or several.
func (o *object) either(what string, keys ...string) (found value) {
	found = value{o.mistakes, nil, "", o.line}
	for _, key := range keys {
		if v := o.get(key); v.given() && found.given() {
			v.fail("%s takes %s or %s, not both", what, found.key, key)
		} else if v.given() {
			found = v
		}
	}
	misspelled := func(e yamltree.Entry) bool { return !slices.Contains(keys, e.Key) && nearest(e.Key, keys) != "" }
	if !found.given() && o.is(yamltree.Map) && !slices.ContainsFunc(o.node.Entries, misspelled) {
		o.fail("%s needs one of %s", what, strings.Join(keys, ", "))
	}
	return found
}
