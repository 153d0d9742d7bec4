package yamltree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// decodeJSON gives valid JSON the nodes that YAML would.
func decodeJSON(text []byte) (*yaml.Node, error) {
	if !utf8.Valid(text) { // the decoder would replace such bytes without a word
		return nil, errors.New("invalid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	line := 1
	counted := int64(0)
	for len(open) > 1 || len(open[0].Content) == 0 {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		line += bytes.Count(text[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		parent := open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			open = append(open, node)
			node.Kind = yaml.MappingNode
		case json.Delim('['):
			open = append(open, node)
			node.Kind = yaml.SequenceNode
		case nil:
			node.Tag = nullTag
		default:
			node.Value = fmt.Sprint(token)
		}
		parent.Content = append(parent.Content, node)
	}
	return open[0].Content[0], nil
}
