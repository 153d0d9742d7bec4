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
	"slices"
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
	// Format is that of the files. The default is delimited text, or JSON Lines for JSON input.
	Format Format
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
	return err == nil && len(id) == idLen && strings.HasSuffix(kind, "reject") && slices.Contains([]string{"csv", "jsonl", "xlsx"}, extension)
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
	if f.Format != nil {
		for i := range w.parts {
			w.parts[i].encoder = f.Format.NewEncoder(feed)
		}
	}
	if f.ID == nil {
		w.digest = sha256.New()
	}
	return w, nil
}

type fileWriter struct {
	Files
	feed    Feed
	parts   []part
	encoder *textEncoder
	digest  hash.Hash
	row     []byte
}

func (w *fileWriter) Write(r *Reject) error {
	if w.feed.DryRun {
		return nil
	}
	text := w.text()
	w.row = text.appendRow(w.row[:0], r)
	if w.digest != nil {
		w.digest.Write(w.row)
	}
	if w.Layout != PerStage {
		return w.parts[0].add(r, w.row, text)
	}
	if w.Listing {
		if err := w.parts[len(w.parts)-1].add(r, w.row, text); err != nil {
			return err
		}
	}
	return w.parts[min(r.Stage, Write)].add(r, w.row, text)
}

// text returns the encoder, which is made on first use: most small loads have no rejects.
func (w *fileWriter) text() *textEncoder {
	if w.encoder == nil {
		w.encoder = newTextEncoder(w.feed)
	}
	return w.encoder
}

func (w *fileWriter) Commit(ctx context.Context) (names []string, err error) {
	defer w.Abort()
	if w.feed.DryRun {
		return nil, nil
	}
	for i := range w.parts {
		p := &w.parts[i]
		var name string
		if p.always || p.text.Size() > 0 {
			name = w.name(p.kind, p.encoder != nil)
			if err := w.put(ctx, name, p); err != nil {
				return names, fmt.Errorf("storing the reject file %s: %w", name, err)
			}
			names = append(names, name)
		}
		if err := w.removeStale(ctx, p.kind, name); err != nil {
			return names, err
		}
	}
	return names, nil
}

// removeStale removes a file that an earlier attempt at the same input wrote, unless this one has replaced it.
func (w *fileWriter) removeStale(ctx context.Context, kind, written string) error {
	store, ok := w.Store.(interface {
		Remove(ctx context.Context, name string) error
	})
	if !ok || w.ID == nil {
		return nil
	}
	for _, name := range slices.Compact([]string{w.name(kind, false), w.name(kind, w.Format != nil)}) {
		if name == written {
			continue
		}
		if err := store.Remove(ctx, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("removing the reject file %s of an earlier attempt: %w", name, err)
		}
	}
	return nil
}

func (w *fileWriter) put(ctx context.Context, name string, p *part) error {
	content, err := p.content(w.text())
	if err != nil {
		return err
	}
	return w.Store.Put(ctx, name, content)
}

func (w *fileWriter) name(kind string, formatted bool) string {
	stem, _, _ := strings.Cut(path.Base(filepath.ToSlash(w.feed.File)), ".")
	var id string
	if w.ID != nil {
		id = w.ID()
	} else {
		id = fmt.Sprintf("%x", sha256.Sum256(w.digest.Sum(w.text().header())))
	}
	extension := "csv"
	if w.feed.JSON {
		extension = "jsonl"
	}
	if formatted {
		extension = w.Format.Extension()
	}
	return fmt.Sprintf("%s.%.*s.%sreject.%s", cmp.Or(w.Name, stem, "rows"), idLen, id, kind, extension)
}

func (w *fileWriter) Abort() {
	for i := range w.parts {
		w.parts[i].close()
	}
}
