// Package azure is a [source.Location] in Azure Blob Storage or Azure Files.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azfile/share"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// Config holds what a URL does not: one of ConnectionString and Account.
type Config struct {
	// ConnectionString has an account key or a shared access signature.
	ConnectionString string
	// Account is the name of a storage account, which is reached with Azure's default credential.
	Account string
	// Retry sets the time-out and the retries, in place of the SDK's.
	Retry source.Retry
}

// Open returns the folder at azblob://container/prefix or azfile://share/path.
// Nothing is connected to, and no credential looked for, until it is used.
func Open(url string, config Config) (source.Remote, error) {
	address, err := remote.ParseBucket(url, "azblob", "azfile")
	if err != nil {
		return nil, err
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	if address.Scheme == "azblob" {
		client, err := config.container(address.Host)
		if err != nil {
			return nil, err
		}
		return NewBlob(client, address.Path, config.Retry), nil
	}
	client, err := config.share(address.Host)
	if err != nil {
		return nil, err
	}
	return NewFiles(client, address.Path, config.Retry), nil
}

// NewBlob returns a folder of blobs that is reached with the caller's own client.
func NewBlob(client *container.Client, prefix string, retry source.Retry) source.Remote {
	return location("azblob", client.URL(), prefix, retry, func(line *remote.Line) remote.Conn { return newBlobs(client, line) })
}

// NewFiles returns a folder of a file share that is reached with the caller's own client.
func NewFiles(client *share.Client, folder string, retry source.Retry) source.Remote {
	return location("azfile", client.URL(), folder, retry, func(line *remote.Line) remote.Conn { return newFiles(client, line) })
}

func location(scheme, endpoint, folder string, retry source.Retry, conn func(*remote.Line) remote.Conn) source.Remote {
	endpoint, query, _ := strings.Cut(endpoint, "?")
	values, _ := url.ParseQuery(query)
	signature := values.Get("sig")
	return remote.New(remote.Driver{
		Label: scheme + "://" + path.Base(endpoint) + "/" + remote.Key(folder), Root: remote.Key(folder),
		Secrets: []string{signature, url.QueryEscape(signature)}, Retry: retry, Explain: explain,
		Dial: func(_ context.Context, line *remote.Line) (remote.Conn, error) { return conn(line), nil },
	})
}

func (c Config) check() error {
	switch {
	case (c.ConnectionString == "") == (c.Account == ""):
		return errors.New("an Azure location needs connection_string or account, and not both")
	case c.Account != "" && (len(c.Account) < 3 || len(c.Account) > 24 || strings.Trim(c.Account, "abcdefghijklmnopqrstuvwxyz0123456789") != ""):
		return errors.New("account must be a storage account's name: 3 to 24 lower-case letters and digits")
	}
	return nil
}

// errConnectionString stands in for the SDK's errors, which may quote the string.
var errConnectionString = errors.New("connection_string cannot be read: it needs AccountName and AccountKey, or an endpoint and SharedAccessSignature, as the Azure portal gives them")

func (c Config) container(name string) (*container.Client, error) {
	if c.Account != "" {
		return container.NewClient("https://"+c.Account+".blob.core.windows.net/"+name, newCredential(), nil)
	}
	client, err := container.NewClientFromConnectionString(strings.TrimSpace(c.ConnectionString), name, nil)
	if err != nil || !isEndpoint(client.URL()) {
		return nil, errConnectionString
	}
	return client, nil
}

func (c Config) share(name string) (*share.Client, error) {
	// Unless told, the service drops a dot that ends a name.
	options := &share.ClientOptions{AllowTrailingDot: new(true), AllowSourceTrailingDot: new(true)}
	if c.Account != "" {
		options.FileRequestIntent = new(share.TokenIntentBackup) // demanded with a token
		return share.NewClient("https://"+c.Account+".file.core.windows.net/"+name, newCredential(), options)
	}
	client, err := share.NewClientFromConnectionString(strings.TrimSpace(c.ConnectionString), name, options)
	if err != nil || !isEndpoint(client.URL()) {
		return nil, errConnectionString
	}
	return client, nil
}

func isEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// A credential is Azure's default one, made when the first token is wanted.
type credential func() (azcore.TokenCredential, error)

func newCredential() credential {
	return sync.OnceValues(func() (azcore.TokenCredential, error) { return azidentity.NewDefaultAzureCredential(nil) })
}

func (c credential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (token azcore.AccessToken, err error) {
	chain, err := c()
	if err == nil {
		// The chain has retries of its own, which managed identities rely on.
		token, err = chain.GetToken(policy.WithRetryOptions(ctx, policy.RetryOptions{}), options)
	}
	if err != nil {
		err = remote.As(fs.ErrPermission, fmt.Errorf("no token from Azure's default credential: %w", err))
	}
	return token, err
}

// once turns the SDK's retries off, which would multiply ours and hide a lost answer.
func once(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
}

// verbatim keeps net/http from unpacking a file that was stored with Content-Encoding: gzip.
func verbatim(ctx context.Context) context.Context {
	return policy.WithHTTPHeader(once(ctx), http.Header{"Accept-Encoding": {"identity"}})
}

func explain(err error) error {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	kind := remote.StatusKind(refusal.StatusCode)
	text := fmt.Sprintf("%d %s", refusal.StatusCode, cmp.Or(refusal.ErrorCode, http.StatusText(refusal.StatusCode)))
	switch {
	case refusal.ErrorCode == "SharingViolation": // someone has the file open over SMB
		kind = source.ErrUnreachable
	case refusal.ErrorCode == "SnapshotsPresent":
		kind = fs.ErrPermission
		text += ": the blob cannot be deleted without its snapshots, which flatfeed never deletes"
	case strings.HasPrefix(refusal.ErrorCode, "Lease"), strings.HasPrefix(refusal.ErrorCode, "BlobImmutable"), refusal.ErrorCode == "ReadOnlyAttribute":
		kind = fs.ErrPermission
	case errors.Is(kind, source.ErrChanged):
		text = kind.Error()
	}
	return remote.Worded(kind, text, err)
}

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}
