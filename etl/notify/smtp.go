package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/flatfeed/flatfeed/internal/lockout"
)

// wrongCredentials is the reply to a login that is refused, by RFC 4954.
const wrongCredentials = 535

// delivery returns the delivery of the mail that write renders.
func (e Email) delivery(write func() (content, error)) delivery {
	server, _ := parseURL(e.SMTP, "smtp", "smtps")
	var message *mail.Msg
	owed := slices.Clone(e.To)
	return delivery{address: e.SMTP, label: "the mail server at " + server.Host, attempt: func(ctx context.Context) (err error) {
		if message == nil {
			if message, err = e.compose(write); err != nil {
				return sendError{error: err, final: true}
			}
		}
		err = e.submit(ctx, server, message, owed...)
		if failure, ok := errors.AsType[*mail.SendError](err); !ok || failure.Reason != mail.ErrSMTPRcptTo || len(owed) == 1 {
			return err
		}
		// The library sends to no one if one address is refused, so each gets a mail of its own.
		err = nil
		owed = slices.DeleteFunc(owed, func(to string) bool {
			failed := e.submit(ctx, server, message, to)
			if refused, _ := errors.AsType[sendError](failed); failed != nil && (err == nil || !refused.final) {
				err = failed
			}
			return failed == nil
		})
		return err
	}}
}

func (e Email) compose(write func() (content, error)) (*mail.Msg, error) {
	l, err := write()
	if err != nil {
		return nil, err
	}
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(e.From); err != nil {
		return nil, err
	}
	message.Subject(l.subject)
	message.SetGenHeader("Auto-Submitted", "auto-generated") // RFC 3834: no out-of-office replies
	message.SetBodyString(mail.TypeTextPlain, l.text)
	message.AddAlternativeString(mail.TypeTextHTML, l.html)
	return message, nil
}

func (e Email) submit(ctx context.Context, server *url.URL, message *mail.Msg, to ...string) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := mail.NewClient(server.Hostname(), e.options(ctx, server)...)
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
			err = lockout.Refused(err)
		}
		return sendError{error: err, final: ok && reply.Code >= 500}
	}
	// Once the server has taken the mail, a clumsy goodbye is no reason to send it again.
	defer func() { _ = client.CloseWithSMTPClient(session) }()
	if err := client.SendWithSMTPClient(session, message); err != nil {
		failure, _ := errors.AsType[*mail.SendError](err)
		return sendError{error: err, final: failure.ErrorCode() >= 500}
	}
	return nil
}

func (e Email) options(ctx context.Context, server *url.URL) []mail.Option {
	config := e.TLS.Clone()
	if config == nil {
		config = &tls.Config{}
	}
	if config.ServerName == "" {
		config.ServerName = server.Hostname()
	}
	implicit := server.Scheme == "smtps"
	port := mail.DefaultPort
	policy := mail.TLSOpportunistic
	options := []mail.Option{mail.WithTLSConfig(config), mail.WithTimeout(attemptTimeout + time.Second), mail.WithoutRset(), mail.WithoutNoop()}
	if user := server.User.Username(); user != "" {
		password, _ := server.User.Password()
		options = append(options, mail.WithUsername(user), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
		port = mail.DefaultPortTLS
		if host := server.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			policy = mail.TLSMandatory
		}
	}
	if implicit {
		port = mail.DefaultPortSSL
		policy = mail.NoTLS
	}
	if given, err := strconv.Atoi(server.Port()); err == nil {
		port = given
	}
	// The library heeds a context only while it dials, and leaves the connection open after a refused greeting.
	dial := func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, net.JoinHostPort(server.Hostname(), strconv.Itoa(port)))
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		if implicit {
			return tls.Client(conn, config), nil
		}
		return conn, nil
	}
	return append(options, mail.WithTLSPolicy(policy), mail.WithDialContextFunc(dial))
}
