package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/reject"
)

// A service is the example behind a server, with the tenants acme and globex. The table starts with a contact of globex.
type service struct {
	*testing.T
	store
	url, rejects string
}

const globexRow = "globex|ada@example.com|Ada of Globex|||true"

func onEachDatabase(t *testing.T, test func(s service)) {
	for name, database := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "contacts.db") },
		"postgres": pgtest.SchemaURL,
	} {
		t.Run(name, func(t *testing.T) {
			store, err := open(t.Context(), database(t))
			require.NoError(t, err)
			defer store.close()
			for _, statement := range []string{schema, "insert into contacts (tenant, email, name, is_admin) values ('globex', 'ada@example.com', 'Ada of Globex', true)"} {
				_, err = store.db.Exec(statement)
				require.NoError(t, err)
			}
			rejects := t.TempDir()
			server := httptest.NewServer(routes(store.contacts, map[string]string{"acme-token": "acme", "globex-token": "globex"}, rejects))
			defer server.Close()
			test(service{t, store, server.URL, rejects})
		})
	}
}

func (s service) call(tenant, method, path, contentType string, body io.Reader) (int, []byte) {
	request, err := http.NewRequest(method, s.url+path, body)
	require.NoError(s, err)
	request.Header.Set("Authorization", "Bearer "+tenant+"-token")
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	return response.StatusCode, content
}

// form returns a form with a file, and other fields as name and value.
func form(name, content string, fields ...string) (contentType string, body *bytes.Buffer) {
	body = new(bytes.Buffer)
	w := multipart.NewWriter(body)
	for i := 0; i < len(fields); i += 2 {
		if text, isFile := strings.CutPrefix(fields[i+1], "@"); isFile {
			part, _ := w.CreateFormFile(fields[i], "field.json")
			_, _ = io.WriteString(part, text)
		} else {
			_ = w.WriteField(fields[i], fields[i+1])
		}
	}
	file, _ := w.CreateFormFile("file", name)
	_, _ = io.WriteString(file, content)
	w.Close()
	return w.FormDataContentType(), body
}

// upload posts a form as acme.
func (s service) upload(want int, path, name, content string, fields ...string) (a answer) {
	s.Helper()
	contentType, body := form(name, content, fields...)
	status, text := s.call("acme", http.MethodPost, path, contentType, body)
	require.Equal(s, want, status, "%s", text)
	require.NoError(s, json.Unmarshal(text, &a))
	return a
}

func (s service) download(tenant, name string) (int, string) {
	status, content := s.call(tenant, http.MethodGet, "/rejects/"+name, "", nil)
	return status, string(content)
}

func (s service) holds(want ...string) {
	s.Helper()
	rows, err := s.db.Query(`select tenant || '|' || email || '|' || name || '|' || coalesce(phone, '') || '|' || coalesce(cast(born as text), '')
		|| '|' || case when is_admin then 'true' else 'false' end from contacts order by tenant, email`)
	require.NoError(s, err)
	defer rows.Close()
	var got []string
	for rows.Next() {
		var row string
		require.NoError(s, rows.Scan(&row))
		got = append(got, row)
	}
	require.NoError(s, rows.Err())
	assert.Empty(s, cmp.Diff(want, got))
}

