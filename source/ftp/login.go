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
	implicitTLS            bool
	mode                   passiveMode
}

func newLogin(address remote.Address, config Config) (*login, error) {
	const explicitPort, implicitPort = "21", "990"
	l := &login{server: address.Server(explicitPort), user: address.User, password: address.Password}
	if address.User == "" {
		l.user = "anonymous"
		l.password = "anonymous@"
	}
	if address.Scheme == "ftp" {
		if config.CAFile != "" || config.ImplicitTLS {
			return nil, errors.New("ca_file or implicit_tls needs an ftps:// URL: ftp:// is not encrypted")
		}
		return l, nil
	}
	if config.ImplicitTLS {
		l.server = address.Server(implicitPort)
	}
	l.implicitTLS = config.ImplicitTLS || strings.HasSuffix(l.server, ":"+implicitPort)
	var err error
	l.tls, err = remote.Trusting(config.CAFile)
	return l, err
}

// connect makes the sockets itself and lends them to the library, so that each can be
// interrupted, and so that a listing can send many commands without waiting for each answer.
func (l *login) connect(line *remote.Line) (*ftp.ServerConn, *wire, error) {
	control := &wire{line: line, mode: &l.mode}
	if l.tls != nil {
		// Servers such as vsftpd take a data connection only if it resumes this control connection's TLS session.
		control.secure = l.tls.Clone()
		control.secure.ServerName, _, _ = net.SplitHostPort(l.server)
		control.secure.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	}
	if err := l.greet(control); err != nil {
		return nil, nil, err
	}
	control.choseOldMode = l.mode.choose()
	lent := false
	dial := func(_, address string) (net.Conn, error) {
		if !lent {
			lent = true
			return control, nil
		}
		return control.dialData(address)
	}
	client, err := ftp.Dial(l.server, ftp.DialWithTLS(control.secure), ftp.DialWithDialFunc(dial), ftp.DialWithDisabledEPSV(control.choseOldMode))
	if err != nil {
		return nil, nil, err
	}
	if err := client.Login(l.user, l.password); err != nil {
		return nil, nil, explainLogin(err, control.reply)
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

// greet opens the control connection and, for FTPS, turns to TLS before the login.
func (l *login) greet(control *wire) error {
	socket, err := control.line.Dial(l.server)
	if err != nil {
		return err
	}
	if control.secure == nil {
		control.Conn = socket
		control.in = control.line.Reader(socket)
		return nil
	}
	greeting := ""
	if !l.implicitTLS {
		if err := askForTLS(socket); err != nil {
			return err
		}
		greeting = "220 \r\n" // the library expects the greeting, which has been read
	}
	encrypted := tls.Client(socket, control.secure)
	if err := encrypted.Handshake(); err != nil {
		return explainHandshake(err)
	}
	control.Conn = encrypted
	control.in = io.MultiReader(strings.NewReader(greeting), control.line.Reader(encrypted))
	return nil
}

func askForTLS(socket net.Conn) error {
	text := textproto.NewConn(socket)
	if _, _, err := text.ReadResponse(ftp.StatusReady); err != nil {
		return err
	}
	if err := text.PrintfLine("AUTH TLS"); err != nil {
		return err
	}
	code, _, err := text.ReadResponse(ftp.StatusAuthOK)
	if code >= 500 {
		return remote.As(fs.ErrPermission, fmt.Errorf("the server does not offer TLS, and ftps:// never goes without: %w", err))
	}
	return err
}

func explainHandshake(err error) error {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("%w; the server does not start with TLS, as implicit_tls and port 990 expect", err)
	}
	return remote.ExplainCertificate(err)
}
