package definition_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform/expr"
)

func TestEveryKeyReachesTheJob(t *testing.T) {
	h := newHost(t)
	d := h.parse(h.everyKey())
	j, in := d.Job, func(name string) string { return filepath.Join(h.Dir, name) }

	assert.Equal(t, [][]string{{"any://host/in", in("id"), "open sesame", "open sesame"}}, h.remotes)
	assert.Equal(t, []string{in("crm")}, h.addresses)
	assert.Equal(t, []any{"crm", "Europe/Brussels", job.Move("done"), map[string]string{"Period": "Q1"}}, []any{j.Name, j.Zone.String(), j.After, j.Vars})
	assert.Equal(t, []any{in("refused"), reject.PerStage, 7 * 24 * time.Hour}, []any{d.RejectFolder(), j.Rejects.Layout, j.Rejects.Keep})
	assert.Equal(t, schedule.Plan{At: "02:00", Deadline: &schedule.Deadline{At: "06:00"}, CatchUpEvery: 5 * time.Minute}, d.Plan)
	assert.Equal(t, notify.Settings{
		Email: &notify.Email{
			SMTP: "smtp://etl@mail.example", From: "etl@example.com", To: []string{"ops@example.com"}, On: []job.Status{job.Warning, job.Failed},
			CAFile: in("ca.pem"),
			OAuth2: &notify.OAuth2{TokenURL: "https://login.example/token", ClientID: "app", ClientSecret: "open sesame", RefreshToken: "again", Scopes: []string{"mail"}},
		},
		Webhooks: []notify.Webhook{{URL: "https://example.com/hook", Secret: "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"}},
	}, d.Notify)
	assert.Empty(t, d.Warnings)
	assert.Equal(t, h.RejectFormats["xlsx"], j.Rejects.Format)
	assert.Equal(t, []any{true, 90 * 24 * time.Hour}, []any{j.Atomic, j.KeepHistory})
	assert.Equal(t, []string{in("us.key"), "open sesame", in("them.pub")}, h.pgp)

	table := j.Tables["people"]
	for i := range table.Columns {
		table.Columns[i].Validate, table.Columns[i].Transform = nil, nil
	}
	assert.Equal(t, job.Table{Key: []string{"id"}, MaxRows: 1000, Columns: []etl.Column{
		{Name: "id", Type: etl.Integer}, {Name: "mail", Required: true, Unique: true, MaxLength: 40}, {Name: "boss", Type: etl.Integer, References: "people.id"},
		{Name: "balance", Type: etl.Decimal, Precision: 12, Scale: 2}, {Name: "title"}, {Name: "period"}, {Name: "note"},
	}}, table)

	settings := func(f job.File) (s source.Settings) {
		for _, option := range f.Options {
			option(&s)
		}
		s.Formats = nil
		return s
	}
	assertSettings := func(want, got source.Settings) {
		assert.Empty(t, cmp.Diff(want, got, cmpopts.IgnoreUnexported(source.Settings{})))
	}
	assertSettings(source.Settings{
		Format: "csv", Encoding: "windows-1252", Framing: source.Framing{NoHeader: true, SkipRows: 2, HasSkipRows: true, Trailer: "END"},
		Dialect: source.Dialect{Separator: ";", Quote: '\'', Escape: '\\', KeepSpaces: true, ShortRows: true},
		Limits:  source.Limits{Size: 1000, Line: 2048, Columns: 3, Depth: 4, Entries: 5, Expansion: 6},
	}, settings(j.Files[0]))
	assert.Equal(t, source.Settings{Sheet: "Data", Framing: source.Framing{HeaderRows: 2, SkipFooter: 1, HasSkipFooter: true}, Limits: source.Limits{Size: 1 << 30}}, settings(j.Files[1]))
	assert.Equal(t, source.Settings{JSONPath: "data.items"}, settings(j.Files[2]))
	assert.Equal(t, `.*\.xlsx`, j.Files[1].Regex)

	file := j.Files[0]
	note := &file.Loads[0].Columns[1]
	file.Options, note.Transform, note.Validate = nil, nil, nil
	assert.Equal(t, job.File{
		Name: "people_{Period}.zip", Folder: "{{foreach:item}}", ForEach: []string{"north", "south"}, Entry: "people.txt",
		DateOffset: -1, Optional: true, CatchUp: true, Marker: ".done", NullValues: []string{"N/A"},
		Loads: []job.Load{{
			Table: "people", Mode: etl.CreateOrUpdate, MaxRejects: etl.Percent(5), AllowEmpty: true, Provenance: []etl.Provenance{etl.RowIndex},
			Columns: []etl.Column{{Name: "period", Value: "{Period}"}, {Name: "note", From: "Remark", KeepIfEmpty: true}},
		}},
	}, file)

	changes := j.Files[3]
	assert.Equal(t, []string{"**/*.dat.pgp", ".sha256"}, []string{changes.Glob, changes.Checksum})
	assert.Equal(t, job.Load{
		Table: "changes", Mode: etl.ByRow, Newer: "at",
		Operation: etl.Operations{From: "op", Values: map[string]etl.Mode{"I": etl.CreateOnly, "D": etl.Delete}},
	}, changes.Loads[0])
	orders := j.Files[4].Loads[0]
	orders.Columns[3].Transform = nil
	assert.Equal(t, job.Load{
		Table: "orders", Mode: etl.Sync, Scope: map[string]string{"tenant": "{Period}"}, MaxRemoved: etl.AtMost(10),
		Mark: &etl.Marking{Column: "active", Absent: "false", Present: "true"}, Repeats: etl.RepeatsReject, OnlyListed: true, MustExist: true,
		SkipIf: expr.New("qty == 0"),
		Checks: []etl.Check{{Rule: expr.New("total < 100"), Column: "total", Message: "is large", Warn: true}},
		Columns: []etl.Column{
			{Name: "qty", NotStored: true, Type: etl.Integer},
			{Name: "total", Formula: expr.New("qty * 2")},
			{Name: "person", Lookup: etl.Lookup{Table: "people", By: "mail", Take: "id"}},
			{Name: "land", RejectOnFailure: true},
			{Name: "note", IfEmpty: etl.EmptyText},
			{Name: "extra", Rest: true},
			{Name: "seen", Value: "{{ctx:now}}", Write: etl.OnChange},
		},
	}, orders)
}

