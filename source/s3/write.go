package s3

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// partSize is the most that one request writes or copies. S3 takes 5 GB, but says nothing
// while it copies, and a part must be done well within the time-out.
const partSize = 256 << 20

func (b *bucket) Write(ctx context.Context, key string, content *io.SectionReader) error {
	if content.Size() <= b.partSize {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: content, ContentLength: new(content.Size())}, once)
		return err
	}
	upload := &s3.CreateMultipartUploadInput{Bucket: b.name, Key: &key}
	return b.inParts(ctx, upload, content.Size(), nil, func(id *string, number int32, offset, size int64) (*string, error) {
		part, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: b.name, Key: &key, UploadId: id, PartNumber: &number,
			Body: io.NewSectionReader(content, offset, size), ContentLength: &size,
		}, once, noChecksum)
		if err != nil {
			return nil, err
		}
		return part.ETag, nil
	})
}

// noChecksum is for parts: one that has a checksum is refused unless the whole upload declared it.
func noChecksum(o *s3.Options) {
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
}

func (b *bucket) Copy(ctx context.Context, from, to string, file remote.File) error {
	// Stores differ on whether + is a space here, so neither is left as it is.
	origin := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(*b.name + "/" + from))
	if file.Size <= b.partSize {
		return conditionally(new("*"), func(free *string) error {
			_, err := b.client.CopyObject(ctx, &s3.CopyObjectInput{
				Bucket: b.name, Key: &to, CopySource: &origin, CopySourceIfMatch: version(file), IfNoneMatch: free,
			}, once)
			return err
		})
	}
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &from}, once)
	if err != nil {
		return err
	}
	upload := &s3.CreateMultipartUploadInput{
		Bucket: b.name, Key: &to, ContentType: head.ContentType, ContentEncoding: head.ContentEncoding, Metadata: head.Metadata,
	}
	return b.inParts(ctx, upload, file.Size, new("*"), func(id *string, number int32, offset, size int64) (*string, error) {
		part, err := b.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: b.name, Key: &to, UploadId: id, PartNumber: &number, CopySource: &origin, CopySourceIfMatch: version(file),
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)),
		}, once)
		if err != nil || part.CopyPartResult == nil {
			return nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		return part.CopyPartResult.ETag, nil
	})
}

// inParts makes an object of parts, each of which send stores and gives the ETag of.
func (b *bucket) inParts(ctx context.Context, upload *s3.CreateMultipartUploadInput, size int64, free *string,
	send func(id *string, number int32, offset, size int64) (*string, error),
) (err error) {
	begun, err := b.client.CreateMultipartUpload(ctx, upload, once)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil { // parts that are left behind are unseen, and charged for
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), remote.TidyTime)
			defer cancel()
			_, _ = b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.name, Key: upload.Key, UploadId: begun.UploadId}, once)
		}
	}()
	var parts []types.CompletedPart
	for offset := int64(0); offset < size; offset += b.partSize {
		number := int32(len(parts) + 1)
		etag, err := send(begun.UploadId, number, offset, min(b.partSize, size-offset))
		if err != nil {
			return err
		}
		b.line.Beat()
		parts = append(parts, types.CompletedPart{ETag: etag, PartNumber: &number})
	}
	return conditionally(free, func(free *string) error {
		_, err := b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: b.name, Key: upload.Key, UploadId: begun.UploadId, IfNoneMatch: free,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}, once)
		return err
	})
}
