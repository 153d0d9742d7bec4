package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/source"
)

// Transport returns an HTTP transport that gives a file's bytes as they are stored. Secure may be nil.
// It has no time-outs, since a [Line] has.
func Transport(secure *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		TLSClientConfig:    secure,
		ForceAttemptHTTP2:  true,
		DisableCompression: true,
		IdleConnTimeout:    maxIdleTime,
		// A connection outlives the request that began it, so its handshake needs an end of its own.
		TLSHandshakeTimeout: time.Minute,
	}
}

// AskFrom makes a request for a file start at an offset.
func AskFrom(request *http.Request, offset int64) {
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
}

// Body is [Ranged] for the answer to a request that went through [AskFrom].
func Body(response *http.Response, file File, offset int64, version string) (io.ReadCloser, error) {
	partial := response.StatusCode == http.StatusPartialContent
	if partial && !strings.HasPrefix(response.Header.Get("Content-Range"), "bytes "+strconv.FormatInt(offset, 10)+"-") {
		_ = response.Body.Close()
		return nil, As(nil, errors.New("the server sent another part of the file than was asked for"))
	}
	return Ranged(answerBody{response.Body}, file, offset, version, partial)
}

// An answerBody takes any failure for a lost connection, since HTTP/2 has errors of its own for one.
type answerBody struct{ io.ReadCloser }

func (b answerBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		err = As(source.ErrUnreachable, err)
	}
	return n, err
}
