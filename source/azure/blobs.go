package azure

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/flatfeed/flatfeed/source/internal/remote"
)

const copyPoll = 200 * time.Millisecond

type blobs struct {
	client *container.Client
	line   *remote.Line
}

func newBlobs(client *container.Client, line *remote.Line) remote.Bucket { return &blobs{client, line} }

// isFolder tells the blobs that stand for folders in an account with a hierarchical namespace.
func isFolder(metadata map[string]*string) bool {
	for key, text := range metadata {
		if strings.EqualFold(key, "hdi_isfolder") {
			return value(text) == "true"
		}
	}
	return false
}

func (b *blobs) List(ctx context.Context, folder string) (files []remote.File, err error) {
	prefix := remote.Prefix(folder)
	pages := b.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}})
	for pages.More() {
		page, err := pages.NextPage(once(ctx))
		if err != nil {
			return nil, err
		}
		b.line.Beat()
		for _, item := range value(page.Segment).BlobItems {
			if facts := value(item.Properties); !isFolder(item.Metadata) {
				files = append(files, remote.File{Name: strings.TrimPrefix(value(item.Name), prefix), Size: value(facts.ContentLength), ModTime: value(facts.LastModified)})
			}
		}
		for _, inner := range value(page.Segment).BlobPrefixes {
			files = append(files, remote.File{Name: remote.NameIn(prefix, value(inner.Name)), IsFolder: true})
		}
	}
	return files, nil
}

func (b *blobs) Stat(ctx context.Context, name string) (remote.File, error) {
	facts, err := b.client.NewBlobClient(name).GetProperties(once(ctx), nil)
	if err != nil {
		return remote.File{}, err
	}
	if isFolder(facts.Metadata) {
		return remote.File{}, fs.ErrNotExist
	}
	return remote.File{Size: value(facts.ContentLength), ModTime: value(facts.LastModified), Version: string(value(facts.ETag))}, nil
}

func unchanged(file remote.File) *blob.AccessConditions {
	return &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(file.Version))}}
}

func (b *blobs) Read(ctx context.Context, name string, file remote.File, offset int64) (io.ReadCloser, error) {
	got, err := b.client.NewBlobClient(name).DownloadStream(verbatim(ctx), &blob.DownloadStreamOptions{
		Range: blob.HTTPRange{Offset: offset}, AccessConditions: unchanged(file),
	})
	if err != nil {
		return nil, err
	}
	return remote.Ranged(got.Body, file, offset, string(value(got.ETag)), got.ContentRange != nil)
}

func (b *blobs) Write(ctx context.Context, name string, content *io.SectionReader) (err error) {
	client := b.client.NewBlockBlobClient(name)
	if content.Size() <= blockblob.MaxUploadBlobBytes {
		_, err = client.Upload(once(ctx), streaming.NopCloser(content), nil)
	} else {
		_, err = client.UploadStream(once(ctx), content, &blockblob.UploadStreamOptions{BlockSize: 8 << 20, Concurrency: 2})
	}
	return err
}

func (b *blobs) Copy(ctx context.Context, from, to string, file remote.File) error {
	target := b.client.NewBlobClient(to)
	begun, err := target.StartCopyFromURL(once(ctx), b.client.NewBlobClient(from).URL(), &blob.StartCopyFromURLOptions{
		SourceModifiedAccessConditions: &blob.SourceModifiedAccessConditions{SourceIfMatch: new(azcore.ETag(file.Version))},
		AccessConditions:               &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}},
	})
	if err != nil {
		return err
	}
	status := value(begun.CopyStatus)
	progress := ""
	for status == blob.CopyStatusTypePending {
		select {
		case <-time.After(copyPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
		facts, err := target.GetProperties(once(ctx), nil)
		if err != nil {
			return err
		}
		status = value(facts.CopyStatus)
		if value(facts.CopyProgress) != progress {
			progress = value(facts.CopyProgress)
			b.line.Beat()
		}
	}
	if status != blob.CopyStatusTypeSuccess {
		_ = b.Remove(ctx, to) // a copy that fails leaves an empty blob
		return fmt.Errorf("the copy ended as %q", status)
	}
	return nil
}

func (b *blobs) Remove(ctx context.Context, name string) error {
	_, err := b.client.NewBlobClient(name).Delete(once(ctx), nil)
	return err
}

func (b *blobs) RemoveVersion(ctx context.Context, name string, file remote.File) error {
	_, err := b.client.NewBlobClient(name).Delete(once(ctx), &blob.DeleteOptions{AccessConditions: unchanged(file)})
	return err
}
