package charset

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

const (
	block       = 32 << 10
	replacement = "\ufffd"
	// invalid is a byte that UTF-8 never has.
	invalid = 0xff
)

// NewReader decodes input. Where x/text would put U+FFFD, it puts a byte that is
// not UTF-8, so that the row is rejected: the byte that came, if that will do.
// Unlike transform.Reader, it reads in large blocks.
func NewReader(input io.Reader, e encoding.Encoding) io.Reader {
	genuine, _ := e.NewEncoder().Bytes([]byte(replacement))
	return &reader{input: input, decoder: e.NewDecoder(), genuine: genuine, raw: make([]byte, 0, block), decoded: make([]byte, utf8.UTFMax*block)}
}

type reader struct {
	input   io.Reader
	decoder transform.Transformer
	// genuine is how the encoding spells a U+FFFD that is really in the text, if it can.
	genuine       []byte
	raw           []byte // not decoded yet
	decoded, text []byte // text is the part of decoded that is not read yet
	err           error
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.text) == 0 && r.err == nil {
		r.fill()
	}
	n := copy(p, r.text)
	if r.text = r.text[n:]; len(r.text) > 0 {
		return n, nil
	}
	return n, r.err
}

func (r *reader) fill() {
	var n int
	n, r.err = r.input.Read(r.raw[len(r.raw):block])
	r.raw = r.raw[:len(r.raw)+n]
	// There is room for all of it, so the decoder stops only before a character that is not all there.
	made, used, _ := r.decoder.Transform(r.decoded, r.raw, r.err != nil)
	if r.text = r.decoded[:made]; bytes.Contains(r.text, []byte(replacement)) {
		r.text = r.expose(r.text, r.raw)
	}
	r.raw = r.raw[:copy(r.raw, r.raw[used:])]
}

// expose finds the bytes behind each U+FFFD, by decoding them again with just enough room to get there.
func (r *reader) expose(text, raw []byte) []byte {
	exposed := text[:0]
	room := make([]byte, len(text))
	take := func(n int) []byte {
		_, used, _ := r.decoder.Transform(room[:n], raw, true)
		taken := raw[:used]
		raw = raw[used:]
		text = text[n:]
		return taken
	}
	for {
		i := bytes.Index(text, []byte(replacement))
		if i < 0 {
			return append(exposed, text...)
		}
		exposed = append(exposed, text[:i]...)
		take(i)
		switch cause := take(len(replacement)); {
		case len(cause) > 0 && bytes.Equal(cause, r.genuine):
			exposed = append(exposed, replacement...)
		case len(cause) == 1 && cause[0] >= utf8.RuneSelf && (!utf8.RuneStart(cause[0]) || len(text) > 0):
			exposed = append(exposed, cause[0])
			if _, size := utf8.DecodeLastRune(exposed); size > 1 { // with the bytes before, it spells a character
				exposed[len(exposed)-1] = invalid
			}
		default:
			exposed = append(exposed, invalid)
		}
	}
}
