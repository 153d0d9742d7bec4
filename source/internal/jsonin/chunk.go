package jsonin

import (
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

// A chunk is whole lines, items or objects.
type chunk struct {
	reader *Reader
	text   string
	loan   textbuf.Loan
	line   int64 // on which text starts
	layout layout
	// newline ends a line of JSON Lines. In any other layout, items has the rows.
	newline byte
	items   []item
	// unterminated says that the file ends with the chunk, in the middle of a line.
	unterminated bool
}

// An item is a row's place in a chunk's text, and its number.
type item struct {
	span
	number int64
}

// A visitor is told of each row: an object, whose members the parser has, or else its text and what is wrong.
type visitor interface {
	object(p *parser, number int64) error
	malformed(number int64, text, detail string)
}

func (c *chunk) visit(p *parser, v visitor) error {
	if c.layout != lines {
		return c.visitItems(p, v)
	}
	rest := c.text
	for line := c.line; rest != ""; line++ {
		text := rest
		if end := strings.IndexByte(rest, c.newline); end >= 0 {
			text = strings.TrimSuffix(rest[:end], "\r")
			rest = rest[end+1:]
		} else {
			rest = ""
		}
		if len(text) > p.MaxLine {
			return limits.Line(line, p.MaxLine)
		}
		start := skipSpace(text, 0)
		end := len(text)
		for end > start && skipSpace(text, end-1) >= end {
			end--
		}
		if start == end {
			continue
		}
		if err := visitLine(p, v, text, span{start, end}, line); err != nil {
			return err
		}
	}
	return nil
}

// visitLine visits a row that, if it is broken, is only malformed. Within is the line without the space around it.
func visitLine(p *parser, v visitor, text string, within span, line int64) error {
	switch {
	case !p.parse(text[within.start:within.end], line):
		if p.fatal != nil {
			return p.fatal
		}
		if p.expected == "" {
			return limits.Depth(line, p.MaxDepth)
		}
		v.malformed(line, text, fmt.Sprintf("the line is not valid JSON: expected %s at byte %d%s", p.expected, within.start+p.at+1, p.notANumber()))
	case text[within.start] != '{':
		v.malformed(line, text, "the line is not a JSON object")
	default:
		return v.object(p, line)
	}
	return nil
}

func (c *chunk) visitItems(p *parser, v visitor) error {
	for _, item := range c.items {
		if err := c.visitItem(p, v, item); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) visitItem(p *parser, v visitor, item item) error {
	text := c.text[item.start:item.end]
	switch {
	case c.layout == objectsOrLines:
		return visitLine(p, v, text, span{0, len(text)}, item.number)
	case !p.parse(text, item.number):
		if p.fatal != nil {
			return p.fatal
		}
		line := c.line + int64(strings.Count(c.text[:item.start], "\n"))
		if c.layout != array {
			return p.broken(line, 0)
		}
		return p.broken(line, item.number)
	case text[0] != '{':
		v.malformed(item.number, text, "the item is not a JSON object")
		return nil
	}
	return v.object(p, item.number)
}

// notANumber words the failure of a scanner that has met what some programs write for a float, or else returns "".
func (s *scanner) notANumber() string {
	for _, word := range [...]string{"NaN", "Infinity"} {
		if strings.HasPrefix(s.text[min(s.at, len(s.text)):], word) {
			return ", and found " + word + ", which JSON does not have: have it written as null"
		}
	}
	return ""
}

// broken words the failure of a scanner whose text starts on a line, in an item if that is not 0.
func (s *scanner) broken(line, item int64) error {
	line += int64(strings.Count(s.text[:min(s.at, len(s.text))], "\n"))
	hint := ""
	switch {
	case s.expected == "":
		return limits.Depth(line, s.maxDepth)
	case s.at < len(s.text) && s.text[s.at] == 0:
		return frame.Refusal("encoding", "line %d: the JSON is broken: expected %s; if the file is UTF-16 without a byte-order mark, say so with encoding", line, s.expected)
	case item > 0:
		hint = fmt.Sprintf(" (item %d of the array)", item)
	}
	return fmt.Errorf("line %d: the JSON is broken: expected %s%s%s", line, s.expected, hint, s.notANumber())
}

// Split implements [etl.Chunk].
func (c *chunk) Split(rows *etl.Rows) error {
	p, ok := c.reader.parsers.Get().(*parser)
	if !ok {
		p = newParser(c.reader.fields)
	}
	defer c.reader.parsers.Put(p)
	rows.CutFrom(c.text)
	if c.unterminated {
		rows.Unterminated()
	}
	return c.visit(p, splitter{rows})
}

// Recycle lets the text's memory be filled again.
func (c *chunk) Recycle() { c.loan.Return() }

// A slot is what the row of some stamp has in a field.
type slot struct {
	stamp uint64
	by    int32 // which member
	fault fault
}

type fault uint8

const (
	faultEscape fault = iota + 1
	faultRepeat
)

var faults = [...]string{
	faultEscape: `has an escape that is not text: a NUL (\u0000), or half of a surrogate pair`,
	faultRepeat: "the object has several keys that fit this column equally, with different values; keep one",
}

type splitter struct{ rows *etl.Rows }

func (s splitter) malformed(number int64, text, detail string) {
	s.rows.Malformed(number, text, detail)
}

func (s splitter) object(p *parser, number int64) error {
	cells := s.rows.Add(number)
	slots := p.slots
	loadable := p.loadable
	p.stamp++
	var kinds kind
	missing := loadable
	for i := range p.members {
		m := &p.members[i]
		kinds |= m.kind
		if m.node.reported&m.kind == 0 {
			if err := p.report(*m); err != nil {
				return err
			}
		}
		field := m.node.field
		switch {
		case field == noField:
		case slots[field].stamp != p.stamp:
			slots[field] = slot{stamp: p.stamp, by: int32(i)}
			cells[field] = m.value
			if field < loadable {
				missing--
			}
		default:
			kinds |= unsound
			if err := p.contest(&slots[field], &cells[field], i); err != nil {
				return err
			}
		}
	}
	if p.reason != noField && cells[p.reason] == string(reject.MalformedRow) && p.restoreMalformed(cells) {
		return nil
	}
	s.rows.SetObject(p.ownText())
	if kinds&numeric != 0 {
		p.markNumbers(s.rows)
	}
	if missing > 0 || kinds&unsound != 0 {
		p.annotate(s.rows, kinds)
	}
	return nil
}

// markNumbers says which fields of the last object came as numbers.
func (p *parser) markNumbers(rows *etl.Rows) {
	for i, m := range p.members {
		if field := m.node.field; m.kind == numeric && field != noField && p.slots[field].by == int32(i) {
			rows.Number(field)
		}
	}
}

// contest settles which of two members of one object fills a field. The other is ignored, or else the row is at fault.
func (p *parser) contest(s *slot, cell *string, challenger int) error {
	earlier := &p.members[s.by]
	later := &p.members[challenger]
	if earlier.node.isExact == later.node.isExact {
		if earlier.value != later.value {
			s.fault = faultRepeat
		}
		return nil
	}
	if later.node.isExact {
		*s = slot{stamp: s.stamp, by: int32(challenger)}
		*cell = later.value
		return p.reportOther(earlier.node.name)
	}
	return p.reportOther(later.node.name)
}

// annotate says which fields the last object lacks, and which are at fault.
func (p *parser) annotate(rows *etl.Rows, kinds kind) {
	if kinds&null != 0 {
		for i, m := range p.members {
			for _, field := range m.node.clears {
				if m.kind == null && p.slots[field].stamp != p.stamp {
					p.slots[field] = slot{stamp: p.stamp, by: int32(i)}
				}
			}
		}
	}
	for field, s := range p.slots {
		switch {
		case s.stamp != p.stamp && field < p.loadable:
			rows.Omit(field)
		case s.stamp != p.stamp:
		case s.fault != 0:
			rows.Fault(field, faults[s.fault])
		case p.members[s.by].kind == unsound:
			rows.Fault(field, faults[faultEscape])
		}
	}
}

// restoreMalformed reports whether an object of a reject file still has only the text of a
// malformed row. If so it leaves that in the first cell, where delimited text would have it.
func (p *parser) restoreMalformed(cells []string) bool {
	if len(p.members) != len(p.added)+1 {
		return false
	}
	for _, m := range p.members {
		if !m.node.isAdded && m.value != "" {
			if m.node.field != noField {
				cells[m.node.field] = ""
			}
			cells[0] = m.value
			return true
		}
	}
	return false
}
