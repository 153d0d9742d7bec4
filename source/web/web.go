// Package web is a [source.Location] on a web server. Its files are only read, and only by name.
package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

const mostRedirects = 10

// Config holds what a URL does not.
type Config struct {
	// Headers are sent with each request, such as Authorization. They never follow a redirect to another host.
	Headers map[string]string
	// CAFile is the path of the PEM certificates that vouch for an https:// server, in place of the system's.
	CAFile string
	// Retry sets the time-out and the retries.
	Retry source.Retry
}

// Open returns the folder at https://host/path or http://host/path. A user and password in the URL are sent
// as basic authentication, and a query is added to each file's URL. Nothing is connected to until it is used.
func Open(folderURL string, config Config) (source.Remote, error) {
	folderURL, query, _ := strings.Cut(folderURL, "?")
	address, err := remote.Parse(folderURL, "https", "http")
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(query, func(c rune) bool { return c <= ' ' || c == '#' || c == '@' }) {
		return nil, errors.New("the URL cannot be read: in a query or a password, write a space as %20, # as %23, ? as %3F and @ as %40")
	}
	if config.CAFile != "" && address.Scheme != "https" {
		return nil, errors.New("ca_file needs an https:// URL: http:// is not encrypted")
	}
	secure, err := remote.Trusting(config.CAFile)
	if err != nil {
		return nil, err
	}
	headers, err := requestHeaders(address, config.Headers)
	if err != nil {
		return nil, err
	}
	s := &site{
		origin:  url.URL{Scheme: address.Scheme, Host: address.Host, RawQuery: query},
		headers: headers,
	}
	s.client = &http.Client{Transport: remote.Transport(secure), CheckRedirect: s.checkRedirect}
	return remote.New(remote.Driver{
		Label:         address.Label,
		Root:          "/" + address.Path,
		Secrets:       []string{address.Password, query},
		Retry:         config.Retry,
		Explain:       remote.ExplainCertificate,
		ShowsVersions: true,
		ReadOnly:      true,
		Dial:          func(context.Context, *remote.Line) (remote.Conn, error) { return s, nil },
	}), nil
}

func requestHeaders(address remote.Address, given map[string]string) (http.Header, error) {
	request := http.Request{Header: make(http.Header)}
	if address.User != "" || address.Password != "" {
		request.SetBasicAuth(address.User, address.Password)
	}
	for name, value := range given {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("headers: a name may have only letters, digits and signs such as -")
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers: the value of %s has a line break or another control character", name)
		}
		request.Header.Set(name, value)
	}
	return request.Header, nil
}

// checkRedirect keeps the location's secrets from any other scheme, host or port. Package http
// would drop only the headers that it knows, and not for another port or a subdomain.
func (s *site) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= mostRedirects {
		return remote.As(nil, fmt.Errorf("the server redirected %d times", mostRedirects))
	}
	if earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return remote.As(nil, errors.New("the server redirected from https:// to a URL that is not encrypted"))
	}
	next.Header.Del("Referer") // it would have the query
	if next.URL.Scheme != s.origin.Scheme || !strings.EqualFold(next.URL.Host, s.origin.Host) {
		for name := range s.headers {
			next.Header.Del(name)
		}
	}
	return nil
}
