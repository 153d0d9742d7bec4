package xlsx

import (
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// A cellXML is the attributes and the children of a cell's element.
type cellXML struct {
	address, style, kind           string
	stored, formula                string
	hasValue, hasFormula, isInline bool
}

// plainCell reads a cell if it is spelled as nearly all are: <c r="B7" s="1" t="s"><v>42</v></c>, where s and t may be left out.
// To go tag by tag takes three times as long, which is a fifth of a whole load.
func (s *scanner) plainCell(c *cellXML) bool {
	rest, ok := strings.CutPrefix(s.text[s.pos:], `<c r="`)
	if !ok {
		return false
	}
	var style, kind string
	address, rest := cutPlain(rest)
	if after, ok := strings.CutPrefix(rest, `" s="`); ok {
		style, rest = cutPlain(after)
	}
	if after, ok := strings.CutPrefix(rest, `" t="`); ok {
		kind, rest = cutPlain(after)
	}
	rest, ok = strings.CutPrefix(rest, `"><v>`)
	if !ok {
		return false
	}
	stored, rest := cutPlain(rest)
	rest, ok = strings.CutPrefix(rest, "</v></c>")
	if !ok {
		return false
	}
	s.pos = len(s.text) - len(rest)
	c.address = address
	c.style = style
	c.kind = kind
	c.stored = stored
	c.hasValue = true
	return true
}

// cutPlain cuts text before the first byte that may be markup.
func cutPlain(text string) (plain, rest string) {
	n := 0
	for n < len(text) && !endsPlainValue[text[n]] {
		n++
	}
	return text[:n], text[n:]
}

var endsPlainValue = [256]bool{'<': true, '&': true, '\r': true, '"': true}

// anyCell reads the next cell of a row however it is spelled, or else the row's end tag.
func (p *parser) anyCell(c *cellXML) (found bool, err error) {
	tag := p.tag()
	for tag != short && tag != invalid && p.name != "row" && (p.name != "c" || tag == closing) {
		tag = p.tag()
	}
	if tag == closing {
		return false, nil
	}
	if tag == short || tag == invalid || p.name == "row" {
		return false, p.broken(brokenXML)
	}
	for name, value, rest := nextAttribute(p.attributes); name != ""; name, value, rest = nextAttribute(rest) {
		switch name {
		case "r":
			c.address = value
		case "t":
			c.kind = value
		case "s":
			c.style = value
		}
	}
	if tag == empty {
		c.kind = ""
	} else if !p.children(c) {
		return false, p.broken(brokenXML)
	}
	return true, nil
}

// children reads from a cell's start tag to its end, and reports whether the XML is sound.
func (s *scanner) children(c *cellXML) bool {
	for {
		tag := s.tag()
		switch name := s.name; {
		case tag == closing && name == "c":
			return true
		case tag == short || tag == invalid || name == "c" || name == "row":
			return false
		case tag == closing:
		case name == "v" && !c.isInline:
			c.hasValue = true
			if tag == opening {
				c.stored, tag = s.content()
			}
		case name == "f":
			c.hasFormula = true
			if tag == opening {
				c.formula, tag = s.content()
			}
		case name == "is" && tag == opening:
			c.stored, tag = s.richText()
			c.hasValue = true
			c.isInline = true
		}
		if tag == short || tag == invalid {
			return false
		}
	}
}

// resolve gives a cell its value.
func (p *parser) resolve(c *cell, written *cellXML) (err error) {
	kind := written.kind
	stored := written.stored
	isText := written.isInline || kind == "str" || kind == "inlineStr"
	if !isText {
		stored = strings.TrimSpace(stored)
	}
	c.text = stored
	switch {
	case written.hasFormula && !p.hasResult(written):
		c.text = "=" + written.formula
		c.fault = faultFormula
	case written.isInline:
		c.text = p.trimmed(stored)
	case isText:
		c.text = p.trimmed(p.unescape(stored))
	case kind == "e":
		c.fault = faultError
	case stored == "":
	case kind == "s":
		c.text, err = p.sharedString(stored)
	case kind == "" || kind == "n":
		p.number(c, written.style)
	case kind == "d":
		c.text = isoMoment(stored, &p.arena)
		c.isTime = true
	case kind == "b" && (isTrue(stored) || stored == "0" || strings.EqualFold(stored, "false")):
		c.text = strconv.FormatBool(isTrue(stored))
	default:
		c.fault = faultValue
	}
	return err
}

// hasResult reports whether a formula was calculated. A program that cannot
// calculate stores nothing, or stores 0 and asks the spreadsheet to do it.
func (p *parser) hasResult(c *cellXML) bool {
	if c.stored == "" {
		return c.hasValue && (c.kind == "str" || c.isInline)
	}
	return !p.book.uncalculated || c.stored != "0" || c.kind == "s" || c.kind == "b"
}

func (p *parser) trimmed(text string) string {
	if p.book.trim {
		return frame.Trim(text)
	}
	return text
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

// number reads a cell's stored number as its style says. A cell that names none has the first.
func (p *parser) number(c *cell, style string) {
	var shown section
	i := 0
	if style != "" {
		i, _ = strconv.Atoi(style) // a style that is no number is as none
	}
	if 0 <= i && i < len(p.book.styles) {
		shown = p.book.styles[i].sectionFor(c.text)
	}
	if shown.meaning == number {
		if text, ok := plainNumber(c.text, &p.arena); ok {
			c.text = withZeros(text, shown.zeros, &p.arena)
			c.isNumber = true
		} else {
			c.fault = faultValue
		}
		return
	}
	days, ok := parseNumber(c.text)
	if !ok {
		c.fault = faultValue
	} else if text, exists := p.book.moment(days, shown.meaning, &p.arena); exists {
		c.text = text
		c.isTime = true
	} else {
		c.fault = faultDate
	}
}
