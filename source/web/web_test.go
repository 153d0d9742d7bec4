package web_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/web"
)

const content = "id\n1\n2\n3\n"

var noon = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, url string, config web.Config) source.Remote {
	config.Retry.Backoff = 1
	location, err := web.Open(url, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = location.Close() })
	return location
}

func read(t *testing.T, location source.Location, name string) (string, error) {
	reader, err := location.Open(t.Context(), name)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	got, err := io.ReadAll(reader)
	return string(got), err
}

func static(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", noon, strings.NewReader(content))
}

func TestFilesByName(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user+":"+password != "me:p@ss" || r.Header.Get("X-Key") != "abc":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/in é/a #1?.csv" || r.URL.RawQuery != "sig=1":
			http.NotFound(w, r)
		default:
			w.Header().Set("ETag", `"v1"`)
			static(w, r)
		}
	})
	url = strings.Replace(url, "://", "://me:p%40ss@", 1) + "/in%20é?sig=1"
	location := open(t, url, web.Config{Headers: map[string]string{"x-key": "abc"}})
	info, err := location.Stat(t.Context(), "a #1?.csv")
	require.NoError(t, err)
	assert.Equal(t, source.FileInfo{Name: "a #1?.csv", Size: int64(len(content)), ModTime: noon, Version: `"v1"`}, info)
	got, err := read(t, location, info.Name)
	require.NoError(t, err)
	assert.Equal(t, content, got)

	_, err = location.Stat(t.Context(), "b.csv")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = location.Stat(t.Context(), "../b.csv")
	assert.ErrorIs(t, err, fs.ErrInvalid)
	_, err = open(t, url, web.Config{}).Stat(t.Context(), info.Name)
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.NotRegexp(t, "p@ss|p%40ss|sig=", err.Error())

	_, listErr := location.List(t.Context(), ".")
	for _, err := range []error{listErr, location.Remove(t.Context(), "a"), location.Rename(t.Context(), "a", "b"), location.Put(t.Context(), "a", nil)} {
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
}

func TestAFileMadeForEachRequest(t *testing.T) {
	var seconds atomic.Int64
	location := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Last-Modified", time.Unix(seconds.Add(1), 0).UTC().Format(http.TimeFormat))
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, content)
	}), web.Config{})
	info, err := location.Stat(t.Context(), "a.csv")
	require.NoError(t, err)
	assert.Equal(t, source.FileInfo{Name: "a.csv", Size: source.UnknownSize}, info)
	got, err := read(t, location, "a.csv")
	require.NoError(t, err)
	assert.Equal(t, content, got)
}

func TestACutDownloadResumesOrFails(t *testing.T) {
	for name, c := range map[string]struct {
		etags []string // before the cut, and after it
		rest  http.HandlerFunc
		want  error
	}{
		"with ranges": {etags: []string{`"a"`, `"a"`}, rest: func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}},
		"without ranges":   {etags: []string{`"a"`, `"a"`}},
		"a new version":    {etags: []string{`"a"`, `"b"`}, want: source.ErrChanged},
		"no known version": {etags: []string{"", ""}, want: source.ErrUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			var cuts atomic.Int64
			got, err := read(t, open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("ETag", c.etags[cuts.Load()])
				switch {
				case r.Method == http.MethodHead:
				case cuts.CompareAndSwap(0, 1):
					_, _ = io.WriteString(w, content[:5])
					w.(http.Flusher).Flush()
					panic(http.ErrAbortHandler)
				case c.rest != nil:
					c.rest(w, r)
				default:
					_, _ = io.WriteString(w, content)
				}
			}), web.Config{}), "a.csv")
			assert.ErrorIs(t, err, c.want)
			assert.Equal(t, c.want == nil, got == content)
		})
	}
}

func TestSecretsStayWithTheirHost(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.Header, r.URL), "secret")
		static(w, r)
	})
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "secret", r.Header.Get("X-Key"))
		http.Redirect(w, r, map[string]string{"/a.csv": "/moved", "/moved": other}[r.URL.Path], http.StatusFound)
	})
	got, err := read(t, open(t, own+"?sig=secret", web.Config{Headers: map[string]string{"X-Key": "secret", "Authorization": "secret"}}), "a.csv")
	require.NoError(t, err)
	assert.Equal(t, content, got)
}

func TestTLS(t *testing.T) {
	plain := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect left TLS") })
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away.csv" {
			http.Redirect(w, r, plain, http.StatusFound)
			return
		}
		static(w, r)
	}))
	defer server.Close()
	_, err := read(t, open(t, server.URL, web.Config{}), "a.csv")
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorContains(t, err, "give that as ca_file")

	caFile := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	location := open(t, server.URL, web.Config{CAFile: caFile})
	_, err = read(t, location, "a.csv")
	assert.NoError(t, err)
	_, err = read(t, location, "away.csv")
	assert.ErrorContains(t, err, "not encrypted")
}

func TestOpenChecksItsArguments(t *testing.T) {
	_, err := web.Open("https://files.example.com", web.Config{Headers: map[string]string{"X-Key": "secret\r\nX-Other: 1"}})
	require.ErrorContains(t, err, "line break")
	assert.NotContains(t, err.Error(), "secret")
	_, err = web.Open("https://me:12?secret@files.example.com", web.Config{})
	require.ErrorContains(t, err, "%3F")
	assert.NotContains(t, err.Error(), "secret")
}
