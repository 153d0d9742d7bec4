package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/flatfeed/flatfeed/source"
)

func (l *location) Rename(ctx context.Context, from, to string) error {
	if err := l.checkWrite(ctx, "rename", from, to); err != nil {
		return err
	}
	m := move{location: l, from: l.path(from), to: l.path(to)}
	err := l.do(ctx, m.attempt)
	if errors.Is(err, fs.ErrExist) {
		err = l.settle(ctx, &m, from, to)
	}
	if err == nil && m.copies {
		err = l.removeOriginal(ctx, &m)
	}
	return l.report(ctx, "rename", from, err)
}

// removeOriginal ends a rename by copy. If the server refuses, the copy goes, or another would join it at every run.
func (l *location) removeOriginal(ctx context.Context, m *move) error {
	refusal := l.remove(ctx, m.from, m.file)
	if refusal == nil || errors.Is(refusal, source.ErrUnreachable) { // the request may yet take effect
		return refusal
	}
	if now, err := l.stat(ctx, m.from); err == nil && now.same(m.file) {
		l.tidy(ctx, m.to)
	}
	return refusal
}

// A move is what a rename remembers from one attempt to the next.
type move struct {
	location *location
	from, to string
	file     File
	copies   bool // the first name is still to be removed afterwards
	unsure   bool // a request went out and no answer came
}

func (m *move) attempt(ctx context.Context, conn Conn, _ *Line) error {
	l := m.location
	if !m.unsure {
		file, err := conn.Stat(ctx, m.from)
		if err != nil {
			return err
		}
		m.file = file
	}
	if _, taken, err := l.find(ctx, conn, m.to); err != nil {
		return err
	} else if taken {
		return fs.ErrExist
	}
	var err error
	switch conn := conn.(type) {
	case Bucket:
		m.copies = true
		err = conn.Copy(ctx, m.from, m.to, m.file)
	case Tree:
		if path.Dir(m.to) != path.Dir(m.from) {
			if err := l.makeFolder(ctx, conn, path.Dir(m.to)); err != nil {
				return err
			}
		}
		err = conn.Move(ctx, m.from, m.to, false)
	}
	if err == nil {
		return nil
	}
	err = l.explain(err)
	if errors.Is(err, source.ErrUnreachable) || ctx.Err() != nil {
		m.unsure = true
		return err
	}
	// Few servers say why they refuse.
	if _, taken, _ := l.find(ctx, conn, m.to); taken {
		return fs.ErrExist
	}
	return err
}

// settle decides whether a file under the new name is the work of an attempt whose answer was lost.
func (l *location) settle(ctx context.Context, m *move, from, to string) error {
	taken := As(fs.ErrExist, fmt.Errorf("%s is not overwritten", to))
	if !m.unsure {
		return taken
	}
	moved, err := l.stat(ctx, m.to)
	if err != nil {
		return err
	}
	if moved.Size != m.file.Size {
		return taken
	}
	now, err := l.stat(ctx, m.from)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !now.same(m.file):
		return nil
	case err != nil:
		return err
	case !m.copies:
		return taken
	}
	// The original is about to be deleted, and a copy need not have its ETag: only the content is proof.
	original, err := l.digest(ctx, from)
	if err != nil {
		return err
	}
	copied, err := l.digest(ctx, to)
	if err == nil && copied != original {
		return taken
	}
	return err
}

func (l *location) digest(ctx context.Context, name string) (string, error) {
	content, err := l.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, content)
	return string(sum.Sum(nil)), err
}
