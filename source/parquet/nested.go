package parquet

import (
	"encoding/json"

	"github.com/flatfeed/flatfeed/internal/encode"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A cursor goes through the slots that a chunk has of one leaf.
type cursor struct{ spans []span }

// levels returns those of the next slot, or zeros if there is none.
func (c *cursor) levels() (definition, repetition uint8) {
	if len(c.spans) == 0 {
		return 0, 0
	}
	s := &c.spans[0]
	definition = s.page.leaf.definition
	if s.page.definitions != nil {
		definition = s.page.definitions[s.from]
	}
	if s.page.repetitions != nil {
		repetition = s.page.repetitions[s.from]
	}
	return definition, repetition
}

// next takes a slot.
func (c *cursor) next() (value string, ok bool) {
	if len(c.spans) == 0 {
		return "", false
	}
	s := &c.spans[0]
	value = s.page.value(s.from)
	s.from++
	if s.from == s.to {
		c.spans = c.spans[1:]
	}
	return value, true
}

// An assembler puts lists, maps and structures together from the slots of their leaves, as JSON text.
type assembler struct {
	cursors []cursor
	// most is the length past which a cell is given up on.
	most  int
	arena arena.Arena
	// broken says that the leaves have disagreed about a row.
	broken bool
}

// cell returns the text of a field in the next row.
func (a *assembler) cell(field *node) string {
	definition, _ := a.cursors[field.firstLeaf].levels()
	there := field.definition
	if field.repeated { // it is then an empty list
		there--
	}
	var out []byte
	if definition < there {
		a.skip(field)
	} else {
		out = a.appendNode(a.arena.Buffer(), field)
	}
	for i := field.firstLeaf; i < field.endLeaf; i++ {
		if _, repetition := a.cursors[i].levels(); repetition > 0 {
			a.broken = true
		}
	}
	return a.arena.String(out)
}

func (a *assembler) isThere(n *node) bool {
	definition, _ := a.cursors[n.firstLeaf].levels()
	return definition >= n.definition
}

// skip takes the one slot that each leaf has for a node that is null or empty.
func (a *assembler) skip(n *node) {
	for i := n.firstLeaf; i < n.endLeaf; i++ {
		if definition, _ := a.cursors[i].levels(); definition >= n.definition {
			a.broken = true
		}
		a.take(i)
	}
}

func (a *assembler) take(leaf int) string {
	value, ok := a.cursors[leaf].next()
	a.broken = a.broken || !ok
	return value
}

// appendNode writes a node whose parent is there.
func (a *assembler) appendNode(out []byte, n *node) []byte {
	switch {
	case n.repeated:
		return a.appendRepeated(out, n, "[]", func(out []byte) []byte { return a.appendValue(out, n) })
	case !a.isThere(n):
		a.skip(n)
		return append(out, "null"...)
	}
	return a.appendValue(out, n)
}

// appendRepeated writes each repetition of a node, between two brackets.
func (a *assembler) appendRepeated(out []byte, n *node, brackets string, appendOne func([]byte) []byte) []byte {
	if !a.isThere(n) {
		a.skip(n)
		return append(out, brackets...)
	}
	out = appendOne(append(out, brackets[0]))
	for len(out) <= a.most {
		if _, repetition := a.cursors[n.firstLeaf].levels(); repetition != n.repetition {
			break
		}
		out = appendOne(append(out, ','))
	}
	return append(out, brackets[1])
}

// appendValue writes one value of a node that is there.
func (a *assembler) appendValue(out []byte, n *node) []byte {
	switch n.shape {
	case list:
		item := n.item()
		if item == n.children[0] {
			return a.appendNode(out, item)
		}
		return a.appendRepeated(out, n.children[0], "[]", func(out []byte) []byte { return a.appendNode(out, item) })
	case mapping:
		pair := n.children[0]
		return a.appendRepeated(out, pair, "{}", func(out []byte) []byte { return a.appendPair(out, pair) })
	case structure:
		separator := byte('{')
		for _, member := range n.children {
			out = encode.AppendJSONString(append(out, separator), member.name)
			out = a.appendNode(append(out, ':'), member)
			separator = ','
		}
		return append(out, '}')
	}
	return appendPrimitive(out, n.kind.class, a.take(n.firstLeaf))
}

// appendPair puts a key in quotes if it has none, since JSON has no other kind.
func (a *assembler) appendPair(out []byte, pair *node) []byte {
	start := len(out)
	out = a.appendNode(out, pair.children[0])
	if out[start] != '"' {
		key := string(out[start:])
		out = encode.AppendJSONString(out[:start], key)
	}
	return a.appendNode(append(out, ':'), pair.children[1])
}

func appendPrimitive(out []byte, c class, value string) []byte {
	switch {
	case c == number && value != "" && isFinite(value):
	case c == literal && (value == "true" || value == "false" || json.Valid([]byte(value))):
	default:
		return encode.AppendJSONString(out, value)
	}
	return append(out, value...)
}
