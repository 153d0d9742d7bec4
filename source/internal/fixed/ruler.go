package fixed

import (
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/flatfeed/flatfeed/internal/text/swar"
)

// A ruler measures UTF-8 text in the unit of a layout. Goroutines may share one.
type ruler struct {
	// width returns how many units a character takes. It is nil where each takes one.
	width func(c rune, utf8Bytes int) int
	// asciiIsOne says that an ASCII character takes one unit.
	asciiIsOne bool
	// recoded says that units are the bytes of another encoding, so that the length of what could not be decoded is lost.
	recoded bool
}

// newRuler is for text that was decoded from an encoding, which is nil for UTF-8.
func newRuler(inBytes bool, original encoding.Encoding) ruler {
	if _, singleByte := original.(*charmap.Charmap); !inBytes || singleByte {
		return ruler{asciiIsOne: true}
	}
	if original == nil {
		return ruler{asciiIsOne: true, width: func(_ rune, utf8Bytes int) int { return utf8Bytes }}
	}
	var known sync.Map
	width := func(c rune, _ int) int {
		n, ok := known.Load(c)
		if !ok {
			n = encodedLength(original, c)
			known.Store(c, n)
		}
		return n.(int)
	}
	return ruler{asciiIsOne: width('a', 1) == 1, width: width, recoded: true}
}

// encodedLength goes by what a second character adds, since some encoders start with a byte-order mark.
func encodedLength(e encoding.Encoding, c rune) int {
	one, _ := e.NewEncoder().String(string(c))
	two, _ := e.NewEncoder().String(string([]rune{c, c}))
	return max(len(two)-len(one), 1)
}

func (r ruler) canMeasure(text string) bool { return !r.recoded || utf8.ValidString(text) }

// measure returns the length in bytes of the first units of text. Short is how many
// units the text lacks, and is negative if its last character goes past them.
func (r ruler) measure(text string, units int) (length, short int) {
	if r.asciiIsOne && units <= len(text) && swar.IsASCII(text[:units]) {
		return units, 0
	}
	for units > 0 && length < len(text) {
		if r.asciiIsOne && units >= 8 && length+8 <= len(text) && swar.Load(text, length)&swar.High == 0 {
			length += 8
			units -= 8
			continue
		}
		c, size := utf8.DecodeRuneInString(text[length:])
		length += size
		if r.width == nil || (r.asciiIsOne && c < utf8.RuneSelf) {
			units--
		} else {
			units -= r.width(c, size)
		}
	}
	return length, units
}