func TestStepsAndRules(t *testing.T) {
	for _, c := range []struct{ column, steps, value, want string }{
		{"", "[{map: {values: {Norway: NO}}}]", "Norway", "NO"},
		{"", "[{map: {values: {007: 1.50}}}]", "007", "1.50"},
		{"", "[{map: {values: {a: +32}, ignore_case: yes}}]", "A", "+32"},
		{"", "[{map: {values: {~: null}}}]", "~", "null"},
		{"", "[{map: {values: {a: b}, default: 0x10}}]", "c", "0x10"},
		{"", "[{map: {values: {a: }}}]", "a", ""},
		{"", "[{date: [yyyyMMdd, dd/MM/yyyy]}]", "25/03/1990", "1990-03-25"},
		{"", "country", "Belgium", "BE"},
		{"", "[language, {normalize: upper}]", "French", "FR"},
		{"", "[{normalize: title}, reverse]", "ab", "bA"},
		{"", "[{crop: {keep_left: 3}}, {crop: {remove_left: 1}}]", "abcde", "bc"},
		{"", "[{crop: {keep_right: 3}}, {crop: {remove_right: 1}}]", "abcde", "cd"},
		{"", "[{replace: {old: a}}, {remove_chars: 01}]", "a0b1", "b"},
		{"", `{number: {decimal: ",", group: "."}}`, "1.234,5", "1234.5"},
		{"", "[{date: {patterns: d MMMM yyyy, locale: fr}}]", "3 février 2024", "2024-02-03"},
		{"", "[{shift: -3}, {round: 2}]", "1235", "1.24"},
		{"", "[{pad: {width: 4}}, {pad: {width: 5, with: x}}]", "7", "x0007"},
		{"", `[{regex: {match: '(\d+)/(\d+)', replace: $2-$1}}]`, "1/2", "2-1"},
		{"type: integer", "[]", "007", "7"},
		{"type: integer, leading_zeros: reject", "[]", "007", "rejected"},
		{"format: country", "[]", "XX", "rejected"},
		{"one_of: [NO, 007]", "[]", "007", "007"},
		{"one_of: [NO, 007]", "[]", "7", "rejected"},
		{"pattern: a+, validate: known", "[]", "ab", "rejected"},
		{"validate: known", "[]", "stranger", "rejected"},
		{"type: integer, min: 2, max: 10", "[]", "9", "9"},
		{"type: integer, min: 2, max: 10", "[]", "11", "rejected"},
		{"type: decimal, precision: 10", "[]", "1.123456789", "1.123456789"},
		{"type: decimal, precision: 9", "[]", "123456789", "123456789"},
		{"type: decimal, precision: 9", "[]", "1.5", "rejected"},
		{"type: decimal, scale: 0", "[]", "1.5", "rejected"},
	} {
		t.Run(c.column+c.steps, func(t *testing.T) {
			h := newHost(t)
			h.put("t.csv", fmt.Sprintf("id;v\n1;%s\n", c.value))
			_, rows := h.run(over(fmt.Sprintf(`tables: {t: {columns: [{name: id}, {name: v, %s}]}}
files: [{name: t.csv, loads: [{table: t, mode: APPEND, columns: {v: {transform: %s}}}]}]`, c.column, c.steps)))
			if c.want == "rejected" {
				assert.Empty(t, rows)
			} else {
				assert.Equal(t, []string{"1|" + c.want}, rows)
			}
		})
	}
}

