package testserver

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// azurePage is less than the service's 5,000, as its reference allows any page to be.
const azurePage = 400

// Azure is a fake of the parts of Azure Blob Storage and Azure Files that a location uses, written from their
// REST reference. It has a container and a share named [Bucket], and takes the signature [Password].
type Azure struct {
	// CopyStatus, if set before Start, leaves each copy of a blob pending until it is asked about, and then ends it so.
	CopyStatus string
	// WithSnapshot is the name of a blob that has a snapshot.
	WithSnapshot string
	Address      string

	mu      sync.Mutex
	objects map[string]azureObject // by path: /blob/inbox/NAME or /file/inbox/NAME
	writes  int
}

type azureObject struct {
	content  []byte // never changed in place, so that it can be sent without the lock
	modTime  time.Time
	etag     string
	encoding string
	folder   bool
}

// Start serves until the test ends.
func (a *Azure) Start(t testing.TB) *Azure {
	a.objects = map[string]azureObject{"/blob/" + Bucket: {folder: true}, "/file/" + Bucket: {folder: true}}
	a.Address = serveHTTP(t, a.serve)
	return a
}

// AzureConnectionString reaches the fake at an address, with a signature.
func AzureConnectionString(address, signature string) string {
	return fmt.Sprintf("BlobEndpoint=http://%s/blob;FileEndpoint=http://%[1]s/file;SharedAccessSignature=sv=2025-01-05&sig=%s", address, signature)
}

// An azureAnswer is a status with an error code, or else with something to send.
type azureAnswer struct {
	status int
	code   string
	send   *azureObject
}

func (a *Azure) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	a.mu.Lock()
	answer := a.route(w.Header(), r, body)
	a.mu.Unlock()
	switch {
	case answer.code != "":
		Refuse(w, answer.status, answer.code)
	case answer.send == nil:
		w.WriteHeader(answer.status)
	default:
		w.Header().Set("ETag", answer.send.etag)
		w.Header().Set("X-Ms-Copy-Status", cmp.Or(a.CopyStatus, "success"))
		if answer.send.encoding != "" {
			w.Header().Set("Content-Encoding", answer.send.encoding)
			w.Header().Set("Content-Length", strconv.Itoa(len(answer.send.content)))
		}
		r.Header.Set("Range", r.Header.Get("X-Ms-Range"))
		http.ServeContent(w, r, "", answer.send.modTime, bytes.NewReader(answer.send.content))
	}
}

func (a *Azure) route(header http.Header, r *http.Request, body []byte) azureAnswer {
	name := strings.TrimSuffix(r.URL.Path, "/")
	parts := append(strings.SplitN(name, "/", 4), "", "")
	blob := parts[1] == "blob"
	switch {
	case r.URL.Query().Get("sig") != Password:
		return azureAnswer{status: http.StatusForbidden, code: "AuthenticationFailed"}
	case parts[2] != Bucket && blob:
		return azureAnswer{status: http.StatusNotFound, code: "ContainerNotFound"}
	case parts[2] != Bucket:
		return azureAnswer{status: http.StatusNotFound, code: "ShareNotFound"}
	case blob:
		return a.blob(header, r, name, body)
	}
	return a.file(r, name, body)
}

func (a *Azure) store(name string, object azureObject) azureAnswer {
	a.writes++
	object.modTime = time.Now()
	object.etag = fmt.Sprintf(`"0x%X"`, a.writes)
	a.objects[name] = object
	return azureAnswer{status: http.StatusCreated}
}

// origin finds the source of a copy or a rename, whose URL must carry the signature too.
func (a *Azure) origin(address string) (string, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Query().Get("sig") != Password {
		return "", false
	}
	object, there := a.objects[u.Path]
	return u.Path, there && !object.folder
}

func (a *Azure) blob(header http.Header, r *http.Request, name string, body []byte) azureAnswer {
	object, there := a.objects[name]
	differs := func(condition, etag string) bool {
		return r.Header.Get(condition) != "" && r.Header.Get(condition) != etag
	}
	switch {
	case r.URL.Query().Get("comp") == "list":
		return a.list(r.URL.Query(), name+"/", "<Blobs>%s</Blobs>", "Blob")
	case r.Method != http.MethodPut && !there:
		return azureAnswer{status: http.StatusNotFound, code: "BlobNotFound"}
	case differs("If-Match", object.etag):
		return azureAnswer{status: http.StatusPreconditionFailed, code: "ConditionNotMet"}
	case r.Method == http.MethodDelete && path.Base(name) == a.WithSnapshot:
		return azureAnswer{status: http.StatusConflict, code: "SnapshotsPresent"}
	case r.Method == http.MethodDelete:
		delete(a.objects, name)
		return azureAnswer{status: http.StatusAccepted}
	case r.Method != http.MethodPut:
		return azureAnswer{send: &object}
	case there && r.Header.Get("If-None-Match") == "*":
		return azureAnswer{status: http.StatusConflict, code: "BlobAlreadyExists"}
	case r.Header.Get("X-Ms-Copy-Source") == "":
		return a.store(name, azureObject{content: body, encoding: r.Header.Get("X-Ms-Blob-Content-Encoding")})
	}
	from, ok := a.origin(r.Header.Get("X-Ms-Copy-Source"))
	if !ok {
		return azureAnswer{status: http.StatusNotFound, code: "CannotVerifyCopySource"}
	}
	if differs("X-Ms-Source-If-Match", a.objects[from].etag) {
		return azureAnswer{status: http.StatusPreconditionFailed, code: "SourceConditionNotMet"}
	}
	a.store(name, a.objects[from])
	header.Set("X-Ms-Copy-Status", "success")
	if a.CopyStatus != "" {
		header.Set("X-Ms-Copy-Status", "pending")
	}
	return azureAnswer{status: http.StatusAccepted}
}

