// Package draft writes the YAML of a definition, with comments, for a person to read.
package draft

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Draft is a definition that is being written, from the top down.
type Draft struct {
	text strings.Builder
	vars map[string]string
	// Doubts are the comments that a person should not miss.
	Doubts []string
}

// Line writes one line.
func (d *Draft) Line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

// Key writes a key and its text, unless that is empty.
func (d *Draft) Key(indent, key, text string) {
	if text != "" {
		d.Line("%s%s: %s", indent, key, Quote(text))
	}
}

// Comment writes a comment, over several lines if it is long. No character of its text can end it.
func (d *Draft) Comment(indent, format string, args ...any) {
	const width = 100
	text := strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")
	line := indent + "#"
	depth := 0
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		// What is in braces is there to be copied, and stays on one line.
		if depth <= 0 && len(line)+len(word) >= width-strings.Count(word, "{")*30 {
			d.Line("%s", line)
			line = indent + "#"
		}
		line += " " + word
		depth += strings.Count(word, "{") - strings.Count(word, "}")
	}
	d.Line("%s", line)
}

// Doubt writes a comment, and adds it to Doubts.
func (d *Draft) Doubt(indent, format string, args ...any) {
	d.Comment(indent, format, args...)
	d.Doubts = append(d.Doubts, fmt.Sprintf(format, args...))
}

// Literal keeps a name from being read as a date, a placeholder or a pattern, by handing it over in a variable.
func (d *Draft) Literal(variable, name string) string {
	if !strings.ContainsAny(name, "${*") {
		return name
	}
	if d.vars == nil {
		d.vars = make(map[string]string)
	}
	d.vars[variable] = name
	return "{{var:" + variable + "}}"
}

// End writes the variables, and returns the whole text.
func (d *Draft) End() string {
	if len(d.vars) > 0 {
		d.Line("\nvars:  # in a variable, $, { and * are only text")
		for _, name := range slices.Sorted(maps.Keys(d.vars)) {
			d.Key("  ", name, d.vars[name])
		}
	}
	return d.text.String()
}

// Quote spells text so that it reads back the same, in any place and to any YAML parser.
func Quote(text string) string {
	isOdd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune("_./- ", r)
	}
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	isKeyword := slices.Contains([]string{"", "null", "true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text))
	switch {
	case strings.Contains(text, `\`) && !strings.ContainsFunc(text, isUnprintable):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case isKeyword, strings.ContainsFunc(text, isOdd), strings.ContainsAny(text[:1], "-. 0123456789"), strings.HasSuffix(text, " "):
		return strconv.Quote(text)
	}
	return text
}

// Scalar is Quote for the value of a setting, which may be a count or a flag.
func Scalar(text string) string {
	if n, err := strconv.Atoi(text); (err == nil && strconv.Itoa(n) == text) || text == "true" || text == "false" {
		return text
	}
	return Quote(text)
}

// List spells a list of texts.
func List(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
