package remote_test

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/azure"
	"github.com/flatfeed/flatfeed/source/ftp"
	"github.com/flatfeed/flatfeed/source/gcs"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
	"github.com/flatfeed/flatfeed/source/s3"
	"github.com/flatfeed/flatfeed/source/sftp"
)

func TestMain(m *testing.M) {
	testserver.IsolateAWS()
	m.Run()
}

// A server is a running one, of any protocol.
type server struct {
	address, secret string
	connect         func(way) (source.Remote, error)
}

// A way is how a server is reached. Its zero fields are the server's own.
type way struct {
	address, folder, secret string
	retry                   source.Retry
}

func newFolder() string { return "t-" + rand.Text()[:10] }

func (s server) open(t testing.TB, w way) source.Remote {
	w.address, w.folder, w.secret = cmp.Or(w.address, s.address), cmp.Or(w.folder, newFolder()), cmp.Or(w.secret, s.secret)
	location, err := s.connect(w)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, location.Close()) })
	return location
}

var servers = map[string]func(testing.TB) server{
	"sftp": func(t testing.TB) server {
		s := new(testserver.SFTP).Start(t)
		return sftpServer(t, s.URL(), s.HostKey())
	},
	"ftp":    func(t testing.TB) server { return ftpServer(t, new(testserver.FTP).Start(t).URL(), "") },
	"oldftp": func(t testing.TB) server { return ftpServer(t, (&testserver.FTP{Old: true}).Start(t).URL(), "") },
	"ftps": func(t testing.TB) server {
		s := (&testserver.FTP{TLS: true, MLSD: true}).Start(t)
		return ftpServer(t, s.URL(), s.CAFile)
	},
	"s3":     func(t testing.TB) server { return s3Server(testserver.S3(t, nil)) },
	"azblob": func(t testing.TB) server { return azureFake(t, "azblob") },
	"azfile": func(t testing.TB) server { return azureFake(t, "azfile") },

	"OpenSSH": func(t testing.TB) server {
		known, err := os.ReadFile(testserver.Env(t, "FLATFEED_TEST_SFTP_KNOWN_HOSTS"))
		require.NoError(t, err)
		_, hostKey, _ := strings.Cut(string(known), " ")
		return sftpServer(t, testserver.Env(t, "FLATFEED_TEST_SFTP"), hostKey)
	},
	"vsftpd": func(t testing.TB) server { return ftpServer(t, testserver.Env(t, "FLATFEED_TEST_FTP"), "") },
	"vsftpd-TLS": func(t testing.TB) server {
		return ftpServer(t, testserver.Env(t, "FLATFEED_TEST_FTPS"), testserver.Env(t, "FLATFEED_TEST_FTPS_CA"))
	},
	"ProFTPD":         func(t testing.TB) server { return ftpServer(t, testserver.Env(t, "FLATFEED_TEST_PROFTPD"), "") },
	"Pure-FTPd":       func(t testing.TB) server { return ftpServer(t, testserver.Env(t, "FLATFEED_TEST_PUREFTPD"), "") },
	"fake-gcs-server": fakeGCS,
	"MinIO":           minio,
	"Azurite":         azurite,
}

// eachProxied leaves out FTPS, whose data connections a proxy cannot find.
func eachProxied(t *testing.T, test func(t *testing.T, s server)) {
	eachServer(t, test, "ftps", "vsftpd-TLS")
}

