package sftp

import (
	"bytes"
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

type conn struct {
	client  *sftp.Client
	packet  int
	line    *remote.Line
	channel func() (io.ReadWriteCloser, error)
	// wary is set when a download over several channels has failed, which may be for that very reason.
	wary *atomic.Bool
	// roundTrip is how long the last Stat took, and there is one before each download.
	roundTrip atomic.Int64
}

func newConn(line *remote.Line, over *ssh.Client, wary *atomic.Bool, channel func() (io.ReadWriteCloser, error)) (remote.Tree, error) {
	c := &conn{packet: anyPacket, line: line, channel: channel, wary: wary}
	var err error
	if c.client, _, err = c.start(); err != nil {
		return nil, err
	}
	if _, limits := c.client.HasExtension("limits@openssh.com"); limits && bytes.Contains(over.ServerVersion(), []byte("OpenSSH")) {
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

func describe(info fs.FileInfo) remote.File {
	return remote.File{Name: info.Name(), Size: info.Size(), ModTime: info.ModTime()}
}

func (c *conn) List(ctx context.Context, folder string) ([]remote.File, error) {
	entries, err := c.client.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	// The library takes a connection that has ended for the end of the listing, so the server is asked once more.
	if _, err := c.client.RealPath(folder); errors.Is(err, io.EOF) || errors.Is(err, sftp.ErrSSHFxConnectionLost) {
		return nil, err
	}
	files := make([]remote.File, 0, len(entries))
	for _, entry := range entries {
		if entry.Mode().IsRegular() {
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
	info, err := c.client.Stat(path)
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
	if _, err := c.client.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	refusal := c.client.Mkdir(path)
	if refusal != nil {
		if _, err := c.client.Stat(path); err == nil { // someone else has just made it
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
