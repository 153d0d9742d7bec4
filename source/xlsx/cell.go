package xlsx

import (
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// The contents of a cell are its child elements.
type contents struct {
	stored, formula                string
	hasValue, hasFormula, isInline bool
}

// cell reads from a cell's start tag to its end.
func (p *parser) cell(kind, style string) (cell, error) {
	var c contents
	for {
		tag := p.tag()
		switch name := p.name; {
		case tag == closing && name == "c":
			return p.resolve(&c, kind, style)
		case tag == short || tag == invalid || name == "c" || name == "row":
			tag = invalid
		case tag == closing:
		case name == "v" && !c.isInline:
			c.hasValue = true
			if tag == opening {
				c.stored, tag = p.content()
			}
		case name == "f":
			c.hasFormula = true
			if tag == opening {
				c.formula, tag = p.content()
			}
		case name == "is" && tag == opening:
			c.stored, tag = p.richText()
			c.hasValue = true
			c.isInline = true
		}
		if tag == short || tag == invalid {
			return cell{}, p.broken(brokenXML)
		}
	}
}

func (p *parser) resolve(c *contents, kind, style string) (cell, error) {
	switch {
	case c.hasFormula && !p.hasResult(c, kind):
		return cell{text: "=" + c.formula, fault: faultFormula}, nil
	case c.isInline:
		return p.textCell(c.stored), nil
	}
	return p.value(c.stored, kind, style)
}

// hasResult reports whether a formula was calculated. A program that cannot
// calculate stores nothing, or stores 0 and asks the spreadsheet to do it.
func (p *parser) hasResult(c *contents, kind string) bool {
	if c.stored == "" {
		return c.hasValue && (kind == "str" || c.isInline)
	}
	return !p.book.uncalculated || c.stored != "0" || kind == "s" || kind == "b"
}

func (p *parser) textCell(text string) cell {
	if p.book.trim {
		text = frame.Trim(text)
	}
	return cell{text: text}
}

func (p *parser) value(stored, kind, style string) (cell, error) {
	switch kind {
	case "str", "inlineStr":
		return p.textCell(p.unescape(stored)), nil
	case "e":
		return cell{text: stored, fault: faultError}, nil
	}
	stored = strings.TrimSpace(stored)
	switch {
	case stored == "":
		return cell{}, nil
	case kind == "s":
		text, err := p.sharedString(stored)
		return cell{text: text}, err
	case kind == "" || kind == "n":
		return p.number(stored, style), nil
	case kind == "d":
		return cell{text: isoMoment(stored, &p.arena)}, nil
	case kind == "b" && (isTrue(stored) || stored == "0" || strings.EqualFold(stored, "false")):
		return cell{text: strconv.FormatBool(isTrue(stored))}, nil
	}
	return cell{text: stored, fault: faultValue}, nil
}

func (p *parser) sharedString(index string) (string, error) {
	i, err := strconv.Atoi(index)
	if err == nil && i >= p.shared.count && p.loads {
		if i >= p.book.shared.count {
			if err := p.book.shared.loadTo(i); err != nil {
				return "", err
			}
		}
		p.shared = p.book.shared.sharedStrings
	}
	if err != nil || i < 0 || i >= p.shared.count {
		return "", p.broken("a cell refers to a shared string that is not there")
	}
	return p.shared.get(i, &p.pages, &p.arena)
}

// number reads a number as its style says. A cell that names none has the first.
func (p *parser) number(stored, style string) cell {
	var shown section
	i := 0
	if style != "" {
		i, _ = strconv.Atoi(style) // a style that is no number is as none
	}
	if 0 <= i && i < len(p.book.styles) {
		shown = p.book.styles[i].sectionFor(stored)
	}
	if shown.meaning == number {
		text, ok := plainNumber(stored, &p.arena)
		if !ok {
			return cell{text: stored, fault: faultValue}
		}
		return cell{text: withZeros(text, shown.zeros, &p.arena), isNumber: true}
	}
	days, ok := parseNumber(stored)
	if !ok {
		return cell{text: stored, fault: faultValue}
	}
	text, ok := p.book.moment(days, shown.meaning, &p.arena)
	if !ok {
		return cell{text: stored, fault: faultDate}
	}
	return cell{text: text}
}
