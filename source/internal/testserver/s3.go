package testserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// Bucket is the name of the bucket, container or share that each store has.
const Bucket = "inbox"

// IsolateAWS gives the process static keys, those of FLATFEED_TEST_S3 if it is set, and
// keeps the AWS SDK from the user's settings and from any metadata service. TestMain calls it.
func IsolateAWS() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	id := User
	secret := Password
	if server, err := url.Parse(os.Getenv("FLATFEED_TEST_S3")); err == nil && server.User != nil {
		id = server.User.Username()
		secret, _ = server.User.Password()
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": secret, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
}

// S3 serves [Bucket] from memory to the key ID that [IsolateAWS] set, and returns its address.
// If first is given it sees each request first, and says whether it has answered it.
func S3(t testing.TB, first func(http.ResponseWriter, *http.Request) bool) string {
	backend := s3mem.New()
	if err := backend.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	store := gofakes3.New(backend).Server()
	id := os.Getenv("AWS_ACCESS_KEY_ID")
	return serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case first != nil && first(w, r):
		case !strings.Contains(r.Header.Get("Authorization"), "Credential="+id+"/"):
			Refuse(w, http.StatusForbidden, "InvalidAccessKeyId")
		default:
			store.ServeHTTP(w, r)
		}
	})
}

// Refuse answers with an error, in the form that S3 and Azure Storage share.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Ms-Error-Code", code)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Refused</Message></Error>", code)
}

func serveHTTP(t testing.TB, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.Listener.Addr().String()
}
