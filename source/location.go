package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A Location is a place to which files are delivered: a local folder, or one on a server.
//
// Names are slash-separated and relative to the location, as [io/fs.ValidPath]
// has them; "." is its root. Methods may be called from several goroutines. An
// error wraps [io/fs.ErrNotExist], [io/fs.ErrPermission] or [ErrUnreachable]
// where one of them is the cause, and never shows a secret. A location that holds
// connections is also an [io.Closer].
type Location interface {
	// List returns the files in a folder, without its subfolders, in any order. A folder
	// that is not there is [io/fs.ErrNotExist], or empty in a store that has no real folders.
	// A location whose files can only be asked for by name fails with [errors.ErrUnsupported].
	List(ctx context.Context, folder string) ([]FileInfo, error)
	// Stat describes a file.
	Stat(ctx context.Context, name string) (FileInfo, error)
	// Open reads a file. The reader gives [io.EOF] only after the whole of it, never a
	// mix of two versions ([ErrChanged]), and stops when ctx ends. It is an [io.ReaderAt] too where that is cheap.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Put stores a file in place of any other of that name, and makes its folder
	// if need be. No part of it is seen under the name until all of it is there.
	Put(ctx context.Context, name string, content *io.SectionReader) error
	// Rename moves a file, and makes its new folder if need be. It never
	// overwrites: the error then wraps [io/fs.ErrExist].
	Rename(ctx context.Context, from, to string) error
	// Remove deletes a file.
	Remove(ctx context.Context, name string) error
}

// A FolderLister is a [Location] that can list folders too, so that a pattern can reach into them.
type FolderLister interface {
	// Folders returns the whole names of the folders directly inside one, in any order.
	// It leaves out symbolic links, which could lead in a circle.
	Folders(ctx context.Context, folder string) ([]string, error)
}

// FileInfo describes a file in a [Location]. List and Stat give the same for a file that has not changed.
type FileInfo struct {
	// Name is the file's whole name in the location, with its folder.
	Name string
	// Size is in bytes, or [UnknownSize].
	Size int64
	// ModTime is zero if the location does not say.
	ModTime time.Time
	// Version changes whenever the content does, as an ETag does. It is empty if the location has no such thing.
	Version string
}

// UnknownSize is the Size of a file whose location does not say how long it is.
const UnknownSize = -1

// IsReadOnly reports whether a location has a method ReadOnly that says so.
// Its Put, Rename and Remove then fail with [errors.ErrUnsupported].
func IsReadOnly(location Location) bool {
	l, ok := location.(interface{ ReadOnly() bool })
	return ok && l.ReadOnly()
}

// ErrUnreachable is the error of a server that cannot be reached, or that stops answering.
var ErrUnreachable = errors.New("not reachable")

// ErrChanged is the error of a file that changed while it was read.
var ErrChanged = errors.New("the file changed while it was read")

// A Remote is a [Location] on a server. It connects when it is first used, and again whenever it must.
type Remote interface {
	Location
	// Close ends any call or reader that is under way, and hangs up on an SFTP or FTP server.
	io.Closer
	// String returns its URL, without any secret.
	fmt.Stringer
}

// Retry says how long a [Remote] bears with its server. A field that is not positive takes its default.
type Retry struct {
	// Timeout is how long the server may stay silent while it is waited for. It does not
	// limit a transfer that moves, nor count the time between reads. The default is 30 seconds.
	Timeout time.Duration
	// Attempts is how often a step is tried while the server is not reachable. A download
	// resumes where it stopped, and counts afresh once it has moved on. The default is 4.
	Attempts int
	// Backoff is the longest wait before the second attempt. It doubles for each
	// later one, up to a minute. The default is half a second.
	Backoff time.Duration
}
