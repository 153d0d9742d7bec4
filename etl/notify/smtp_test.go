package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"mime"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
)

// A postOffice is a mail server on loopback. It knows no one called nobody, and one password.
type postOffice struct {
	address string
	trust   *tls.Config
	caFile  string

	mu     sync.Mutex
	busy   int // refusals left
	logins int
	mails  []posted
}

type posted struct {
	to        []string
	data      []byte
	encrypted bool
}

type session struct {
	office *postOffice
	conn   *smtp.Conn
	to     []string
}

func openOffice(t *testing.T, security string) *postOffice {
	// The standard library's test server is at hand with a certificate for 127.0.0.1.
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	o := &postOffice{trust: certified.Client().Transport.(*http.Transport).TLSClientConfig}
	o.caFile = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(o.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600))
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &session{office: o, conn: c}, nil }))
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	switch config := (&tls.Config{Certificates: certified.TLS.Certificates}); security {
	case "starttls":
		server.TLSConfig = config
	case "tls":
		listener = tls.NewListener(listener, config)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	o.address = listener.Addr().String()
	return o
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain, "XOAUTH2"} }

// xoauth2 takes one token for one mailbox.
type xoauth2 struct{}

func (xoauth2) Next(response []byte) (challenge []byte, done bool, err error) {
	if string(response) != "user=etl@example.com\x01auth=Bearer good-token\x01\x01" {
		return nil, false, smtp.ErrAuthFailed
	}
	return nil, true, nil
}

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	if mechanism == "XOAUTH2" {
		return xoauth2{}, nil
	}
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.office.mu.Lock()
		defer s.office.mu.Unlock()
		if s.office.logins++; user != "etl" || password != "hunter/2" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error { return nil }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if to == "nobody@example.com" {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	s.office.mu.Lock()
	defer s.office.mu.Unlock()
	if s.office.busy--; s.office.busy >= 0 {
		return &smtp.SMTPError{Code: 451, Message: "later"}
	}
	_, encrypted := s.conn.TLSConnectionState()
	s.office.mails = append(s.office.mails, posted{s.to, data, encrypted})
	return err
}

func (s *session) Reset()        { s.to = nil }
func (s *session) Logout() error { return nil }

func mailed(t *testing.T, within time.Duration, e Email, records ...job.Record) error {
	if e.From = "Loads <etl@example.com>"; e.To == nil {
		e.To = []string{"ops@example.com"}
	}
	var sender Sender
	observe, err := sender.Observer(Settings{Email: &e})
	require.NoError(t, err)
	for _, r := range records {
		observe(t.Context(), r)
	}
	ctx, cancel := context.WithTimeout(t.Context(), within)
	defer cancel()
	return sender.Close(ctx)
}

