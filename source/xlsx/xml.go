package xlsx

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A token is what the scanner found.
type token uint8

const (
	short   token = iota // the text ends before another tag does
	opening              // a start tag
	empty                // a tag that is its own end
	closing              // an end tag
	invalid
)

// A scanner finds the tags of the XML that workbooks are made of, which has no DTD. Unlike
// encoding/xml it allocates nothing, can start at any tag, and gives slices of its text.
type scanner struct {
	text string
	pos  int
	// start is where the last tag began. Its name has no prefix.
	start            int
	name, attributes string
	arena            arena.Arena
	// unsound says that an escape has given a NUL or an invalid byte.
	unsound bool
}

// The classes of a byte inside a tag.
const (
	endsName = 1 << iota
	endsAttributes
)

var classes = [256]uint8{
	' ': endsName, '\t': endsName, '\r': endsName, '\n': endsName, '/': endsName, ':': endsName,
	'>': endsName | endsAttributes, '<': endsName | endsAttributes, '"': endsAttributes, '\'': endsAttributes,
}

// tag goes past the next tag, and the text and comments before it.
func (s *scanner) tag() token {
	text := s.text
	pos := s.pos
	for {
		if pos < len(text) && text[pos] != '<' {
			n := strings.IndexByte(text[pos:], '<')
			if n < 0 {
				return short
			}
			pos += n
		}
		if pos+1 >= len(text) {
			return short
		}
		if c := text[pos+1]; c != '!' && c != '?' {
			break
		}
		_, n, found := aside(text[pos:])
		if n == 0 {
			return found
		}
		pos += n
	}
	s.start = pos
	found := opening
	pos++
	if text[pos] == '/' {
		found = closing
		pos++
	}
	name := pos
	for ; pos < len(text); pos++ {
		if c := text[pos]; c == ':' {
			name = pos + 1
		} else if classes[c]&endsName != 0 {
			break
		}
	}
	s.name = text[name:pos]
	attributes := pos
	for quote := byte(0); pos < len(text); pos++ {
		switch c := text[pos]; {
		case classes[c]&endsAttributes == 0:
		case c == '<':
			return invalid
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c != '>':
			quote = c
		default:
			s.attributes = text[attributes:pos]
			s.pos = pos + 1
			if found == opening && text[pos-1] == '/' {
				return empty
			}
			return found
		}
	}
	return short
}

// aside measures the comment, instruction or CDATA section that starts text, and returns the last one's content.
func aside(text string) (content string, length int, problem token) {
	for _, marks := range [...][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}} {
		rest, starts := strings.CutPrefix(text, marks[0])
		if !starts && !strings.HasPrefix(marks[0], text) {
			continue
		}
		inside, after, ends := strings.Cut(rest, marks[1])
		if !ends {
			return "", 0, short
		}
		if marks[1] == "]]>" {
			content = inside
		}
		return content, len(text) - len(after), short
	}
	return "", 0, invalid
}

// nextAttribute returns the first attribute's name and its value as written. The name is empty if there is none.
func nextAttribute(attributes string) (name, value, rest string) {
	start := 0
	for start < len(attributes) && attributes[start] <= ' ' {
		start++
	}
	pos := start
	for pos < len(attributes) && attributes[pos] != '=' && attributes[pos] > ' ' {
		pos++
	}
	name = attributes[start:pos]
	for pos < len(attributes) && attributes[pos] != '"' && attributes[pos] != '\'' {
		pos++
	}
	for end := pos + 1; end < len(attributes); end++ {
		if attributes[end] == attributes[pos] {
			return name, attributes[pos+1 : end], attributes[end+1:]
		}
	}
	return "", "", ""
}

// attribute returns the value of the last tag's attribute of a name, whatever its prefix.
func (s *scanner) attribute(wanted string) string {
	for name, value, rest := nextAttribute(s.attributes); name != ""; name, value, rest = nextAttribute(rest) {
		if prefix, local, prefixed := strings.Cut(name, ":"); name == wanted || (prefixed && local == wanted && prefix != "xmlns") {
			if strings.IndexByte(value, '&') < 0 {
				return value
			}
			b, _ := appendText(nil, value) // a name that is broken fits nothing
			return string(b)
		}
	}
	return ""
}

// content returns the text of the element that the last tag opened, and goes past its end, if it finds that.
func (s *scanner) content() (string, token) {
	rest := s.text[s.pos:]
	n := 0
	for n < len(rest) && !endsPlainText[rest[n]] {
		n++
	}
	text := rest[:n]
	s.pos += n
	if !strings.HasPrefix(rest[n:], "</") {
		var found token
		if text, found = s.decoded(text); found != closing {
			return "", found
		}
	} else if len(s.name) == 1 && len(rest) > n+3 && rest[n+2] == s.name[0] && rest[n+3] == '>' {
		s.pos += len("</v>")
		return text, closing
	}
	name := s.name
	found := s.tag()
	if found != short && (found != closing || s.name != name) {
		found = invalid
	}
	return text, found
}

