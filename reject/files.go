package reject

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/internal/fsutil"
)

// A Store keeps reject files. Every location of package source is one.
type Store interface {
	// Put stores a file under a slash-separated name, in place of any other of
	// that name. No part of it may be seen there until all of it is safe.
	Put(ctx context.Context, name string, content *io.SectionReader) error
}

// A Layout says how rejects are spread over files.
type Layout uint8

const (
	// Single writes one file a load, if the load has rejects.
	Single Layout = iota
	// PerStage always writes a file for each of the stages up to [FilterRow],
	// one for [Lookup] if the table has references, and one for [Write] if it has rejects.
	PerStage
)

// Files writes rejects to files that load again once their cells are corrected.
// A file is named NAME.ID.reject.csv, with the stage before "reject" under
// [PerStage], and .jsonl for JSON input.
type Files struct {
	Store  Store
	Layout Layout
	// Name starts the files' names, and may have folders. The default is the
	// input's name up to its first dot.
	Name string
	// ID returns the hexadecimal digest that tells this input from others of its
	// name, so that a retry replaces its own files and no others. It is called
	// once the input has been read. The default is a digest of the rejects. With an
	// ID, and a Store that has a location's Remove, a retry also removes those that it no longer needs.
	ID func() string
	// Listing adds, under [PerStage], a jsonreject file with the rejects of all stages.
	Listing bool
}

// Dir writes one reject file a load into a local folder, which is made when needed.
func Dir(path string) Files { return Files{Store: folder(path)} }

type folder string

func (f folder) Put(_ context.Context, name string, content *io.SectionReader) error {
	return fsutil.Put(filepath.Join(string(f), filepath.FromSlash(name)), content)
}

const (
	idLen   = 16
	listing = "json"
)

// IsFileName reports whether a file is named as [Files] names them.
func IsFileName(name string) bool {
	parts := strings.Split(path.Base(name), ".")
	if len(parts) < 4 {
		return false
	}
	id := parts[len(parts)-3]
	kind := parts[len(parts)-2]
	extension := parts[len(parts)-1]
	_, err := hex.DecodeString(id)
	return err == nil && len(id) == idLen && strings.HasSuffix(kind, "reject") && (extension == "csv" || extension == "jsonl")
}

// Begin implements [Output].
func (f Files) Begin(_ context.Context, feed Feed) (Writer, error) {
	if f.Store == nil {
		return nil, errors.New("reject.Files has no Store")
	}
	w := &fileWriter{Files: f, feed: feed, parts: []part{{}}}
	if f.Layout == PerStage {
		w.parts = w.parts[:0]
		for stage := Loading; stage <= Write; stage++ {
			w.parts = append(w.parts, part{kind: stage.String(), always: stage <= FilterRow || (stage == Lookup && feed.References)})
		}
		if f.Listing {
			w.parts = append(w.parts, part{kind: listing, always: true})
		}
	}
	if f.ID == nil {
		w.digest = sha256.New()
	}
	return w, nil
}

// A part is one file in the making.
type part struct {
	kind    string
	always  bool // written even with no rejects
	content fsutil.Spool
}

type fileWriter struct {
	Files
	feed    Feed
	parts   []part
	encoder *encoder
	digest  hash.Hash
	row     []byte
}

func (w *fileWriter) Write(r *Reject) error {
	w.row = w.encoding().appendRow(w.row[:0], r)
	if w.digest != nil {
		w.digest.Write(w.row)
	}
	if w.Layout != PerStage {
		return w.add(&w.parts[0], w.row)
	}
	if w.Listing {
		if err := w.add(&w.parts[len(w.parts)-1], w.row); err != nil {
			return err
		}
	}
	return w.add(&w.parts[min(r.Stage, Write)], w.row)
}

// encoding is made on first use: most small loads have no rejects.
func (w *fileWriter) encoding() *encoder {
	if w.encoder == nil {
		w.encoder = newEncoder(w.feed)
	}
	return w.encoder
}

func (w *fileWriter) add(p *part, row []byte) error {
	if p.content.Size() == 0 {
		row = append(w.encoding().header(), row...)
	}
	_, err := p.content.Write(row)
	return err
}

func (w *fileWriter) Commit(ctx context.Context) (names []string, err error) {
	defer w.Abort()
	if w.feed.DryRun {
		return nil, nil
	}
	for i := range w.parts {
		p := &w.parts[i]
		if !p.always && p.content.Size() == 0 {
			if err := w.removeStale(ctx, p.kind); err != nil {
				return names, err
			}
			continue
		}
		name := w.name(p.kind)
		if err := w.put(ctx, name, p); err != nil {
			return names, fmt.Errorf("storing the reject file %s: %w", name, err)
		}
		names = append(names, name)
	}
	return names, nil
}

// removeStale removes the file that an earlier attempt at the same input wrote, where this one has none to replace it with.
func (w *fileWriter) removeStale(ctx context.Context, kind string) error {
	store, ok := w.Store.(interface {
		Remove(ctx context.Context, name string) error
	})
	if !ok || w.ID == nil {
		return nil
	}
	name := w.name(kind)
	if err := store.Remove(ctx, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("removing the reject file %s of an earlier attempt: %w", name, err)
	}
	return nil
}

func (w *fileWriter) put(ctx context.Context, name string, p *part) error {
	if err := w.add(p, nil); err != nil {
		return err
	}
	content, err := p.content.Reader()
	if err != nil {
		return err
	}
	return w.Store.Put(ctx, name, content)
}

func (w *fileWriter) name(kind string) string {
	stem, _, _ := strings.Cut(path.Base(filepath.ToSlash(w.feed.File)), ".")
	var id string
	if w.ID != nil {
		id = w.ID()
	} else {
		id = fmt.Sprintf("%x", sha256.Sum256(w.digest.Sum(w.encoding().header())))
	}
	extension := "csv"
	if w.feed.JSON {
		extension = "jsonl"
	}
	return fmt.Sprintf("%s.%.*s.%sreject.%s", cmp.Or(w.Name, stem, "rows"), idLen, id, kind, extension)
}

func (w *fileWriter) Abort() {
	for i := range w.parts {
		_ = w.parts[i].content.Close() // only a temporary copy is at stake
	}
}
