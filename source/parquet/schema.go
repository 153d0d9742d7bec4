package parquet

import (
	"errors"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// nesting joins a name to that of the structure around it, as in JSON.
const nesting = "__"

// deepest is the most nesting that a level of one byte can count.
const deepest = 255

// A shape is what a node of the schema holds.
type shape uint8

const (
	primitive shape = iota
	structure
	list
	mapping
)

// A node is a column, or a group of them.
type node struct {
	name, path string
	shape      shape
	repeated   bool
	children   []*node
	// definition is the level from which a value says that this node is there, and repetition counts the repeated nodes down to it.
	definition, repetition uint8
	// The columns under the node are those from firstLeaf up to endLeaf.
	firstLeaf, endLeaf int
	// kind is that of a primitive.
	kind kind
}

type schema struct {
	root   *node
	leaves []*node
}

// A schemaReader builds the tree from its elements, which come depth first.
type schemaReader struct {
	elements  []format.SchemaElement
	limits    source.Limits
	leaves    []*node
	pathBytes int
}

func newSchema(elements []format.SchemaElement, l source.Limits) (*schema, error) {
	if len(elements) < 2 {
		return nil, errors.New("the Parquet file has no columns")
	}
	r := &schemaReader{elements: elements[1:], limits: l}
	root := &node{shape: structure}
	if err := r.readChildren(root, elements[0].NumChildren.V, 1); err != nil {
		return nil, err
	}
	if len(r.elements) > 0 {
		return nil, corrupt("its schema has columns that belong nowhere")
	}
	return &schema{root, r.leaves}, nil
}

func (r *schemaReader) readChildren(parent *node, count int32, depth int) error {
	if most := min(r.limits.Depth, deepest); depth > most {
		return limits.Exceeded("max_depth", "the Parquet schema is %w of %d levels of nesting", limits.ErrExceeded, most)
	}
	for range count {
		child, err := r.read(parent, depth)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	return nil
}

func (r *schemaReader) read(parent *node, depth int) (*node, error) {
	if len(r.elements) == 0 {
		return nil, corrupt("its schema ends early")
	}
	element := &r.elements[0]
	r.elements = r.elements[1:]
	n := newNode(parent, element, depth)
	r.pathBytes += len(n.path)
	if len(r.leaves) == r.limits.Columns {
		return nil, limits.Exceeded("max_columns", "the Parquet schema is %w of %d columns", limits.ErrExceeded, r.limits.Columns)
	}
	if r.pathBytes > r.limits.Line {
		return nil, limits.Exceeded("max_line", "the columns' names together are %w of %s a line", limits.ErrExceeded, limits.Size(int64(r.limits.Line)))
	}
	n.firstLeaf = len(r.leaves)
	var err error
	if element.NumChildren.V > 0 {
		err = r.readChildren(n, element.NumChildren.V, depth+1)
		n.shape = shapeOf(element, n.children)
	} else {
		r.leaves = append(r.leaves, n)
		n.kind, err = kindOf(element)
	}
	n.endLeaf = len(r.leaves)
	return n, err
}

func newNode(parent *node, element *format.SchemaElement, depth int) *node {
	n := &node{name: element.Name, path: element.Name, definition: parent.definition, repetition: parent.repetition}
	if depth > 1 {
		n.path = parent.path + nesting + n.name
	}
	if element.RepetitionType.V != format.Required {
		n.definition++
	}
	if element.RepetitionType.V == format.Repeated {
		n.repeated = true
		n.repetition++
	}
	return n
}

func shapeOf(element *format.SchemaElement, children []*node) shape {
	if len(children) != 1 || !children[0].repeated {
		return structure
	}
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	switch {
	case isList || isConverted(element, deprecated.List):
		return list
	case (isMap || isConverted(element, deprecated.Map) || isConverted(element, deprecated.MapKeyValue)) && len(children[0].children) == 2:
		return mapping
	}
	return structure
}

func isConverted(element *format.SchemaElement, to deprecated.ConvertedType) bool {
	return element.ConvertedType.Valid && element.ConvertedType.V == to
}

// isFlat reports whether a field is one column, with a slot for each row.
func (n *node) isFlat() bool { return n.shape == primitive && !n.repeated }

// item returns the node of a list's items. Old writers left out the level between it and the repeated one.
func (n *node) item() *node {
	repeated := n.children[0]
	if len(repeated.children) != 1 || repeated.children[0].repeated || repeated.name == "array" || repeated.name == n.name+"_tuple" {
		return repeated
	}
	return repeated.children[0]
}

// fields returns the nodes that each make a cell. A structure gives a field for each
// of its members, unless the table has a column for all of it and none for any of them.
func (s *schema) fields(want etl.Want) (fields []*node) {
	whole := make(map[string]bool)
	for _, header := range want.Headers {
		whole[colname.Fold(header)] = !want.Others
	}
	for _, header := range want.Headers {
		for end := strings.LastIndex(header, nesting); end > 0; end = strings.LastIndex(header[:end], nesting) {
			delete(whole, colname.Fold(header[:end]))
		}
	}
	var add func(nodes []*node)
	add = func(nodes []*node) {
		for _, n := range nodes {
			if n.shape == structure && !n.repeated && !whole[colname.Fold(n.path)] {
				add(n.children)
			} else {
				fields = append(fields, n)
			}
		}
	}
	add(s.root.children)
	return fields
}
