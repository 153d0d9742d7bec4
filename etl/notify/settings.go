// Package notify tells of a job's executions by mail and by signed webhooks.
//
// A [Sender] delivers in the background and retries, so a notification never
// holds up or undoes a load. Nothing that it sends holds a cell's value, and
// nothing that it logs holds a password, a secret or a webhook's path.
package notify

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"strconv"

	"github.com/flatfeed/flatfeed/etl/job"
)

// Settings say who is told of one job's executions. The zero value tells no one.
type Settings struct {
	Email    *Email
	Webhooks []Webhook

	// Reload returns the command that loads a corrected reject file, given its path in the
	// reject location. Rerun returns the one that runs the job with a Date, and perhaps Force or
	// AcceptHeader. A mail prints them for its reader to paste. Either may be nil, or return "".
	Reload func(rejectFile string) string
	Rerun  func(options job.Options) string
}

// Email is a report of each finished execution, as text and HTML.
type Email struct {
	// SMTP is the server: smtp://user:password@host:port, or smtps:// for TLS from
	// the start. With smtp://, STARTTLS is used if the server offers it, and is
	// required before a password goes to another machine. The default port is 465
	// for smtps://, and for smtp:// 587 with a user and 25 without.
	SMTP string
	// From and To are addresses, with or without a name: "Loads <etl@example.com>".
	From string
	To   []string
	// On lists the statuses that are reported. The default is all but SKIPPED.
	On []job.Status
	// CAFile is the path of the PEM certificates to trust in place of the system's, for a relay with a certificate of its own.
	CAFile string
	// TLS has any other settings for the connection.
	TLS *tls.Config
	// OAuth2 logs in by XOAUTH2, in place of a password. The user in SMTP is the mailbox.
	OAuth2 *OAuth2
}

// A Webhook is called as an execution starts and as it finishes.
type Webhook struct {
	// URL is an http:// or https:// address. Redirects are not followed.
	URL string
	// Secret signs each call, as Standard Webhooks has it: whsec_ and the key in base64.
	Secret string
}

// Check returns the first mistake in the settings, or nil. It connects to nothing.
func (s Settings) Check() error {
	_, err := newObserver(nil, s)
	return err
}

func (s Settings) isZero() bool { return s.Email == nil && len(s.Webhooks) == 0 }

// Check returns the first mistake in the settings, or nil. It reads CAFile, and never repeats SMTP or a secret.
func (e Email) Check() error {
	_, err := newMailer(e)
	return err
}

// checkMessage checks who sends the mail, who gets it, and when.
func (e Email) checkMessage() error {
	if _, err := mail.ParseAddress(e.From); err != nil {
		return fmt.Errorf("from must be one mail address, and %q is not", e.From)
	}
	if len(e.To) == 0 {
		return errors.New("to must list at least one mail address")
	}
	for _, to := range e.To {
		if _, err := mail.ParseAddress(to); err != nil {
			return fmt.Errorf("each entry of to must be one mail address, and %q is not", to)
		}
	}
	for _, status := range e.On {
		if status != job.Success && status != job.Warning && status != job.Failed && status != job.Skipped {
			return fmt.Errorf("on takes SUCCESS, WARNING, FAILED and SKIPPED, not %q", status)
		}
	}
	return nil
}

// Check returns the first mistake in the webhook, or nil. It repeats neither URL nor Secret.
func (w Webhook) Check() error {
	_, err := newHook(w)
	return err
}

// parseURL parses a URL of either scheme. It gives no error, since the parser's would quote the password.
func parseURL(raw, plain, secure string) (*url.URL, bool) {
	u, err := url.Parse(raw)
	if err != nil || (u.Scheme != plain && u.Scheme != secure) || u.Hostname() == "" {
		return nil, false
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" {
		return nil, false
	}
	return u, true
}

// isLocal reports whether a URL is of this machine, so that a secret may go to it unencrypted.
func isLocal(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
