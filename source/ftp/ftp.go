// Package ftp is a [source.Location] on an FTP or FTPS server.
package ftp

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/jlaffaye/ftp"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// Config holds what a URL does not.
type Config struct {
	// CAFile is the path of the PEM certificates that vouch for an ftps:// server, in place of the system's.
	CAFile string
	// ImplicitTLS starts an ftps:// connection with TLS, in place of asking for it. The port is then 990
	// unless the URL has another. A URL with that port needs no such setting.
	ImplicitTLS bool
	// Retry sets the time-out and the retries.
	Retry source.Retry
}

// Open returns the folder at ftp://user:password@host:port/path, or at ftps://, which has TLS on
// every connection, with a checked certificate. The path starts at the folder in which the user logs in, or
// after two slashes at the server's root. With no user the login is anonymous. Nothing is connected to until it is used.
func Open(url string, config Config) (source.Remote, error) {
	address, err := remote.Parse(url, "ftp", "ftps")
	if err != nil {
		return nil, err
	}
	account, err := newLogin(address, config)
	if err != nil {
		return nil, err
	}
	lockstep := new(atomic.Bool)
	return remote.New(remote.Driver{
		Label: address.Label, Root: address.Path, Secrets: []string{address.Password}, LooseSizes: true,
		Retry: config.Retry, Explain: explain,
		Dial: func(_ context.Context, line *remote.Line) (remote.Conn, error) {
			client, control, err := account.connect(line)
			if err != nil {
				return nil, err
			}
			return newConn(&conn{client: client, line: line, control: control, lockstep: lockstep})
		},
	}), nil
}

// New returns a folder that is reached with the caller's own clients. An FTP connection does one thing at a time and
// servers soon hang up on it, so New takes a function that returns a new one, logged in. The location closes each in the end.
//
// Its time-out cannot interrupt the data connection of a listing or an upload, which only dial can give a deadline.
// Nor can it see the words with which some servers say that a listing is not whole.
func New(dial func(ctx context.Context) (*ftp.ServerConn, error), folder string, retry source.Retry) source.Remote {
	return remote.New(remote.Driver{
		Label: "ftp:///" + strings.TrimPrefix(folder, "/"), Root: folder, LooseSizes: true, Retry: retry, Explain: explain,
		Dial: func(ctx context.Context, line *remote.Line) (remote.Conn, error) {
			client, err := dial(ctx)
			if err != nil {
				return nil, err
			}
			line.OnCut(func() { _ = client.Quit() })
			return newConn(&conn{client: client, line: line})
		},
	})
}
