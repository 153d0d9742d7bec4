package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// A site is a [remote.Conn] that any number of calls may share.
type site struct {
	// origin has all of a file's URL but its path.
	origin  url.URL
	headers http.Header
	client  *http.Client
}

// send makes a request, whatever its answer's status may be.
func (s *site) send(ctx context.Context, method, path string, offset int64) (*http.Response, error) {
	address := s.origin
	address.Path = path
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = s.headers.Clone()
	request.Header.Set("Accept-Encoding", "identity")
	remote.AskFrom(request, offset)
	return s.client.Do(request)
}

// refusal returns the error of an answer that does not have the file. It repeats none of the server's words.
func refusal(response *http.Response) error {
	status := response.StatusCode
	if status == http.StatusOK || status == http.StatusPartialContent {
		return nil
	}
	return remote.As(remote.StatusKind(status), fmt.Errorf("%d %s", status, http.StatusText(status)))
}

// mayOnlyRefuseHEAD reports whether a status may be for the method and not for the file, as with a URL that was signed for GET.
func mayOnlyRefuseHEAD(status int) bool {
	switch status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return false
}

func (s *site) Stat(ctx context.Context, path string) (remote.File, error) {
	response, err := s.send(ctx, http.MethodHead, path, 0)
	if err == nil && mayOnlyRefuseHEAD(response.StatusCode) {
		_ = response.Body.Close()
		response, err = s.send(ctx, http.MethodGet, path, 0)
	}
	if err != nil {
		return remote.File{}, err
	}
	defer response.Body.Close()
	return describe(response), refusal(response)
}

func describe(response *http.Response) remote.File {
	file := remote.File{Size: source.UnknownSize, Version: response.Header.Get("ETag")}
	// A program that makes the file for each request says so, and gives the present as its time.
	if file.Version != "" || !strings.Contains(response.Header.Get("Cache-Control"), "no-") {
		file.ModTime, _ = http.ParseTime(response.Header.Get("Last-Modified")) // one that cannot be read is none
	}
	// The size of such a file need not hold for the next request, and a program that answers HEAD often says 0.
	if response.ContentLength > 0 && (file.Version != "" || !file.ModTime.IsZero()) {
		file.Size = response.ContentLength
	}
	return file
}

// canResume reports whether a later answer can be known to have the same bytes. A weak ETag promises only the same meaning.
func canResume(file remote.File) bool {
	return !file.ModTime.IsZero() || (file.Version != "" && !strings.HasPrefix(file.Version, "W/"))
}

func (s *site) Read(ctx context.Context, path string, file remote.File, offset int64) (io.ReadCloser, error) {
	if offset > 0 && !canResume(file) {
		cut := fmt.Errorf("the download was cut at byte %d, and cannot resume since the server gives no ETag or Last-Modified", offset)
		return nil, remote.Final(cut)
	}
	response, err := s.send(ctx, http.MethodGet, path, offset)
	if err != nil {
		return nil, err
	}
	sent := describe(response)
	err = refusal(response)
	if err == nil && !sent.ModTime.IsZero() && !file.ModTime.IsZero() && !sent.ModTime.Equal(file.ModTime) {
		err = source.ErrChanged
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	if file.Version == "" {
		sent.Version = "" // there is nothing to hold it against
	}
	return remote.Body(response, file, offset, sent.Version)
}

var errOnlyByName = remote.As(errors.ErrUnsupported, errors.New("a web server's files can only be asked for by name"))

func (s *site) List(context.Context, string) ([]remote.File, error) { return nil, errOnlyByName }

func (s *site) Write(context.Context, string, *io.SectionReader) error { return errors.ErrUnsupported }

func (s *site) Remove(context.Context, string) error { return errors.ErrUnsupported }
