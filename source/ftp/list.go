package ftp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/textproto"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jlaffaye/ftp"

	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// filesAtOnce is how many files are asked about in one round trip. The
// answers fit in any socket's buffer, so neither side waits for the other to read.
const filesAtOnce = 200

// List enters the folder first, since servers take a listing's argument for a pattern.
// It never uses LIST, whose layout varies and whose times are to the minute, in an unknown zone.
func (c *conn) List(_ context.Context, folder string) ([]remote.File, error) {
	folder, err := c.absolute(folder)
	if err != nil {
		return nil, err
	}
	if err := c.enter(folder); err != nil {
		return nil, err
	}
	if c.client.IsTimePreciseInList() {
		return twice(c.listFacts, func(file remote.File) string { return file.Name })
	}
	names, err := twice(c.names, func(name string) string { return name })
	if err != nil {
		return nil, err
	}
	paths := make([]string, 0, len(names))
	for _, name := range names {
		if whole, err := c.absolute(path.Join(folder, name)); err == nil {
			paths = append(paths, whole)
		}
	}
	if c.control == nil || c.lockstep.Load() {
		return c.describeEach(paths)
	}
	var files []remote.File
	for batch := range slices.Chunk(paths, filesAtOnce) {
		if files, err = c.describeAll(files, batch); err != nil {
			c.lockstep.Store(true)
			return nil, err
		}
	}
	return files, nil
}

// twice returns the longer of two listings. A listing has no length to check, and a
// server reports success even if something between us has closed the data connection early.
func twice[T any](list func() ([]T, error), name func(T) string) (longest []T, err error) {
	most := 0
	for range 2 {
		entries, err := list()
		if err != nil {
			return nil, err
		}
		length := 0
		for _, entry := range entries {
			length += len(name(entry))
		}
		if length >= most {
			longest = entries
			most = length
		}
	}
	return longest, nil
}

// listFacts lists the current folder with MLSD.
func (c *conn) listFacts() (files []remote.File, err error) {
	entries, err := c.client.List("")
	for _, entry := range entries {
		if entry.Type == ftp.EntryTypeFile {
			files = append(files, remote.File{Name: entry.Name, Size: int64(entry.Size), ModTime: entry.Time})
		}
	}
	return files, err
}

// names lists all that is in the current folder.
func (c *conn) names() ([]string, error) {
	names, err := c.client.NameList("")
	if reply, ok := errors.AsType[*textproto.Error](err); ok && unavailable(err) {
		if strings.Contains(strings.ToLower(reply.Msg), "denied") {
			return nil, remote.As(fs.ErrPermission, err)
		}
		return nil, nil // how some servers say that a folder is empty
	}
	// vsftpd reports success, and says otherwise only in words.
	if err == nil && c.control != nil && bytes.Contains(c.control.last, []byte("failed to open directory")) {
		return nil, remote.As(fs.ErrPermission, errors.New("the folder cannot be listed"))
	}
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names, err
}

// describeEach leaves out what has no size: folders, and files that have just gone.
func (c *conn) describeEach(paths []string) (files []remote.File, err error) {
	for _, name := range paths {
		c.line.Beat()
		if file, err := c.describe(name); err == nil {
			files = append(files, file)
		} else if !unavailable(err) {
			return nil, err
		}
	}
	return files, nil
}

// describeAll is describeEach in one round trip.
func (c *conn) describeAll(files []remote.File, paths []string) ([]remote.File, error) {
	text := textproto.NewConn(c.control)
	for _, name := range paths {
		_, _ = fmt.Fprintf(text.W, "SIZE %s\r\nMDTM %[1]s\r\n", name) // Flush has any error
	}
	if err := text.W.Flush(); err != nil {
		return nil, err
	}
	for _, name := range paths {
		_, size, sizeErr := text.ReadResponse(ftp.StatusFile)
		if sizeErr != nil && !unavailable(sizeErr) {
			return nil, sizeErr
		}
		modTime, timeErr := readTime(text)
		if timeErr != nil && !unavailable(timeErr) {
			return nil, timeErr
		}
		if sizeErr == nil && timeErr == nil {
			length, err := strconv.ParseInt(size, 10, 64)
			if err != nil {
				return nil, textproto.ProtocolError("the answer to SIZE is not a number")
			}
			files = append(files, remote.File{Name: path.Base(name), Size: length, ModTime: modTime})
		}
	}
	return files, nil
}

// modTime asks even a server that does not advertise MDTM, which the library would not.
func (c *conn) modTime(name string) (time.Time, error) {
	if c.control == nil {
		return c.client.GetTime(name)
	}
	text := textproto.NewConn(c.control)
	if err := text.PrintfLine("MDTM %s", name); err != nil {
		return time.Time{}, err
	}
	return readTime(text)
}

func readTime(text *textproto.Conn) (time.Time, error) {
	code, answer, err := text.ReadResponse(ftp.StatusFile)
	if code == ftp.StatusBadCommand || code == ftp.StatusNotImplemented {
		return time.Time{}, fmt.Errorf("the server must know MDTM, to tell when a file changed: %w", err)
	}
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse("20060102150405", answer)
}
