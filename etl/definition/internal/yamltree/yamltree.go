// Package yamltree reads YAML or JSON into a tree that knows its lines, and that
// has every scalar as it was typed. Aliases and merges are resolved.
package yamltree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Kind is the shape of a [Node].
type Kind uint8

// The kinds.
const (
	Blank Kind = iota // nothing after a key, or JSON's null
	Scalar
	List
	Map
)

// A Node is one value.
type Node struct {
	Kind Kind
	Line int
	// Text is a scalar as it was typed, without its quotes.
	Text string
	// Null marks a scalar that YAML would read as no value, such as ~.
	Null  bool
	Items []*Node
	// Entries of a map have distinct keys.
	Entries []Entry
}

// An Entry is a key of a map, with its line and its value.
type Entry struct {
	Key   string
	Line  int
	Value *Node
}

// A Report takes a mistake. Line 0 is the whole document. No message repeats a value.
type Report func(line int, message string)

const (
	maxDepth = 64
	// maxAliased is what aliases may add to a document, in nodes, each 64 bytes of text counting as one more.
	maxAliased = 200_000
)

// Parse returns the document's tree, or nil after a mistake that leaves none.
func Parse(text []byte, report Report) *Node {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	root, err := decode(text)
	if err != nil {
		report(explain(text, err))
		return nil
	}
	b := builder{report: report}
	if tree := b.build(root, 0, 0); !b.stopped {
		return tree
	}
	return nil
}

func decode(text []byte) (*yaml.Node, error) {
	// Not all JSON is YAML to the parser: an escaped surrogate pair is not.
	if json.Valid(text) {
		return decodeJSON(text)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}, nil
	} else if err != nil {
		return nil, err
	}
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return document.Content[0], nil
		case err != nil:
			return nil, err
		case !isBlank(next.Content[0]):
			return nil, secondDocument(next.Line)
		}
	}
}

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

func isBlank(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Tag == nullTag && n.Value == ""
}

type builder struct {
	report  Report
	aliased int
	stopped bool
}

func (b *builder) stop(line int, message string) *Node {
	if !b.stopped {
		b.report(line, message)
	}
	b.stopped = true
	return &Node{}
}

// build copies what an alias stands for. via is the line of the outermost alias on the way, if any.
func (b *builder) build(n *yaml.Node, depth, via int) *Node {
	if via > 0 {
		b.aliased += 1 + len(n.Value)/64
	}
	switch {
	case b.stopped || b.aliased > maxAliased:
		return b.stop(via, fmt.Sprintf("the aliases stand for more than the limit of %d values", maxAliased))
	case depth > maxDepth:
		return b.stop(max(n.Line, via), fmt.Sprintf("values are nested past the limit of %d levels, or an anchor holds its own alias", maxDepth))
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		b.report(n.Line, "YAML tags have no meaning here: put quotes around text that starts with !")
	}
	node := &Node{Line: n.Line}
	switch {
	case n.Kind == yaml.AliasNode:
		if via == 0 {
			via = n.Line
		}
		return b.build(n.Alias, depth+1, via)
	case n.Kind == yaml.SequenceNode:
		node.Kind = List
		for _, item := range n.Content {
			node.Items = append(node.Items, b.build(item, depth+1, via))
		}
	case n.Kind == yaml.MappingNode:
		node.Kind = Map
		node.Entries = b.entries(n.Content, depth+1, via)
	case !isBlank(n):
		node.Kind = Scalar
		node.Text = n.Value
		node.Null = n.Tag == nullTag
	}
	return node
}

func (b *builder) entries(pairs []*yaml.Node, depth, via int) []Entry {
	var entries []Entry
	var merged []*Node
	lines := make(map[string]int, len(pairs)/2)
	for i := 0; i < len(pairs) && !b.stopped; i += 2 {
		key := b.build(pairs[i], depth, via)
		value := b.build(pairs[i+1], depth, via)
		line := pairs[i].Line
		switch first, repeated := lines[key.Text]; {
		case pairs[i].Tag == mergeTag && value.Kind == List:
			merged = append(merged, value.Items...)
		case pairs[i].Tag == mergeTag:
			merged = append(merged, value)
		case key.Kind == List || key.Kind == Map:
			b.report(line, "a key must be text: put quotes around a value that starts with {{")
		case repeated:
			b.report(line, fmt.Sprintf("the key %.40q is given twice, first on line %d: keep one", key.Text, first))
		default:
			lines[key.Text] = line
			entries = append(entries, Entry{key.Text, line, value})
		}
	}
	for _, other := range merged {
		if other.Kind != Map && !b.stopped {
			b.report(other.Line, "<< merges a map, or a list of maps")
		}
		for _, entry := range other.Entries {
			if _, has := lines[entry.Key]; !has {
				lines[entry.Key] = entry.Line
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
