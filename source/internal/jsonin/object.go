package jsonin

import (
	"strings"

	"github.com/flatfeed/flatfeed/internal/limits"
)

// A node is a key under one parent, with all that has been worked out about it.
type node struct {
	role
	name string // with its parents' keys
	// spelled is the key as it was first seen, from its quote to its colon.
	spelled  string
	children map[string]*node
	// first and next are the child that came first and the sibling that followed, the
	// last time. Most files keep one order, and then a key costs one comparison.
	first, next *node
	// reported has the kinds of value that the survey knows it to have had.
	reported kind
}

// A kind is what a member's value is, as far as that matters.
type kind uint8

const (
	filled kind = 1 << iota
	numeric
	null
	unsound // a string with an escape that is not text
)

// A member is a value of an object or of one inside it.
type member struct {
	node  *node
	value string
	kind  kind
}

type span struct{ start, end int }

// A parser takes objects apart, on one goroutine.
type parser struct {
	scanner
	*fields
	root node
	// nodes and nameBytes measure the tree under root; the row's are how much of that the last row added.
	nodes, nameBytes, rowNodes, rowNameBytes int

	members []member
	// added has the members of the last object that a reject file added to it.
	added []span
	line  int64
	// fatal, after a failure, is why the whole file fails.
	fatal error

	slots []slot
	stamp uint64
}

func newParser(f *fields) *parser {
	return &parser{scanner: scanner{maxDepth: f.MaxDepth}, fields: f, slots: make([]slot, len(f.names))}
}

// parse reads text, which is to be one value, and reports whether it is valid. The members of an object are left in members.
func (p *parser) parse(text string, line int64) bool {
	if p.nodes > 2*p.MaxColumns || p.nameBytes > p.MaxLine {
		p.root = node{}
		p.nodes = 0
		p.nameBytes = 0
	}
	p.text = text
	p.line = line
	p.members = p.members[:0]
	p.added = p.added[:0]
	p.rowNodes = 0
	p.rowNameBytes = 0
	p.fatal = nil
	var end int
	if text[0] == '{' {
		end = p.object(&p.root, 0, 0)
	} else {
		end = p.value(0, 0)
	}
	if end != failed && end < len(text) {
		end = p.fail(end, "nothing more")
	}
	return end != failed
}

func (p *parser) abort(err error) int {
	p.fatal = err
	return failed
}

// object is the loop that every byte of a file goes through.
func (p *parser) object(parent *node, pos, depth int) int {
	text := p.text
	if depth >= p.MaxDepth {
		return p.fail(pos, "")
	}
	if pos = skipSpace(text, pos+1); byteAt(text, pos) == '}' {
		return pos + 1
	}
	for link := &parent.first; ; {
		n := *link
		start := pos
		if n != nil && strings.HasPrefix(text[pos:], n.spelled) {
			pos += len(n.spelled)
		} else if n, pos = p.child(parent, pos); pos == failed {
			return failed
		} else {
			*link = n
		}
		link = &n.next
		if len(p.members) >= p.MaxColumns {
			return p.abort(limits.Columns(p.line, p.MaxColumns))
		}

		pos = skipSpace(text, pos)
		end := pos
		if byteAt(text, pos) == '"' {
			end = plainRun(text, pos+1)
		}
		if byteAt(text, end) == '"' {
			p.members = append(p.members, member{n, text[pos+1 : end], filled})
			pos = end + 1
		} else if pos = p.member(n, pos, depth+1); pos == failed {
			return failed
		}
		if n.isAdded && depth == 0 {
			p.added = append(p.added, span{start, pos})
		}

		switch pos = skipSpace(text, pos); byteAt(text, pos) {
		case ',':
			pos = skipSpace(text, pos+1)
		case '}':
			return pos + 1
		default:
			return p.fail(pos, "a comma or }")
		}
	}
}

// member reads any value but a string with no escapes.
func (p *parser) member(n *node, pos, depth int) int {
	first := byteAt(p.text, pos)
	if first == '{' && !n.isWhole {
		return p.object(n, pos, depth)
	}
	end := p.value(pos, depth)
	if end == failed {
		return failed
	}
	m := member{n, p.text[pos:end], filled}
	switch first {
	case 'n':
		m.value = ""
		m.kind = null
	case '{', '[':
		m.value = p.compact(pos, end)
	case '"':
		var sound bool
		m.value, sound = p.unescape(p.text[pos+1 : end-1])
		if !sound {
			m.kind = unsound
		}
	case 't', 'f':
	default:
		m.kind = numeric
	}
	p.members = append(p.members, m)
	return end
}

// child returns the node of the key at pos, and the position after its colon.
func (p *parser) child(parent *node, pos int) (*node, int) {
	raw, next := p.key(pos)
	if next == failed {
		return nil, failed
	}
	if n := parent.children[raw]; n != nil {
		return n, next
	}
	n := &node{spelled: strings.Clone(p.text[pos:next])}
	raw = n.spelled[1 : 1+len(raw)]
	n.name = raw
	if strings.Contains(raw, `\`) {
		name, _ := p.unescape(raw)
		n.name = strings.Clone(name)
	}
	if parent != &p.root {
		n.name = parent.name + nesting + n.name
	}
	size := max(len(n.name), len(n.spelled))
	p.nodes++
	p.nameBytes += size
	p.rowNodes++
	p.rowNameBytes += size
	switch {
	case p.rowNodes > 2*p.MaxColumns+p.MaxDepth:
		return nil, p.abort(limits.Columns(p.line, p.MaxColumns))
	case p.rowNameBytes > p.MaxLine: // which only the keys of objects repeated before their members' can be
		return nil, p.abort(limits.Line(p.line, p.MaxLine))
	}
	var err error
	if n.role, err = p.role(n.name); err != nil {
		return nil, p.abort(err)
	}
	if parent.children == nil {
		parent.children = make(map[string]*node)
	}
	parent.children[raw] = n
	return n, next
}

// ownText returns the last object without the members that a reject file added.
func (p *parser) ownText() string {
	if len(p.added) == 0 {
		return p.text
	}
	b := append(p.arena.Buffer(), '{')
	from := 1
	for _, cut := range append(p.added, span{len(p.text) - 1, 0}) {
		if own := strings.Trim(p.text[from:cut.start], ", \t\r\n"); own != "" {
			if len(b) > 1 {
				b = append(b, ',')
			}
			b = append(b, own...)
		}
		from = cut.end
	}
	return p.arena.String(append(b, '}'))
}
