package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

type bucket struct {
	client   *s3.Client
	name     *string
	line     *remote.Line
	partSize int64
}

func newBucket(client *s3.Client, name string, line *remote.Line) remote.Bucket {
	return &bucket{client, &name, line, partSize}
}

// once turns the SDK's retries off, which would multiply ours and hide a lost answer. Every request has this option.
func once(o *s3.Options) {
	o.Retryer = aws.NopRetryer{}
	o.RetryMaxAttempts = 0
	o.APIOptions = append(o.APIOptions, leaveEncodingUnsigned)
}

// leaveEncodingUnsigned sets the Accept-Encoding header only once the request has been signed.
// Google's front end and some proxies rewrite that header, and would then refuse the signature.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	const setsEncoding = "DisableAcceptEncodingGzip"
	if _, there := stack.Finalize.Get(setsEncoding); !there {
		return nil
	}
	step, err := stack.Finalize.Remove(setsEncoding)
	if err != nil {
		return err
	}
	return stack.Finalize.Add(step, middleware.After)
}

func status(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func explain(err error) error {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !answered || !ok {
		if _, cut := errors.AsType[*smithy.DeserializationError](err); cut && status(err) != 0 {
			if status(err) >= 300 {
				return remote.As(remote.StatusKind(status(err)), err)
			}
			return remote.As(source.ErrUnreachable, err)
		}
		return err
	}
	code := response.HTTPStatusCode()
	kind := remote.StatusKind(code)
	text := fmt.Sprintf("%d %s: %s", code, refusal.ErrorCode(), refusal.ErrorMessage())
	switch region := response.Response.Header.Get("X-Amz-Bucket-Region"); {
	case slices.Contains([]string{"InternalError", "SlowDown", "RequestTimeout", "Throttling", "IncompleteBody", "ConditionalRequestConflict"}, refusal.ErrorCode()):
		kind = source.ErrUnreachable
	case slices.Contains([]string{"ExpiredToken", "InvalidToken"}, refusal.ErrorCode()):
		kind = fs.ErrPermission
	case kind == nil && region != "" && (code == http.StatusMovedPermanently || code == http.StatusBadRequest):
		text += " (the bucket's region is " + region + ")"
	case errors.Is(kind, source.ErrChanged):
		text = kind.Error()
	}
	return remote.Worded(kind, text, err)
}

func (b *bucket) List(ctx context.Context, folder string) (files []remote.File, err error) {
	prefix := remote.Prefix(folder)
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{
		Bucket: b.name, Prefix: &prefix, Delimiter: new("/"),
		EncodingType: types.EncodingTypeUrl, // XML cannot hold every key, and one such would spoil the page
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, once)
		if err != nil {
			return nil, err
		}
		b.line.Beat()
		first := len(files)
		for _, object := range page.Contents {
			files = append(files, remote.File{Name: aws.ToString(object.Key), Size: aws.ToInt64(object.Size), ModTime: aws.ToTime(object.LastModified)})
		}
		for _, inner := range page.CommonPrefixes {
			files = append(files, remote.File{Name: aws.ToString(inner.Prefix), IsFolder: true})
		}
		if err := shortenKeys(files[first:], prefix, page.EncodingType); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// shortenKeys turns the keys of a page into names within their folder.
func shortenKeys(files []remote.File, prefix string, encoding types.EncodingType) (err error) {
	for i, file := range files {
		key := file.Name
		if encoding == types.EncodingTypeUrl {
			key, err = url.QueryUnescape(key)
			if err != nil {
				return err
			}
		}
		files[i].Name = remote.NameIn(prefix, key)
	}
	return nil
}

func (b *bucket) Stat(ctx context.Context, key string) (remote.File, error) {
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key}, once)
	if err != nil {
		return remote.File{}, err
	}
	return remote.File{Size: aws.ToInt64(head.ContentLength), ModTime: aws.ToTime(head.LastModified), Version: aws.ToString(head.ETag)}, nil
}

func (b *bucket) Read(ctx context.Context, key string, file remote.File, offset int64) (io.ReadCloser, error) {
	request := &s3.GetObjectInput{Bucket: b.name, Key: &key, IfMatch: version(file)}
	if offset > 0 {
		request.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	object, err := b.client.GetObject(ctx, request, once)
	if err != nil {
		return nil, err
	}
	return remote.Ranged(object.Body, file, offset, aws.ToString(object.ETag), object.ContentRange != nil)
}

func version(file remote.File) *string {
	if file.Version == "" {
		return nil
	}
	return &file.Version
}

func (b *bucket) Remove(ctx context.Context, key string) error {
	return b.RemoveVersion(ctx, key, remote.File{})
}

func (b *bucket) RemoveVersion(ctx context.Context, key string, file remote.File) error {
	return conditionally(version(file), func(condition *string) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key, IfMatch: condition}, once)
		return err
	})
}

// conditionally repeats a request without its condition for a store that does not know it.
// The condition has been checked a moment before, so only a race goes unguarded.
func conditionally(condition *string, request func(condition *string) error) error {
	err := request(condition)
	if condition != nil && status(err) == http.StatusNotImplemented {
		return request(nil)
	}
	return err
}
