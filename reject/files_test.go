package reject_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/reject"
)

var (
	feed     = reject.Feed{File: "in/people.csv.gz", Header: []string{"id", "Full name"}, Separator: ";"}
	tooLong  = reject.Reject{Line: 2, Column: "Full name", Code: reject.InvalidFieldValue, Stage: reject.CheckSchema, Detail: "too long", Cells: []string{"-1", "=a;\xff"}}
	tooShort = reject.Reject{Line: 3, Code: reject.MalformedRow, Stage: reject.Loading, Detail: "short", Cells: []string{"7"}}
	taken    = reject.Reject{Line: 4, Column: "id", Code: reject.DataAlreadyExists, Stage: reject.Write, Detail: "taken", Cells: []string{"1", "a,b"}}
)

func store(t *testing.T, files reject.Files, feed reject.Feed, rejects ...reject.Reject) []string {
	t.Helper()
	w, err := files.Begin(t.Context(), feed)
	require.NoError(t, err)
	for _, r := range rejects {
		require.NoError(t, w.Write(&r))
	}
	names, err := w.Commit(t.Context())
	require.NoError(t, err)
	for _, name := range names {
		assert.True(t, reject.IsFileName(name), name)
	}
	return names
}

func content(t *testing.T, folder, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	return string(text)
}

func TestSingleFile(t *testing.T) {
	folder := t.TempDir()
	assert.Empty(t, store(t, reject.Dir(folder), feed))
	names := store(t, reject.Dir(folder), feed, tooLong, tooShort, taken)
	require.Len(t, names, 1)
	assert.Regexp(t, `^people\.[0-9a-f]{16}\.reject\.csv$`, names[0])
	assert.Equal(t, "\ufeffid;Full name;reject_column;reject_reason;reject_line;reject_detail\n"+
		"-1;\"'=a;\xff\";Full name;INVALID_FIELD_VALUE;2;too long\n7;;;MALFORMED_ROW;3;short\n1;a,b;id;DATA_ALREADY_EXISTS;4;taken\n", content(t, folder, names[0]))

	assert.Equal(t, names, store(t, reject.Dir(folder), feed, tooLong, tooShort, taken), "a retry replaces its own")
	assert.NotEqual(t, names, store(t, reject.Dir(folder), feed, tooLong))
	all, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, all, 2)
}

func TestFileForEachStage(t *testing.T) {
	folder := t.TempDir()
	files := reject.Dir(folder)
	files.Layout, files.Name, files.ID = reject.PerStage, "crm/x", func() string { return strings.Repeat("ab", 32) }
	kinds := func(names []string) string {
		return strings.NewReplacer("crm/x.abababababababab.", "", "reject.csv", "").Replace(strings.Join(names, " "))
	}
	assert.Equal(t, "loading checkschema convert filterrow", kinds(store(t, files, feed)))

	files.Listing = true
	withParent := feed
	withParent.References = true
	names := store(t, files, withParent, tooLong, tooShort, taken)
	require.Equal(t, "loading checkschema convert filterrow lookup write json", kinds(names))
	for i, rows := range []int{1, 1, 0, 0, 0, 1, 3} {
		assert.Equal(t, 1+rows, strings.Count(content(t, folder, names[i]), "\n"), names[i])
	}
}

func TestAbortLeavesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "rejects")
	w, err := reject.Dir(folder).Begin(t.Context(), feed)
	require.NoError(t, err)
	require.NoError(t, w.Write(&taken))
	w.Abort()
	assert.NoDirExists(t, folder)
}

func TestOtherFilesAreNotRejectFiles(t *testing.T) {
	for _, name := range []string{"reject.csv", "a.b.reject.csv", "a.0123456789abcdef.csv", "a.0123456789abcdef.reject.csv.bak"} {
		assert.False(t, reject.IsFileName(name), name)
	}
}

func TestOnlyAnObjectsOwnKeysAreEscaped(t *testing.T) {
	folder := t.TempDir()
	const object = `{"a": "reject_line", "b": {"reject_line": 1}, "c\"": "\\", "reject_line" : 2, "_reject_line": 3}`
	names := store(t, reject.Dir(folder), reject.Feed{JSON: true}, reject.Reject{Object: object})
	assert.Contains(t, content(t, folder, names[0]), `{"a": "reject_line", "b": {"reject_line": 1}, "c\"": "\\", "_reject_line" : 2, "__reject_line": 3,`)
}
