package xlsx_test

import (
	"archive/zip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

// rejectAll loads text whose last column is not the integer that it must be, and returns the reject file's path.
func rejectAll(t *testing.T, text string, format reject.Format) string {
	t.Helper()
	folder := t.TempDir()
	files := reject.Dir(folder)
	files.Format = format
	result, err := etl.Pipeline{
		Source:  source.Reader("in.csv", strings.NewReader(text)),
		Columns: []etl.Column{{Name: "code"}, {Name: "n", Type: etl.Integer}},
		Mode:    etl.Append,
		Sink:    new(sink.Memory),
		Rejects: files,
	}.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, result.RejectFiles, 1)
	assert.True(t, reject.IsFileName(result.RejectFiles[0]))
	return filepath.Join(folder, result.RejectFiles[0])
}

func reloadAsText(t *testing.T, path string) [][]etl.Value {
	t.Helper()
	table := new(sink.Memory)
	_, err := etl.Pipeline{Source: source.File(path, source.Formats(xlsx.Format)), Mode: etl.Append, Sink: table}.Run(t.Context())
	require.NoError(t, err)
	return table.Rows()
}

const trickyRejects = "code,n\n007,a\n=1+1,b\n'=1,c\n\"<a>&\nb\",d\n_x0041_,e\n12345678901234567890,f\n\" padded \",g\n,h\n"

var trickyRows = [][]etl.Value{
	{"007", "a"}, {"=1+1", "b"}, {"'=1", "c"}, {"<a>&\nb", "d"}, {"_x0041_", "e"}, {"12345678901234567890", "f"}, {" padded ", "g"}, {"", "h"},
}

func TestRejectWorkbookLoadsAgainExactly(t *testing.T) {
	path := rejectAll(t, trickyRejects, xlsx.Rejects())
	assert.Equal(t, ".xlsx", filepath.Ext(path))
	assert.Empty(t, cmp.Diff(trickyRows, reloadAsText(t, path)))

	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	part, err := archive.Open("xl/worksheets/sheet1.xml")
	require.NoError(t, err)
	sheet, err := io.ReadAll(part)
	require.NoError(t, err)
	assert.Contains(t, string(sheet), `<c r="A2" s="2"`, "a sound cell is text")
	assert.Contains(t, string(sheet), `<c r="B2" s="3"`, "the cell at fault is marked")
}

func TestRejectWorkbookLoadsOnceLibreOfficeHasSavedIt(t *testing.T) {
	office, err := exec.LookPath("soffice")
	if err != nil {
		require.NotEqual(t, "required", os.Getenv("FLATFEED_TEST_SERVERS"), err)
		t.Skip("needs LibreOffice's soffice on the PATH")
	}
	path := rejectAll(t, trickyRejects, xlsx.Rejects())
	saved := t.TempDir()
	profile := "-env:UserInstallation=file://" + t.TempDir()
	output, err := exec.CommandContext(t.Context(), office, profile, "--headless", "--convert-to", "xlsx", "--outdir", saved, path).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Empty(t, cmp.Diff(trickyRows, reloadAsText(t, filepath.Join(saved, filepath.Base(path)))))
}

func TestRejectsThatNoSheetCanHoldStayText(t *testing.T) {
	for name, cell := range map[string]string{"invalid bytes": "caf\xe9", "too long": strings.Repeat("x", 32768)} {
		path := rejectAll(t, "code,n\n1,a\n"+cell+",b\n", xlsx.Rejects())
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, ".csv", filepath.Ext(path), name)
		assert.Contains(t, string(text), "\n1,a,", name)
		assert.Contains(t, string(text), "\n"+cell+",b,", name)
	}
	assert.Equal(t, ".csv", filepath.Ext(rejectAll(t, "code,n\n1,a\n", xlsx.RejectsOfWorkbooks())))
}
