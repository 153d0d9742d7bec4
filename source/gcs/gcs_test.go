package gcs_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/gcs"
)

// These tests are of what fake-gcs-server does not do. Package remote runs the whole suite against that.

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, config gcs.Config) source.Remote {
	location, err := gcs.Open("gs://inbox/in", config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = location.Close() })
	return location
}

func TestCredentialsFile(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "right":
			_, _ = fmt.Fprint(w, `{"access_token":"granted","expires_in":3600}`)
		case r.URL.Path == "/token":
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		case r.Header.Get("Authorization") != "Bearer granted":
			http.Error(w, `{"error":{"message":"Anonymous caller"}}`, http.StatusUnauthorized)
		case r.FormValue("pageToken") == "":
			_, _ = fmt.Fprint(w, `{"items":[{"name":"in/"},{"name":"in/a.csv","size":"3","generation":"7"}],"nextPageToken":"2"}`)
		default:
			_, _ = fmt.Fprint(w, `{"items":[{"name":"in/b.csv","size":"0","generation":"8"}],"prefixes":["in/done/"]}`)
		}
	})
	list := func(refreshToken string) ([]source.FileInfo, error) {
		text, err := json.Marshal(map[string]string{"type": "authorized_user", "refresh_token": refreshToken, "token_uri": url + "/token"})
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "credentials.json")
		require.NoError(t, os.WriteFile(path, text, 0o600))
		return open(t, gcs.Config{Endpoint: url + "/storage/v1/", CredentialsFile: path}).List(t.Context(), ".")
	}
	files, err := list("right")
	require.NoError(t, err)
	assert.Equal(t, []source.FileInfo{{Name: "a.csv", Size: 3, Version: "7"}, {Name: "b.csv", Version: "8"}}, files)

	_, err = list("secret")
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.NotContains(t, err.Error(), "secret")

	_, err = open(t, gcs.Config{Endpoint: url}).List(t.Context(), ".")
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "Anonymous caller")
}

func TestALongCopyIsContinued(t *testing.T) {
	var changes []string
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			changes = append(changes, r.Method+" "+r.URL.RawQuery)
		}
		switch {
		case r.Method == http.MethodPost:
			_, _ = fmt.Fprintf(w, `{"done":%t,"rewriteToken":"next"}`, r.FormValue("rewriteToken") != "")
		case strings.HasSuffix(r.URL.Path, "/o/in/a.csv"):
			_, _ = fmt.Fprint(w, `{"size":"3","generation":"7"}`)
		default:
			http.NotFound(w, r)
		}
	})
	require.NoError(t, open(t, gcs.Config{Endpoint: url}).Rename(t.Context(), "a.csv", "b.csv"))
	assert.Equal(t, []string{
		"POST ifGenerationMatch=0&ifSourceGenerationMatch=7",
		"POST ifGenerationMatch=0&ifSourceGenerationMatch=7&rewriteToken=next",
		"DELETE ifGenerationMatch=7",
	}, changes)
}

func TestOpenChecksItsArguments(t *testing.T) {
	for want, config := range map[string]gcs.Config{
		"endpoint must be": {Endpoint: "127.0.0.1:4443"},
		"not its content":  {CredentialsFile: `{"private_key":"secret"}`},
		"JSON form":        {CredentialsFile: "gcs.go"},
	} {
		_, err := gcs.Open("gs://inbox", config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
