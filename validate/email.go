package validate

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/letters"
	"github.com/flatfeed/flatfeed/reject"
)

var errEmail = &reject.Violation{Rule: "email", Message: "expected one email address by itself, such as name@example.com"}

// Email demands one bare address that mail could be sent to: name@example.com.
// Letters of any script are allowed. A display name, a quoted or spaced name, a
// misplaced dot, an IP address and a domain with no dot are not.
func Email() etl.Validator {
	e := new(email)
	const (
		local    = "!#$%&'*+/=?^_`{|}~"
		alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		digits   = "0123456789"
	)
	e.allow(local+alphabet+digits+"-", inName, beforeName, inName)
	e.allow(".", beforeName, inName)
	e.allow("@", beforeHost, inName)
	e.allow(alphabet+digits, inHost, beforeHost, inHost, hostHyphen)
	e.allow("-", hostHyphen, inHost, hostHyphen)
	e.allow(".", beforeLabel, inHost, inLabel, inDigits)
	e.allow(digits, inDigits, beforeLabel, inDigits)
	e.allow(digits, inLabel, inLabel, labelHyphen)
	e.allow(alphabet, inLabel, beforeLabel, inLabel, inDigits, labelHyphen)
	e.allow("-", labelHyphen, inLabel, inDigits, labelHyphen)
	for wide := utf8.RuneSelf; wide < len(e.moves); wide++ {
		e.moves[wide] = e.moves['a']
	}
	return e
}

// The states of the automaton that reads an address. The host is the domain's first label.
// A state is a multiple of 6, so that shifting a byte's word of moves by it gives the next state.
const (
	_ = 6 * iota // The state after any byte that is not allowed.
	beforeName
	inName
	beforeHost
	inHost
	hostHyphen
	beforeLabel
	inLabel
	inDigits
	labelHyphen
)

// An email is the automaton. For each byte, moves packs the next state of every state into six bits each.
type email struct{ moves [256]uint64 }

func (e *email) allow(bytes string, to uint64, from ...uint64) {
	for i := range len(bytes) {
		for _, state := range from {
			e.moves[bytes[i]] |= to << state
		}
	}
}

func (e *email) Validate(c *etl.Cell) error {
	text := c.Peek()
	if text == "" {
		return nil
	}
	state := uint64(beforeName)
	all := byte(0)
	rest := text
	for ; len(rest) >= 4; rest = rest[4:] {
		state = e.moves[rest[0]] >> (state & 63)
		state = e.moves[rest[1]] >> (state & 63)
		state = e.moves[rest[2]] >> (state & 63)
		state = e.moves[rest[3]] >> (state & 63)
		all |= rest[0] | rest[1] | rest[2] | rest[3]
	}
	for i := range len(rest) {
		state = e.moves[rest[i]] >> (state & 63)
		all |= rest[i]
	}
	if state&63 != inLabel || (all >= utf8.RuneSelf && !widesAreLetters(text)) || (len(text) > 64 && !withinLengths(text)) {
		return errEmail
	}
	return nil
}

// widesAreLetters reports whether every character beyond ASCII is a letter or a digit, and not such as a no-break space.
func widesAreLetters(text string) bool {
	for _, r := range text {
		if r >= utf8.RuneSelf && !letters.IsLetter(r) && !unicode.IsDigit(r) {
			return false
		}
	}
	return true
}

// withinLengths applies the limits of SMTP (RFC 5321) and of domain names.
func withinLengths(address string) bool {
	name, domain, _ := strings.Cut(address, "@")
	for label := range strings.SplitSeq(domain, ".") {
		if utf8.RuneCountInString(label) > 63 {
			return false
		}
	}
	return len(name) <= 64 && len(address) <= 254
}
