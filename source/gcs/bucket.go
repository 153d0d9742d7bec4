package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// A bucket is a [remote.Bucket]. A file's version is its generation.
type bucket struct {
	client   *http.Client
	endpoint string
	name     string // escaped for a path
	line     *remote.Line
}

// An object is what the API says of a file.
type object struct {
	Name       string
	Size       int64 `json:",string"`
	Generation string
	// TimeCreated is that of the content. The other time, updated, also moves with the metadata.
	TimeCreated time.Time
}

const objectFields = "name,size,generation,timeCreated"

func (o object) file(name string) remote.File {
	return remote.File{Name: name, Size: o.Size, ModTime: o.TimeCreated, Version: o.Generation}
}

func (b *bucket) objects() string { return "/b/" + b.name + "/o" }

func (b *bucket) object(key string) string { return b.objects() + "/" + url.PathEscape(key) }

func (b *bucket) request(ctx context.Context, method, resource string, query url.Values) (*http.Request, error) {
	return http.NewRequestWithContext(ctx, method, b.endpoint+"/storage/v1"+resource+"?"+query.Encode(), nil)
}

// send returns an answer whose status is one of success.
func (b *bucket) send(request *http.Request) (*http.Response, error) {
	response, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	b.line.Beat()
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	kind := remote.StatusKind(response.StatusCode)
	if errors.Is(kind, source.ErrChanged) {
		return nil, source.ErrChanged
	}
	var refusal struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&refusal) // the status will do
	return nil, remote.As(kind, fmt.Errorf("%d %s", response.StatusCode, cmp.Or(refusal.Error.Message, http.StatusText(response.StatusCode))))
}

// call makes a request that has no body, and decodes its answer unless that is nil.
func (b *bucket) call(ctx context.Context, method, resource string, query url.Values, answer any) error {
	request, err := b.request(ctx, method, resource, query)
	if err != nil {
		return err
	}
	return b.exchange(request, answer)
}

func (b *bucket) exchange(request *http.Request, answer any) error {
	response, err := b.send(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(b.line.Reader(response.Body))
	if err != nil {
		return remote.As(source.ErrUnreachable, err)
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(body, answer)
}

func (b *bucket) List(ctx context.Context, folder string) (files []remote.File, err error) {
	prefix := remote.Prefix(folder)
	query := url.Values{"prefix": {prefix}, "delimiter": {"/"}, "fields": {"nextPageToken,prefixes,items(" + objectFields + ")"}}
	for {
		var page struct {
			Items         []object
			Prefixes      []string
			NextPageToken string
		}
		if err := b.call(ctx, http.MethodGet, b.objects(), query, &page); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			files = append(files, item.file(strings.TrimPrefix(item.Name, prefix)))
		}
		for _, inner := range page.Prefixes {
			files = append(files, remote.File{Name: remote.NameIn(prefix, inner), IsFolder: true})
		}
		if page.NextPageToken == "" {
			return files, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (b *bucket) Stat(ctx context.Context, key string) (remote.File, error) {
	var found object
	err := b.call(ctx, http.MethodGet, b.object(key), url.Values{"fields": {objectFields}}, &found)
	return found.file(""), err
}

func (b *bucket) Read(ctx context.Context, key string, file remote.File, offset int64) (io.ReadCloser, error) {
	request, err := b.request(ctx, http.MethodGet, b.object(key), url.Values{"alt": {"media"}, "ifGenerationMatch": {file.Version}})
	if err != nil {
		return nil, err
	}
	// Without this the service unpacks a file that was stored with Content-Encoding: gzip, and ignores the range.
	request.Header.Set("Accept-Encoding", "gzip")
	remote.AskFrom(request, offset)
	response, err := b.send(request) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, err
	}
	return remote.Body(response, file, offset, response.Header.Get("X-Goog-Generation"))
}

func (b *bucket) Write(ctx context.Context, key string, content *io.SectionReader) error {
	query := url.Values{"uploadType": {"media"}, "name": {key}}
	var body io.Reader = http.NoBody
	if content.Size() > 0 {
		body = content
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.endpoint+"/upload/storage/v1"+b.objects()+"?"+query.Encode(), body)
	if err != nil {
		return err
	}
	request.ContentLength = content.Size()
	request.Header.Set("Content-Type", "application/octet-stream")
	return b.exchange(request, nil)
}

// Copy asks again for as long as the service says that it has more to do.
func (b *bucket) Copy(ctx context.Context, from, to string, file remote.File) error {
	const absent = "0"
	query := url.Values{"ifSourceGenerationMatch": {file.Version}, "ifGenerationMatch": {absent}}
	for {
		request, err := b.request(ctx, http.MethodPost, b.object(from)+"/rewriteTo"+b.object(to), query)
		if err != nil {
			return err
		}
		var progress struct {
			Done         bool
			RewriteToken string
		}
		if err := b.exchange(request, &progress); err != nil || progress.Done {
			return err
		}
		if progress.RewriteToken == "" {
			return errors.New("the server has neither finished the copy nor said how to go on")
		}
		query.Set("rewriteToken", progress.RewriteToken)
	}
}

func (b *bucket) Remove(ctx context.Context, key string) error {
	return b.call(ctx, http.MethodDelete, b.object(key), nil, nil)
}

func (b *bucket) RemoveVersion(ctx context.Context, key string, file remote.File) error {
	return b.call(ctx, http.MethodDelete, b.object(key), url.Values{"ifGenerationMatch": {file.Version}}, nil)
}
