package definition

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/flatfeed/flatfeed/internal/colname"
)

// An Error lists all that is wrong with a definition. It never shows a secret.
type Error struct {
	// File is the definition's path, if it was read from one.
	File string
	// Mistakes are in the order of their lines.
	Mistakes []Mistake
}

// A Mistake is one thing that is wrong with a definition.
type Mistake struct {
	// Line counts from 1, and is 0 for a mistake of the whole.
	Line    int
	Message string
}

// Error returns one line for each mistake.
func (e *Error) Error() string {
	lines := make([]string, len(e.Mistakes))
	for i, mistake := range e.Mistakes {
		lines[i] = mistake.Message
		if mistake.Line > 0 {
			lines[i] = fmt.Sprintf("line %d: %s", mistake.Line, lines[i])
		}
		if e.File != "" {
			lines[i] = e.File + ": " + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}

const maxMistakes = 100

// mistakes collects them, each once however many aliases lead to it.
type mistakes struct {
	list []Mistake
	// count has the repeats too, so that it shows whether a part was sound.
	count int
}

func (m *mistakes) add(line int, message string) {
	m.count++
	if mistake := (Mistake{line, message}); !m.full() && !slices.Contains(m.list, mistake) {
		m.list = append(m.list, mistake)
	}
}

func (m *mistakes) full() bool { return len(m.list) == maxMistakes }

func (m *mistakes) err() error {
	if m.count == 0 {
		return nil
	}
	slices.SortStableFunc(m.list, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	if m.full() {
		m.list = append(m.list, Mistake{Message: fmt.Sprintf("only the first %d mistakes are listed", maxMistakes)})
	}
	return &Error{Mistakes: m.list}
}

// advice ends a message about a word that is not among the choices.
func (m *mistakes) advice(word string, choices []string) string {
	const most = 30
	if m.full() {
		return ""
	}
	switch near := nearest(word, choices); {
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(choices) == 0:
		return "there is none to choose from"
	case len(choices) > most:
		return fmt.Sprintf("the choices are %s and %d more", strings.Join(choices[:most], ", "), len(choices)-most)
	}
	return "the choices are " + strings.Join(choices, ", ")
}

// nearest returns the one choice that a word is most likely a slip for, if any.
func nearest(word string, choices []string) (near string) {
	const longest = 80
	if len(word) > longest {
		return ""
	}
	word = colname.Fold(word)
	best := min(len(word)/2, 2) + 1
	for _, choice := range choices {
		if len(choice) > longest {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, colname.Fold(choice)); distance < best {
			best = distance
			near = choice
		} else if distance == best {
			near = ""
		}
	}
	return near
}
