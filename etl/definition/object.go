package definition

import (
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
)

// An object is a map of known keys: those that are asked for, by get and need.
type object struct {
	value
	known  []string
	needed []neededKey
}

// A neededKey must be there. Its choices, if it has any, are for the message that says so.
type neededKey struct {
	name    string
	choices []string
}

// object calls read, which must ask for every key that the map may have, and then reports the others.
func (v value) object(what string, read func(o *object)) {
	o := &object{value: v}
	read(o)
	if v.is(yamltree.Map) {
		o.reportOthers(what)
	} else if !v.none() || (v.node != nil && len(o.needed) > 0) {
		v.fail("%s must be a map with keys from: %s", what, strings.Join(o.known, ", "))
	}
}

// reportOthers reports the keys of a map that were not asked for, and the needed ones that it lacks.
func (o *object) reportOthers(what string) {
	if !o.is(yamltree.Map) {
		return
	}
	var misspelled []string
	for _, entry := range o.entries() {
		if !slices.Contains(o.known, entry.key) {
			misspelled = append(misspelled, nearest(entry.key, o.known))
			o.reportUnknown(what, entry)
		}
	}
	for _, key := range o.needed {
		switch {
		case o.find(key.name).given(), slices.Contains(misspelled, key.name):
		case len(key.choices) > 0:
			o.fail("%s needs %s: %s", what, key.name, o.mistakes.advice("", key.choices))
		default:
			o.fail("%s needs %s", what, key.name)
		}
	}
}

func (o *object) reportUnknown(what string, entry value) {
	// A slip of punctuation makes a key out of a value, which may be a secret.
	key, _, joined := strings.Cut(entry.key, ":")
	switch {
	case joined && slices.Contains(o.known, key):
		entry.fail("%s: put a space after its colon", key)
	case joined || (!entry.given() && nearest(key, o.known) == ""):
		entry.fail("%s has text where a key should be: put quotes around a value that has a comma; %s", what, o.mistakes.advice("", o.known))
	default:
		entry.fail("%s has no key %.40q: %s", what, key, o.mistakes.advice(key, o.known))
	}
}

// find returns the value of a key of a map, which is absent if there is no such key or no map.
func (v value) find(key string) value {
	if v.node != nil {
		for _, entry := range v.node.Entries {
			if entry.Key == key && entry.Value.Kind != yamltree.Blank {
				return value{v.mistakes, entry.Value, key, entry.Line}
			}
		}
	}
	return value{v.mistakes, nil, key, v.line}
}

func (o *object) get(key string) value {
	o.known = append(o.known, key)
	return o.find(key)
}

func (o *object) need(key string, choices ...string) value {
	o.needed = append(o.needed, neededKey{key, choices})
	return o.get(key)
}

// oneOf asks for some keys, and reports if none of them is given, or several are. It returns the one that is.
func (o *object) oneOf(what string, keys ...string) value {
	found := value{o.mistakes, nil, "", o.line}
	for _, key := range keys {
		v := o.get(key)
		if v.given() && found.given() {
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
