// Package gcs is a [source.Location] in Google Cloud Storage.
//
// It calls the JSON API itself, since Google's client brings in gRPC and telemetry that would slow the start of every program.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

const (
	googleEndpoint = "https://storage.googleapis.com"
	scope          = "https://www.googleapis.com/auth/devstorage.read_write"
)

// Config holds what a URL does not.
type Config struct {
	// CredentialsFile is the path of a service account's key, or of other credentials in Google's JSON form.
	// Without it, Google's application default credentials are used.
	CredentialsFile string
	// Endpoint is the http:// or https:// URL of another server, such as an emulator.
	// Unless it is at googleapis.com, it is sent no credentials but those of CredentialsFile.
	Endpoint string
	// Retry sets the time-out and the retries.
	Retry source.Retry
}

// Open returns the folder at gs://bucket/prefix. Nothing is connected to, and no default credential looked for, until it is used.
func Open(url string, config Config) (source.Remote, error) {
	address, err := remote.ParseBucket(url, "gs")
	if err != nil {
		return nil, err
	}
	endpoint, err := parseEndpoint(cmp.Or(config.Endpoint, googleEndpoint))
	if err != nil {
		return nil, err
	}
	transport := remote.Transport(nil)
	client := &http.Client{Transport: transport, CheckRedirect: refuseRedirect}
	// A token outlives the call that first needs it, so fetching one has a time-out of its own.
	forTokens := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: transport, Timeout: remote.Settled(config.Retry).Timeout})
	switch {
	case config.CredentialsFile != "":
		tokens, err := readCredentials(forTokens, config.CredentialsFile)
		if err != nil {
			return nil, err
		}
		client.Transport = &oauth2.Transport{Base: transport, Source: tokens}
	case strings.HasSuffix(endpoint.Hostname(), ".googleapis.com"):
		client.Transport = &oauth2.Transport{Base: transport, Source: &defaultTokens{ctx: forTokens}}
	}
	return location(client, endpoint.String(), address.Host, address.Path, config.Retry), nil
}

// New returns a folder in Google's own service that is reached with the caller's client, which adds the credentials.
func New(client *http.Client, bucket, prefix string, retry source.Retry) source.Remote {
	return location(client, googleEndpoint, bucket, prefix, retry)
}

func location(client *http.Client, endpoint, name, prefix string, retry source.Retry) source.Remote {
	return remote.New(remote.Driver{
		Label:         "gs://" + name + "/" + remote.Key(prefix),
		Root:          remote.Key(prefix),
		Retry:         retry,
		ShowsVersions: true,
		Explain:       explain,
		Dial: func(_ context.Context, line *remote.Line) (remote.Conn, error) {
			return &bucket{client: client, endpoint: endpoint, name: url.PathEscape(name), line: line}, nil
		},
	})
}

// parseEndpoint also takes the form that Google's own clients do, which ends in /storage/v1/.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(text, "/"), "/storage/v1"))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("endpoint must be an http:// or https:// URL, with no user or query")
	}
	return u, nil
}

// refuseRedirect keeps the token from following one. The API makes none.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func readCredentials(ctx context.Context, path string) (oauth2.TokenSource, error) {
	if strings.HasPrefix(strings.TrimSpace(path), "{") {
		return nil, errors.New("credentials_file is the path of a file, not its content")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("credentials_file: %w", err)
	}
	var file struct{ Type google.CredentialsType }
	if json.Unmarshal(text, &file) != nil || file.Type == "" {
		return nil, fmt.Errorf("credentials_file %s does not hold credentials in Google's JSON form", path)
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, text, file.Type, scope)
	if err != nil {
		return nil, fmt.Errorf("credentials_file %s: %w", path, err)
	}
	return credentials.TokenSource, nil
}

// defaultTokens come from the default credentials, which are looked for when the first is wanted.
type defaultTokens struct {
	ctx    context.Context
	mu     sync.Mutex
	tokens oauth2.TokenSource
}

func (d *defaultTokens) Token() (*oauth2.Token, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tokens == nil {
		tokens, err := google.DefaultTokenSource(d.ctx, scope)
		if err != nil {
			return nil, remote.As(fs.ErrPermission, fmt.Errorf("no Google credentials: give credentials_file, or set GOOGLE_APPLICATION_CREDENTIALS: %w", err))
		}
		d.tokens = tokens
	}
	return d.tokens.Token()
}

// explain gives a refused token its kind.
func explain(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	kind := remote.StatusKind(refusal.Response.StatusCode)
	if !errors.Is(kind, source.ErrUnreachable) {
		kind = fs.ErrPermission
	}
	return remote.Worded(kind, "the credentials got no token: "+refusal.Error(), err)
}
