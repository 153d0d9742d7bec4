// Package lookup remembers the answers of a slow search, for the texts that a file repeats.
package lookup

import "strings"

// A Memo is bounded, and keeps most of its room for texts that were found: junk
// at the top of a file must not slow the real values below it.
const (
	mostRemembered = 2048
	mostMisses     = 256
	longestKey     = 128
)

// A Memo remembers what a slower search found. It belongs to one goroutine.
type Memo[V any] struct {
	// Search must always give the same answer for a text, and that must be no part of the text.
	Search func(text string) (value V, found bool)

	answers map[string]answer[V]
	misses  int
}

type answer[V any] struct {
	value V
	found bool
}

// Get returns what Search does.
func (m *Memo[V]) Get(text string) (value V, found bool) {
	if a, known := m.answers[text]; known {
		return a.value, a.found
	}
	value, found = m.Search(text)
	if len(m.answers) < mostRemembered && len(text) <= longestKey && (found || m.misses < mostMisses) {
		m.remember(text, answer[V]{value, found})
	}
	return value, found
}

func (m *Memo[V]) remember(text string, a answer[V]) {
	if m.answers == nil {
		m.answers = make(map[string]answer[V])
	}
	if !a.found {
		m.misses++
	}
	// The text of a cell holds on to its chunk of the file, or expires with it.
	m.answers[strings.Clone(text)] = a
}