func TestEachMistakeHasItsLine(t *testing.T) {
	file := func(keys string) string {
		return "files:\n  - name: t.csv\n    " + keys + "\n    loads: [{table: t, mode: APPEND}]"
	}
	load := func(keys string) string {
		return "files:\n  - name: t.csv\n    loads:\n      - table: t\n        " + keys
	}
	steps := func(list string) string { return load("mode: APPEND\n        columns: {v: {transform: " + list + "}}") }
	column := func(keys string) string { return "tables:\n  t:\n    columns:\n      - {name: v, " + keys + "}" }
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"time_zone: UTC", 1, `did you mean "timezone"?`},
		{"colour: red", 1, "the choices are name, destination, timezone"},
		{"timezone: Local", 1, "time zone"},
		{"name: a\nname: b", 2, "twice, first on line 1"},
		{"name: {P}", 1, "put quotes"},
		{"name: !a b", 1, "put quotes"},
		{"after: move", 1, "{move: done}"},
		{"after: {move: ../done}", 1, "inside the location"},
		{"rejects: {keep: 7}", 1, "7d"},
		{"rejects: {keep: 0s}", 1, "7d"},
		{"rejects: folder", 1, "location, layout, format, keep"},
		{"location: gopher://host", 1, "no driver reads gopher://"},
		{"location: {url: 's3://b', keyfile: k}", 1, `a location at s3:// has no key "keyfile": did you mean "key_file"?`},
		{"location: {url: in, key_file: k}", 1, "a local folder has no key"},
		{"location: {uri: in}", 1, `did you mean "url"?`},
		{"location: ${UNSET}", 1, "UNSET, which is not set"},
		{"location: ${", 1, "$${"},
		{"destination: data.db", 1, "sqlite:data.db"},
		{"destination: sqlit:data.db", 1, `did you mean "sqlite"?`},
		{"destination: csv://out", 1, "right after the colon"},
		{"schedule: {}", 1, "at, cron"},
		{"schedule: {at: 25:00}", 1, "25:00"},
		{"schedule: {at: 02:00}\ntrigger: {}", 2, "not both"},
		{"trigger: {poll: 0s}", 1, "poll"},
		{"notify: {email: {smtp: 'smtp://h', from: a@b.example}}", 1, "to must list"},
		{"notify: {webhooks: [{url: 'https://h'}]}", 1, "secret"},
		{"files: []", 1, "empty"},
		{"files: [t.csv]", 1, "must be a map"},
		{"files: [{naem: t.csv, loads: [{table: t, mode: APPEND}]}]", 1, `did you mean "name"?`},
		{"files: [{name: '{X}.csv', loads: [{table: t, mode: APPEND}]}]", 1, `"X"`},
		{"files: [{regex: a, loads: [{table: t, mode: REPLACE}]}]", 1, "REPLACE_FILE"},
		{file("optinal: true"), 3, `did you mean "optional"?`},
		{file("optional: 1"), 3, "true or false"},
		{file("regex: a"), 3, "not both"},
		{file("folder: a/../.."), 3, "location"},
		{file("format: xls"), 3, `did you mean "xlsx"?`},
		{file("encoding: klingon"), 3, "encoding"},
		{file("trailer: '('"), 3, "trailer"},
		{file("csv: {quote: ab}"), 3, "one ASCII character"},
		{file("max_size: 1,5GB"), 3, "20GiB"},
		{file("limits: {max_lines: 1}"), 3, `did you mean "max_line"?`},
		{load("allow_empty: true"), 4, "CREATE_OR_UPDATE"},
		{load("mdoe: APPEND"), 5, `did you mean "mode"?`},
		{load("mode: UPSERT"), 5, "CREATE_OR_UPDATE"},
		{load("mode: append"), 5, `did you mean "APPEND"?`},
		{load("mode: APPEND\n        max_rejects: 101%"), 6, "5%"},
		{load("mode: APPEND\n        columns: {v: {from: a, value: b}}"), 6, "both"},
		{load("mode: DELETE") + "\n" + column(""), 5, "needs a key"},
		{load("mode: APPEND\n        columns: {emial: {}}") + "\ntables: {t: {columns: [{name: email}]}}", 6, `did you mean "email"?`},
		{steps("[{date: dd/mm/yyyy}]"), 6, "MM"},
		{steps("[date]"), 6, "{date: dd/MM/yyyy}"},
		{steps("[revrse]"), 6, `did you mean "reverse"?`},
		{steps("[{country: BE}]"), 6, "no argument"},
		{steps("[{normalize: lower, crop: {keep_left: 1}}]"), 6, "one key"},
		{steps("[{crop: {keep_left: 1, keep_right: 1}}]"), 6, "not both"},
		{steps("[{number: {decimal: ',', group: ','}}]"), 6, "number"},
		{steps("[{date: {patterns: [d MMMM], locale: xx}}]"), 6, "fr"},
		{steps("[{regex: {match: '(', replace: a}}]"), 6, "regex"},
		{file("fixed: {fields: {id: 6-1}}"), 3, "7-30"},
		{file("stop_at: '('"), 3, "stop_at"},
		{file("xlsx: {merged: fil}"), 3, `did you mean "fill"?`},
		{file("xlsx: {range: '4B'}"), 3, "range"},
		{"files:\n  - loads: [{table: t, mode: APPEND}]\n    name: o_*.csv", 3, "glob"},
		{"deadline: {at: 25:00}", 1, "25:00"},
		{load("mode: APPEND\n        mark: {column: a, absent: b}"), 6, "SYNC"},
		{load("mode: APPEND\n        scope: {a: ''}"), 6, "scope"},
		{load("mode: APPEND\n        scope: {}"), 6, "scope"},
		{load("mode: BY_ROW\n        operation: {from: op, values: {A: APPEND}}"), 6, "CREATE_ONLY"},
		{load("mode: APPEND\n        columns: {v: {type: date}}"), 6, "store: false"},
		{load("mode: APPEND\n        columns:\n          v:\n            value: ten") + "\n" + column("type: integer"), 8, "ten"},
		{load("mode: APPEND\n        columns:\n          v:\n            expr: 1 + * 2"), 8, "5"},
		{load("mode: APPEND\n        skip_if: amuont > 1") + "\ntables: {t: {columns: [{name: amount, type: integer}]}}", 6, `at character 1: no column is called "amuont"; did you mean amount?`},
		{load("mode: APPEND\n        checks:\n          - {rule: v > 1}\n          - {rule: v + 1}") + "\n" + column("type: integer"), 8, "true or false"},
		{"tables:\n  t:\n    columns:\n      - name: v\n        type: integer\n        min: 10\n        max: 9", 7, "min"},
		{column("type: int"), 4, "integer"},
		{column("type: integer, min: low"), 4, "min"},
		{column("type: date, max_length: 3"), 4, "max_length"},
		{column("max: 100"), 4, "type: integer"},
		{column("precision: 5"), 4, "type: decimal"},
		{column("type: decimal, precision: 2, scale: 3"), 4, "scale"},
		{column("pattern: '['"), 4, "pattern"},
		{column("validate: vat"), 4, "known"},
		{column("references: t.w"), 4, `"w"`},
		{column("") + "\n      - {name: v}", 5, "twice"},
		{column("") + "\n    key: [id]", 5, `no column "id"`},
		{"a: b\nc: {d: ${E}}", 2, "not valid YAML"},
		{file("optional: true\n    folder: {P}/in"), 4, "put quotes"},
		{file("optional: true\n   folder: in"), 4, "indentation"},
		{"a: b\nc: \"d\ne: f", 2, "not valid YAML"},
		{over("") + "\n---\nname: b", 6, "second document"},
	} {
		t.Run(c.text, func(t *testing.T) {
			mistakes := newHost(t).mistakes(over(c.text))
			require.Len(t, mistakes, 1)
			assert.Equal(t, c.line, mistakes[0].Line)
			assert.Contains(t, mistakes[0].Message, c.want)
		})
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	var lines []int
	for _, mistake := range newHost(t).mistakes(`name: job
location: ${UNSET}
after: {move: ..}
tables:
  a: {columns: [{name: v, type: date, max_length: 1}]}
  b: {columns: [{name: v}]}
files:
  - name: "{X}"
    loads: [{table: t, mode: APPEND}]
  - name: b.csv
    loads:
      - {table: b, mode: DELETE}
      - {table: b, mode: DELEET}
      - {table: flatfeed_ledger, mode: APPEND}
`) {
		lines = append(lines, mistake.Line)
	}
	assert.Equal(t, []int{1, 2, 3, 5, 8, 12, 13, 14}, lines)
}

