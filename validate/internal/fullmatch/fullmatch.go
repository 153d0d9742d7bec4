// Package fullmatch says whether all of a text matches a regular expression. It
// builds an automaton as it meets text, and then takes one look-up a character,
// where package regexp takes ten times as long.
package fullmatch

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An Expr is a compiled expression. It may be shared by goroutines.
type Expr struct {
	// general takes what the automaton does not: assertions such as \b, and
	// expressions that need too many states.
	general *regexp.Regexp
	program *syntax.Prog
}

// Compile takes the syntax of package regexp.
func Compile(expr string) (*Expr, error) {
	// By itself first, since the brackets around it could balance its own.
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	e := new(Expr)
	if e.general, err = regexp.Compile(`\A(?:` + expr + `)\z`); err != nil {
		return nil, err
	}
	if e.program, err = syntax.Compile(parsed.Simplify()); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(e.program.Inst, func(inst syntax.Inst) bool {
		return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}) {
		e.program = nil
	}
	return e, nil
}

// States are numbered from start. A transition not yet worked out is unknown.
const (
	unknown = iota
	dead
	start

	mostStates = 1024
	// Each ASCII character is a class; wider ones share the rest, by which instructions take them.
	classes = 256
)

// A Matcher belongs to one goroutine.
type Matcher struct {
	*Expr
	next    [][classes]uint16
	states  []state
	numbers map[string]uint16

	wide        *[0x10000 >> 8]*[1 << 8]uint8
	wideClasses map[string]uint8
}

// A state is the instructions that could take the next character.
type state struct {
	waiting []uint32
	accepts bool
}

// Matcher returns a matcher for one goroutine.
func (e *Expr) Matcher() *Matcher {
	m := &Matcher{Expr: e}
	if e.program != nil {
		m.next = make([][classes]uint16, start)
		m.states = make([]state, start)
		m.numbers = make(map[string]uint16)
		m.add([]uint32{uint32(e.program.Start)}, syntax.EmptyBeginText)
	}
	return m
}

// Match reports whether the whole of s matches.
func (m *Matcher) Match(s string) bool {
	if m.next == nil {
		return m.general.MatchString(s)
	}
	at := uint16(start)
	for _, r := range s {
		class := uint8(r)
		if r >= utf8.RuneSelf {
			if class = m.classOf(r); class == 0 {
				return m.general.MatchString(s)
			}
		}
		to := m.next[at][class]
		if to < start {
			if to == unknown && len(m.states) == mostStates {
				return m.general.MatchString(s)
			}
			if to == unknown {
				to = m.step(at, r)
				m.next[at][class] = to
			}
			if to == dead {
				return false
			}
		}
		at = to
	}
	return m.states[at].accepts
}

// classOf returns 0 for a character that has no class.
func (m *Matcher) classOf(r rune) uint8 {
	if r > 0xffff {
		return 0
	}
	if m.wide == nil {
		m.wide = new([0x10000 >> 8]*[1 << 8]uint8)
		m.wideClasses = make(map[string]uint8)
	}
	page := &m.wide[r>>8]
	if *page == nil {
		*page = new([1 << 8]uint8)
	}
	class := &(*page)[uint8(r)]
	if *class == 0 && len(m.wideClasses) < classes-utf8.RuneSelf {
		var takers []byte
		for pc := range m.program.Inst {
			if takes(&m.program.Inst[pc], r) {
				takers = binary.AppendUvarint(takers, uint64(pc))
			}
		}
		if *class = m.wideClasses[string(takers)]; *class == 0 {
			*class = uint8(utf8.RuneSelf + len(m.wideClasses))
			m.wideClasses[string(takers)] = *class
		}
	}
	return *class
}

func takes(inst *syntax.Inst, r rune) bool { return len(inst.Rune) > 0 && inst.MatchRune(r) }

func (m *Matcher) step(from uint16, r rune) uint16 {
	var reached []uint32
	for _, pc := range m.states[from].waiting {
		if inst := &m.program.Inst[pc]; takes(inst, r) {
			reached = append(reached, inst.Out)
		}
	}
	if len(reached) == 0 {
		return dead
	}
	slices.Sort(reached)
	reached = slices.Compact(reached)
	var key []byte
	for _, pc := range reached {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	number, known := m.numbers[string(key)]
	if !known {
		number = m.add(reached, 0)
		m.numbers[string(key)] = number
	}
	return number
}

func (m *Matcher) add(reached []uint32, holds syntax.EmptyOp) uint16 {
	accepts := slices.ContainsFunc(m.follow(reached, holds|syntax.EmptyEndText), func(pc uint32) bool {
		return m.program.Inst[pc].Op == syntax.InstMatch
	})
	m.states = append(m.states, state{m.follow(reached, holds), accepts})
	m.next = append(m.next, [classes]uint16{})
	return uint16(len(m.states) - 1)
}

// follow returns the instructions that are reached without taking a character, where some assertions hold.
func (m *Matcher) follow(from []uint32, holds syntax.EmptyOp) (ends []uint32) {
	seen := make([]bool, len(m.program.Inst))
	for todo := slices.Clone(from); len(todo) > 0; {
		pc := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &m.program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			ends = append(ends, pc)
		}
	}
	return ends
}
