package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// copyBody writes the request's body to dst. It refuses one past the limit, by its declared length if it has one.
func copyBody(dst io.Writer, w http.ResponseWriter, r *http.Request, limit int64) error {
	if coding := r.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return refuse(http.StatusUnsupportedMediaType, "send the body with no Content-Encoding")
	}
	if r.ContentLength > limit {
		return tooLarge(limit)
	}
	// Most bodies are small, and a larger buffer would be most of what their request allocates.
	_, err := io.CopyBuffer(dst, bodyReader{http.MaxBytesReader(w, r.Body, limit)}, make([]byte, 8<<10))
	return err
}

// readBody returns a body that is small enough to hold in memory.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	var body bytes.Buffer
	err := copyBody(&body, w, r, maxDefinition)
	return body.Bytes(), err
}

// A bodyReader turns the errors of reading a body into problems, which tells them from those of storing it.
type bodyReader struct{ body io.Reader }

func (b bodyReader) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	if past, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return n, tooLarge(past.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, refuse(http.StatusRequestTimeout, "the body took too long to arrive")
	}
	return n, refuse(http.StatusBadRequest, "the body was cut short")
}

func tooLarge(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the body is past the limit of %s: send less at a time", humanize.IBytes(uint64(limit)))
}

// query parses the query. It refuses a parameter that the route does not know: a misspelt dry_run must not make a real run.
func query(r *http.Request, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	for name := range values {
		if len(known) == 0 {
			return nil, refuse(http.StatusBadRequest, "this request takes no parameters, and has %q", name)
		}
		if !slices.Contains(known, name) {
			return nil, refuse(http.StatusBadRequest, "%q is no parameter of this request: it takes %s", name, strings.Join(known, ", "))
		}
	}
	return values, nil
}

// A page is the part of a list that comes after a cursor.
type page struct {
	cursorName, cursor string
	limit              int
}

func pageOf(r *http.Request, cursorName string) (page, error) {
	values, err := query(r, "limit", cursorName)
	p := page{cursorName, values.Get(cursorName), defaultPage}
	if err != nil || !values.Has("limit") {
		return p, err
	}
	p.limit, err = strconv.Atoi(values.Get("limit"))
	if err != nil || p.limit < 1 || p.limit > maxPage {
		return p, refuse(http.StatusBadRequest, "limit must be a number from 1 to %d", maxPage)
	}
	return p, nil
}

// paginate shortens a list to the page, and links to the next page if there is more.
func paginate[T any](w http.ResponseWriter, p page, list []T, cursorOf func(T) string) []T {
	if len(list) <= p.limit {
		return list
	}
	next := url.Values{p.cursorName: {cursorOf(list[p.limit-1])}, "limit": {strconv.Itoa(p.limit)}}
	w.Header().Set("Link", "<?"+next.Encode()+`>; rel="next"`)
	return list[:p.limit]
}

// paginateNames is [paginate] for a whole sorted list of names.
func paginateNames(w http.ResponseWriter, p page, names []string) []string {
	first, found := slices.BinarySearch(names, p.cursor)
	if found {
		first++
	}
	return paginate(w, p, names[first:], func(name string) string { return name })
}
