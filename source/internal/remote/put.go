package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync/atomic"
	"time"

	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/source"
)

// TidyTime is the most that a failed call spends on removing what it left.
const TidyTime = 2 * time.Second

func hiddenBeside(file string) string {
	return path.Join(path.Dir(file), fsutil.HiddenName())
}

func (l *location) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := l.checkWrite(ctx, "put", name); err != nil {
		return err
	}
	target := l.path(name)
	// Each attempt has a name of its own: the server may still be writing for the one before.
	var left []string
	err := l.do(ctx, func(ctx context.Context, conn Conn, line *Line) error {
		tree, ok := conn.(Tree)
		if !ok {
			return write(ctx, conn, line, target, content)
		}
		if err := l.makeFolder(ctx, tree, path.Dir(target)); err != nil {
			return err
		}
		hidden := hiddenBeside(target)
		left = append(left, hidden)
		if err := write(ctx, conn, line, hidden, content); err != nil {
			return err
		}
		if err := l.publish(ctx, tree, hidden, target, content.Size()); err != nil {
			return err
		}
		left = left[:len(left)-1]
		return nil
	})
	l.tidy(ctx, left...)
	return l.report(ctx, "put", name, err)
}

// tidy removes files if it can, even after the call was cancelled.
func (l *location) tidy(ctx context.Context, paths ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), TidyTime)
	defer cancel()
	for _, path := range paths {
		held, _, err := l.try(ctx, func(ctx context.Context, conn Conn, _ *Line) error { return conn.Remove(ctx, path) })
		if err == nil {
			l.give(held, true)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}

func write(ctx context.Context, conn Conn, line *Line, path string, content *io.SectionReader) error {
	sent := &upload{content: content, line: line}
	err := conn.Write(ctx, path, io.NewSectionReader(sent, 0, content.Size()))
	if fault := sent.fault.Load(); fault != nil {
		return As(nil, fmt.Errorf("reading what was to be stored: %w", *fault))
	}
	return err
}

// An upload takes the server's appetite as a sign of life, and keeps a fault of the content apart from the server's.
type upload struct {
	content *io.SectionReader
	line    *Line
	fault   atomic.Pointer[error]
}

func (u *upload) ReadAt(p []byte, offset int64) (int, error) {
	u.line.Beat()
	n, err := u.content.ReadAt(p, offset)
	if n == len(p) {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is shorter than its size")
	}
	u.fault.Store(&err)
	return n, err
}

// publish gives a hidden file its name, once the server has all of it.
func (l *location) publish(ctx context.Context, tree Tree, hidden, target string, size int64) error {
	stored, err := tree.Stat(ctx, hidden)
	if err != nil {
		return err
	}
	if stored.Size != size && stored.Size != source.UnknownSize {
		return As(source.ErrUnreachable, fmt.Errorf("the server stored %d of %d bytes", stored.Size, size))
	}
	refusal := l.explain(tree.Move(ctx, hidden, target, true))
	if refusal == nil || errors.Is(refusal, source.ErrUnreachable) {
		return refusal
	}
	if _, there, _ := l.find(ctx, tree, target); !there {
		return refusal
	}
	// This server does not rename over a file. The old one steps aside, and is kept until the new one is in place.
	aside := hiddenBeside(target)
	if err := tree.Move(ctx, target, aside, false); err != nil {
		return err
	}
	if err := tree.Move(ctx, hidden, target, false); err != nil {
		_ = tree.Move(ctx, aside, target, false)
		return err
	}
	_ = tree.Remove(ctx, aside)
	return nil
}

// makeFolder makes a folder and those above it. It starts from the bottom,
// since a user often has no right to look at the top.
func (l *location) makeFolder(ctx context.Context, tree Tree, folder string) error {
	if folder == path.Dir(folder) {
		return nil
	}
	err := l.explain(tree.MakeFolder(ctx, folder))
	if errors.Is(err, fs.ErrNotExist) {
		if err = l.makeFolder(ctx, tree, path.Dir(folder)); err == nil {
			err = tree.MakeFolder(ctx, folder)
		}
	}
	return err
}
