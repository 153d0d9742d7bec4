package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/source/internal/charset"
	"github.com/flatfeed/flatfeed/source/internal/delimited"
	"github.com/flatfeed/flatfeed/source/internal/jsonin"
)

var errTrailer = errors.New("trailer can be checked only in delimited text, which this file is not")

// text returns the parser of a layer of text. A reject file is read as what it is, whatever kind was expected.
func (u *unwrapper) text(in *stream, expected string) (parser, error) {
	s := &u.settings
	marked, err := unmark(in)
	if err != nil {
		return nil, err
	}
	// The delimited reader knows a reject file by itself.
	rejects, err := u.rejectKind(in, expected != kindCSV || s.Encoding != "")
	if err != nil {
		return nil, err
	}
	if !marked && rejects != kindJSONL {
		if err := u.decodeAsDeclared(in, rejects != ""); err != nil {
			return nil, err
		}
	}
	switch {
	case rejects == kindJSONL:
		return u.json(in, true, ""), nil
	case rejects == kindCSV:
	case expected != kindCSV && s.Trailer != "":
		return nil, errTrailer
	case expected != kindCSV:
		return u.json(in, expected == kindJSONL, s.JSONPath), nil
	case s.Format == "" && s.SkipRows == 0:
		if err := notDelimited(in); err != nil {
			return nil, err
		}
	}
	settings, err := s.delimited()
	return delimited.NewReader(in, settings), err
}

func (u *unwrapper) json(in *stream, lines bool, path string) parser {
	l := u.settings.Limits
	settings := jsonin.Settings{Lines: lines, Path: path, MaxLine: l.Line, MaxColumns: l.Columns, MaxDepth: l.Depth}
	return jsonin.NewReader(in, settings, func() (io.Reader, error) { return u.streams.firstPass(in) })
}

// unmark drops a byte-order mark, and decodes what follows as the mark says.
func unmark(in *stream) (marked bool, err error) {
	head, err := in.peek(charset.LongestMark)
	e, length := charset.Marked(head)
	if length > 0 {
		in.skip(length)
		decode(in, e)
	}
	return length > 0, err
}

func decode(in *stream, e encoding.Encoding) {
	if e != nil {
		raw := *in
		*in = stream{rest: charset.NewReader(&raw, e)}
	}
}

// decodeAsDeclared applies the feed's encoding. A reject file was written in UTF-8,
// so it does not apply to one unless a spreadsheet has saved it as something else.
func (u *unwrapper) decodeAsDeclared(in *stream, rejects bool) error {
	e, err := charset.Named(u.settings.Encoding)
	if e == nil {
		return err
	}
	if rejects {
		whole, err := u.streams.firstPass(in)
		if err != nil {
			return err
		}
		if still, err := isStillUTF8(whole); still || err != nil {
			return err
		}
	}
	decode(in, e)
	return nil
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

// notDelimited refuses text that has separators enough to pass for a table, and is none.
func notDelimited(in *stream) error {
	head, err := in.peek(sniffLength)
	if startsAsJSON(head) {
		return errors.New("the file is JSON, not delimited text: end its name in .json or .jsonl, or set format")
	}
	head = bytes.TrimSpace(head)
	for _, start := range [...]string{"<!doctype html", "<html", "<?xml", "<table"} {
		if len(head) >= len(start) && bytes.EqualFold(head[:len(start)], []byte(start)) {
			return errors.New("the file is HTML or XML, not delimited text: save it as xlsx or csv")
		}
	}
	return err
}
