// Package remote holds the rules that all locations on servers share: time-outs, retries,
// whole transfers, safe writes and renames, and errors that show no secret. A driver holds only its protocol.
package remote

import (
	"context"
	"io"
	"time"

	"github.com/flatfeed/flatfeed/source"
)

// A Driver describes one location.
type Driver struct {
	// Label is the location's URL, without secrets.
	Label string
	// Root starts every path that a Conn is given.
	Root string
	// Secrets are taken out of errors, since a server may repeat what it was sent.
	Secrets []string
	Retry   source.Retry
	// LooseSizes says that a file may be longer than the server states, so that only its own end of file counts.
	LooseSizes bool
	// ShowsVersions says that List and Stat give a file the same Version, which callers may then rely on.
	ShowsVersions bool
	// ReadOnly says that nothing is ever stored, renamed or removed.
	ReadOnly bool
	// Dial makes a connection, which must give up whatever it is doing when line is cut.
	Dial func(ctx context.Context, line *Line) (Conn, error)
	// Explain gives an error of the driver's protocol its kind, with [As]. It returns others as they are. It may be nil.
	Explain func(error) error
}

// A Conn makes each request once, and is used by one call at a time. It is also a [Tree] or a [Bucket].
type Conn interface {
	// List names the files and folders in a folder by their last part.
	List(ctx context.Context, folder string) ([]File, error)
	// Stat fails with [io/fs.ErrNotExist] for anything but a file.
	Stat(ctx context.Context, path string) (File, error)
	// Read starts at an offset in a file that Stat has just described.
	Read(ctx context.Context, path string, file File, offset int64) (io.ReadCloser, error)
	// Write stores a file. In a Bucket, it appears all at once.
	Write(ctx context.Context, path string, content *io.SectionReader) error
	Remove(ctx context.Context, path string) error
}

// A Tree is a file system, with folders and renames.
type Tree interface {
	Conn
	// MakeFolder makes one folder, and succeeds if it is there already.
	MakeFolder(ctx context.Context, path string) error
	// Move renames a file. It follows replace as far as the protocol can say it.
	Move(ctx context.Context, from, to string, replace bool) error
}

// A FolderChecker is a Conn whose listing only guesses which entries are folders.
type FolderChecker interface {
	// IsFolder reports whether a path is a folder, and no link to one.
	IsFolder(ctx context.Context, path string) (bool, error)
}

// A Bucket is an object store, where a rename is a copy and a delete.
type Bucket interface {
	Conn
	// Copy copies that version of a file, unless the new name is taken.
	Copy(ctx context.Context, from, to string, file File) error
	// RemoveVersion deletes a file, or fails with [source.ErrChanged] if it is not that version.
	RemoveVersion(ctx context.Context, path string, file File) error
}

// A File is what a server says of one.
type File struct {
	Name     string
	IsFolder bool
	// Size may be [source.UnknownSize].
	Size    int64
	ModTime time.Time
	// Version is the ETag, where there is one.
	Version string
}

func (f File) same(other File) bool {
	return f.Size == other.Size && f.ModTime.Equal(other.ModTime) && f.Version == other.Version
}