func TestMailIsTextAndHTML(t *testing.T) {
	o := openOffice(t, "")
	to := []string{"a@example.com", "b@example.com"}
	require.NoError(t, mailed(t, time.Minute, Email{SMTP: "smtp://" + o.address, To: to}, record(job.Failed, missing("café\r\nBcc: c@example.com", false))))
	require.Len(t, o.mails, 1)
	assert.Equal(t, to, o.mails[0].to)

	message, err := mail.ReadMessage(bytes.NewReader(o.mails[0].data))
	require.NoError(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	require.NoError(t, err)
	assert.Equal(t, "[FAILED] crm: Required file café  Bcc: c@example.com is missing", subject)
	assert.Empty(t, message.Header.Get("Bcc"))
	kind, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	assert.Equal(t, "multipart/alternative", kind)
	parts := multipart.NewReader(message.Body, parameters["boundary"])
	for _, want := range []string{"text/plain", "text/html"} {
		part, err := parts.NextPart()
		require.NoError(t, err)
		assert.Contains(t, part.Header.Get("Content-Type"), want)
		body, _ := io.ReadAll(part)
		assert.Contains(t, string(body), "café")
	}
}

func TestWhichStatusesAreMailed(t *testing.T) {
	all := []job.Record{record(job.Running), record(job.Skipped), record(job.Success), record(job.Warning), record(job.Failed)}
	for want, on := range map[int][]job.Status{3: nil, 2: {job.Warning, job.Failed}, 1: {job.Skipped}} {
		o := openOffice(t, "")
		require.NoError(t, mailed(t, time.Minute, Email{SMTP: "smtp://" + o.address, On: on}, all...))
		assert.Len(t, o.mails, want)
	}
}

func TestMailWithAPassword(t *testing.T) {
	for security, scheme := range map[string]string{"": "smtp", "starttls": "smtp", "tls": "smtps"} {
		o := openOffice(t, security)
		require.NoError(t, mailed(t, time.Minute, Email{SMTP: scheme + "://etl:hunter%2F2@" + o.address, TLS: o.trust}, record(job.Success)), security)
		require.Len(t, o.mails, 1)
		assert.Equal(t, security != "", o.mails[0].encrypted)

		err := mailed(t, time.Minute, Email{SMTP: scheme + "://etl:hunter3@" + o.address, TLS: o.trust}, record(job.Success))
		require.ErrorContains(t, err, "535")
		assert.NotContains(t, err.Error(), "hunter")
		assert.Equal(t, 2, o.logins, "a wrong password is not tried again")
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestNoPasswordForAnUntrustedServer(t *testing.T) {
	o := openOffice(t, "starttls")
	// The sender is stopped once it has logged its first failure.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sender := Sender{Logger: slog.New(slog.NewTextHandler(onWrite(cancel), nil))}
	observe, err := sender.Observer(Settings{Email: &Email{SMTP: "smtp://etl:hunter%2F2@" + o.address, From: "etl@example.com", To: []string{"ops@example.com"}}})
	require.NoError(t, err)
	observe(ctx, record(job.Success))
	assert.ErrorContains(t, sender.Close(ctx), "ca_file")
	assert.Zero(t, o.logins)
}

func TestABusyServerIsTriedAgain(t *testing.T) {
	t.Parallel()
	o := openOffice(t, "")
	o.mu.Lock()
	o.busy = 1
	o.mu.Unlock()
	require.NoError(t, mailed(t, time.Minute, Email{SMTP: "smtp://" + o.address}, record(job.Success)))
	assert.Len(t, o.mails, 1)
}

func TestAWrongAddressCostsTheOthersNothing(t *testing.T) {
	o := openOffice(t, "")
	err := mailed(t, time.Minute, Email{SMTP: "smtp://" + o.address, To: []string{"nobody@example.com", "ops@example.com"}}, record(job.Success))
	assert.ErrorContains(t, err, "nobody@example.com")
	require.Len(t, o.mails, 1)
	assert.Equal(t, []string{"ops@example.com"}, o.mails[0].to)
}

func TestASilentServerIsLeft(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	assert.Error(t, mailed(t, 100*time.Millisecond, Email{SMTP: "smtp://" + listener.Addr().String()}, record(job.Success)))
}

func TestMailNeedsOnlyTheCommandsThatSendIt(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	heard := make(chan []string, 1)
	go func() {
		var verbs []string
		defer func() { heard <- verbs }()
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		defer socket.Close()
		conn := textproto.NewConn(socket)
		for reply := "220 hello"; conn.PrintfLine("%s", reply) == nil; {
			line, err := conn.ReadLine()
			if err != nil {
				return
			}
			verb, _, _ := strings.Cut(line, " ")
			if verbs, reply = append(verbs, verb), "250 ok"; verb == "DATA" {
				_ = conn.PrintfLine("354 go on")
				_, _ = conn.ReadDotBytes()
			}
		}
	}()
	require.NoError(t, mailed(t, time.Minute, Email{SMTP: "smtp://" + listener.Addr().String()}, job.Record{Job: "crm", Status: job.Success}))
	assert.Equal(t, []string{"EHLO", "MAIL", "RCPT", "DATA", "QUIT"}, <-heard)
}

func TestAWrongPasswordIsNotSentForEveryMail(t *testing.T) {
	office := openOffice(t, "")
	err := mailed(t, time.Minute, Email{SMTP: "smtp://etl:wrong@" + office.address}, record(job.Success), record(job.Warning), record(job.Failed))
	assert.ErrorContains(t, err, "3 notifications were not delivered")
	office.mu.Lock()
	defer office.mu.Unlock()
	assert.Equal(t, 1, office.logins)
}

func TestARelayWithItsOwnCertificate(t *testing.T) {
	for security, scheme := range map[string]string{"starttls": "smtp", "tls": "smtps"} {
		o := openOffice(t, security)
		require.NoError(t, mailed(t, time.Minute, Email{SMTP: scheme + "://" + o.address, CAFile: o.caFile}, record(job.Success)))
		require.Len(t, o.mails, 1)
		assert.True(t, o.mails[0].encrypted)
	}
}

func TestMailWithOAuth2(t *testing.T) {
	var requests atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		grant := r.FormValue("grant_type") + " " + r.FormValue("scope") + r.FormValue("refresh_token")
		id, secret, _ := r.BasicAuth()
		if id != "app" || secret != "hunter2" || (grant != "client_credentials mail" && grant != "refresh_token r1") {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "%s is wrong"}`, r.FormValue("client_secret"))
			return
		}
		fmt.Fprint(w, `{"access_token": "good-token", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	defer issuer.Close()
	o := openOffice(t, "starttls")
	send := func(auth OAuth2) error {
		auth.TokenURL = issuer.URL
		auth.ClientID = "app"
		e := Email{SMTP: "smtp://etl%40example.com@" + o.address, CAFile: o.caFile, OAuth2: &auth}
		return mailed(t, time.Minute, e, record(job.Success), record(job.Failed))
	}

	require.NoError(t, send(OAuth2{ClientSecret: "hunter2", Scopes: []string{"mail"}}))
	require.NoError(t, send(OAuth2{ClientSecret: "hunter2", RefreshToken: "r1"}))
	assert.Len(t, o.mails, 4)
	assert.EqualValues(t, 2, requests.Load(), "a token serves until it expires")

	err := send(OAuth2{ClientSecret: "hunter3", Scopes: []string{"mail"}})
	require.ErrorContains(t, err, "invalid_client")
	assert.NotContains(t, err.Error(), "hunter")
	assert.Len(t, o.mails, 4)
}
