package reject

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/internal/encode"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/internal/text/arena"
)

// A textEncoder writes the rows of a reject file: delimited text, or JSON Lines for JSON input.
type textEncoder struct {
	Feed
	added   []string
	style   encode.CSVStyle
	guarded []string
	lines   arena.Arena
}

func newTextEncoder(feed Feed) *textEncoder {
	feed.Separator = cmp.Or(feed.Separator, ",")
	return &textEncoder{Feed: feed, added: rejectfile.Columns(feed.Table != ""), style: encode.CSVStyle{Separator: feed.Separator}}
}

func (e *textEncoder) header() []byte {
	if e.JSON {
		return nil
	}
	// Excel reads UTF-8 only after a byte-order mark.
	return e.endLine(e.appendCells([]byte("\ufeff"), slices.Concat(e.Header, e.added)))
}

func (e *textEncoder) appendRow(b []byte, r *Reject) []byte {
	if e.JSON {
		return e.appendObject(b, r)
	}
	b = e.appendCells(b, r.Cells)
	for range len(e.Header) - len(r.Cells) {
		b = append(b, e.Separator...)
	}
	added := [...]string{r.Column, string(r.Code), e.lines.String(strconv.AppendInt(e.lines.Buffer(), r.Line, 10)), r.Detail + r.Note, e.Table}
	return e.endLine(e.appendCells(b, added[:len(e.added)]))
}

func (e *textEncoder) appendCells(b []byte, cells []string) []byte {
	e.guarded = e.guarded[:0]
	for _, cell := range cells {
		e.guarded = append(e.guarded, rejectfile.Guard(cell))
	}
	return encode.AppendCSV(b, &e.style, e.guarded)
}

func (e *textEncoder) endLine(b []byte) []byte { return append(b[:len(b)-len(e.Separator)], '\n') }

func (e *textEncoder) appendObject(b []byte, r *Reject) []byte {
	b = append(b, '{')
	object := r.Object
	if !e.RejectFile {
		object = escapeKeys(object)
	}
	if members := objectMembers(object); members != "" {
		b = append(b, members...)
		b = append(b, ',')
	} else if r.Object == "" {
		for i, cell := range r.Cells[:min(len(r.Cells), len(e.Header))] {
			key := rejectfile.EscapeKey(e.Header[i])
			if i < len(r.Numbers) && r.Numbers[i] && json.Valid([]byte(cell)) {
				b = appendNumberMember(b, key, cell)
			} else {
				b = appendMember(b, key, cell)
			}
		}
	}
	b = appendMember(b, rejectfile.Column, r.Column)
	b = appendMember(b, rejectfile.Reason, string(r.Code))
	b = appendNumberMember(b, rejectfile.Line, strconv.FormatInt(r.Line, 10))
	b = appendMember(b, rejectfile.Detail, r.Detail+r.Note)
	if e.Table != "" {
		b = appendMember(b, rejectfile.Table, e.Table)
	}
	return append(b[:len(b)-1], "}\n"...)
}

func appendMember(b []byte, key, value string) []byte {
	b = encode.AppendJSONString(b, key)
	b = append(b, ':')
	b = encode.AppendJSONString(b, value)
	return append(b, ',')
}

func appendNumberMember(b []byte, key, number string) []byte {
	b = encode.AppendJSONString(b, key)
	b = append(b, ':')
	b = append(b, number...)
	return append(b, ',')
}

// escapeKeys keeps an object's own keys apart from those that a reject file adds. All else stays byte for byte.
func escapeKeys(object string) string {
	if !strings.Contains(strings.ToLower(object), "reject_") {
		return object
	}
	var escaped strings.Builder
	copied := 0
	depth := 0
	for i := 0; i < len(object); i++ {
		switch object[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			start := i + 1
			i = endOfString(object, start)
			text := object[start:i]
			isKey := depth == 1 && strings.HasPrefix(strings.TrimLeft(object[i:], "\" \t\r\n"), ":")
			if isKey && rejectfile.EscapeKey(text) != text {
				escaped.WriteString(object[copied:start])
				escaped.WriteByte('_')
				copied = start
			}
		}
	}
	return escaped.String() + object[copied:]
}

// endOfString returns the position of the quote that closes a JSON string.
func endOfString(text string, start int) int {
	for i := start; i < len(text); i++ {
		if text[i] == '"' {
			return i
		}
		if text[i] == '\\' {
			i++
		}
	}
	return len(text)
}

// objectMembers returns what stands between an object's braces, on one line.
// In valid JSON a line break is only ever space between tokens.
func objectMembers(object string) string {
	if object = strings.TrimSpace(object); len(object) < 2 {
		return ""
	}
	members := strings.TrimSpace(object[1 : len(object)-1])
	if !strings.Contains(members, "\n") && !strings.Contains(members, "\r") {
		return members
	}
	var line strings.Builder
	for part := range strings.FieldsFuncSeq(members, func(c rune) bool { return c == '\n' || c == '\r' }) {
		line.WriteString(strings.Trim(part, " \t"))
	}
	return line.String()
}