func (a *Azure) file(r *http.Request, name string, body []byte) azureAnswer {
	object, there := a.objects[name]
	query := r.URL.Query()
	comp := query.Get("comp")
	folder := query.Get("restype") == "directory"
	switch {
	case !there && !a.objects[path.Dir(name)].folder:
		return azureAnswer{status: http.StatusNotFound, code: "ParentNotFound"}
	case !there && (r.Method != http.MethodPut || comp == "range"), r.Method != http.MethodPut && object.folder != folder:
		return azureAnswer{status: http.StatusNotFound, code: "ResourceNotFound"}
	case there && object.folder != folder:
		return azureAnswer{status: http.StatusConflict, code: "ResourceTypeMismatch"}
	case comp == "list":
		return a.list(query, name+"/", "<Entries>%s</Entries>", "File")
	case r.Method == http.MethodDelete:
		delete(a.objects, name)
		return azureAnswer{status: http.StatusAccepted}
	case r.Method != http.MethodPut:
		return azureAnswer{send: &object}
	case there && (folder || (comp == "rename" && r.Header.Get("X-Ms-File-Rename-Replace-If-Exists") != "true")):
		return azureAnswer{status: http.StatusConflict, code: "ResourceAlreadyExists"}
	case comp == "rename":
		from, ok := a.origin(r.Header.Get("X-Ms-File-Rename-Source"))
		if !ok {
			return azureAnswer{status: http.StatusNotFound, code: "ResourceNotFound"}
		}
		a.store(name, a.objects[from])
		delete(a.objects, from)
		return azureAnswer{status: http.StatusOK}
	case comp == "range":
		var first, last int
		_, err := fmt.Sscanf(r.Header.Get("X-Ms-Range"), "bytes=%d-%d", &first, &last)
		if err != nil || last >= len(object.content) || last-first+1 != len(body) || len(body) > 4<<20 {
			return azureAnswer{status: http.StatusRequestedRangeNotSatisfiable, code: "InvalidRange"}
		}
		return a.store(name, azureObject{content: slices.Concat(object.content[:first], body, object.content[last+1:])})
	}
	size, _ := strconv.Atoi(r.Header.Get("X-Ms-Content-Length")) // a new file is all zeros
	return a.store(name, azureObject{content: make([]byte, size), folder: folder})
}

// list gives a page of one level. A share tells times only when asked to.
func (a *Azure) list(query url.Values, root, frame, element string) azureAnswer {
	var entries bytes.Buffer
	count := 0
	next := ""
	lastInner := ""
	for _, name := range slices.Sorted(maps.Keys(a.objects)) {
		rest, inside := strings.CutPrefix(name, root+query.Get("prefix"))
		if !inside || name < query.Get("marker") {
			continue
		}
		if inner, _, deeper := strings.Cut(rest, "/"); deeper {
			if element == "Blob" && inner != lastInner {
				fmt.Fprintf(&entries, "<BlobPrefix><Name>%s/</Name></BlobPrefix>", escapeXML(query.Get("prefix")+inner))
			}
			lastInner = inner
			continue
		}
		count++
		if count > azurePage {
			next = name
			break
		}
		object := a.objects[name]
		tag := element
		modTime := ""
		if object.folder {
			tag = "Directory"
		}
		if element == "Blob" || strings.Contains(query.Get("include"), "Timestamps") {
			modTime = "<Last-Modified>" + object.modTime.UTC().Format(http.TimeFormat) + "</Last-Modified>"
		}
		fmt.Fprintf(&entries, "<%s><Name>%s</Name><Properties><Content-Length>%d</Content-Length>%s</Properties></%[1]s>",
			tag, escapeXML(name[len(root):]), len(object.content), modTime)
	}
	page := fmt.Appendf(nil, "<EnumerationResults>"+frame+"<NextMarker>%s</NextMarker></EnumerationResults>", &entries, escapeXML(next))
	return azureAnswer{send: &azureObject{content: page}}
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text))
	return escaped.String()
}
