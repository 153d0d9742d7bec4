package dialplan

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// What a byte of a number is.
const (
	digit     = 1
	separator = 2
	known     = 4
)

var kinds = [256]uint8{
	'0': known | digit, '1': known | digit, '2': known | digit, '3': known | digit, '4': known | digit,
	'5': known | digit, '6': known | digit, '7': known | digit, '8': known | digit, '9': known | digit,
	' ': known | separator, '-': known | separator, '.': known | separator, '/': known | separator,
	'(': known | separator, ')': known | separator, '[': known | separator, ']': known | separator,
}

// zeros has the first digit of each script in which numbers are commonly typed:
// full-width, Arabic, Persian, Devanagari, Bengali and Thai.
const zeros = "０٠۰०০๐"

// scan returns the digits of a text, and whether a + comes before them. A text
// with anything but digits and separators, such as a letter or an extension, has none.
func scan(room *[mostDigits + 2]byte, text string) (digits []byte, plus bool) {
	rest := text
	if plus = rest != "" && rest[0] == '+'; plus {
		rest = rest[1:]
	}
	// Every byte is copied, and only a digit is kept: there is no branch on the text.
	n := 0
	all := uint8(known)
	for i := range len(rest) {
		room[uint(n)%uint(len(room))] = rest[i]
		n += int(kinds[rest[i]] & digit)
		all &= kinds[rest[i]]
	}
	switch {
	case n == len(rest)-1 && strings.HasSuffix(rest, ".0"):
		// A spreadsheet's fraction, which would add a digit.
		return nil, false
	case all == 0 || n > mostDigits:
		return scanRunes(room[:0], text)
	}
	return room[:n], plus
}

func scanRunes(digits []byte, text string) (_ []byte, plus bool) {
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf && kinds[r]&separator != 0:
		case (r == '+' || r == '＋') && !plus && len(digits) == 0:
			plus = true
		case r >= utf8.RuneSelf && isWideSeparator(r):
		default:
			d := digitOf(r)
			if d == 0 || len(digits) == mostDigits {
				return nil, false
			}
			digits = append(digits, d)
		}
	}
	return digits, plus
}

// isWideSeparator includes the marks of writing direction, which phones put around a number that is copied.
func isWideSeparator(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Dash, r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("（）．／ー", r)
}

// digitOf returns an ASCII digit, or 0 if r is not a digit.
func digitOf(r rune) byte {
	if r < utf8.RuneSelf {
		return byte(r) * (kinds[r] & digit)
	}
	for _, zero := range zeros {
		if r >= zero && r <= zero+9 {
			return '0' + byte(r-zero)
		}
	}
	return 0
}