func TestFromPreviewToCorrectedRejects(t *testing.T) {
	const (
		file = "E-mail address;Name;Phone;Phone;Birthday\n" +
			"ADA@example.com;Ada;111;0222;10/12/1985\n" +
			"ben.example.com;Ben;333;0444;\n"
		mapping = `{"email": {"header": "E-mail address"}, "name": {"header": "Name"}, "phone": {"position": 4}, "born": {"header": "Birthday"}}`
	)
	onEachDatabase(t, func(s service) {
		preview := s.upload(200, "/preview", "export.csv", file).Preview
		assert.Equal(s, []string{"E-mail address", "Name", "Phone", "Phone", "Birthday"}, preview.Headers)
		require.NotNil(s, preview.HeaderError)
		suggested := map[string][]etl.Pick{}
		for _, column := range preview.Columns {
			suggested[column.Name] = column.Suggestions
		}
		assert.Len(s, suggested, 4, "neither tenant nor is_admin is offered")
		require.NotEmpty(s, suggested["email"])
		assert.Equal(s, 1, suggested["email"][0].Position)
		assert.NotNil(s, s.upload(422, "/commit", "export.csv", file).Header, "a suggestion is not applied by itself")

		preview = s.upload(200, "/preview", "export.csv", file, "mapping", mapping).Preview
		assert.Nil(s, preview.HeaderError)
		require.Len(s, preview.Rows, 2)
		assert.Empty(s, preview.Rows[0].Faults)
		assert.Len(s, preview.Rows[1].Faults, 1)

		tried := s.upload(200, "/dry-run", "export.csv", file, "mapping", mapping)
		assert.Equal(s, etl.Counters{Read: 2, Created: 1, Rejected: 1}, *tried.Counters)
		s.holds(globexRow)
		left, _ := os.ReadDir(s.rejects)
		assert.Empty(s, left)

		done := s.upload(200, "/commit", "export.csv", file, "mapping", mapping)
		assert.Equal(s, tried.Counters, done.Counters)
		assert.Empty(s, cmp.Diff(tried.Rejects, done.Rejects))
		s.holds("acme|ada@example.com|Ada|0222|1985-12-10|false", globexRow)
		require.Len(s, done.Rejects, 1)
		r := done.Rejects[0]
		assert.Equal(s, []any{int64(3), "E-mail address", reject.InvalidFieldValue}, []any{r.Line, r.Column, r.Code})
		assert.Contains(s, r.Faults[0].Rule+r.Faults[0].Args["format"], "email")

		require.Len(s, done.RejectFiles, 1)
		status, rejects := s.download("acme", done.RejectFiles[0])
		require.Equal(s, 200, status)
		s.upload(200, "/commit", done.RejectFiles[0], strings.Replace(rejects, "ben.example", "ben@example", 1), "mapping", mapping)
		s.holds("acme|ada@example.com|Ada|0222|1985-12-10|false", "acme|ben@example.com|Ben|0444||false", globexRow)
	})
}

func TestNoUnlistedColumnIsWritten(t *testing.T) {
	const file = "email,name,is_admin\neve@example.com,Eve,true\n"
	onEachDatabase(t, func(s service) {
		s.upload(422, "/commit", "a.csv", file, "mapping", `{"email": {"position": 1}, "name": {"position": 2}, "is_admin": {"position": 3}}`)
		s.holds(globexRow)
		s.upload(200, "/commit", "a.csv", file)
		s.upload(200, "/commit", "a.json", `[{"email": "eve@example.com", "name": "Eve", "is_admin": true, "extra": 1}]`)
		s.holds("acme|eve@example.com|Eve|||false", globexRow)
	})
}

func TestNoOtherTenantIsReached(t *testing.T) {
	const file = "tenant,email,name\nglobex,ada@example.com,Taken over\n"
	onEachDatabase(t, func(s service) {
		named := s.upload(200, "/commit", "a.csv", file)
		assert.Equal(s, etl.Counters{Read: 1, Rejected: 1}, *named.Counters)
		contentType, body := form("a.csv", file, "mapping", `{"tenant": {"position": 1}, "email": {"position": 2}, "name": {"position": 3}}`)
		s.call("acme", http.MethodPost, "/commit", contentType, body)
		s.holds(globexRow)

		s.upload(200, "/commit", "a.csv", "email,name\nada@example.com,Ada of Acme\n")
		s.holds("acme|ada@example.com|Ada of Acme|||false", globexRow)

		for _, name := range []string{named.RejectFiles[0], "..%2Facme%2F" + named.RejectFiles[0]} {
			status, content := s.download("globex", name)
			assert.NotEqual(s, 200, status)
			assert.NotContains(s, content, "Taken over")
		}
		status, _ := s.download("unknown", named.RejectFiles[0])
		assert.Equal(s, 401, status)
	})
}

