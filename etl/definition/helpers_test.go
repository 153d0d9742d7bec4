package definition_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// A host has a folder, and drivers that only note what they are given.
type host struct {
	definition.Options
	t   testing.TB
	db  *sink.MemoryDestination
	env map[string]string
	// remotes has, for each location that was opened, its URL and then its settings.
	remotes   [][]string
	addresses []string
	pgp       []string
}

func newHost(t testing.TB) *host {
	h := &host{t: t, db: &sink.MemoryDestination{}, env: map[string]string{"PHRASE": "open sesame"}}
	remote := func(r definition.Remote) (source.Location, error) {
		h.remotes = append(h.remotes, []string{r.URL, r.Path("key_file"), r.Text("passphrase"), r.Map("headers")["Token"]})
		return &source.MemoryDir{}, nil
	}
	database := func(address string) (etl.Destination, error) {
		h.addresses = append(h.addresses, address)
		return h.db, nil
	}
	keys := func(s *definition.Settings) (source.Option, error) {
		h.pgp = []string{s.Path("key_file"), s.Text("passphrase"), s.Path("signed_by")}
		return nil, nil
	}
	all := drivers.New().Options()
	h.Options = definition.Options{
		Dir:           t.TempDir(),
		LookupEnv:     func(name string) (string, bool) { text, ok := h.env[name]; return text, ok },
		Locations:     map[string]func(definition.Remote) (source.Location, error){"any": remote, "sftp": remote, "s3": remote},
		Destinations:  map[string]func(string) (etl.Destination, error){"memory": database, "sqlite": database, "postgres": database},
		Formats:       all.Formats,
		RejectFormats: all.RejectFormats,
		FileSettings:  map[string]func(*definition.Settings) (source.Option, error){"xlsx": all.FileSettings["xlsx"], "pgp": keys},
		Phone:         func(string, string) etl.Transformer { return transform.Trim() },
		Steps: map[string]etl.Transformer{"reverse": transform.Func(func(text string) (string, error) {
			letters := []rune(text)
			slices.Reverse(letters)
			return string(letters), nil
		})},
		Rules: map[string]etl.Validator{"known": validate.Func(func(v etl.Value) error {
			if v == "stranger" {
				return errors.New("expected someone known")
			}
			return nil
		})},
	}
	return h
}

// over lays top-level keys, which start on line 1, over a minimal definition.
func over(text string) string {
	for _, line := range []string{"name: job", "location: .", "destination: memory:db", "files: [{name: t.csv, loads: [{table: t, mode: APPEND}]}]"} {
		if key, _, _ := strings.Cut(line, " "); !strings.Contains("\n"+text, "\n"+key) {
			text += "\n" + line
		}
	}
	return text
}

func (h *host) parse(text string) *definition.Definition {
	h.t.Helper()
	d, err := definition.Parse([]byte(text), h.Options)
	require.NoError(h.t, err, text)
	return d
}

func (h *host) mistakes(text string) []definition.Mistake {
	h.t.Helper()
	d, err := definition.Parse([]byte(text), h.Options)
	var wrong *definition.Error
	require.ErrorAs(h.t, err, &wrong, text)
	require.Nil(h.t, d)
	return wrong.Mistakes
}

func (h *host) put(name, content string) {
	path := filepath.Join(h.Dir, name)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(h.t, os.WriteFile(path, []byte(content), 0o644))
}

// run returns the first load of a definition's execution, and its table's rows with | between their cells.
func (h *host) run(text string) (load job.LoadRecord, rows []string) {
	h.t.Helper()
	record, err := h.parse(text).Job.Run(h.t.Context(), job.Options{})
	require.NoError(h.t, err, text)
	load = record.Files[0].Loads[0]
	for _, row := range h.db.Table(load.Table).Rows() {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return load, rows
}

// everyKey returns a definition with every key, and makes the file of authorities that it names.
func (h *host) everyKey() string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(h.t, err)
	authority := &x509.Certificate{SerialNumber: big.NewInt(1)}
	signed, err := x509.CreateCertificate(rand.Reader, authority, authority, public, private)
	require.NoError(h.t, err)
	h.put("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	text, err := os.ReadFile("testdata/every-key.yaml")
	require.NoError(h.t, err)
	return string(text)
}
