package transform

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
)

// Regex replaces a cell that matches an expression as a whole, and fails for any
// other. Match has the syntax of package regexp. In replace, $1 or ${1} is the first
// group, $name or ${name} a named one, $0 the whole cell, and $$ a dollar sign.
func Regex(match, replace string) etl.Transformer {
	step, err := newRegex(match, replace)
	if err != nil {
		return invalid(fmt.Errorf("regex: %w", err))
	}
	return step
}

type regex struct {
	whole *regexp.Regexp
	// template is replace, with each group's name or number in braces.
	template string
	// references is how many groups the template puts in, and putsWhole says that $0 may be one.
	references int64
	putsWhole  bool
	failure    error
}

func newRegex(match, replace string) (*regex, error) {
	if match == "" {
		return nil, errors.New("match needs an expression")
	}
	if !plain.IsText(replace) {
		return nil, errors.New("replace must be valid UTF-8 with no NUL")
	}
	// By itself first, since the brackets around it could balance its own.
	if _, err := regexp.Compile(match); err != nil {
		return nil, err
	}
	whole, err := regexp.Compile(`\A(?:` + match + `)\z`)
	if err != nil {
		return nil, err
	}
	template, err := templateOf(replace, whole)
	failure := &reject.Violation{
		Rule:    "regex",
		Args:    map[string]string{"match": match},
		Message: "expected a value that matches " + match + " (regex)",
	}
	return &regex{whole, template, int64(strings.Count(template, "${")), strings.Contains(template, "${0"), failure}, err
}

// templateOf checks the groups that replace names. Package regexp would put
// nothing in the place of an unknown one, and take $1st for a group called 1st.
func templateOf(replace string, whole *regexp.Regexp) (template string, err error) {
	reference := regexp.MustCompile(`\$(\$|\d+|\w+|\{\w+\})?`)
	template = reference.ReplaceAllStringFunc(replace, func(written string) string {
		if written == "$$" {
			return written
		}
		name := strings.Trim(written, "${}")
		group, notNumber := strconv.Atoi(name)
		if notNumber != nil {
			group = whole.SubexpIndex(name)
		}
		if group < 0 || group > whole.NumSubexp() {
			err = fmt.Errorf("replace has %s, which is no group of match; a dollar sign is $$", written)
		}
		return "${" + name + "}"
	})
	return template, err
}

func (r *regex) Transform(c *etl.Cell) error {
	text := c.Peek()
	if text == "" {
		return nil
	}
	groups := r.whole.FindStringSubmatchIndex(text)
	if groups == nil {
		return r.failure
	}
	if err := c.CheckGrowth(r.mostLength(groups)); err != nil {
		return err
	}
	c.SetBytes(r.whole.ExpandString(c.Buffer(), r.template, text, groups))
	return nil
}

// mostLength returns how long the result would be if each reference were to the longest group.
func (r *regex) mostLength(groups []int) int64 {
	if !r.putsWhole {
		groups = groups[2:]
	}
	longest := 0
	for i := 0; i < len(groups); i += 2 {
		longest = max(longest, groups[i+1]-groups[i])
	}
	return int64(len(r.template)) + r.references*int64(longest)
}
