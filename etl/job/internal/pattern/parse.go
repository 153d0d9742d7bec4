package pattern

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// A Syntax says which placeholders a setting has.
type Syntax uint8

// The syntaxes.
const (
	Text  Syntax = iota // variables, in single or double braces
	Path                // those, and runs of date parts after a $
	Regex               // variables in double braces, as literal text
	Glob                // as Path, but that a variable is literal text, and other braces are the glob's own
)

// Values are what placeholders stand for.
type Values struct {
	Vars map[string]string
	// Item is that of a foreach list, if HasItem is set.
	Item    string
	HasItem bool
	// Now is {{ctx:now}}. It is zero for a setting that cannot have that.
	Now time.Time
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
	if name, rest, closed := strings.Cut(text, "}"); closed && text[0] == '{' && v.isVariable(name[1:], syntax) {
		pieces, err = v.fill("var:"+name[1:], syntax)
		return pieces, rest, err
	}
	if text[0] == '$' && (syntax == Path || syntax == Glob) {
		return dateRun(text, syntax)
	}
	return []piece{{text: text[:1]}}, text[1:], nil
}

// isVariable tells {X} from braces that are text, as those of JSON are.
func (v Values) isVariable(name string, syntax Syntax) bool {
	_, set := v.Vars[name]
	if syntax == Regex || syntax == Glob {
		return set && syntax == Glob
	}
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
	case isVariable:
		return nil, v.unset(variable)
	case name == "ctx:now" && v.Now.IsZero():
		return nil, errors.New("{{ctx:now}} is only for the value of a column or of a mark")
	case name == "ctx:now":
		return literal(v.Now.UTC().Format(time.RFC3339Nano), syntax), nil
	case name == "foreach:item" && v.HasItem:
		return literal(v.Item, syntax), nil
	case name == "foreach:item":
		return nil, errors.New("{{foreach:item}} needs a foreach list on its file")
	}
	return nil, fmt.Errorf("{{%s}} is none of {{var:NAME}}, {{foreach:item}}, {{ctx:year}}, {{ctx:month}}, {{ctx:day}}, {{ctx:date}} and {{ctx:now}}", name)
}

func (v Values) unset(variable string) error {
	message := fmt.Sprintf("the variable %q has no value: set it under vars, or give it to the run", variable)
	if len(v.Vars) > 0 {
		message += "; the job has " + strings.Join(slices.Sorted(maps.Keys(v.Vars)), ", ")
	}
	return &etl.SettingError{Setting: "vars", Err: errors.New(message)}
}

var wildcards = regexp.MustCompile(`[*?\[\]{},\\]`)

func literal(text string, syntax Syntax) []piece {
	switch syntax {
	case Regex:
		text = regexp.QuoteMeta(text)
	case Glob:
		text = wildcards.ReplaceAllString(text, `\$0`)
	}
	return []piece{{text: text}}
}

// dateRun reads the units after a $. With none, the $ is text.
func dateRun(text string, syntax Syntax) (pieces []piece, rest string, err error) {
	units := []unit{year, shortYear, month, monthDay, "HH", "mm", "ss"}
	for rest = text[1:]; ; {
		i := slices.IndexFunc(units, func(u unit) bool { return strings.HasPrefix(rest, string(u)) })
		if i < 0 {
			break
		}
		next := piece{unit: units[i]}
		if syntax == Glob && !next.unit.isDate() {
			next = piece{text: "[0-9][0-9]"}
		}
		pieces = append(pieces, next)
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
