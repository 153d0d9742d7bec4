package yamltree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sort"
	"strings"
)

type secondDocument int

func (secondDocument) Error() string {
	return "a second document starts here: give each job a file of its own"
}

// explain words an error of the parser.
func explain(text []byte, err error) (line int, message string) {
	if second, ok := errors.AsType[secondDocument](err); ok {
		return int(second), second.Error()
	}
	if message = strings.TrimPrefix(err.Error(), "yaml: "); strings.HasPrefix(message, "line ") {
		_, message, _ = strings.Cut(message, ": ")
	}
	hint := "check the indentation (spaces, not tabs) and the brackets, and put quotes around text that has { } [ ] , : or # in it"
	switch {
	case strings.HasPrefix(message, "unknown anchor"):
		// What was taken for an anchor may be a password.
		message = "an alias names no anchor"
		hint = "put quotes around text that starts with *"
	case strings.Contains(message, "escape"), strings.Contains(message, "hexdecimal"):
		hint = `put single quotes around text that has \ in it, or in JSON write \\`
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		hint = "is this the definition, and is it saved as UTF-8?"
	}
	return lineOf(text, err), fmt.Sprintf("this is not valid YAML or JSON (%s): %s", message, hint)
}

// lineOf finds the first line by which the text has its error. The parser's own
// is often that before the enclosing map or list, which may be far above.
func lineOf(text []byte, err error) int {
	if start := bytes.TrimLeft(text, "{ \t\r\n"); bytes.HasPrefix(start, []byte(`"`)) && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
			return 1 + bytes.Count(text[:syntax.Offset-1], []byte("\n"))
		}
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, other := decode(text[:ends[i]])
		return other != nil && other.Error() == err.Error()
	})
}
