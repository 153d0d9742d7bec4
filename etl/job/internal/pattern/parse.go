package pattern

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Syntax says which placeholders a setting has.
type Syntax uint8

// The syntaxes.
const (
	Text  Syntax = iota // variables, in single or double braces
	Path                // those, and runs of date parts after a $
	Regex               // variables in double braces, as literal text
)

// Values are what placeholders stand for.
type Values struct {
	Vars map[string]string
	// Item is that of a foreach list, if HasItem is set.
	Item    string
	HasItem bool
}

// Parse fills in all the placeholders of a text but those of the date.
func (v Values) Parse(text string, syntax Syntax) (Template, error) {
	var t Template
	for text != "" {
		pieces, rest, err := v.next(text, syntax)
		if err != nil {
			return nil, err
		}
		for _, p := range pieces {
			if last := len(t) - 1; last >= 0 && p.unit == "" && t[last].unit == "" {
				t[last].text += p.text
			} else {
				t = append(t, p)
			}
		}
		text = rest
	}
	return t, nil
}

// next reads one placeholder, or else one byte.
func (v Values) next(text string, syntax Syntax) (pieces []piece, rest string, err error) {
	if name, rest, closed := strings.Cut(text, "}}"); closed && strings.HasPrefix(text, "{{") && !strings.HasPrefix(text, "{{{") {
		pieces, err = v.fill(strings.TrimSpace(name[2:]), syntax)
		return pieces, rest, err
	}
	if name, rest, closed := strings.Cut(text, "}"); closed && syntax != Regex && text[0] == '{' && v.isVariable(name[1:]) {
		pieces, err = v.fill("var:"+name[1:], syntax)
		return pieces, rest, err
	}
	if text[0] == '$' && syntax == Path {
		return dateRun(text)
	}
	return []piece{{text: text[:1]}}, text[1:], nil
}

// isVariable tells {X} from braces that are text, as those of JSON are.
func (v Values) isVariable(name string) bool {
	_, set := v.Vars[name]
	return set || (name != "" && !strings.ContainsAny(name, "{\"':, \t\n") && (name[0] < '0' || name[0] > '9'))
}

var dateNames = map[string][]piece{
	"ctx:year":  {{unit: year}},
	"ctx:month": {{unit: month}},
	"ctx:day":   {{unit: monthDay}},
	"ctx:date":  {{unit: year}, {text: "-"}, {unit: month}, {text: "-"}, {unit: monthDay}},
}

func (v Values) fill(name string, syntax Syntax) ([]piece, error) {
	variable, isVariable := strings.CutPrefix(name, "var:")
	value, isSet := v.Vars[variable]
	switch {
	case dateNames[name] != nil:
		return dateNames[name], nil
	case isVariable && isSet:
		return literal(value, syntax), nil
	case isVariable && len(v.Vars) == 0:
		return nil, fmt.Errorf("the variable %q has no value: set it under vars", variable)
	case isVariable:
		return nil, fmt.Errorf("the variable %q has no value: set it under vars; the job has %s", variable, strings.Join(slices.Sorted(maps.Keys(v.Vars)), ", "))
	case name == "foreach:item" && v.HasItem:
		return literal(v.Item, syntax), nil
	case name == "foreach:item":
		return nil, errors.New("{{foreach:item}} needs a foreach list on its file")
	}
	return nil, fmt.Errorf("{{%s}} is none of {{var:NAME}}, {{foreach:item}}, {{ctx:year}}, {{ctx:month}}, {{ctx:day}} and {{ctx:date}}", name)
}

func literal(text string, syntax Syntax) []piece {
	if syntax == Regex {
		text = regexp.QuoteMeta(text)
	}
	return []piece{{text: text}}
}

// dateRun reads the units after a $. With none, the $ is text.
func dateRun(text string) (pieces []piece, rest string, err error) {
	units := []unit{year, shortYear, month, monthDay, "HH", "mm", "ss"}
	for rest = text[1:]; ; {
		i := slices.IndexFunc(units, func(u unit) bool { return strings.HasPrefix(rest, string(u)) })
		if i < 0 {
			break
		}
		pieces = append(pieces, piece{unit: units[i]})
		rest = rest[len(units[i]):]
	}
	run := text[:len(text)-len(rest)]
	switch {
	case strings.HasPrefix(rest, "YY"), strings.HasPrefix(rest, "DD"):
		return nil, "", errors.New("after a $, write the year as yyyy or yy and the day as dd")
	case strings.Contains(run, "yymm"), strings.Contains(run, "mmdd"), strings.Contains(run, "mmyy"):
		return nil, "", fmt.Errorf("in %s, mm is the minute: the month is MM", run)
	case len(pieces) == 0:
		pieces = []piece{{text: "$"}}
	}
	return pieces, rest, nil
}
