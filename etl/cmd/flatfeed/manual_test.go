package main

import (
	"database/sql"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/internal/test/pgtest"
)

func page(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", name))
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestRecipes(t *testing.T) {
	for _, recipe := range strings.Split(page(t, "recipes.md"), "\n## ")[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) { newShell(t).follow(recipe) })
		t.Run(title+" on PostgreSQL", func(t *testing.T) {
			url := pgtest.SchemaURL(t)
			onServer := strings.NewReplacer("sqlite:shop.db", strconv.Quote(url), "sqlite3 shop.db", "psql "+url)
			newShell(t).follow(onServer.Replace(recipe))
		})
	}
}

func TestWalkThrough(t *testing.T) {
	text := page(t, "walk-through.md")
	newShell(t).follow(text)
}

// block matches a fenced block, and the file's name if one ends the paragraph before it.
var block = regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n")

// follow does what a reader would: it saves each named block, and types each command of the others.
func (s *shell) follow(text string) {
	commands := 0
	for _, match := range block.FindAllStringSubmatch(text, -1) {
		name, language, content := match[1], match[2], match[3]
		if language != "console" {
			require.NoError(s.t, os.MkdirAll(filepath.Dir(name), 0o755))
			s.put(name, content)
			continue
		}
		for _, exchange := range strings.Split("\n"+content, "\n$ ")[1:] {
			line, shown, _ := strings.Cut(exchange, "\n")
			pattern := regexp.QuoteMeta(strings.TrimSpace(shown))
			pattern = strings.NewReplacer("\\.\\.\\.\n", ".*", `\.\.\.`, ".*").Replace(pattern)
			assert.Regexp(s.t, `(?s)^`+pattern+`\s*$`, s.typed(line), line)
			commands++
		}
	}
	require.NotZero(s.t, commands)
}

// typed returns what a line of the manual prints.
func (s *shell) typed(line string) string {
	command, saveAs, _ := strings.Cut(line, " > ")
	words := strings.Fields(command)
	var stdout, stderr strings.Builder
	switch words[0] {
	case "flatfeed":
		status := execute(s.t.Context(), words[1:], strings.NewReader(""), &stdout, &stderr)
		require.Contains(s.t, []int{0, exitWarning}, status, "%s\n%s%s", line, &stdout, &stderr)
	case "cat":
		stdout.WriteString(s.content(words[1]))
	case "sed":
		parts := strings.Split(words[1], "/")
		stdout.WriteString(strings.ReplaceAll(s.content(words[2]), parts[1], parts[2]))
	case "sqlite3":
		stdout.WriteString(s.query("sqlite", words[1], strings.Split(command, "'")[1]))
	case "psql":
		stdout.WriteString(asSQLitePrints(s.query("pgx", words[1], strings.Split(command, "'")[1])))
	default:
		s.t.Fatalf("the test cannot run %s", line)
	}
	if saveAs != "" {
		s.put(saveAs, stdout.String())
		return stderr.String()
	}
	return strings.ReplaceAll(stdout.String()+stderr.String(), `rejects\bank\`, "rejects/bank/")
}

// content returns that of the one file which matches a pattern.
func (s *shell) content(pattern string) string {
	names, err := filepath.Glob(pattern)
	require.NoError(s.t, err)
	require.Len(s.t, names, 1)
	content, err := os.ReadFile(names[0])
	require.NoError(s.t, err)
	return string(content)
}

// lastZeros matches the zeros that end a decimal, with its point if no other digit follows that.
var lastZeros = regexp.MustCompile(`(?:\.0+|(\.\d*[1-9])0+)\b`)

// asSQLitePrints respells PostgreSQL's booleans and decimals.
func asSQLitePrints(rows string) string {
	rows = strings.NewReplacer("|t\n", "|1\n", "|f\n", "|0\n").Replace(rows)
	return lastZeros.ReplaceAllString(rows, "$1")
}

// query returns a line for each row, with | between its cells.
func (s *shell) query(driver, address, query string) string {
	db, err := sql.Open(driver, address)
	require.NoError(s.t, err)
	defer db.Close()
	// The database joins the cells, so that the driver reads none of them as a time.
	columns, rest, _ := strings.Cut(strings.TrimPrefix(query, "select "), " from ")
	rows, err := db.QueryContext(s.t.Context(), "select concat_ws('|', "+columns+") from "+rest)
	require.NoError(s.t, err)
	defer rows.Close()
	var lines strings.Builder
	for rows.Next() {
		var line string
		require.NoError(s.t, rows.Scan(&line))
		lines.WriteString(line + "\n")
	}
	require.NoError(s.t, rows.Err())
	return lines.String()
}
