package repocheck

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
)

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// snippets returns the fenced blocks of a language, by page.
func snippets(t *testing.T, language string) map[string][]string {
	all := make(map[string][]string)
	for page, text := range files(t, ".md") {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] == language {
				all[page] = append(all[page], block[2])
			}
		}
	}
	assert.NotEmpty(t, all)
	return all
}

func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }

// A snippet is part of an example, so that it is compiled, and run with its output checked.
func TestGoSnippetsComeFromExamples(t *testing.T) {
	var examples strings.Builder
	for name, text := range files(t, ".go") {
		if strings.HasPrefix(name, "examples/") || strings.Contains(path.Base(name), "example") {
			examples.WriteString(squeezed(text))
		}
	}
	for page, blocks := range snippets(t, "go") {
		for _, block := range blocks {
			assert.True(t, strings.Contains(examples.String(), squeezed(block)), "%s has a snippet that no example has:\n%s", page, block)
		}
	}
}

// A snippet has some of a definition's top-level keys, and the rest come from a minimal one.
func TestYAMLSnippetsAreValid(t *testing.T) {
	set := drivers.New()
	defer set.Close()
	options := set.Options()
	secrets := map[string]string{
		"FTP_PASSWORD": "secret", "EXPORTS_TOKEN": "secret", "SMTP_CLIENT_SECRET": "secret",
		"AZURE_STORAGE": "AccountName=acme;AccountKey=c2VjcmV0",
	}
	options.LookupEnv = func(name string) (string, bool) { return secrets[name], secrets[name] != "" }
	for page, blocks := range snippets(t, "yaml") {
		for _, block := range blocks {
			for _, line := range []string{"name: job", "location: inbox", "destination: sqlite:job.db", "files: [{name: in.csv, loads: [{table: customers, mode: APPEND}]}]"} {
				if key, _, _ := strings.Cut(line, " "); !strings.Contains("\n"+block, "\n"+key) {
					block += line + "\n"
				}
			}
			_, err := definition.Parse([]byte(block), options)
			assert.NoError(t, err, "%s:\n%s", page, block)
		}
	}
}

func TestPythonSnippetsRun(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil && os.Getenv("FLATFEED_TEST_SERVERS") != "required" {
		t.Skip("this needs python3")
	}
	folder := t.TempDir()
	goCommand(t, "build", "-pgo=off", "-o", folder, "./etl/cmd/flatfeed")
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	require.NoError(t, os.CopyFS(folder, fstest.MapFS{
		"job.yaml": {Data: []byte("{name: job, location: ., destination: 'csv:out', files: [{name: in.csv, loads: [{table: t, mode: REPLACE}]}]}")},
		"in.csv":   {Data: []byte("a,b\n1,2\n")},
	}))
	for page, blocks := range snippets(t, "python") {
		for _, block := range blocks {
			command := exec.CommandContext(t.Context(), python, "-c", block)
			command.Dir = folder
			said, err := command.CombinedOutput()
			assert.NoError(t, err, page)
			assert.Contains(t, string(said), "t SUCCESS 1", page)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	pages := files(t, ".md")
	for page, text := range pages {
		for _, found := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := page
			if found[1] != "" {
				target = path.Join(path.Dir(page), found[1])
			}
			_, err := os.Stat(filepath.Join(root, target))
			assert.NoError(t, err, page)
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, found[2], "%s links to %s", page, target)
		}
		if strings.HasPrefix(page, "docs/") {
			assert.Contains(t, pages["README.md"], "("+page+")", "the README lists every page")
		}
	}
}
