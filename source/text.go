package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/source/internal/charset"
	"github.com/flatfeed/flatfeed/source/internal/delimited"
	"github.com/flatfeed/flatfeed/source/internal/fixed"
	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/jsonin"
)

// text returns the parser of a layer of text. A reject file is read as what it is, whatever kind was expected.
func (u *unwrapper) text(in *stream, expected string) (parser, error) {
	s := &u.settings
	original, marked, err := unmark(in)
	if err != nil {
		return nil, err
	}
	// The delimited reader knows a reject file by itself.
	rejects, err := u.rejectKind(in, expected != kindCSV || s.Encoding != "")
	if err != nil {
		return nil, err
	}
	if !marked && rejects != kindJSONL {
		original, err = u.decodeAsDeclared(in, rejects != "")
		if err != nil {
			return nil, err
		}
	}
	switch {
	case rejects == kindJSONL:
		return u.json(in, true, ""), nil
	case rejects == kindCSV:
		return u.delimited(in)
	case expected == kindJSON || expected == kindJSONL:
		return u.json(in, expected == kindJSONL, s.JSONPath), frame.Settings(s.Framing).RefuseFor("JSON")
	}
	head, err := in.peek(sniffLength)
	if err != nil {
		return nil, err
	}
	if err := notATable(head, expected == kindCSV && s.Format == "" && s.SkipRows == 0); err != nil {
		return nil, err
	}
	if expected == kindFixed {
		return u.settings.openFixed(u, in, original)
	}
	return u.delimited(in)
}

func (u *unwrapper) delimited(in *stream) (parser, error) {
	settings, err := u.settings.delimited()
	return delimited.NewReader(in, settings), err
}

func (u *unwrapper) fixed(in *stream, original encoding.Encoding) (parser, error) {
	f, err := frame.New(frame.Settings(u.settings.Framing), u.settings.compile)
	if err != nil {
		return nil, err
	}
	return fixed.NewReader(in, u.settings.fixedSettings(original), f), nil
}

func (u *unwrapper) json(in *stream, lines bool, path string) parser {
	l := u.settings.Limits
	settings := jsonin.Settings{Lines: lines, Path: path, MaxLine: l.Line, MaxColumns: l.Columns, MaxDepth: l.Depth}
	return jsonin.NewReader(in, settings, func() (io.Reader, error) { return u.streams.firstPass(in) })
}

// unmark drops a byte-order mark, and decodes what follows as the mark says. The encoding is nil for UTF-8.
func unmark(in *stream) (e encoding.Encoding, marked bool, err error) {
	head, err := in.peek(charset.LongestMark)
	e, length := charset.Marked(head)
	if length > 0 {
		in.skip(length)
		decode(in, e)
	}
	return e, length > 0, err
}

func decode(in *stream, e encoding.Encoding) {
	if e != nil {
		raw := *in
		*in = stream{rest: charset.NewReader(&raw, e)}
	}
}

// decodeAsDeclared applies the feed's encoding. A reject file was written in UTF-8,
// so it does not apply to one unless a spreadsheet has saved it as something else.
func (u *unwrapper) decodeAsDeclared(in *stream, rejects bool) (encoding.Encoding, error) {
	e, err := charset.Named(u.settings.Encoding)
	if e == nil {
		return nil, err
	}
	if rejects {
		whole, err := u.streams.firstPass(in)
		if err != nil {
			return nil, err
		}
		if still, err := isStillUTF8(whole); still || err != nil {
			return nil, err
		}
	}
	decode(in, e)
	return e, nil
}

// isStillUTF8 allows for some invalid bytes, since a reject file keeps those that its rows came with.
func isStillUTF8(content io.Reader) (bool, error) {
	text := bufio.NewReader(content)
	balance := 0
	for {
		switch c, size, err := text.ReadRune(); {
		case err == io.EOF: //nolint:errorlint // only io.EOF itself is the end
			return balance >= 0, nil
		case err != nil:
			return false, err
		case size > 1:
			balance++
		case c == utf8.RuneError:
			balance--
		}
	}
}

// rejectKind returns the kind of a reject file, by its first line, and "" for any
// other file. It looks for one of delimited text only if asked to.
func (u *unwrapper) rejectKind(in *stream, orDelimited bool) (string, error) {
	most := u.settings.Limits.Line
	if u.settings.fixed != nil { // the file may have no line ends, and the header of its rejects is short
		most = min(most, 1<<20)
	}
	head, err := in.peek(sniffLength)
	switch {
	case err != nil:
	case !startsAsJSON(head):
		if orDelimited && delimited.IsReject(&preview{stream: in}, most) {
			return kindCSV, nil
		}
	case bytes.TrimSpace(head)[0] == '{':
		line, err := in.peekLine(most)
		if jsonin.IsReject(string(line)) {
			return kindJSONL, err
		}
		return "", err
	}
	return "", err
}

func startsAsJSON(head []byte) bool {
	object, ok := bytes.CutPrefix(bytes.TrimSpace(bytes.TrimPrefix(bytes.TrimSpace(head), []byte("["))), []byte("{"))
	return ok && bytes.HasPrefix(bytes.TrimSpace(object), []byte(`"`))
}

// notATable refuses text that could pass for rows, and has none. What might yet be a table's title is refused only if the format is a guess.
func notATable(head []byte, guessed bool) error {
	if isUnmarkedUTF16(head) {
		return frame.Refusal("encoding", "the file seems to be UTF-16 without a byte-order mark: set encoding to utf-16le or utf-16be")
	}
	if guessed && startsAsJSON(head) {
		return frame.Refusal("format", "the file is JSON, not delimited text: end its name in .json or .jsonl, or set format")
	}
	start := strings.ToLower(strings.TrimSpace(string(head)))
	isPage := strings.HasPrefix(start, "<!doctype html") || strings.HasPrefix(start, "<html") || strings.HasPrefix(start, "<?xml")
	if isPage || (guessed && startsAsMarkup(start)) {
		return errors.New("the file is HTML or XML, and not a table as text: it may be an error page; if not, save it as xlsx or csv")
	}
	return nil
}

// startsAsMarkup demands a tag that closes, since some headers have names such as <DATE>.
func startsAsMarkup(start string) bool {
	return strings.HasPrefix(start, "<table") || (strings.HasPrefix(start, "<") && (strings.Contains(start, "</") || strings.Contains(start, "/>")))
}

// isUnmarkedUTF16 reports whether nearly every other byte is a NUL, and none of those between.
func isUnmarkedUTF16(head []byte) bool {
	var nuls [2]int
	for i, c := range head {
		if c == 0 {
			nuls[i%2]++
		}
	}
	return len(head) >= 8 && min(nuls[0], nuls[1]) == 0 && max(nuls[0], nuls[1]) > len(head)*2/5
}
