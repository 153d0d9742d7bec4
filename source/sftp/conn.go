package sftp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

const (
	// anyPacket is the most that every server must take in one request.
	anyPacket = 32 << 10
	// openSSHPacket is the most that OpenSSH takes, in the versions that state their limits.
	openSSHPacket = 255 << 10
)

// habits are what a location has learnt of its server. They outlive a connection.
type habits struct {
	// oneChannel is set when a download over several channels has failed, which may be for that very reason.
	oneChannel atomic.Bool
	// oneReadAtATime is set when the server has refused requests that were sent ahead, or has given less than they asked for.
	oneReadAtATime atomic.Bool
	// restarted is set once a refused read has been given a second try.
	restarted atomic.Bool
}

type conn struct {
	client    *sftp.Client
	isOpenSSH bool
	packet    int
	line      *remote.Line
	channel   func() (io.ReadWriteCloser, error)
	habits    *habits
	// roundTrip is how long the last Stat took, and there is one before each download.
	roundTrip atomic.Int64
}

func newConn(line *remote.Line, over *ssh.Client, known *habits, channel func() (io.ReadWriteCloser, error)) (remote.Tree, error) {
	c := &conn{packet: anyPacket, line: line, channel: channel, habits: known}
	var err error
	c.client, _, err = c.start()
	if err != nil {
		return nil, err
	}
	// Other products run behind OpenSSH, or borrow its name.
	_, hasLinks := c.client.HasExtension("hardlink@openssh.com")
	c.isOpenSSH = hasLinks && bytes.Contains(over.ServerVersion(), []byte("OpenSSH"))
	if _, hasLimits := c.client.HasExtension("limits@openssh.com"); hasLimits && c.isOpenSSH {
		c.packet = openSSHPacket
	}
	return c, sftp.MaxPacketUnchecked(c.packet)(c.client)
}

// start speaks SFTP on a new channel.
func (c *conn) start() (*sftp.Client, io.Closer, error) {
	channel, err := c.channel()
	if err != nil {
		return nil, nil, err
	}
	client, err := sftp.NewClientPipe(c.line.Reader(channel), channel, sftp.MaxPacketUnchecked(c.packet), sftp.UseConcurrentWrites(true))
	return client, channel, err
}

func explain(err error) error {
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, sftp.ErrSSHFxNoConnection) {
		return remote.As(source.ErrUnreachable, err)
	}
	return err
}

// describe does not believe a size of 0, which is also how a server says that it does not know.
func describe(info fs.FileInfo) remote.File {
	return remote.File{Name: info.Name(), IsFolder: info.IsDir(), Size: cmp.Or(info.Size(), source.UnknownSize), ModTime: info.ModTime()}
}

// readFolder lists all that is in a folder.
func (c *conn) readFolder(folder string) ([]fs.FileInfo, error) {
	entries, err := c.client.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	// The library takes a connection that has ended for the end of the listing, so the server is asked once more.
	if _, err := c.client.RealPath(folder); errors.Is(err, io.EOF) || errors.Is(err, sftp.ErrSSHFxConnectionLost) {
		return nil, err
	}
	return entries, nil
}

// stat asks the folder's listing if the server will not say, as some managed file-transfer products will not.
func (c *conn) stat(name string) (fs.FileInfo, error) {
	info, refusal := c.client.Stat(name)
	if _, refused := errors.AsType[*sftp.StatusError](refusal); !refused && !errors.Is(refusal, fs.ErrPermission) {
		return info, refusal
	}
	entries, err := c.readFolder(path.Dir(name))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.Name() != path.Base(name) {
			continue
		}
		if entry.Mode()&fs.ModeSymlink != 0 { // it says nothing of the link's target
			return nil, refusal
		}
		return entry, nil
	}
	return nil, fs.ErrNotExist
}

func (c *conn) List(ctx context.Context, folder string) ([]remote.File, error) {
	entries, err := c.readFolder(folder)
	if err != nil {
		return nil, err
	}
	files := make([]remote.File, 0, len(entries))
	for _, entry := range entries {
		if entry.Mode().IsRegular() || entry.IsDir() {
			files = append(files, describe(entry))
		} else if entry.Mode()&fs.ModeSymlink != 0 {
			switch file, err := c.Stat(ctx, path.Join(folder, entry.Name())); {
			case err == nil:
				files = append(files, file)
			case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
				return nil, err
			}
		}
	}
	return files, nil
}

func (c *conn) Stat(_ context.Context, path string) (remote.File, error) {
	began := time.Now()
	info, err := c.stat(path)
	c.roundTrip.Store(int64(time.Since(began)))
	if err != nil {
		return remote.File{}, err
	}
	if !info.Mode().IsRegular() {
		return remote.File{}, remote.As(fs.ErrNotExist, errors.New("it is not a file"))
	}
	return describe(info), nil
}

func (c *conn) Write(_ context.Context, path string, content *io.SectionReader) error {
	file, err := c.client.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err := file.ReadFrom(content); err != nil {
		_ = file.Close()
		return err
	}
	if _, can := c.client.HasExtension("fsync@openssh.com"); can {
		_ = file.Sync() // not every file system can, and a lost connection fails Close as well
	}
	return file.Close()
}

func (c *conn) Remove(_ context.Context, path string) error { return c.client.Remove(path) }

func (c *conn) MakeFolder(_ context.Context, path string) error {
	if _, err := c.stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	refusal := c.client.Mkdir(path)
	if refusal != nil {
		if _, err := c.stat(path); err == nil { // someone else has just made it
			return nil
		}
	}
	return refusal
}

func (c *conn) Move(_ context.Context, from, to string, replace bool) error {
	if _, can := c.client.HasExtension("posix-rename@openssh.com"); can && replace {
		return c.client.PosixRename(from, to)
	}
	return c.client.Rename(from, to)
}
