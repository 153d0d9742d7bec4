package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/flatfeed/flatfeed/internal/lockout"
)

// wrongCredentials is the reply to a login that is refused, by RFC 4954.
const wrongCredentials = 535

// A mailer is a checked [Email].
type mailer struct {
	Email
	server *url.URL
	tls    *tls.Config
	tokens *tokenCache // nil without OAuth2
}

func newMailer(e Email) (*mailer, error) {
	server, ok := parseURL(e.SMTP, "smtp", "smtps")
	if !ok || len(server.Path) > 1 || server.RawQuery+server.Fragment != "" {
		return nil, errors.New("smtp must look like smtp://user:password@host:587 or smtps://host, with any / ? # or % in the password percent-encoded")
	}
	if err := e.checkMessage(); err != nil {
		return nil, err
	}
	config, err := tlsConfig(e, server.Hostname())
	if err != nil {
		return nil, err
	}
	m := &mailer{Email: e, server: server, tls: config}
	if e.OAuth2 == nil {
		return m, nil
	}
	_, hasPassword := server.User.Password()
	if server.User.Username() == "" || hasPassword {
		return nil, errors.New("with oauth2, smtp must name the mailbox and no password, as in smtp://etl%40example.com@smtp.example.com")
	}
	m.tokens, err = newTokenCache(*e.OAuth2)
	return m, err
}

func tlsConfig(e Email, host string) (*tls.Config, error) {
	config := cmp.Or(e.TLS.Clone(), &tls.Config{})
	config.ServerName = cmp.Or(config.ServerName, host)
	if e.CAFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(e.CAFile)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ca_file %s has no certificate in PEM form", e.CAFile)
	}
	return config, nil
}

// delivery returns the delivery of the mail that write renders.
func (m *mailer) delivery(execution string, write func() (content, error)) delivery {
	var message *mail.Msg
	owed := slices.Clone(m.To)
	// Mails go one at a time, so that a wrong password is sent once.
	return delivery{address: m.SMTP, label: "the mail server at " + m.server.Host, atOnce: 1, attempt: func(ctx context.Context) (err error) {
		if message == nil {
			if message, err = m.compose(execution, write); err != nil {
				return sendError{error: err, final: true}
			}
		}
		err = m.submit(ctx, message, owed...)
		if failure, ok := errors.AsType[*mail.SendError](err); !ok || failure.Reason != mail.ErrSMTPRcptTo || len(owed) == 1 {
			return err
		}
		// The library sends to no one if one address is refused, so each gets a mail of its own.
		err = nil
		owed = slices.DeleteFunc(owed, func(to string) bool {
			failed := m.submit(ctx, message, to)
			if refused, _ := errors.AsType[sendError](failed); failed != nil && (err == nil || !refused.final) {
				err = failed
			}
			return failed == nil
		})
		return err
	}}
}

func (m *mailer) compose(execution string, write func() (content, error)) (*mail.Msg, error) {
	l, err := write()
	if err != nil {
		return nil, err
	}
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(m.From); err != nil {
		return nil, err
	}
	// A mail that is sent again has the same ID, by which mail programs know a repeat.
	_, domain, _ := strings.Cut(message.GetFrom()[0].Address, "@")
	message.SetMessageIDWithValue(execution + "@" + domain)
	message.Subject(l.subject)
	message.SetGenHeader("Auto-Submitted", "auto-generated") // RFC 3834: no out-of-office replies
	message.SetBodyString(mail.TypeTextPlain, l.text)
	message.AddAlternativeString(mail.TypeTextHTML, l.html)
	return message, nil
}

func (m *mailer) submit(ctx context.Context, message *mail.Msg, to ...string) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	login, err := m.login(ctx)
	if err != nil {
		return err
	}
	client, err := mail.NewClient(m.server.Hostname(), append(m.options(ctx), login...)...)
	if err == nil {
		err = message.To(to...)
	}
	if err != nil {
		return sendError{error: err, final: true}
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		reply, ok := errors.AsType[*textproto.Error](err)
		if ok && reply.Code == wrongCredentials {
			m.tokens.forget()
			return lockout.Refused(sendError{error: err, denied: true})
		}
		if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
			err = fmt.Errorf("%w: if the server has a certificate of its own, name it in ca_file", err)
		}
		return sendError{error: err, denied: ok && reply.Code >= 500}
	}
	// Once the server has taken the mail, a clumsy goodbye is no reason to send it again.
	defer func() { _ = client.CloseWithSMTPClient(session) }()
	if err := client.SendWithSMTPClient(session, message); err != nil {
		failure, _ := errors.AsType[*mail.SendError](err)
		return sendError{error: err, final: failure.ErrorCode() >= 500}
	}
	return nil
}

// login returns the options that log in, if SMTP has a user.
func (m *mailer) login(ctx context.Context) ([]mail.Option, error) {
	user := m.server.User.Username()
	if user == "" {
		return nil, nil
	}
	if m.tokens != nil {
		token, err := m.tokens.get(ctx)
		return []mail.Option{mail.WithUsername(user), mail.WithPassword(token), mail.WithSMTPAuth(mail.SMTPAuthXOAUTH2)}, err
	}
	password, _ := m.server.User.Password()
	return []mail.Option{mail.WithUsername(user), mail.WithPassword(password), mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin)}, nil
}

// options returns the options of the connection, which is closed when ctx ends.
func (m *mailer) options(ctx context.Context) []mail.Option {
	implicit := m.server.Scheme == "smtps"
	port := mail.DefaultPort
	policy := mail.TLSOpportunistic
	switch {
	case implicit:
		port = mail.DefaultPortSSL
		policy = mail.NoTLS
	case m.server.User.Username() != "":
		port = mail.DefaultPortTLS
		if !isLocal(m.server) {
			policy = mail.TLSMandatory
		}
	}
	address := net.JoinHostPort(m.server.Hostname(), cmp.Or(m.server.Port(), strconv.Itoa(port)))
	// The library heeds a context only while it dials, and leaves the connection open after a refused greeting.
	dial := func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		if implicit {
			return tls.Client(conn, m.tls), nil
		}
		return conn, nil
	}
	return []mail.Option{
		mail.WithTLSConfig(m.tls), mail.WithTLSPolicy(policy), mail.WithDialContextFunc(dial),
		mail.WithTimeout(attemptTimeout + time.Second), mail.WithoutRset(), mail.WithoutNoop(),
	}
}
