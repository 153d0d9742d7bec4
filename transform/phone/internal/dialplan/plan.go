// Package dialplan turns a phone number as it is dialled in a country into E.164.
//
// Its tables are worked out by ./gen from the numbering plans in
// github.com/nyaruka/phonenumbers (MIT), which has them from Google's
// libphonenumber (Apache 2.0). The tests hold the results to that library's, but for a few that it misreads.
// It is not linked in, since it unpacks its data when a program starts.
package dialplan

//go:generate go run ./gen

import (
	"slices"
	"strings"
)

// A Plan is how numbers are dialled in one region. A nil Plan reads only numbers that start with +.
type Plan struct {
	region, code string
	// exit is dialled before another country's code, and trunk before a national number.
	exit, trunk move
	// valid matches the whole of a national number of a form that is in use.
	valid move
	// lengths has a bit for each number of digits that a whole national number may have.
	lengths uint32
	// Where rewrites is set and trunk's last group matches, the match is replaced by insert and that group.
	rewrites bool
	insert   string
}

// Region returns the plan of a region, by its code of two upper-case letters, or nil.
func Region(code string) *Plan {
	i, found := slices.BinarySearchFunc(plans[:], code, func(p Plan, code string) int { return strings.Compare(p.region, code) })
	if !found || len(code) != 2 {
		return nil
	}
	return &plans[i]
}

// CallingCode returns the plan of the main region that has a calling code, such as "32", or nil.
func CallingCode(code string) *Plan {
	if p := byCode([]byte(code)); p != nil && p.code == code {
		return p
	}
	return nil
}

// byCode finds the calling code that starts some digits. No code is the start of another.
func byCode(digits []byte) *Plan {
	n := 0
	for i := range 3 {
		n *= 10
		if i < len(digits) {
			n += int(digits[i]-'0') % 10
		}
	}
	if position := planByDigits[n]; position != 0 && len(plans[position-1].code) <= len(digits) {
		return &plans[position-1]
	}
	return nil
}

const (
	// mostDigits leaves room for the longest prefixes before the longest number.
	mostDigits = 30
	// e164Digits is the most that a number may have with its calling code.
	e164Digits = 15
	// rareDigits is a length that a national number seldom has. Germany's plan allows it in
	// area codes that start with 49, so libphonenumber makes +49 49 151 of every mobile number that lacks only its +.
	rareDigits = 12
)

// Append appends a number in E.164, and reports whether it is a possible one: of
// a length that its country has for numbers that can be dialled from anywhere.
func (p *Plan) Append(dst []byte, text string) ([]byte, bool) {
	var room [mostDigits + 2]byte
	var spare [2][mostDigits + 8]byte
	digits, plus := scan(&room, text)
	p, digits = p.country(digits, plus, spare[0][:0])
	if p == nil {
		return dst, false
	}
	// A number that its prefix would leave too short is taken to have had none.
	if national := p.withoutTrunk(digits, spare[1][:0]); p.possible(national) || p.tooLong(national) {
		digits = national
	}
	main := byCode([]byte(p.code))
	if !main.possible(digits) || len(p.code)+len(digits) > e164Digits {
		return dst, false
	}
	// A national number that lacks a digit has, with its 0, the length of a whole one.
	if digits[0] == '0' && p.valid.run(digits) == noMatch && main.valid.run(digits) == noMatch {
		return dst, false
	}
	return append(append(append(dst, '+'), p.code...), digits...), true
}

func (p *Plan) possible(national []byte) bool { return p.lengths>>len(national)&1 != 0 }
func (p *Plan) tooLong(national []byte) bool  { return p.lengths>>len(national) == 0 }

// country returns the plan that a number belongs to, or nil, and its digits after any calling code.
func (p *Plan) country(digits []byte, plus bool, spare []byte) (*Plan, []byte) {
	// No code starts with 0, so that is an exit prefix after a needless +.
	if !plus || (len(digits) > 0 && digits[0] == '0') {
		if p == nil {
			return nil, nil
		}
		exit := p.exit.run(digits)
		switch {
		case exit != noMatch && (exit.end() == len(digits) || digits[exit.end()] != '0'):
			digits = digits[exit.end():]
		case plus:
			return nil, nil
		default:
			return p.ownCode(digits, spare)
		}
	}
	if p = byCode(digits); p == nil {
		return nil, nil
	}
	return p, digits[len(p.code):]
}

// ownCode drops the region's own calling code from digits that make a number only without it, or a far likelier one.
func (p *Plan) ownCode(digits, spare []byte) (*Plan, []byte) {
	if len(digits) <= len(p.code) || digits[0] != p.code[0] || string(digits[:len(p.code)]) != p.code {
		return p, digits
	}
	rest := p.withoutTrunk(digits[len(p.code):], spare)
	if p.tooLong(digits) || ((len(digits) >= rareDigits || p.valid.run(digits) == noMatch) && p.valid.run(rest) != noMatch) {
		return byCode(digits), rest
	}
	return p, digits
}

// withoutTrunk drops or rewrites the national prefix, unless that spoils a valid number.
func (p *Plan) withoutTrunk(digits, spare []byte) []byte {
	trunk := p.trunk.run(digits)
	if trunk == noMatch {
		return digits
	}
	national := digits[trunk.end():]
	if from, to := trunk.group(); p.rewrites && from < to {
		national = append(append(append(spare, p.insert...), digits[from:to]...), national...)
	}
	if p.valid.run(digits) != noMatch && p.valid.run(national) == noMatch {
		return digits
	}
	return national
}
