package fixed

import (
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/flatfeed/flatfeed/source/internal/frame"
	"github.com/flatfeed/flatfeed/source/internal/textbuf"
)

const block = 64 << 10

// nextLine is what EBCDIC's own line end decodes to.
const nextLine = "\u0085"

// A rewriter is text that has been rewritten a block at a time.
type rewriter struct {
	input *textbuf.Buffer
	// rewrite appends what becomes of the start of text, and returns how much of it that was. Of the last text it must take all.
	rewrite func(out []byte, text string, last bool) (_ []byte, taken int, err error)
	// size is how much text rewrite needs to get on.
	size int

	out, unread []byte
	err         error
}

func (r *rewriter) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.fill()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *rewriter) fill() error {
	text, last, err := r.input.Peek(r.size)
	if err != nil {
		return err
	}
	var taken int
	r.out, taken, err = r.rewrite(r.out[:0], text, last)
	r.unread = r.out
	r.input.Take(taken)
	if err == nil && last {
		return io.EOF
	}
	return err
}

func isEBCDIC(e encoding.Encoding) bool {
	table, ok := e.(*charmap.Charmap)
	return ok && string(table.DecodeByte(0x15)) == nextLine
}

// withLineFeeds turns the line ends of EBCDIC into those that package lines knows.
func withLineFeeds(input io.Reader) io.Reader {
	return &rewriter{input: textbuf.New(input), size: block, rewrite: func(out []byte, text string, last bool) ([]byte, int, error) {
		if !last {
			text = strings.TrimSuffix(text, nextLine[:1])
		}
		return append(out, strings.ReplaceAll(text, nextLine, "\n")...), len(text), nil
	}}
}

// records gives each record of a file a line of its own.
type records struct {
	length int
	ruler  ruler
	count  int64
	// lineEnd is what follows each record, if anything does. The first one shows it.
	lineEnd string
}

func newRecords(input io.Reader, length int, r ruler) io.Reader {
	cutter := &records{length: length, ruler: r}
	return &rewriter{input: textbuf.New(input), size: block + length*utf8.UTFMax, rewrite: cutter.rewrite}
}

func (r *records) rewrite(out []byte, text string, last bool) ([]byte, int, error) {
	rest := text
	// With this much in hand, a record is all there, and so is what follows it.
	for rest != "" && (last || len(rest) >= r.length*utf8.UTFMax+2*utf8.UTFMax) {
		n, short := r.ruler.measure(rest, r.length)
		if short > 0 && strings.Trim(rest, " \r\n\x1a"+nextLine) == "" {
			break
		}
		r.count++
		record := rest[:n]
		if short != 0 || !r.ruler.canMeasure(record) {
			return out, 0, r.misfit(short)
		}
		rest = rest[n:]
		if r.count == 1 {
			r.lineEnd = lineEndAt(rest)
		}
		var ended bool
		rest, ended = strings.CutPrefix(rest, r.lineEnd)
		if !ended && strings.Trim(rest, "\x1a") != "" {
			return out, 0, frame.Refusal("fixed", "line %d is not as long as record_length says, which is %d", r.count, r.length)
		}
		out = appendLine(out, record)
	}
	return out, len(text) - len(rest), nil
}

func (r *records) misfit(short int) error {
	if short > 0 {
		return frame.Refusal("fixed", "line %d: the last record has %d of the %d that record_length says: the file is cut short, or that length is wrong", r.count, r.length-short, r.length)
	}
	return frame.Refusal("fixed", "line %d: the record's end cannot be found: check record_length, its unit and the encoding", r.count)
}

func lineEndAt(text string) string {
	for _, end := range [...]string{"\r\n", "\n", "\r", nextLine} {
		if strings.HasPrefix(text, end) {
			return end
		}
	}
	return ""
}

// appendLine puts a NUL in place of each line break inside a record, as a packed number may seem to have. A field that has one is then rejected.
func appendLine(out []byte, record string) []byte {
	start := len(out)
	out = append(out, strings.TrimRight(record, "\r\n")...)
	if strings.IndexByte(record, '\n') >= 0 || strings.IndexByte(record, '\r') >= 0 {
		for i, c := range out[start:] {
			if c == '\n' || c == '\r' {
				out[start+i] = 0
			}
		}
	}
	return append(out, '\n')
}
