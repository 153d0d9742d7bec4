package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// CSVFile writes a table to a file for other programs: commas, a header, and values
// in their plain form, verbatim. The file is replaced at once when the load commits.
//
// It takes [etl.Replace] and [etl.Append], and refuses keys, unique columns,
// references and a row limit. One load at a time may write the file.
func CSVFile(path string) etl.Sink { return fileSink{path, newCSV} }

// JSONLFile is [CSVFile] for JSON Lines: an object a row, with JSON's own numbers, booleans and null.
func JSONLFile(path string) etl.Sink { return fileSink{path, newJSONL} }

// CSV writes as [CSVFile] does, to a stream. Nothing is written until the load
// commits; until then a large output waits in a temporary file.
func CSV(w io.Writer) etl.Sink { return streamSink{w, newCSV} }

// JSONL is [CSV] for JSON Lines.
func JSONL(w io.Writer) etl.Sink { return streamSink{w, newJSONL} }

// A textTx writes what the workers have encoded.
type textTx struct {
	textFormat
	to      io.Writer
	cleared int64
}

func beginText(load *etl.Load, format func(*etl.Load) textFormat) (textTx, error) {
	const name = "a CSV or JSON Lines sink"
	if load.Mode != etl.Replace && load.Mode != etl.Append {
		return textTx{}, unsupported(name, string(load.Mode))
	}
	return textTx{textFormat: format(load)}, appendOnly(name, load)
}

func (t *textTx) Write(_ context.Context, b *etl.Batch) error {
	_, err := t.to.Write(b.Encoded(0, b.Len()))
	return err
}

func (t *textTx) Cleared() int64 { return t.cleared }

type streamSink struct {
	w      io.Writer
	format func(*etl.Load) textFormat
}

type streamTx struct {
	textTx
	w    io.Writer
	held fsutil.Spool
}

func (s streamSink) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	text, err := beginText(&load, s.format)
	if err != nil {
		return nil, err
	}
	tx := &streamTx{textTx: text, w: s.w}
	tx.to = &tx.held
	_, err = tx.to.Write(tx.header())
	return tx, err
}

func (t *streamTx) Commit(context.Context) error {
	defer t.held.Close()
	content, err := t.held.Reader()
	if err != nil {
		return err
	}
	if n, err := io.Copy(t.w, content); err != nil && n > 0 {
		return fmt.Errorf("%w: only part of the output was written: %w", etl.ErrCommitUnknown, err)
	} else if err != nil {
		return err
	}
	return nil
}

func (t *streamTx) Rollback(context.Context) error { return t.held.Close() }

type fileSink struct {
	path   string
	format func(*etl.Load) textFormat
}

type fileTx struct {
	textTx
	file *fsutil.AtomicFile
}

func (s fileSink) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	text, err := beginText(&load, s.format)
	if err != nil {
		return nil, err
	}
	tx := &fileTx{textTx: text}
	if tx.file, err = fsutil.CreateAtomic(s.path); err != nil {
		return nil, err
	}
	tx.to = tx.file
	if err := tx.start(s.path, load.Mode); err != nil {
		return nil, errors.Join(err, tx.file.Abort())
	}
	return tx, nil
}

// start writes the header, and counts or copies the rows that the file has now.
func (t *fileTx) start(path string, mode etl.Mode) error {
	header := t.header()
	if _, err := t.file.Write(header); err != nil {
		return err
	}
	old, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer old.Close()
	rows := rowCounter{quote: t.quote(), last: '\n'}
	if mode == etl.Replace {
		_, err = io.Copy(&rows, old)
		t.cleared = max(rows.n-int64(min(len(header), 1)), 0)
		return err
	}
	start, err := io.ReadAll(io.LimitReader(old, int64(len(header))))
	if err != nil {
		return err
	}
	if len(start) > 0 && !bytes.Equal(start, header) {
		return fmt.Errorf("%w: %s has another header, so these rows cannot be added to it", etl.ErrContradiction, path)
	}
	if _, err = io.Copy(io.MultiWriter(t.file, &rows), old); err == nil && rows.last != '\n' {
		_, err = t.file.WriteString("\n")
	}
	return err
}

func (t *fileTx) Commit(context.Context) error   { return t.file.Commit() }
func (t *fileTx) Rollback(context.Context) error { return t.file.Abort() }

// A rowCounter counts the line ends outside quotes in a file that a sink of this package wrote.
type rowCounter struct {
	quote, last byte
	inside      bool
	n           int64
}

func (c *rowCounter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; c.last = p[len(p)-1] {
		part, after, found := bytes.Cut(rest, []byte{c.quote})
		if !c.inside {
			c.n += int64(bytes.Count(part, []byte{'\n'}))
		}
		rest = after
		c.inside = c.inside != found
	}
	return len(p), nil
}