func eachServer(t *testing.T, test func(t *testing.T, s server), except ...string) {
	t.Parallel()
	for name, start := range servers {
		if slices.Contains(except, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func parse(t testing.TB, raw string) *url.URL {
	u, err := url.Parse(raw)
	require.NoError(t, err)
	return u
}

// urlServer is a server whose address and password are in its URL.
func urlServer(t testing.TB, raw string, open func(url string, retry source.Retry) (source.Remote, error)) server {
	u := parse(t, raw)
	password, _ := u.User.Password()
	return server{address: u.Host, secret: password, connect: func(w way) (source.Remote, error) {
		at := url.URL{Scheme: u.Scheme, User: url.UserPassword(u.User.Username(), w.secret), Host: w.address, Path: u.Path + "/" + w.folder}
		return open(at.String(), w.retry)
	}}
}

func sftpServer(t testing.TB, raw, hostKey string) server {
	return urlServer(t, raw, func(url string, retry source.Retry) (source.Remote, error) {
		return sftp.Open(url, sftp.Config{HostKey: hostKey, Retry: retry})
	})
}

func ftpServer(t testing.TB, raw, caFile string) server {
	return urlServer(t, raw, func(url string, retry source.Retry) (source.Remote, error) {
		return ftp.Open(url, ftp.Config{CAFile: caFile, Retry: retry})
	})
}

func s3Client(address, id, secret string) *awss3.Client {
	return awss3.New(awss3.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + address), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(id, secret, ""),
	})
}

func s3Server(address string) server {
	secret := os.Getenv("AWS_SECRET_ACCESS_KEY")
	return server{address: address, secret: secret, connect: func(w way) (source.Remote, error) {
		if w.secret != secret {
			return s3.New(s3Client(w.address, "stranger", w.secret), testserver.Bucket, w.folder, w.retry), nil
		}
		return s3.Open("s3://"+testserver.Bucket+"/"+w.folder, s3.Config{Endpoint: "http://" + w.address, Retry: w.retry})
	}}
}

func minio(t testing.TB) server {
	s := s3Server(parse(t, testserver.Env(t, "FLATFEED_TEST_S3")).Host)
	_, err := s3Client(s.address, os.Getenv("AWS_ACCESS_KEY_ID"), s.secret).CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: new(testserver.Bucket)})
	if err != nil {
		require.ErrorContains(t, err, "BucketAlready")
	}
	return s
}

// fakeGCS has no secret, since it takes any caller.
func fakeGCS(t testing.TB) server {
	return server{address: parse(t, testserver.Env(t, "FLATFEED_TEST_GCS")).Host, secret: testserver.Password, connect: func(w way) (source.Remote, error) {
		return gcs.Open("gs://"+testserver.Bucket+"/"+w.folder, gcs.Config{Endpoint: "http://" + w.address, Retry: w.retry})
	}}
}

func azureFake(t testing.TB, scheme string) server {
	return server{address: new(testserver.Azure).Start(t).Address, secret: testserver.Password, connect: func(w way) (source.Remote, error) {
		return azure.Open(scheme+"://"+testserver.Bucket+"/"+w.folder, azure.Config{
			ConnectionString: testserver.AzureConnectionString(w.address, w.secret), Retry: w.retry,
		})
	}}
}

func azurite(t testing.TB) server {
	text := testserver.Env(t, "FLATFEED_TEST_AZURE")
	client, err := container.NewClientFromConnectionString(text, testserver.Bucket, nil)
	require.NoError(t, err)
	if _, err := client.Create(t.Context(), nil); !bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
		require.NoError(t, err)
	}
	address, key := parse(t, client.URL()).Host, regexp.MustCompile(`AccountKey=([^;]+)`).FindStringSubmatch(text)[1]
	return server{address: address, secret: key, connect: func(w way) (source.Remote, error) {
		return azure.Open("azblob://"+testserver.Bucket+"/"+w.folder, azure.Config{
			ConnectionString: strings.NewReplacer(address, w.address, key, w.secret).Replace(text), Retry: w.retry,
		})
	}}
}

// wrongSecret is well-formed for every protocol.
var wrongSecret = base64.StdEncoding.EncodeToString([]byte("not the right one!"))

// quick retries without delay. Its time-out is for tests in which nothing stalls.
var quick = source.Retry{Timeout: time.Minute, Attempts: 3, Backoff: time.Millisecond}

func section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func put(t testing.TB, location source.Location, name, content string) {
	t.Helper()
	require.NoError(t, location.Put(t.Context(), name, section(content)))
}

func read(t testing.TB, location source.Location, name string) (string, error) {
	reader, err := location.Open(t.Context(), name)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	return string(content), err
}

func holds(t testing.TB, location source.Location, name, want string) {
	t.Helper()
	got, err := read(t, location, name)
	require.NoError(t, err)
	require.True(t, got == want, "%s has %d bytes that are not the %d expected", name, len(got), len(want))
}

func names(t testing.TB, location source.Location, folder string) (names []string) {
	t.Helper()
	files, err := location.List(t.Context(), folder)
	require.NoError(t, err)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}