var endsPlainText = [256]bool{'<': true, '&': true, '\r': true}

// decoded goes on with a text that has references, CRs or sections, up to the end tag.
func (s *scanner) decoded(start string) (string, token) {
	b := append(s.arena.Buffer(), start...)
	for {
		rest := s.text[s.pos:]
		n := strings.IndexByte(rest, '<')
		if n < 0 {
			return "", short
		}
		var ok bool
		if b, ok = appendText(b, rest[:n]); !ok {
			return "", invalid
		}
		s.pos += n
		if strings.HasPrefix(rest[n:], "</") {
			return s.arena.String(b), closing
		}
		content, length, problem := aside(rest[n:])
		if length == 0 {
			return "", problem
		}
		b = append(b, strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\r", "\n")...)
		s.pos += length
	}
}

// appendText resolves references, and makes each line end an LF as XML demands.
func appendText(b []byte, raw string) (text []byte, ok bool) {
	for {
		i := strings.IndexAny(raw, "&\r")
		if i < 0 {
			return append(b, raw...), true
		}
		b = append(b, raw[:i]...)
		if raw[i] == '\r' {
			b = append(b, '\n')
			raw = strings.TrimPrefix(raw[i+1:], "\n")
			continue
		}
		name, rest, ends := strings.Cut(raw[i+1:], ";")
		c := reference(name)
		if !ends || c == 0 {
			return b, false
		}
		b = utf8.AppendRune(b, c)
		raw = rest
	}
}

// reference returns 0 for a name that stands for no character.
func reference(name string) rune {
	switch name {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "apos":
		return '\''
	}
	digits, numeric := strings.CutPrefix(name, "#")
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits = hex
		base = 16
	}
	if n, err := strconv.ParseUint(digits, base, 31); numeric && err == nil && utf8.ValidRune(rune(n)) {
		return rune(n)
	}
	return 0
}

// unescape decodes the _x000D_ by which Excel writes the characters that XML cannot hold.
func (s *scanner) unescape(text string) string {
	const length = len("_x000D_")
	if len(text) < length || !strings.Contains(text, "_x") {
		return text
	}
	unit := func(text string) (rune, bool) {
		if len(text) < length || text[:2] != "_x" || text[length-1] != '_' {
			return 0, false
		}
		n, err := strconv.ParseUint(text[2:length-1], 16, 16)
		return rune(n), err == nil
	}
	b := s.arena.Buffer()
	for text != "" {
		c, escaped := unit(text)
		if !escaped {
			b = append(b, text[0])
			text = text[1:]
			continue
		}
		text = text[length:]
		if utf16.IsSurrogate(c) {
			second, _ := unit(text)
			if c = utf16.DecodeRune(c, second); c == utf8.RuneError {
				b = append(b, 0xff)
				s.unsound = true
				continue
			}
			text = text[length:]
		}
		b = utf8.AppendRune(b, c)
		s.unsound = s.unsound || c == 0
	}
	return s.arena.String(b)
}

// plainText reads the rest of a string that is one run with no reference in it, as most are.
func (s *scanner) plainText() (text string, ok bool) {
	rest, ok := strings.CutPrefix(s.text[s.pos:], "<t>")
	if !ok {
		return "", false
	}
	text, rest = cutPlain(rest)
	const endLength = len("</t></si>")
	if len(rest) < endLength || len(s.name) != len("si") || rest[:6] != "</t></" || rest[6:8] != s.name || rest[8] != '>' {
		return "", false
	}
	s.pos = len(s.text) - len(rest) + endLength
	return s.unescape(text), true
}

// richText joins the runs of the string that the last tag opened, without their phonetic hints.
func (s *scanner) richText() (string, token) {
	if text, ok := s.plainText(); ok {
		return text, closing
	}
	var first string
	var joined []byte
	container := s.name
	for phonetic := false; ; {
		switch found := s.tag(); {
		case found == short || found == invalid:
			return "", found
		case found == opening && s.name == "t" && !phonetic:
			run, found := s.content()
			if found != closing {
				return "", found
			}
			run = s.unescape(run)
			if first == "" {
				first = run
			} else {
				joined = append(joined, run...)
			}
		case found != empty && s.name == "rPh":
			phonetic = found == opening
		case s.name == container || s.name == "c" || s.name == "row":
			if found != closing || s.name != container {
				return "", invalid
			}
			if len(joined) > 0 {
				first = s.arena.String(append(append(s.arena.Buffer(), first...), joined...))
			}
			return first, closing
		}
	}
}
