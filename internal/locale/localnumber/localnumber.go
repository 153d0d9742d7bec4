// Package localnumber reads numbers as a country writes them, such as 1.234,5.
package localnumber

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Marks that look alike, of which programs write now one and now another.
const (
	spaces      = " \u00a0\u202f\u2009"
	apostrophes = "'’"
)

// A Spelling is one way to write numbers. It may be shared by goroutines.
type Spelling struct {
	decimal rune
	groups  []rune
}

// New returns the spelling with a decimal mark, which is . if empty, and a mark
// between groups of three digits, which may be empty.
func New(decimal, group string) (*Spelling, error) {
	decimal = cmp.Or(decimal, ".")
	for _, mark := range []string{decimal, group} {
		r, size := utf8.DecodeRuneInString(mark)
		if mark != "" && (size < len(mark) || r == utf8.RuneError || r == 0 || unicode.In(r, unicode.Letter, unicode.Digit) || strings.ContainsRune("+-−", r)) {
			return nil, fmt.Errorf("a number's decimal and group must each be one character, and no letter, digit or sign: %q is not", mark)
		}
	}
	for _, alike := range []string{spaces, apostrophes} {
		if group != "" && strings.Contains(alike, group) {
			group = alike
		}
	}
	if strings.Contains(group, decimal) {
		return nil, fmt.Errorf("a number's decimal and group are both %q: name another decimal", decimal)
	}
	return &Spelling{[]rune(decimal)[0], []rune(group)}, nil
}

// Convert returns the plain spelling of a text, and whether it is a number in this one.
func (sp *Spelling) Convert(text string) (string, bool) {
	b, ok := sp.Append(nil, text)
	if !ok {
		return "", false
	}
	return string(b), true
}

// Append appends the number with . as its point and no groups, keeping every
// digit. If the text is no such number it reports false, and what it appended is of no use.
func (sp *Spelling) Append(dst []byte, s string) ([]byte, bool) {
	if s != "" && (!isDigit(s[0]) || !isDigit(s[len(s)-1])) {
		var negative bool
		s, negative = cutSign(s)
		if negative {
			dst = append(dst, '-')
		}
	}
	dst, whole := appendDigits(dst, s)
	mayGroup := whole >= 1 && whole <= 3 && s[0] != '0'
	s = s[whole:]
	mark, size := utf8.DecodeRuneInString(s)
	for mayGroup && slices.Contains(sp.groups, mark) {
		if s = s[size:]; len(s) < 3 || max(s[0]-'0', s[1]-'0', s[2]-'0') > 9 {
			return dst, false
		}
		dst = append(dst, s[0], s[1], s[2])
		s = s[3:]
		mark, size = utf8.DecodeRuneInString(s)
	}
	if mark != sp.decimal {
		return appendExponent(dst, s, whole)
	}
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst, fraction := appendDigits(append(dst, '.'), s[size:])
	return appendExponent(dst, s[size+fraction:], fraction)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutSign takes off a sign at either end, or the brackets in which accountants put a negative number.
func cutSign(s string) (unsigned string, negative bool) {
	s = strings.TrimSpace(s)
	if len(s) >= 2 && s[0] == '(' && s[len(s)-1] == ')' {
		return strings.TrimSpace(s[1 : len(s)-1]), true
	}
	for _, sign := range [...]string{"-", "+", "−"} {
		rest, found := strings.CutPrefix(s, sign)
		if !found {
			rest, found = strings.CutSuffix(s, sign)
		}
		if found {
			return strings.TrimSpace(rest), sign != "+"
		}
	}
	return s, false
}

func appendDigits(dst []byte, s string) (_ []byte, n int) {
	for ; n < len(s) && isDigit(s[n]); n++ {
		dst = append(dst, s[n])
	}
	return dst, n
}

// appendExponent ends a number whose last part had some digits.
func appendExponent(dst []byte, s string, digitsBefore int) ([]byte, bool) {
	if s == "" || digitsBefore == 0 || s[0]|0x20 != 'e' {
		return dst, s == "" && digitsBefore > 0
	}
	start := 1
	if len(s) > 1 && (s[1] == '+' || s[1] == '-') {
		start++
	}
	dst, n := appendDigits(append(dst, s[:start]...), s[start:])
	return dst, n > 0 && start+n == len(s)
}

// common has the spellings that are in wide use.
var common = [...]Spelling{
	{'.', []rune("," + spaces + apostrophes)},
	{',', []rune("." + spaces + apostrophes)},
}

// IsCommon reports whether a text is a number in one of the spellings that are in wide use.
func IsCommon(text string) bool {
	var room [64]byte
	for i := range common {
		if _, ok := common[i].Append(room[:0], text); ok {
			return true
		}
	}
	return false
}

// HasSymbol reports whether a text is such a number with a currency or a unit beside it.
func HasSymbol(text string) bool {
	isSymbol := func(r rune) bool { return r == '%' || unicode.IsLetter(r) || unicode.IsSymbol(r) }
	unsigned, _ := cutSign(text)
	number := strings.TrimFunc(unsigned, isSymbol)
	return number != unsigned && IsCommon(number)
}
