package reject

import (
	"io"

	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// A part is one reject file in the making. It is always kept as text, which can hold any row.
type part struct {
	kind   string
	always bool // written even with no rejects
	text   fsutil.Spool

	// encoder is set for as long as the file can be of another format too.
	encoder       Encoder
	row           []byte
	encoded, file fsutil.Spool
}

// add takes a reject, and its line of text.
func (p *part) add(r *Reject, line []byte, text *textEncoder) error {
	if p.text.Size() == 0 {
		line = append(text.header(), line...)
	}
	if _, err := p.text.Write(line); err != nil || p.encoder == nil {
		return err
	}
	var fits bool
	p.row, fits = p.encoder.AppendRow(p.row[:0], r)
	if !fits {
		p.encoder = nil
		return nil
	}
	_, err := p.encoded.Write(p.row)
	return err
}

// content returns the finished file.
func (p *part) content(text *textEncoder) (*io.SectionReader, error) {
	if p.encoder != nil {
		rows, err := p.encoded.Reader()
		if err != nil {
			return nil, err
		}
		if err := p.encoder.WriteFile(&p.file, rows); err != nil {
			return nil, err
		}
		return p.file.Reader()
	}
	if p.text.Size() == 0 {
		if _, err := p.text.Write(text.header()); err != nil {
			return nil, err
		}
	}
	return p.text.Reader()
}

// close drops the temporary copies. Nothing else is at stake, so it has no error.
func (p *part) close() {
	_ = p.text.Close()
	_ = p.encoded.Close()
	_ = p.file.Close()
}
