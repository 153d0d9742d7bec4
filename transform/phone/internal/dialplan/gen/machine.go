package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strconv"
)

// The layout of moves is described in package dialplan.
const (
	noMatch     = 0
	matched     = 1 << 15
	endOfNumber = 10
	longest     = 30
)

type state [endOfNumber + 1]uint16

// A machine holds the automata of all expressions, which share their equal states.
type machine struct {
	states  []state
	numbers map[state]uint16
}

func newMachine() *machine { return &machine{make([]state, 1), map[state]uint16{{}: noMatch}} }

func (m *machine) bytes() (b []byte) {
	for _, s := range m.states {
		for _, move := range s {
			b = binary.LittleEndian.AppendUint16(b, move)
		}
	}
	return b
}

// An extent says how much of a number an expression must match.
type extent bool

const prefix, whole extent = false, true

// compile returns the first move of an expression. If group is not empty, it must
// be the number of the expression's last group, whose places are then kept.
func (m *machine) compile(expr string, e extent, group string) (uint16, error) {
	if expr == "" {
		return noMatch, nil
	}
	if e == whole {
		expr = "(?:" + expr + ")$"
	}
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return 0, err
	}
	c := compiler{machine: m, extent: e, known: make(map[string]uint16)}
	if group != "" {
		if c.group = parsed.MaxCap(); group != strconv.Itoa(c.group) {
			return 0, fmt.Errorf("the rule has $%s, which is not the last group of %s", group, expr)
		}
	}
	if c.program, err = syntax.Compile(parsed.Simplify()); err != nil {
		return 0, err
	}
	return c.explore([]thread{{pc: uint32(c.program.Start)}}, 0, noMatch), c.err
}

// A compiler tries every digit after every other. That ends, since no expression has a * or a +.
type compiler struct {
	*machine
	extent  extent
	group   int
	program *syntax.Prog
	known   map[string]uint16
	err     error
}

// A thread is one way of matching the digits so far, with the places of its group.
type thread struct {
	pc       uint32
	from, to int
}

// explore returns the move for threads in order of preference, at a place in the
// number. If all of them fail, the verdict is that of a less preferred match already made.
func (c *compiler) explore(threads []thread, place int, verdict uint16) uint16 {
	if len(threads) == 0 {
		return verdict
	}
	if place > longest || len(c.states) >= matched {
		c.err = errors.New("an expression is too long for the tables")
		return noMatch
	}
	key := fmt.Sprint(threads, place, verdict)
	if move, known := c.known[key]; known {
		return move
	}
	var s state
	_, s[endOfNumber] = c.follow(threads, place, verdict, true)
	waiting, verdict := c.follow(threads, place, verdict, false)
	for digit := range endOfNumber {
		var next []thread
		for _, t := range waiting {
			if inst := &c.program.Inst[t.pc]; inst.MatchRune('0' + rune(digit)) {
				next = append(next, thread{inst.Out, t.from, t.to})
			}
		}
		s[digit] = c.explore(next, place+1, verdict)
	}
	c.known[key] = c.moveTo(s)
	return c.known[key]
}

func (c *compiler) moveTo(s state) uint16 {
	if s[endOfNumber] >= matched && len(slices.Compact(slices.Clone(s[:]))) == 1 {
		return s[endOfNumber]
	}
	if _, known := c.numbers[s]; !known {
		c.numbers[s] = uint16(len(c.states))
		c.states = append(c.states, s)
	}
	return c.numbers[s]
}

// follow takes threads as far as they go without a digit. One that matches ends all that are less preferred.
func (c *compiler) follow(threads []thread, place int, verdict uint16, atEnd bool) (waiting []thread, _ uint16) {
	seen := make(map[uint32]bool)
	var matches func(t thread) bool
	matches = func(t thread) bool {
		if seen[t.pc] {
			return false
		}
		seen[t.pc] = true
		inst := &c.program.Inst[t.pc]
		out := thread{inst.Out, t.from, t.to}
		switch inst.Op {
		case syntax.InstMatch:
			verdict = matched
			if c.extent == prefix {
				verdict |= uint16(place<<10 | t.from<<5 | t.to)
			}
			return true
		case syntax.InstAlt:
			return matches(out) || matches(thread{inst.Arg, t.from, t.to})
		case syntax.InstEmptyWidth:
			return atEnd && matches(out)
		case syntax.InstCapture:
			if int(inst.Arg) == 2*c.group {
				out.from = place
			} else if int(inst.Arg) == 2*c.group+1 {
				out.to = place
			}
			return matches(out)
		case syntax.InstNop:
			return matches(out)
		}
		waiting = append(waiting, t)
		return false
	}
	for _, t := range threads {
		if matches(t) {
			break
		}
	}
	return waiting, verdict
}
