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

const timeLayout = "20060102150405"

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
	list := c.listNames
	if c.client.IsTimePreciseInList() && c.control != nil {
		list = c.listFacts
	}
	entries, undescribed, err := list()
	if err != nil {
		return nil, err
	}
	paths := make([]string, 0, len(undescribed))
	for _, name := range undescribed {
		if whole, err := c.absolute(path.Join(folder, name)); err == nil {
			paths = append(paths, whole)
		}
	}
	if c.control == nil || c.lockstep.Load() {
		return c.describeEach(entries, paths)
	}
	for batch := range slices.Chunk(paths, filesAtOnce) {
		entries, err = c.describeAll(entries, batch)
		if err != nil {
			c.lockstep.Store(true)
			return nil, err
		}
	}
	return entries, nil
}

// IsFolder implements [remote.FolderChecker]. A server that is asked where a link has led names its target.
func (c *conn) IsFolder(_ context.Context, folder string) (bool, error) {
	folder, err := c.absolute(folder)
	if err != nil {
		return false, nil // it cannot be entered
	}
	parent, err := c.realPath(path.Dir(folder))
	if err != nil {
		return false, err
	}
	entered, err := c.realPath(folder)
	if unavailable(err) {
		return false, nil
	}
	return entered == path.Join(parent, path.Base(folder)), err
}

func (c *conn) realPath(folder string) (string, error) {
	if err := c.client.ChangeDir(folder); err != nil {
		return "", err
	}
	return c.currentFolder()
}

// twice returns the longer of two listings. A listing has no length to check, and a
// server reports success even if something between us has closed the data connection early.
func twice(list func() ([]string, error)) (longest []string, err error) {
	most := 0
	for range 2 {
		lines, err := list()
		if err != nil {
			return nil, err
		}
		length := 0
		for _, line := range lines {
			length += len(line)
		}
		if length >= most {
			longest = lines
			most = length
		}
	}
	return longest, nil
}

func (c *conn) listNames() (entries []remote.File, undescribed []string, err error) {
	undescribed, err = twice(c.names)
	return nil, undescribed, err
}

// listFacts lists the current folder with MLSD. Servers describe a symbolic link and not its
// target, each in a way of its own, so whatever is not plainly a file or a folder is left to be asked about.
func (c *conn) listFacts() (entries []remote.File, undescribed []string, err error) {
	lines, err := twice(c.factLines)
	for _, line := range lines {
		facts, name, _ := strings.Cut(line, " ")
		facts = strings.ToLower(facts)
		kind := fact(facts, "type")
		size, sizeErr := strconv.ParseInt(fact(facts, "size"), 10, 64)
		modTime, timeErr := time.Parse(timeLayout, fact(facts, "modify"))
		switch {
		case name == "", kind == "cdir", kind == "pdir":
		case kind == "dir":
			entries = append(entries, remote.File{Name: name, IsFolder: true})
		case kind == "file" && sizeErr == nil && timeErr == nil:
			entries = append(entries, remote.File{Name: name, Size: size, ModTime: modTime})
		case !strings.HasSuffix(facts, ";"): // the link's target has a space in it
			_, name, _ = strings.Cut(line, "; ")
			undescribed = append(undescribed, name)
		default:
			undescribed = append(undescribed, name)
		}
	}
	return entries, undescribed, err
}

func fact(facts, name string) string {
	for pair := range strings.SplitSeq(facts, ";") {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// factLines returns MLSD's own lines, since the library takes a link for a file, and drops a line that it cannot read.
func (c *conn) factLines() ([]string, error) {
	var listing bytes.Buffer
	c.control.listing = &listing
	defer func() { c.control.listing = nil }()
	if _, err := c.client.List(""); err != nil {
		return nil, err
	}
	lines := strings.FieldsFunc(listing.String(), func(c rune) bool { return c == '\r' || c == '\n' })
	return lines, c.checkListing(len(lines))
}

// checkListing catches the servers that report success, and say otherwise only in words.
func (c *conn) checkListing(entries int) error {
	switch {
	case c.control == nil:
	case c.control.heard("failed to open directory"): // vsftpd
		return remote.As(fs.ErrPermission, errors.New("the folder cannot be listed"))
	case c.control.heard("output truncated"): // Pure-FTPd
		return remote.As(nil, fmt.Errorf("the server truncated the listing at %d entries: move old files out of the folder, or have its limit raised", entries))
	}
	return nil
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
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names, c.checkListing(len(names))
}

// describeEach adds to entries. What has no size is taken for a folder, though it may be a file that has just gone.
func (c *conn) describeEach(entries []remote.File, paths []string) ([]remote.File, error) {
	for _, name := range paths {
		c.line.Beat()
		file, err := c.describe(name)
		if err != nil && !unavailable(err) {
			return nil, err
		}
		file.IsFolder = err != nil
		entries = append(entries, file)
	}
	return entries, nil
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
		if sizeErr != nil || timeErr != nil {
			files = append(files, remote.File{Name: path.Base(name), IsFolder: true})
			continue
		}
		length, err := strconv.ParseInt(size, 10, 64)
		if err != nil {
			return nil, textproto.ProtocolError("the answer to SIZE is not a number")
		}
		files = append(files, remote.File{Name: path.Base(name), Size: length, ModTime: modTime})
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
	return time.Parse(timeLayout, answer)
}