func TestAnchorsAndMerges(t *testing.T) {
	d := newHost(t).parse(over(`files:
  - &first {name: a.csv, optional: true, loads: &loads [{table: t, mode: APPEND}]}
  - {name: b.csv, <<: *first}
  - {<<: [{name: c.csv, optional: false}, *first], loads: *loads}`))
	var got []string
	for _, file := range d.Job.Files {
		got = append(got, fmt.Sprint(file.Name, " ", file.Optional, " ", file.Loads[0].Table))
	}
	assert.Equal(t, []string{"a.csv true t", "b.csv true t", "c.csv false t"}, got)
}

func TestLimits(t *testing.T) {
	aliases, merges := "a0: &a0 [x, x]\n", "a0: &a0 {k: v}\n"
	for i := range 25 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	for name, text := range map[string]string{
		"aliases": aliases, "merges": merges, "own alias": "a: &a [*a]", "size": strings.Repeat("#", 8<<20+1),
		"loads": over("files: [{name: a, foreach: [" + strings.Repeat("a, ", 10_001) + "], loads: [{table: t, mode: APPEND}]}]"),
		"depth": strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"text":  "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100) + "]",
	} {
		mistakes := newHost(t).mistakes(text)
		require.Len(t, mistakes, 1, name)
		assert.Contains(t, mistakes[0].Message, "limit", name)
	}
}

