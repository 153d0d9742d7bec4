package repocheck

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/flatfeed/flatfeed/"
	root   = "../../.."
)

// layers has the public packages, each of which may import only those before it.
var layers = strings.Fields(`reject etl transform transform/phone transform/expr validate source source/xlsx source/parquet source/pgp source/sftp source/ftp source/s3 source/azure source/gcs source/web
	sink sink/sqlite sink/postgres sink/mysql sink/sinktest transform/steptest source/sourcetest etl/job etl/schedule etl/notify etl/telemetry etl/telemetry/metrics etl/httpapi etl/riverjob etl/definition etl/definition/drivers etl/cmd/flatfeed`)

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var problems strings.Builder
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Stderr = root, &problems
	out, err := command.Output()
	require.NoError(t, err, problems.String())
	return string(out)
}

// files returns the module's files that have an extension, by slash-separated path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	all := make(map[string]string)
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, extension) {
			var text []byte
			text, err = os.ReadFile(filepath.Join(root, path))
			all[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		return err
	}))
	require.NotEmpty(t, all)
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	for line := range strings.Lines(goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./reject/...", "./etl/...", "./transform/...", "./validate/...", "./source/...", "./sink/...")) {
		packages := strings.Fields(strings.ReplaceAll(line, module, ""))
		if strings.Contains(packages[0], "internal/") {
			continue
		}
		at := slices.Index(layers, packages[0])
		require.GreaterOrEqual(t, at, 0, "%s has no place among the layers", packages[0])
		for _, imported := range packages[1:] {
			assert.Less(t, slices.Index(layers, imported), at, "%s imports %s", packages[0], imported)
		}
	}
}

func TestCorePackagesBringInNothingHeavy(t *testing.T) {
	light := []string{"github.com/flatfeed/flatfeed", "github.com/klauspost/compress", "github.com/biter777/countries", "golang.org/x/text", "golang.org/x/sys", "github.com/gofrs/flock", "github.com/google/uuid", "github.com/bmatcuk/doublestar/v4"}
	deps := goCommand(t, "list", "-deps", "-f", "{{.ImportPath}} {{with .Module}}{{.Path}}{{end}}", "./reject", "./etl", "./transform", "./validate", "./source", "./sink", "./etl/job")
	for line := range strings.Lines(deps) {
		if name, from, _ := strings.Cut(strings.TrimSpace(line), " "); from != "" {
			assert.Contains(t, light, from, name)
			assert.NotEqual(t, module+"transform/phone/internal/dialplan", name)
		}
	}
}

func TestCoreProgramIsSmall(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program")
	goCommand(t, "build", "-o", program, "./examples/csv2jsonl")
	info, err := os.Stat(program)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(8_000_000))
}

func TestNothingRunsAtInit(t *testing.T) {
	initial := regexp.MustCompile(`(?m)^func init\(\)`)
	for path, text := range files(t, ".go") {
		assert.False(t, initial.MatchString(text), path)
	}
}

func TestEveryPublicPackageHasAnExampleThatRuns(t *testing.T) {
	runs := regexp.MustCompile(`(?ms)^func Example\w*\(\) \{$.*?// Output:`)
	shown := make(map[string]bool)
	for path, text := range files(t, "_test.go") {
		folder := filepath.ToSlash(filepath.Dir(path))
		// River does nothing without a server, so its example is only compiled.
		if runs.MatchString(text) || folder == "etl/riverjob" && strings.Contains(text, "func Example") {
			shown[folder] = true
		}
	}
	for _, name := range layers[:len(layers)-1] {
		assert.True(t, shown[name], name)
	}
}
