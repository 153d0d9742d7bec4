package azure_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/azure"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
)

func ownClient(t *testing.T, fake *testserver.Azure) (*container.Client, source.Remote) {
	client, err := container.NewClientFromConnectionString(testserver.AzureConnectionString(fake.Start(t).Address, testserver.Password), testserver.Bucket, nil)
	require.NoError(t, err)
	return client, azure.NewBlob(client, "/in/", source.Retry{})
}

func TestPendingCopy(t *testing.T) {
	for status, left := range map[string]string{"success": "b.csv", "failed": "a.csv"} {
		_, location := ownClient(t, &testserver.Azure{CopyStatus: status})
		require.NoError(t, location.Put(t.Context(), "a.csv", io.NewSectionReader(strings.NewReader("a"), 0, 1)))
		assert.Equal(t, status == "success", location.Rename(t.Context(), "a.csv", "b.csv") == nil)
		files, err := location.List(t.Context(), ".")
		require.NoError(t, err)
		require.Len(t, files, 1)
		assert.Equal(t, left, files[0].Name)
	}
}

func TestContentEncodingIsLeftAlone(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, "id\n1\n")
	require.NoError(t, packer.Close())
	client, location := ownClient(t, new(testserver.Azure))
	assert.Equal(t, "azblob://inbox/in", location.String())
	_, err := client.NewBlockBlobClient("in/a.csv.gz").Upload(t.Context(), streaming.NopCloser(bytes.NewReader(packed.Bytes())),
		&blockblob.UploadOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: new("gzip")}})
	require.NoError(t, err)
	reader, err := location.Open(t.Context(), "a.csv.gz")
	require.NoError(t, err)
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, packed.Bytes(), got)
}

func TestNoSuchContainer(t *testing.T) {
	config := azure.Config{ConnectionString: testserver.AzureConnectionString(new(testserver.Azure).Start(t).Address, testserver.Password)}
	for url, want := range map[string]string{"azblob://other": "ContainerNotFound", "azfile://other": "ShareNotFound"} {
		location, err := azure.Open(url, config)
		require.NoError(t, err)
		_, err = location.List(t.Context(), ".")
		assert.ErrorIs(t, err, fs.ErrNotExist)
		assert.ErrorContains(t, err, want)
	}
}

// Nothing here is used once it is opened, so no token is ever asked for.
func TestOpenChecksItsArguments(t *testing.T) {
	for _, url := range []string{"azblob://inbox/in", "azfile://inbox/in"} {
		for config, want := range map[azure.Config]string{
			{}: "needs connection_string or account",
			{ConnectionString: "secret", Account: "acme"}:                      "not both",
			{Account: "acme.example/secret"}:                                   "account must be",
			{ConnectionString: "secret"}:                                       "cannot be read",
			{ConnectionString: "AccountName=acme;AccountKey=secret!"}:          "cannot be read",
			{ConnectionString: "AccountName=a b;SharedAccessSignature=secret"}: "cannot be read",
		} {
			_, err := azure.Open(url, config)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "secret")
		}
		location, err := azure.Open(url, azure.Config{Account: "acme"})
		require.NoError(t, err)
		assert.Equal(t, url, location.String())
	}
}

func TestABlobWithASnapshotLeavesNoCopy(t *testing.T) {
	_, location := ownClient(t, &testserver.Azure{WithSnapshot: "a.csv"})
	require.NoError(t, location.Put(t.Context(), "a.csv", io.NewSectionReader(strings.NewReader("a"), 0, 1)))
	assert.ErrorContains(t, location.Rename(t.Context(), "a.csv", "a.csv.ok"), "snapshots")
	files, err := location.List(t.Context(), ".")
	require.NoError(t, err)
	require.Len(t, files, 1)
	assert.Equal(t, "a.csv", files[0].Name)
}