func TestJSON(t *testing.T) {
	const text = "\ufeff{\n\t\"name\": \"\\ud83d\\ude00\\/\", \"location\": \".\", \"destination\": \"memory:db\", \"tables\": null,\n\t\"vars\": {\"n\": 1.50},\n" +
		"\t\"files\": [{\"name\": \"t.csv\", \"loads\": [{\"table\": \"t\",\n\"mode\": %q}]}]}"
	h := newHost(t)
	d := h.parse(fmt.Sprintf(text, "APPEND"))
	assert.Equal(t, []string{"😀/", "1.50"}, []string{d.Job.Name, d.Job.Vars["n"]})
	assert.Equal(t, 5, h.mistakes(fmt.Sprintf(text, "ADD"))[0].Line)
	assert.Contains(t, h.mistakes(`{"name": "a", "name": "b"}`)[0].Message, "twice")
	assert.Equal(t, 4, h.mistakes("{\n\"a\": 1,\n\"b\": [1]\n\"c\": 3\n}")[0].Line)
	assert.Contains(t, h.mistakes("")[0].Message, "no definition")
}

func TestLoadGoesByTheFilesFolder(t *testing.T) {
	h := newHost(t)
	h.put("jobs/a.yaml", over("location: ../in"))
	h.put("jobs/b.yaml", over("oops: 1"))
	h.put("in/t.csv", "a,b\n1,2\n3\n")
	folder := filepath.Join(h.Dir, "jobs")
	h.Dir = ""
	d, err := definition.Load(filepath.Join(folder, "a.yaml"), h.Options)
	require.NoError(t, err)
	entries, _ := os.ReadDir(folder)
	assert.Len(t, entries, 2, "reading a definition makes nothing")
	record, err := d.Job.Run(t.Context(), job.Options{})
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(folder, "rejects", record.Files[0].Loads[0].RejectFiles[0]))
	_, err = definition.Load(filepath.Join(folder, "b.yaml"), h.Options)
	assert.ErrorContains(t, err, "b.yaml: line 1: ")
}