func TestAStalledUploadHoldsUpNoOtherTenant(t *testing.T) {
	onEachDatabase(t, func(s service) {
		contentType, whole := form("a.csv", "email,name\n"+strings.Repeat("bo@example.com,Bo\n", 20_000))
		body, sender := io.Pipe()
		defer sender.Close()
		var stalled sync.WaitGroup
		stalled.Go(func() {
			status, _ := s.call("globex", http.MethodPost, "/commit", contentType, body)
			assert.Equal(s, 200, status)
		})
		_, err := sender.Write(whole.Next(whole.Len() - 100))
		require.NoError(s, err)

		s.upload(200, "/commit", "a.csv", "email,name\ncy@example.com,Cy\n")
		s.holds("acme|cy@example.com|Cy|||false", globexRow)

		_, _ = whole.WriteTo(sender)
		sender.Close()
		stalled.Wait()
		s.holds("acme|cy@example.com|Cy|||false", globexRow, "globex|bo@example.com|Bo|||false")
	})
}

func TestAWorkbookGetsAWorkbookBack(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	require.NoError(t, book.SetCellStr("Sheet1", "A1", "Read me"))
	_, err := book.NewSheet("People")
	require.NoError(t, err)
	for i, row := range [][]string{{"email", "name", "phone"}, {"di@example.com", "Di", "007"}, {"ed@example.com", "", "008"}} {
		require.NoError(t, book.SetSheetRow("People", fmt.Sprint("A", i+1), &row))
	}
	file, err := book.WriteToBuffer()
	require.NoError(t, err)
	onEachDatabase(t, func(s service) {
		assert.Equal(s, []string{"Sheet1", "People"}, s.upload(200, "/preview", "a.xlsx", file.String()).Preview.Sheets)
		done := s.upload(200, "/commit", "a.xlsx", file.String(), "sheet", "People")
		_, content := s.download("acme", done.RejectFiles[0])
		rejects, err := excelize.OpenReader(strings.NewReader(content))
		require.NoError(s, err)
		defer rejects.Close()
		require.NoError(s, rejects.SetCellStr(rejects.GetSheetName(0), "B2", "Ed"))
		corrected, err := rejects.WriteToBuffer()
		require.NoError(s, err)
		s.upload(200, "/commit", done.RejectFiles[0], corrected.String())
		s.holds("acme|di@example.com|Di|007||false", "acme|ed@example.com|Ed|008||false", globexRow)
	})
}

func TestBadUploadsNameTheirCause(t *testing.T) {
	onEachDatabase(t, func(s service) {
		assert.Equal(s, []string{"name"}, s.upload(422, "/commit", "a.csv", "email,nickname\na@example.com,A\n").Header.Missing)
		assert.Contains(s, s.upload(422, "/commit", "a.csv", "").Error, "empty")
		assert.NotEmpty(s, s.upload(422, "/preview", "a.xlsx", "PK cut short").Error)
		assert.NotEmpty(s, s.upload(422, "/commit", "a.csv", "email,name\na@example.com,A\n", "mapping", `{"email": {"position": 9}}`).Error)
		assert.Contains(s, s.upload(400, "/commit", "a.csv", "email\n", "mapping", "[").Error, "mapping")
		assert.Contains(s, s.upload(400, "/commit", "a.csv", "email\n", "mapping", "@{}").Error, "not a file")
		flooded := s.upload(422, "/commit", "a.csv", "email,name\n"+strings.Repeat("x,y\n", 3000))
		assert.EqualValues(s, 3000, flooded.Counters.Rejected)
		assert.Equal(s, 1000, len(flooded.Rejects))
		s.holds(globexRow)
	})
}
