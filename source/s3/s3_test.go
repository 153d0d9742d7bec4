package s3

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
)

func TestMain(m *testing.M) {
	testserver.IsolateAWS()
	m.Run()
}

const role = "arn:aws:iam::123456789012:role/loader"

func open(t *testing.T, address string, config Config) source.Remote {
	config.Endpoint, config.Retry.Backoff = "http://"+address, 1
	location, err := Open("s3://"+testserver.Bucket, config)
	require.NoError(t, err)
	return location
}

func section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func TestRoleIsAssumed(t *testing.T) {
	var assumed, used atomic.Int64
	address := testserver.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Method != http.MethodPost:
			assert.Contains(t, r.Header.Get("Authorization"), "Credential=ROLE/")
			assert.Equal(t, "token", r.Header.Get("X-Amz-Security-Token"))
			used.Add(1)
			_, _ = fmt.Fprint(w, "<ListBucketResult/>")
		case r.FormValue("RoleArn") == role && r.FormValue("ExternalId") == "agreed":
			assumed.Add(1)
			_, _ = fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
		default:
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprintf(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not %s</Message></Error></ErrorResponse>", r.FormValue("ExternalId"))
		}
		return true
	})
	location := open(t, address, Config{RoleARN: role, ExternalID: "agreed"})
	assert.Zero(t, assumed.Load())
	for range 2 {
		_, err := location.List(t.Context(), ".")
		require.NoError(t, err)
	}
	_, err := open(t, address, Config{RoleARN: role, ExternalID: "guessed"}).List(t.Context(), ".")
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "role_arn: 403 AccessDenied")
	assert.NotContains(t, err.Error(), "guessed")
	assert.Equal(t, []int64{1, 2}, []int64{assumed.Load(), used.Load()})
}

func TestNoCredentials(t *testing.T) {
	address := testserver.S3(t, nil)
	t.Setenv("AWS_ACCESS_KEY_ID", "") // and the metadata service stays switched off
	_, err := open(t, address, Config{}).List(t.Context(), ".")
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "no AWS credentials")
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, text string
		kind       error
		requests   int64
	}{
		{503, "SlowDown", "not reachable", source.ErrUnreachable, 4},
		{400, "RequestTimeout", "not reachable", source.ErrUnreachable, 4},
		{400, "ExpiredToken", "not allowed", fs.ErrPermission, 1},
		{404, "NoSuchBucket", "not there", fs.ErrNotExist, 1},
		{301, "PermanentRedirect", "region is eu-west-3", nil, 1},
	} {
		var requests atomic.Int64
		_, err := open(t, testserver.S3(t, func(w http.ResponseWriter, _ *http.Request) bool {
			requests.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			testserver.Refuse(w, c.status, c.code)
			return true
		}), Config{}).List(t.Context(), ".")
		if assert.ErrorContains(t, err, c.text); c.kind != nil {
			assert.ErrorIs(t, err, c.kind)
		}
		assert.Equal(t, c.requests, requests.Load(), c.code)
	}
}

func TestStoreWithoutConditions(t *testing.T) {
	var refused atomic.Int64
	location := open(t, testserver.S3(t, func(w http.ResponseWriter, r *http.Request) bool {
		conditional := r.Header.Get("If-None-Match") != "" || r.Method == http.MethodDelete && r.Header.Get("If-Match") != ""
		if conditional {
			refused.Add(1)
			testserver.Refuse(w, http.StatusNotImplemented, "NotImplemented")
		}
		return conditional
	}), Config{})
	require.NoError(t, location.Put(t.Context(), "a.csv", section("a")))
	require.NoError(t, location.Rename(t.Context(), "a.csv", "b.csv"))
	assert.EqualValues(t, 2, refused.Load())
	files, err := location.List(t.Context(), ".")
	require.NoError(t, err)
	require.Len(t, files, 1)
	assert.Equal(t, "b.csv", files[0].Name)
}

func TestPartsUnderARoleWithMinIO(t *testing.T) {
	server, err := url.Parse(testserver.Env(t, "FLATFEED_TEST_S3"))
	require.NoError(t, err)
	ctx, name := t.Context(), strings.ToLower(rand.Text())
	client, err := Config{Endpoint: "http://" + server.Host, RoleARN: role, ExternalID: "agreed"}.client(ctx)
	require.NoError(t, err)
	credentials, err := client.Options().Credentials.Retrieve(ctx)
	require.NoError(t, err)
	assert.NotEmpty(t, credentials.SessionToken)
	_, err = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	require.NoError(t, err)
	location := remote.New(remote.Driver{Explain: explain, Dial: func(_ context.Context, line *remote.Line) (remote.Conn, error) {
		return &bucket{client, &name, line, 5 << 20}, nil
	}})

	content := make([]byte, 11<<20)
	_, _ = rand.Read(content)
	require.NoError(t, location.Put(ctx, "a+ é.csv", section(string(content))))
	require.NoError(t, location.Rename(ctx, "a+ é.csv", "b.csv"))
	head, err := client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &name, Key: new("b.csv")})
	require.NoError(t, err)
	assert.Contains(t, *head.ETag, "-3", "it has three parts")
	reader, err := location.Open(ctx, "b.csv")
	require.NoError(t, err)
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.True(t, string(got) == string(content))
}

func TestOpenChecksItsArguments(t *testing.T) {
	for want, config := range map[string]Config{"endpoint must": {Endpoint: "minio:9000"}, "role_arn must": {RoleARN: "loader"}, "needs role_arn": {ExternalID: "x"}} {
		_, err := Open("s3://bucket", config)
		assert.ErrorContains(t, err, want)
	}
	_, err := Open("s3://key:secret@bucket", Config{})
	assert.EqualError(t, err, "an s3:// URL takes no user, password or port")
}

func TestAcceptEncodingIsNotSigned(t *testing.T) {
	location := open(t, testserver.S3(t, func(_ http.ResponseWriter, r *http.Request) bool {
		assert.Equal(t, "identity", r.Header.Get("Accept-Encoding"))
		assert.NotContains(t, r.Header.Get("Authorization"), "accept-encoding")
		return false
	}), Config{})
	require.NoError(t, location.Put(t.Context(), "a.csv", section("a")))
	require.NoError(t, location.Rename(t.Context(), "a.csv", "b.csv"))
	reader, err := location.Open(t.Context(), "b.csv")
	require.NoError(t, err)
	assert.NoError(t, reader.Close())
}
