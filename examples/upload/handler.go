package main

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/xlsx"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// An importer loads one tenant's uploads into the table of contacts.
type importer struct {
	contacts etl.Sink
	tenant   string
	rejects  string // the tenant's own folder
}

// withUpload calls serve with the pipeline for the form's file, sheet and mapping.
func (im importer) withUpload(w http.ResponseWriter, r *http.Request, serve func(etl.Pipeline)) {
	// The form is read whole before the load begins, so a slow sender holds no lock.
	file, info, err := r.FormFile("file")
	if err != nil {
		writeJSON(w, http.StatusBadRequest, answer{Error: "send a form with a file of at most 20 MiB"})
		return
	}
	defer file.Close()
	pipeline := etl.Pipeline{
		Source: source.Reader(info.Filename, file,
			source.Formats(xlsx.Format), source.Sheet(r.FormValue("sheet")), source.Limit(source.Limits{Size: 100 << 20})),
		Columns: []etl.Column{
			{Name: "email", Transform: transform.Lower(), Validate: validate.Email()},
			{Name: "name", Required: true},
			{Name: "phone"},
			{Name: "born", Transform: transform.Date("dd/MM/yyyy")},
		},
		OnlyListed: true,
		MustExist:  true,
		Scope:      map[string]etl.Value{"tenant": etl.Value(im.tenant)},
		Mode:       etl.CreateOrUpdate,
		Sink:       im.contacts,
	}
	mapping := r.FormValue("mapping")
	sentAsFile := len(r.MultipartForm.File["mapping"]) > 0
	if sentAsFile || (mapping != "" && json.Unmarshal([]byte(mapping), &pipeline.Mapping) != nil) {
		writeJSON(w, http.StatusBadRequest, answer{Error: `the mapping must be a field, not a file, and look like {"phone": {"position": 3}}`})
		return
	}
	serve(pipeline)
}

func (im importer) preview(w http.ResponseWriter, r *http.Request) {
	im.withUpload(w, r, func(pipeline etl.Pipeline) {
		preview, err := pipeline.Preview(r.Context(), 20)
		reply(w, answer{Preview: &preview}, err)
	})
}

func (im importer) dryRun(w http.ResponseWriter, r *http.Request) { im.load(w, r, true) }

func (im importer) commit(w http.ResponseWriter, r *http.Request) { im.load(w, r, false) }

func (im importer) load(w http.ResponseWriter, r *http.Request, dryRun bool) {
	im.withUpload(w, r, func(pipeline etl.Pipeline) {
		collector := reject.Collector{Limit: 1000}
		files := reject.Dir(im.rejects)
		files.Format = xlsx.RejectsOfWorkbooks()
		pipeline.Rejects = reject.Tee(&collector, files)
		pipeline.DryRun = dryRun
		result, err := pipeline.Run(r.Context())
		reply(w, answer{Counters: &result.Counters, Rejects: collector.Rejects(), RejectFiles: result.RejectFiles}, err)
	})
}

func (im importer) download(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Disposition", "attachment")
	http.ServeFileFS(w, r, os.DirFS(im.rejects), r.PathValue("name"))
}

// An answer is the body of every response but a download.
type answer struct {
	Error       string           `json:"error,omitempty"`
	Header      *etl.HeaderError `json:"header,omitempty"`
	Preview     *etl.Preview     `json:"preview,omitempty"`
	Counters    *etl.Counters    `json:"counters,omitempty"`
	Rejects     []reject.Reject  `json:"rejects,omitempty"`
	RejectFiles []string         `json:"reject_files,omitempty"`
}

// reply shows the sender a fault of the file or of the mapping. Any other is the service's, and goes to its log.
func reply(w http.ResponseWriter, a answer, err error) {
	failure, _ := errors.AsType[*etl.Error](err)
	setting, _ := errors.AsType[*etl.SettingError](err)
	switch {
	case err == nil:
		writeJSON(w, http.StatusOK, a)
	case setting != nil && setting.Setting == "mapping", failure != nil && failure.Phase != etl.Write && !errors.Is(err, etl.ErrInvalid):
		a.Error = err.Error()
		a.Header, _ = errors.AsType[*etl.HeaderError](err)
		writeJSON(w, http.StatusUnprocessableEntity, a)
	default:
		slog.Error("an import failed", "error", err)
		writeJSON(w, http.StatusServiceUnavailable, answer{Error: "the import could not be stored: try again"})
	}
}
