package definition

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
)

// A value is what a key holds, or would. Reading one that is absent gives the zero
// value; so does reading one that is wrong, which is reported.
type value struct {
	mistakes *mistakes
	node     *yamltree.Node
	key      string
	line     int
}

func (v value) given() bool { return v.node != nil && v.node.Kind != yamltree.Blank }

func (v value) is(kind yamltree.Kind) bool { return v.node != nil && v.node.Kind == kind }

// none reports whether there is nothing where a list or a map is wanted.
func (v value) none() bool { return !v.given() || v.node.Null }

func (v value) fail(format string, args ...any) { v.mistakes.add(v.line, fmt.Sprintf(format, args...)) }

// check reports an error, if there is one, under the value's key.
func (v value) check(err error) {
	if err == nil {
		return
	}
	if message := err.Error(); strings.HasPrefix(message, v.key) {
		v.mistakes.add(v.line, message)
	} else {
		v.fail("%s: %s", v.key, message)
	}
}

// scalar returns the text as it was typed, and whether there is any.
func (v value) scalar() (string, bool) {
	switch {
	case v.is(yamltree.List), v.is(yamltree.Map):
		v.fail("%s takes one value, not a list or a map: put quotes around text that starts with [ or {", v.key)
	case v.is(yamltree.Scalar):
		return v.node.Text, true
	}
	return "", false
}

func (v value) text() string {
	text, _ := v.scalar()
	return text
}

// word is text that is not empty.
func (v value) word() string {
	text, ok := v.scalar()
	if (ok && text == "") || v.is(yamltree.Blank) {
		v.fail("%s cannot be empty", v.key)
	}
	return text
}

// parsed reads a scalar, and says what is wanted if it cannot.
func parsed[T any](v value, wanted string, parse func(string) (T, bool)) (zero T) {
	text, ok := v.scalar()
	if !ok {
		return zero
	}
	result, ok := parse(text)
	if !ok {
		v.fail("%s is %.40q, and must be %s", v.key, text, wanted)
		return zero
	}
	return result
}

func (v value) flag() bool {
	return parsed(v, "true or false", func(text string) (flag, ok bool) {
		i := slices.Index([]string{"false", "true", "no", "yes"}, strings.ToLower(text))
		return i%2 == 1, i >= 0
	})
}

// isFalse reads a flag whose default is true.
func (v value) isFalse() bool { return v.given() && !v.flag() }

func (v value) between(least, most int64) int64 {
	wanted := fmt.Sprintf("a whole number from %d to %d", least, most)
	if most >= math.MaxInt32 {
		wanted = fmt.Sprintf("a whole number, %d or more", least)
	}
	return parsed(v, wanted, func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil && n >= least && n <= most
	})
}

func (v value) atLeast(least int64) int { return int(v.between(least, math.MaxInt32)) }

func (v value) size(most uint64) int64 {
	return parsed(v, "a size such as 1KB or 20GiB", func(text string) (int64, bool) {
		n, err := humanize.ParseBytes(text)
		// The parser drops commas, and so would read 1,5GB as 15GB.
		return int64(n), err == nil && n > 0 && n <= most && !strings.Contains(text, ",")
	})
}

func (v value) duration(least time.Duration) time.Duration {
	return parsed(v, "a length of time such as 30s, 15m, 12h or 7d", func(text string) (time.Duration, bool) {
		var whole time.Duration
		if days, rest, ok := strings.Cut(text, "d"); ok {
			n, err := strconv.ParseUint(days, 10, 16)
			if err != nil || strings.HasPrefix(rest, "-") {
				return 0, false
			}
			whole = time.Duration(n) * 24 * time.Hour
			text = rest + "0s"
		}
		d, err := time.ParseDuration(text)
		return whole + d, err == nil && whole+d >= least
	})
}

// choice reads one of a few words.
func choice[S ~string](v value, choices ...S) S {
	text, ok := v.scalar()
	if v.is(yamltree.Blank) || (ok && !slices.Contains(choices, S(text))) {
		v.fail("%s cannot be %.40q: %s", v.key, text, v.mistakes.advice(text, words(choices)))
		return ""
	}
	return S(text)
}

func words[S ~string](choices []S) []string {
	all := make([]string, len(choices))
	for i, word := range choices {
		all[i] = string(word)
	}
	return all
}

// items returns the values of a list. One value alone is a list of one.
func (v value) items() []value {
	switch {
	case !v.given():
		return nil
	case !v.is(yamltree.List):
		return []value{v}
	}
	items := make([]value, len(v.node.Items))
	for i, item := range v.node.Items {
		items[i] = value{v.mistakes, item, v.key, item.Line}
	}
	return items
}

// some is items, of which there must be one or more.
func (v value) some() []value {
	if v.is(yamltree.List) && len(v.node.Items) == 0 {
		v.fail("%s cannot be an empty list", v.key)
	}
	return v.items()
}

func each[From, To any](items []From, read func(From) To) (all []To) {
	for _, item := range items {
		all = append(all, read(item))
	}
	return all
}

// entries returns the values of a map whose keys are the user's own.
func (v value) entries() []value {
	if v.none() {
		return nil
	}
	if !v.is(yamltree.Map) {
		v.fail("%s takes a map, as in {name: value}", v.key)
	}
	entries := make([]value, len(v.node.Entries))
	for i, entry := range v.node.Entries {
		entries[i] = value{v.mistakes, entry.Value, entry.Key, entry.Line}
	}
	return entries
}
