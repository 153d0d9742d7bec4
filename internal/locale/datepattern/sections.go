package datepattern

import (
	"errors"
	"fmt"
	"math/bits"
)

// mostSections keeps the choices of sections few enough to try them all.
const mostSections = 8

// A piece is a run of a pattern with no bracket in it.
type piece struct {
	text string
	// within has a bit for each optional section that the piece is in.
	within uint
}

// layoutsOf returns a layout for each choice of optional sections. A choice that makes
// no sense, such as seconds without minutes, is left out, but each section must be of use in one.
func layoutsOf(pattern string) ([]*layout, error) {
	pieces, sections, err := cutSections(pattern)
	if err != nil {
		return nil, err
	}
	var layouts []*layout
	var used uint
	// failures has the error of each choice that makes no sense, by the sections that it takes.
	failures := make([]error, 1<<sections)
	for choice := range uint(len(failures)) {
		text, taken := join(pieces, choice)
		if taken != choice {
			continue // It takes a section, but not the one around it.
		}
		l, err := newLayout(text)
		if err != nil {
			failures[choice] = err
			continue
		}
		layouts = append(layouts, l)
		used |= choice
	}
	for choice, failure := range failures {
		if failure != nil && (uint(choice)&^used != 0 || sections == 0) {
			return nil, failure
		}
	}
	return layouts, nil
}

// join returns the pattern with only some of its sections, and those of them that it has.
func join(pieces []piece, choice uint) (text string, taken uint) {
	for _, p := range pieces {
		if p.within&^choice == 0 {
			text += p.text
			taken |= p.within
		}
	}
	return text, taken
}

func cutSections(pattern string) (pieces []piece, sections int, err error) {
	var within uint
	quoted := false
	start := 0
	for i := range len(pattern) {
		c := pattern[i]
		if c == '\'' {
			quoted = !quoted
		}
		if quoted || (c != '[' && c != ']') {
			continue
		}
		pieces = append(pieces, piece{pattern[start:i], within})
		start = i + 1
		switch {
		case c == '[' && sections == mostSections:
			return nil, 0, fmt.Errorf("has more than %d optional sections: give a list of patterns", mostSections)
		case c == '[':
			within |= 1 << sections
			sections++
		case within == 0:
			return nil, 0, errors.New("has a ] that no [ opened; put a bracket that is text in single quotes")
		default:
			// The innermost section is the one that was opened last.
			within &^= 1 << (bits.Len(within) - 1)
		}
	}
	if within != 0 {
		return nil, 0, errors.New("has a [ that never closes; put a bracket that is text in single quotes")
	}
	return append(pieces, piece{pattern[start:], 0}), sections, nil
}
