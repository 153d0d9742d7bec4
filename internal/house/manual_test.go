package house

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
