package ftp

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"strings"

	"github.com/jlaffaye/ftp"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// A login is all that it takes to get a connection.
type login struct {
	server, user, password string
	tls                    *tls.Config // nil for plain FTP
}

// connect makes the sockets itself and lends them to the library, so that each can be
// interrupted, and so that a listing can send many commands without waiting for each answer.
func (l *login) connect(line *remote.Line) (*ftp.ServerConn, *wire, error) {
	var secure *tls.Config
	if l.tls != nil {
		// Servers such as vsftpd take a data connection only if it resumes this control connection's TLS session.
		secure = l.tls.Clone()
		secure.ServerName, _, _ = net.SplitHostPort(l.server)
		secure.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	}
	control, err := greet(line, l.server, secure)
	if err != nil {
		return nil, nil, err
	}
	lent := false
	client, err := ftp.Dial(l.server, ftp.DialWithTLS(secure), ftp.DialWithDialFunc(func(_, address string) (net.Conn, error) {
		if !lent {
			lent = true
			return control, nil
		}
		return dialData(line, address, secure)
	}))
	if err != nil {
		return nil, nil, err
	}
	if err := client.Login(l.user, l.password); err != nil {
		return nil, nil, explainLogin(err, control.last)
	}
	return client, control, nil
}

// explainLogin goes by the last reply, since the library drops the code of some.
func explainLogin(err error, last []byte) error {
	_, broken := errors.AsType[net.Error](err)
	switch {
	case broken, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case len(last) > 0 && last[0] == '4' && !strings.HasPrefix(string(last), "430"):
		return remote.As(source.ErrUnreachable, err)
	}
	return remote.Refused("the server refused the login: "+err.Error(), err)
}

// greet opens the control connection and, given secure, turns to TLS before anything else is said.
func greet(line *remote.Line, server string, secure *tls.Config) (*wire, error) {
	socket, err := line.Dial(server)
	if err != nil {
		return nil, err
	}
	if secure == nil {
		return &wire{Conn: socket, in: line.Reader(socket)}, nil
	}
	text := textproto.NewConn(socket)
	if _, _, err := text.ReadResponse(ftp.StatusReady); err != nil {
		return nil, err
	}
	if err := text.PrintfLine("AUTH TLS"); err != nil {
		return nil, err
	}
	if code, _, err := text.ReadResponse(ftp.StatusAuthOK); code >= 500 {
		return nil, remote.As(fs.ErrPermission, fmt.Errorf("the server does not offer TLS, and ftps:// never goes without: %w", err))
	} else if err != nil {
		return nil, err
	}
	encrypted := tls.Client(socket, secure)
	if err := encrypted.Handshake(); err != nil {
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			err = fmt.Errorf("%w; if the server has an authority of its own, give that as ca_file", err)
		}
		return nil, err
	}
	// The library expects the greeting, which has been read.
	return &wire{Conn: encrypted, in: io.MultiReader(strings.NewReader("220 \r\n"), line.Reader(encrypted))}, nil
}

func dialData(line *remote.Line, address string, secure *tls.Config) (net.Conn, error) {
	socket, err := line.Dial(address)
	if err != nil {
		return nil, err
	}
	if secure == nil {
		return &data{socket, line.Reader(socket)}, nil
	}
	encrypted := tls.Client(socket, secure)
	return &secureData{data: data{encrypted, line.Reader(encrypted)}, encrypted: encrypted}, nil
}

// A wire is the control connection. It keeps the last thing heard, for what the library does not pass on.
type wire struct {
	net.Conn
	in   io.Reader
	last []byte
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	w.last = append(w.last[:0], p[:n]...)
	return n, err
}

type data struct {
	net.Conn
	in io.Reader
}

func (d *data) Read(p []byte) (int, error) { return d.in.Read(p) }

type secureData struct {
	data
	encrypted *tls.Conn
	sending   bool
}

// Handshake is what the library calls in place of Write for an empty file.
func (d *secureData) Handshake() error {
	d.sending = true
	return d.encrypted.Handshake()
}

func (d *secureData) Write(p []byte) (int, error) {
	d.sending = true
	return d.encrypted.Write(p)
}

// Close lets the server finish an upload. In TLS 1.3 it has sent session tickets, and
// closing with those unread would reset the connection and lose the end of the file.
func (d *secureData) Close() error {
	if d.sending && d.encrypted.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, d.in)
	}
	_ = d.encrypted.Close() // it fails if the server has closed first; the control connection tells how the transfer went
	return nil
}
