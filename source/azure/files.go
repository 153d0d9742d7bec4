package azure

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azfile/directory"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azfile/file"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azfile/fileerror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azfile/share"

	"github.com/flatfeed/flatfeed/source/internal/remote"
)

type files struct {
	client *share.Client
	line   *remote.Line
}

func newFiles(client *share.Client, line *remote.Line) remote.Tree { return &files{client, line} }

// folder goes a part at a time, since the SDK escapes the slashes of a whole path.
func (f *files) folder(name string) *directory.Client {
	client := f.client.NewRootDirectoryClient()
	for part := range strings.SplitSeq(remote.Key(name), "/") {
		if part != "" {
			client = client.NewSubdirectoryClient(part)
		}
	}
	return client
}

func (f *files) file(name string) *file.Client {
	return f.folder(path.Dir(name)).NewFileClient(path.Base(name))
}

func (f *files) List(ctx context.Context, folder string) (found []remote.File, err error) {
	pages := f.folder(folder).NewListFilesAndDirectoriesPager(&directory.ListFilesAndDirectoriesOptions{
		Include: directory.ListFilesInclude{Timestamps: true}, IncludeExtendedInfo: new(true),
	})
	for pages.More() {
		page, err := pages.NextPage(once(ctx))
		if err != nil {
			return nil, err
		}
		f.line.Beat()
		for _, item := range value(page.Segment).Files {
			facts := value(item.Properties)
			found = append(found, remote.File{Name: value(item.Name), Size: value(facts.ContentLength), ModTime: value(facts.LastModified)})
		}
		for _, inner := range value(page.Segment).Directories {
			found = append(found, remote.File{Name: value(inner.Name), IsFolder: true})
		}
	}
	return found, nil
}

func (f *files) Stat(ctx context.Context, name string) (remote.File, error) {
	facts, err := f.file(name).GetProperties(once(ctx), nil)
	if fileerror.HasCode(err, fileerror.ResourceTypeMismatch) {
		err = fs.ErrNotExist
	}
	return remote.File{Size: value(facts.ContentLength), ModTime: value(facts.LastModified), Version: string(value(facts.ETag))}, err
}

func (f *files) Read(ctx context.Context, name string, info remote.File, offset int64) (io.ReadCloser, error) {
	got, err := f.file(name).DownloadStream(verbatim(ctx), &file.DownloadStreamOptions{Range: file.HTTPRange{Offset: offset}})
	if err != nil {
		return nil, err
	}
	return remote.Ranged(got.Body, info, offset, string(value(got.ETag)), got.ContentRange != nil)
}

func (f *files) Write(ctx context.Context, name string, content *io.SectionReader) error {
	client := f.file(name)
	_, err := client.Create(once(ctx), content.Size(), nil)
	for offset := int64(0); offset < content.Size() && err == nil; offset += file.MaxUpdateRangeBytes {
		part := io.NewSectionReader(content, offset, min(file.MaxUpdateRangeBytes, content.Size()-offset))
		_, err = client.UploadRange(once(ctx), offset, streaming.NopCloser(part), nil)
	}
	return err
}

func (f *files) Remove(ctx context.Context, name string) error {
	_, err := f.file(name).Delete(once(ctx), nil)
	return err
}

func (f *files) MakeFolder(ctx context.Context, name string) error {
	_, err := f.folder(name).Create(once(ctx), nil)
	if fileerror.HasCode(err, fileerror.ResourceAlreadyExists) {
		return nil
	}
	return err
}

func (f *files) Move(ctx context.Context, from, to string, replace bool) error {
	if strings.Contains(to, "?") { // the SDK would take the rest for a query
		return fmt.Errorf("%w: a name in Azure Files cannot hold a question mark", fs.ErrInvalid)
	}
	// The SDK trims spaces from the new name, and then slashes.
	_, err := f.file(from).Rename(once(ctx), "/"+to+"/", &file.RenameOptions{ReplaceIfExists: &replace})
	return err
}
