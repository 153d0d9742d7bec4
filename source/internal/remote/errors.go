package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/flatfeed/flatfeed/internal/lockout"
	"github.com/flatfeed/flatfeed/source"
)

// kinds are the failures that a caller can tell apart, with the words for each.
var kinds = []struct {
	err   error
	words string
}{
	{fs.ErrNotExist, "not there"},
	{fs.ErrPermission, "not allowed"},
	{source.ErrUnreachable, "not reachable"},
	{fs.ErrExist, "the new name is taken"},
	{source.ErrChanged, ""},
	{fs.ErrInvalid, ""},
	{fs.ErrClosed, ""},
	{errors.ErrUnsupported, ""},
}

// A failure has exactly one kind, or none, whatever its cause wraps.
type failure struct {
	kind error
	text string
	// cause is nil if it would show a secret.
	cause error
	// final says that another attempt would not help, whatever the kind.
	final bool
}

func (f *failure) Error() string { return f.text }

func (f *failure) Is(target error) bool { return target == f.kind }

// As lets a caller reach the error of the protocol's own library.
func (f *failure) As(target any) bool { return f.cause != nil && errors.As(f.cause, target) }

// As gives an error its kind: [fs.ErrNotExist], [fs.ErrPermission], [fs.ErrExist],
// [source.ErrChanged] or [source.ErrUnreachable], which alone is retried. Nil is none of them.
func As(kind, err error) error { return &failure{kind: kind, text: err.Error(), cause: err} }

// Worded is [As] with a text of its own, for a library whose errors run to many lines.
func Worded(kind error, text string, err error) error {
	return &failure{kind: kind, text: text, cause: err}
}

// Final is the error of a lost connection that this call cannot make up for, though a later one may.
func Final(err error) error {
	return &failure{kind: source.ErrUnreachable, text: err.Error(), cause: err, final: true}
}

// isWorthRetrying reports whether an error that has been explained may pass.
func isWorthRetrying(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && errors.Is(f.kind, source.ErrUnreachable) && !f.final
}

// Refused is the error of a login that the server turned down. The location then holds off the next.
func Refused(text string, err error) error {
	return Worded(fs.ErrPermission, text, lockout.Refused(err))
}

// StatusKind returns the kind of an HTTP status, or nil.
func StatusKind(status int) error {
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		return fs.ErrNotExist
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fs.ErrPermission
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return source.ErrChanged
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return source.ErrUnreachable
	}
	return nil
}

// explain gives any error its kind.
func (l *location) explain(err error) error {
	if err == nil {
		return nil
	}
	if _, done := errors.AsType[*failure](err); !done && l.driver.Explain != nil {
		err = l.driver.Explain(err)
	}
	if known, done := errors.AsType[*failure](err); done {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		return &failure{kind: known.kind, text: err.Error(), cause: known.cause, final: known.final}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return As(networkKind(err), request.Err) // its URL may hold a signature
	}
	return As(networkKind(err), err)
}

func networkKind(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fs.ErrPermission
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return source.ErrUnreachable
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			return kind.err
		}
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return source.ErrUnreachable
	}
	for _, broken := range []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe} {
		if errors.Is(err, broken) {
			return source.ErrUnreachable
		}
	}
	return nil
}

// report makes the error that a caller sees.
func (l *location) report(ctx context.Context, op, name string, err error) error {
	if err == nil {
		return nil
	}
	where := l.driver.Label
	if name != "." {
		where = strings.TrimSuffix(where, "/") + "/" + name
	}
	if ctx.Err() != nil {
		return &fs.PathError{Op: op, Path: where, Err: ctx.Err()}
	}
	told, _ := errors.AsType[*failure](l.explain(err))
	for _, secret := range l.driver.Secrets {
		if secret != "" && strings.Contains(told.text, secret) {
			told.text = strings.ReplaceAll(told.text, secret, "***")
			told.cause = nil
		}
	}
	told.text = strings.Join(strings.Fields(told.text), " ")
	for _, kind := range kinds {
		if kind.err == told.kind && kind.words != "" { //nolint:errorlint // a kind is never wrapped
			told.text = kind.words + ": " + told.text
		}
	}
	return &fs.PathError{Op: op, Path: where, Err: told}
}
