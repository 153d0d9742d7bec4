package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/textproto"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jlaffaye/ftp"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

type conn struct {
	client *ftp.ServerConn
	line   *remote.Line
	home   string
	// control is nil for the caller's own client.
	control *wire
	// lockstep is set once the server has failed to take several commands at a time.
	lockstep *atomic.Bool
}

func newConn(c *conn) (_ remote.Tree, err error) {
	c.home, err = c.currentFolder()
	return c, err
}

func (c *conn) currentFolder() (string, error) {
	folder, err := c.client.CurrentDir()
	return strings.ReplaceAll(folder, `""`, `"`), err
}

// absolute makes a path that no server takes for an option, or as MDTM's order to set a time.
func (c *conn) absolute(name string) (string, error) {
	// 0xFF starts a Telnet command.
	if strings.ContainsAny(name, "\r\n") || strings.IndexByte(name, 0xFF) >= 0 {
		return "", fmt.Errorf("%w: FTP cannot send a name with a line break or the byte 0xFF", fs.ErrInvalid)
	}
	if path.IsAbs(name) {
		return name, nil
	}
	return path.Join(c.home, name), nil
}

func explain(err error) error {
	if _, garbled := errors.AsType[textproto.ProtocolError](err); garbled {
		return remote.As(source.ErrUnreachable, err)
	}
	reply, ok := errors.AsType[*textproto.Error](err)
	switch {
	case !ok:
		return err
	case reply.Code < 500:
		return remote.As(source.ErrUnreachable, err)
	case slices.Contains([]int{521, 522, 530, 532, 533, 534, 550, 553}, reply.Code):
		return remote.As(fs.ErrPermission, err)
	}
	return remote.As(nil, err)
}

// unavailable reports whether a reply says that a file or folder cannot be had. It
// does not say why: servers use these codes for "not there" and "not allowed" alike.
func unavailable(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && (reply.Code == ftp.StatusFileUnavailable || reply.Code == ftp.StatusFileActionIgnored || reply.Code == ftp.StatusPageTypeUnknown)
}

// enter changes folder. One that cannot be entered, though the folder above lists it, is not allowed.
func (c *conn) enter(folder string) error {
	refusal := c.client.ChangeDir(folder)
	if !unavailable(refusal) || folder == path.Dir(folder) {
		return refusal
	}
	if err := c.enter(path.Dir(folder)); err != nil {
		return err
	}
	names, err := c.names()
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if slices.Contains(names, path.Base(folder)) {
		return c.client.ChangeDir(folder) // it may just have been made
	}
	return remote.As(fs.ErrNotExist, refusal)
}

func (c *conn) Stat(_ context.Context, name string) (remote.File, error) {
	name, err := c.absolute(name)
	if err != nil {
		return remote.File{}, err
	}
	file, refusal := c.describe(name)
	if !unavailable(refusal) {
		return file, refusal
	}
	if err := c.enter(path.Dir(name)); err != nil {
		return file, err
	}
	return file, remote.As(fs.ErrNotExist, refusal)
}

func (c *conn) describe(name string) (file remote.File, err error) {
	file.Name = path.Base(name)
	if file.Size, err = c.client.FileSize(name); err != nil {
		return file, err
	}
	if c.client.IsGetTimeSupported() || !c.client.IsTimePreciseInList() {
		file.ModTime, err = c.modTime(name)
		return file, err
	}
	entry, err := c.client.GetEntry(name)
	if err == nil {
		file.ModTime = entry.Time
	}
	return file, err
}

func (c *conn) Read(_ context.Context, name string, _ remote.File, offset int64) (io.ReadCloser, error) {
	name, err := c.absolute(name)
	if err != nil {
		return nil, err
	}
	var skip int64
	body, err := c.client.RetrFrom(name, uint64(offset))
	if reply, ok := errors.AsType[*textproto.Error](err); ok && offset > 0 && reply.Code >= 500 { // it may not know REST
		skip = offset
		body, err = c.client.Retr(name)
	}
	if err != nil {
		return nil, err
	}
	d := download{body, c.line.OnCut(func() { _ = body.SetDeadline(time.Now()) })}
	if _, err := io.CopyN(io.Discard, body, skip); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

type download struct {
	*ftp.Response
	forget func() bool
}

func (d download) Close() error {
	d.forget()
	return d.Response.Close()
}

func (c *conn) Write(_ context.Context, name string, content *io.SectionReader) error {
	name, err := c.absolute(name)
	if err != nil {
		return err
	}
	return c.client.Stor(name, content)
}

func (c *conn) Remove(_ context.Context, name string) error {
	name, err := c.absolute(name)
	if err != nil {
		return err
	}
	return c.client.Delete(name)
}

func (c *conn) MakeFolder(_ context.Context, folder string) error {
	folder, err := c.absolute(folder)
	if err != nil {
		return err
	}
	if err := c.client.ChangeDir(folder); !unavailable(err) {
		return err
	}
	if err := c.enter(path.Dir(folder)); err != nil {
		return err
	}
	refusal := c.client.MakeDir(folder)
	if refusal == nil || c.client.ChangeDir(folder) == nil { // someone else may just have made it
		return nil
	}
	return refusal
}

// Move cannot ask for either kind of rename: whether one overwrites is up to the server.
func (c *conn) Move(_ context.Context, from, to string, _ bool) error {
	from, err := c.absolute(from)
	if err != nil {
		return err
	}
	if to, err = c.absolute(to); err != nil {
		return err
	}
	return c.client.Rename(from, to)
}