func TestWarnings(t *testing.T) {
	h := newHost(t)
	h.Vars = map[string]string{"period": "Q2", "Town": "Leeds"}
	d := h.parse(over("vars: {Period: Q1}\ntables: {tt: {}}\nfiles: [{name: '{Period}{Town}', loads: [{table: t, mode: APPEND}]}]"))
	require.Len(t, d.Warnings, 2)
	assert.Contains(t, d.Warnings[0].Message, `"period"`)
	assert.Equal(t, 2, d.Warnings[1].Line)
}

func TestHistoryOnlyNeedsNoVariables(t *testing.T) {
	h := newHost(t)
	h.HistoryOnly = true
	records, err := h.parse(over("location: ${UNSET}\nfiles: [{name: '{X}'}]")).Job.History(t.Context(), "", 0)
	require.NoError(t, err)
	assert.Empty(t, records)
}

func TestTriggerDefaults(t *testing.T) {
	h := newHost(t)
	assert.Equal(t, &schedule.Trigger{}, h.parse(over("trigger: {}")).Plan.Trigger)
	assert.Nil(t, h.parse(over("trigger: null")).Plan.Trigger)
	assert.Equal(t, &schedule.Trigger{Poll: 36 * time.Hour, Settle: 1}, h.parse(over("trigger: {poll: 1d12h, settle: 0s}")).Plan.Trigger)
}

func FuzzParse(f *testing.F) {
	h := newHost(f)
	f.Add(h.everyKey())
	f.Add(`{"name": "a", "files": [null, {"loads": [{"columns": {"a": {"transform": [null]}}}]}]}`)
	f.Add(over("a: &a {b: c}\nvars: {<<: *a}"))
	options := h.Options
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := definition.Parse([]byte(text), options); err == nil {
			require.NoError(t, d.Job.Check())
			require.NoError(t, d.Plan.Check())
			require.NoError(t, d.Notify.Check())
		} else {
			require.NotEmpty(t, err.Error())
		}
	})
}
