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
	"github.com/flatfeed/flatfeed/internal/text/borrow"
)

// CSVFile writes a table to a file for other programs: commas, a header, and values in their
// plain form, verbatim, with "" for [etl.EmptyText]. The file is replaced at once when the load commits.
//
// It takes [etl.Replace] and [etl.Append], and refuses keys, unique columns, references,
// a row limit and replacing within a scope. One load at a time may write the file.
func CSVFile(path string) etl.Sink { return fileSink{path: path, format: newCSV} }

// JSONLFile is [CSVFile] for JSON Lines: an object a row, with JSON's own numbers, booleans and null.
func JSONLFile(path string) etl.Sink { return fileSink{path: path, format: newJSONL} }

// CSV writes as [CSVFile] does, to a stream. Nothing is written until the load
// commits; until then a large output waits in a temporary file.
func CSV(w io.Writer) etl.Sink { return streamSink{w: w, format: newCSV} }

// JSONL is [CSV] for JSON Lines.
func JSONL(w io.Writer) etl.Sink { return streamSink{w: w, format: newJSONL} }

// textCapabilities are those of every sink and destination that writes text.
type textCapabilities struct{}

func (textCapabilities) Capabilities() etl.Capabilities {
	return etl.Capabilities{Undo: true, Scope: true, EmptyText: true}
}

func checkTextLoad(load *etl.Load) error {
	const name = "a CSV or JSON Lines sink"
	if load.Operations != etl.OpCreate || load.Clear == etl.ClearFile {
		return unsupported(name, string(load.Mode))
	}
	if load.Clear == etl.ClearTable && len(load.Scope) > 0 {
		return unsupported(name, "REPLACE within a scope")
	}
	return appendOnly(name, load)
}

// A textTx writes what the workers have encoded.
type textTx struct {
	borrow.Only
	textFormat
	to io.Writer
	// cleared counts the rows that the load replaces, and rows those that the output now has.
	cleared, rows int64
}

func (t *textTx) Write(_ context.Context, b *etl.Batch) error {
	b.Encode(t.textFormat)
	encoded := b.Encoded(0, b.Len())
	t.finish(encoded)
	t.rows += int64(b.Len())
	_, err := t.to.Write(encoded)
	return err
}

func (t *textTx) Cleared() int64 { return t.cleared }

// follow writes the header, and then clears or copies the rows that a file has now.
func (t *textTx) follow(path string, clearing etl.Clearing) error {
	header := t.header()
	if _, err := t.to.Write(header); err != nil {
		return err
	}
	old, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer old.Close()

	lines := rowCounter{quote: t.quote(), last: '\n'}
	if clearing == etl.ClearTable {
		_, err = io.Copy(&lines, old)
		t.cleared = lines.count
		if len(header) > 0 && t.cleared > 0 {
			t.cleared--
		}
		return err
	}
	start, err := io.ReadAll(io.LimitReader(old, int64(len(header))))
	if err != nil {
		return err
	}
	if len(start) > 0 && !bytes.Equal(start, header) {
		return fmt.Errorf("%w: %s has another header, so these rows cannot be added to it", etl.ErrContradiction, path)
	}
	both := io.MultiWriter(t.to, &lines)
	_, err = io.Copy(both, old)
	if err == nil && lines.last != '\n' {
		_, err = io.WriteString(both, "\n")
	}
	t.rows = lines.count
	return err
}

type streamSink struct {
	textCapabilities
	w      io.Writer
	format func(*etl.Load) textFormat
}

type streamTx struct {
	textTx
	w    io.Writer
	held fsutil.Spool
}

func (s streamSink) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	if err := checkTextLoad(&load); err != nil {
		return nil, err
	}
	tx := &streamTx{textTx: textTx{textFormat: s.format(&load)}, w: s.w}
	tx.to = &tx.held
	_, err := tx.to.Write(tx.header())
	return tx, err
}

func (t *streamTx) Commit(context.Context) error {
	defer t.held.Close()
	content, err := t.held.Reader()
	if err != nil {
		return err
	}
	written, err := io.Copy(t.w, content)
	if err != nil && written > 0 {
		return fmt.Errorf("%w: only part of the output was written: %w", etl.ErrCommitUnknown, err)
	}
	return err
}

func (t *streamTx) Rollback(context.Context) error { return t.held.Close() }

type fileSink struct {
	textCapabilities
	path   string
	format func(*etl.Load) textFormat
}

func (s fileSink) Begin(_ context.Context, load etl.Load) (etl.Tx, error) {
	if load.DryRun {
		return s.beginDry(&load)
	}
	return s.begin(&load)
}

type fileTx struct {
	textTx
	file *fsutil.AtomicFile
}

func (s fileSink) begin(load *etl.Load) (*fileTx, error) {
	if err := checkTextLoad(load); err != nil {
		return nil, err
	}
	file, err := fsutil.CreateAtomic(s.path)
	if err != nil {
		return nil, err
	}
	tx := &fileTx{textTx{textFormat: s.format(load), to: file}, file}
	if err := tx.follow(s.path, load.Clear); err != nil {
		return nil, errors.Join(err, file.Abort())
	}
	return tx, nil
}

func (t *fileTx) Commit(context.Context) error   { return t.file.Commit() }
func (t *fileTx) Rollback(context.Context) error { return t.file.Abort() }

// A dryFileTx counts what a load would do to a file, and makes neither a file nor a folder.
type dryFileTx struct {
	textTx
	// committed, if set, is told how many rows the file would have.
	committed func(rows int64)
}

func (s fileSink) beginDry(load *etl.Load) (*dryFileTx, error) {
	if err := checkTextLoad(load); err != nil {
		return nil, err
	}
	tx := &dryFileTx{textTx: textTx{textFormat: s.format(load), to: io.Discard}}
	return tx, tx.follow(s.path, load.Clear)
}

func (t *dryFileTx) Commit(context.Context) error {
	if t.committed != nil {
		t.committed(t.rows)
	}
	return nil
}

func (*dryFileTx) Rollback(context.Context) error { return nil }

// A rowCounter counts the line ends outside quotes in a file that a sink of this package wrote.
type rowCounter struct {
	quote, last byte
	inside      bool
	count       int64
}

func (c *rowCounter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		part, after, found := bytes.Cut(rest, []byte{c.quote})
		if !c.inside {
			c.count += int64(bytes.Count(part, []byte{'\n'}))
		}
		rest = after
		c.inside = c.inside != found
	}
	if len(p) > 0 {
		c.last = p[len(p)-1]
	}
	return len(p), nil
}
