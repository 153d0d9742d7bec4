package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
)

// An Authorizer decides whether a request may go on. An error gives 401, or 403
// if it wraps [ErrForbidden]; its text is not shown. The route is already chosen,
// so r.Pattern and r.PathValue("name") say what is asked of which job.
// Under /executions it is asked twice: with no name, and again once the job is known.
type Authorizer func(r *http.Request) error

// ErrForbidden is an [Authorizer]'s error for a caller that is known, but may not do this.
var ErrForbidden = errors.New("forbidden")

// Bearer admits the requests that have the header "Authorization: Bearer token". An empty token admits none.
func Bearer(token string) Authorizer {
	want := sha256.Sum256([]byte(token))
	return func(r *http.Request) error {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		// Digests are compared, so that the time taken does not tell the token's length either.
		got := sha256.Sum256([]byte(strings.TrimLeft(given, " ")))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 0 || token == "" || !strings.EqualFold(scheme, "Bearer") {
			return errors.New("no valid bearer token")
		}
		return nil
	}
}
