// Package sftp is a [source.Location] on an SFTP server.
package sftp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// Config holds what a URL does not. The server's host key is always checked.
type Config struct {
	// KeyFile is the path of a private key. With a password too, the key is offered first.
	KeyFile string
	// Passphrase unlocks KeyFile.
	Passphrase string
	// HostKey is the server's public key ("ssh-ed25519 AAAA...") or its fingerprint ("SHA256:...").
	HostKey string
	// KnownHosts is the path of a known_hosts file, in place of HostKey. The default is ~/.ssh/known_hosts.
	KnownHosts string
	// Retry sets the time-out and the retries.
	Retry source.Retry
}

// Open returns the folder at sftp://user:password@host:port/path. The path is absolute;
// with none, or under /~/, it starts at the user's home. Nothing is connected to until it is used.
func Open(url string, config Config) (source.Remote, error) {
	address, err := remote.Parse(url, "sftp")
	if err != nil {
		return nil, err
	}
	account, err := newLogin(address, config)
	if err != nil {
		return nil, err
	}
	root := "/" + address.Path
	if first, rest, _ := strings.Cut(address.Path, "/"); first == "~" || (address.Path == "" && !strings.HasSuffix(url, "/")) {
		root = rest
	}
	known := new(habits)
	return remote.New(remote.Driver{
		Label: address.Label, Root: root, Secrets: []string{address.Password}, Retry: config.Retry, Explain: explain, LooseSizes: true,
		Dial: func(_ context.Context, line *remote.Line) (remote.Conn, error) {
			client, err := account.connect(line)
			if err != nil {
				return nil, err
			}
			return newConn(line, client, known, func() (io.ReadWriteCloser, error) { return openChannel(client) })
		},
	}), nil
}

// New returns a folder on the caller's own connection, on which it opens channels as it needs them.
// It never closes the client, and cannot connect again once the server has hung up, as [Open] does.
func New(client *ssh.Client, folder string, retry source.Retry) source.Remote {
	known := new(habits)
	return remote.New(remote.Driver{
		Label: "sftp://" + client.User() + "@" + client.RemoteAddr().String() + "/" + strings.TrimPrefix(folder, "/"),
		Root:  folder, Retry: retry, Explain: explain, LooseSizes: true,
		Dial: func(_ context.Context, line *remote.Line) (remote.Conn, error) {
			return newConn(line, client, known, func() (io.ReadWriteCloser, error) { return borrowChannel(line, client) })
		},
	})
}

// openChannel starts the server's SFTP subsystem.
func openChannel(client *ssh.Client) (io.ReadWriteCloser, error) {
	channel, requests, err := client.OpenChannel("session", nil)
	if err != nil {
		return nil, remote.As(source.ErrUnreachable, err)
	}
	go ssh.DiscardRequests(requests)
	go io.Copy(io.Discard, channel.Stderr()) //nolint:errcheck // unread, it would use up the channel's window
	started, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"}))
	if err == nil && !started {
		err = remote.As(fs.ErrPermission, errors.New("the server does not offer SFTP to this user"))
	}
	if err != nil {
		_ = channel.Close()
		return nil, err
	}
	return channel, nil
}

// borrowChannel is openChannel on a connection that is not ours to close. Closing a channel
// waits on the server, so the channel is used through a pipe, which can be closed at once.
func borrowChannel(line *remote.Line, client *ssh.Client) (io.ReadWriteCloser, error) {
	near, far := net.Pipe()
	opened := make(chan error, 2)
	forget := line.OnCut(func() {
		_ = near.Close()
		opened <- net.ErrClosed
	})
	go func() {
		defer forget()
		channel, err := openChannel(client)
		opened <- err
		if err != nil {
			return
		}
		defer channel.Close()
		go func() {
			_, _ = io.Copy(far, channel)
			_ = far.Close()
		}()
		_, _ = io.Copy(channel, far)
	}()
	return near, <-opened
}
