package bench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/flatfeed/flatfeed/internal/test/sampledata"
)

// settings has YAML by column name.
type settings = map[string]string

// A scenario is the plain job, from a CSV file to a CSV file, with what differs from it.
type scenario struct {
	name string
	// job has further keys of the definition's top level.
	job string

	file    string
	options string // of the file
	change  func(n int, row []string) []string
	write   writer
	// scale multiplies the rows of a large input, where they are not the usual size.
	scale float64

	declared, steps settings
	// computed has the settings of columns that are added to the table, and load those of the load.
	computed settings
	load     string
	// undeclared makes the table from the header.
	undeclared  bool
	zone        string
	destination string
	key         string
	mode        string
	// onto loads a later export onto the first.
	onto   bool
	dryRun bool
	// rejects says that far more than one row in a hundred is meant to be rejected.
	rejects bool
}

var (
	plainColumns = settings{
		"id": "type: integer, required: true", "email": "format: email, required: true, max_length: 120", "last_name": "max_length: 40",
		"birth_date": "type: date", "country": "format: country", "language": "format: language",
		"balance": "type: decimal, precision: 12, scale: 2", "last_seen": "type: datetime",
	}
	plainSteps = settings{
		"email": "{normalize: lower}", "last_name": "{normalize: upper}", "title": "{map: {values: {Mr: M, Mrs: F, Ms: F, Miss: F}}}",
		"birth_date": "{date: dd/MM/yyyy}", "country": "country", "language": "language", "postcode": "{crop: {keep_left: 4}}",
		"address": "{replace: {old: Street, new: St}}", "balance": `{remove_chars: "$,"}`,
	}
)

func (s *scenario) definition(destination, mode string) string {
	declared, steps := maps.Clone(plainColumns), maps.Clone(plainSteps)
	maps.Copy(declared, s.declared)
	maps.Copy(steps, s.steps)
	var b strings.Builder
	fmt.Fprintf(&b, "name: bench\nlocation: .\ntimezone: %s\ndestination: %s\n", cmp.Or(s.zone, "UTC"), destination)
	fmt.Fprintln(&b, s.job)
	if !s.undeclared {
		fmt.Fprintf(&b, "tables:\n  customers:\n    key: [%s]\n    columns:\n", s.key)
		for _, name := range sampledata.Header() {
			fmt.Fprintf(&b, "      - {%s}\n", strings.TrimSuffix("name: "+name+", "+declared[name], ", "))
		}
		for _, name := range slices.Sorted(maps.Keys(s.computed)) {
			fmt.Fprintf(&b, "      - {%s}\n", strings.TrimSuffix("name: "+name+", "+declared[name], ", "))
		}
	}
	fmt.Fprintf(&b, "files:\n  - name: %s\n    %s\n    loads:\n      - table: customers\n        mode: %s\n        max_rejects: 100%%\n", cmp.Or(s.file, "in.csv"), s.options, mode)
	fmt.Fprintf(&b, "        %s\n", s.load)
	if !s.undeclared {
		b.WriteString("        columns:\n")
		for _, name := range slices.Sorted(maps.Keys(s.computed)) {
			fmt.Fprintf(&b, "          %s: {%s}\n", name, s.computed[name])
		}
		for _, name := range slices.Sorted(maps.Keys(steps)) {
			fmt.Fprintf(&b, "          %s: {transform: [%s]}\n", name, steps[name])
		}
	}
	return b.String()
}

func scenarios() []scenario {
	return slices.Concat(shapes(), formats(), frames(), stages(), wholeRows(), databases())
}

// phones has a number of each of 30 countries, as it is written there or from abroad.
var phones = strings.Split("+32 470 12 34 56|0033 6 12 34 56 78|+31 6 12345678|+49 (0)151 23456789|+34 612 34 56 78|+39 312 345 6789|+44 (0)7400 123456|+1 (201) 555-0123|"+
	"+351 912 345 678|+46 70-123 45 67|+48 512 345 678|+43 664 123456|+41 78 123 45 67|+352 628 123 456|+353 85 012 3456|+45 34 41 23 45|+47 40 61 23 45|+358 41 2345678|"+
	"+420 601 123 456|+30 691 234 5678|+90 501 234 56 78|+7 912 345-67-89|+81 90-1234-5678|+86 131 2345 6789|+91 81234 56789|+55 11 96123-4567|+52 222 123 4567|"+
	"+61 412 345 678|+27 71 123 4567|+234 802 123 4567", "|")

func shapes() []scenario {
	return []scenario{
		{name: "plain"},
		{name: "crlf", write: delimited(true)},
		{name: "all quoted", write: allQuoted},
		{name: "line breaks in cells", change: edit(sampledata.Address, func(_ int, cell string) string { return strings.Replace(cell, " ", "\n", 2) })},
		{name: "cells that end in a line break", change: edit(sampledata.Address, func(_ int, cell string) string { return cell + "\n" })},
		{name: "mostly non-ASCII", change: cyrillic},
		{name: "windows-1252", write: encoded(charmap.Windows1252), options: "encoding: windows-1252"},
		{name: "utf-16", write: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))},
		{name: "500 columns", change: widen, scale: 13.0 / 500, undeclared: true},
		{name: "2 columns", change: func(_ int, row []string) []string { return []string{row[sampledata.ID], row[sampledata.FirstName]} }, scale: 5, undeclared: true},
		{name: "half rejected", change: fill(sampledata.Balance, "$1.50", "ask"), rejects: true},
		{name: "half rejected, by stage", change: fill(sampledata.Balance, "$1.50", "ask"), rejects: true, job: "rejects: {layout: per_stage}"},
		{name: "half rejected, to xlsx", change: fill(sampledata.Balance, "$1.50", "ask"), rejects: true, job: "rejects: {format: xlsx}"},
		{name: "guarded cells", change: edit(sampledata.Postcode, func(_ int, cell string) string { return `="` + cell + `"` }), write: unquoted},
		{name: "stray quotes", change: edit(sampledata.Address, strayQuote), write: unquoted},
		{name: "every row fails a step", steps: settings{"first_name": "country", "postcode": "{date: dd/MM/yyyy}"}},
		{name: "phones of 30 countries", change: fill(sampledata.Phone, phones...), steps: settings{"phone": "{phone: BE}"}},
		{name: "strict", options: "csv: {strict: true}"},
		{name: "null values", options: `null_values: ['\N', NULL]`},
		{name: "dry run", dryRun: true},
	}
}

func formats() []scenario {
	return []scenario{
		{name: "gzip", file: "in.csv.gz", write: packed(asGzip)},
		{name: "zstd", file: "in.csv.zst", write: packed(asZstd)},
		{name: "zip", file: "in.zip", write: packed(asZip)},
		{name: "tar", file: "in.tar", write: tarred},
		{name: "pgp", file: "in.csv.pgp", write: packed(asPGP), options: "pgp: {passphrase: " + passphrase + "}"},
		{name: "jsonl", file: "in.jsonl", write: objects("", "\n", "\n")},
		{name: "json", file: "in.json", write: objects("[", ",", "]")},
		{name: "xlsx", file: "in.xlsx", write: workbook, scale: 0.1},
		{name: "xlsx range", file: "in.xlsx", write: workbook, scale: 0.1, options: "xlsx: {range: 'A1:M', merged: fill}"},
		{name: "to jsonl", destination: "jsonl:out"},
	}
}

// frames has the settings that find the table in a file.
func frames() []scenario {
	return []scenario{
		{name: "preamble", write: between("Customers\nExported;2024-03-01\n\n", "")},
		{name: "skip_footer", write: between("", "End of report\n"), options: "skip_footer: 1"},
		{name: "trailer", write: between("", "END\n"), options: "trailer: END"},
		{name: "header_rows", write: between(strings.Repeat("Customer,", sampledata.Phone)+"Contact\n", ""), options: "header_rows: 2", undeclared: true},
		{name: "skip_lines", options: "skip_lines: '^#'"},
		{name: "only_lines", options: "only_lines: '^[0-9i]'"},
		{name: "stop_at", options: "stop_at: '^Total'"},
		{name: "short_rows", options: "csv: {short_rows: true}"},
	}
}

func wholeRows() []scenario {
	return []scenario{
		{name: "text expression", computed: settings{"label": `expr: 'first_name + " " + last_name'`}},
		{name: "decimal expression", computed: settings{"gross": "expr: 'round(balance * 1.21, 2)'"}, declared: settings{"gross": "type: decimal"}},
		{name: "skip_if", load: `skip_if: 'title == "Dr"'`},
		{name: "check", load: "checks: [{rule: balance < 1000000, column: balance}]"},
		{name: "every row warns", load: "checks: [{rule: id < 0, column: id, warn: true}]"},
		{name: "rest", change: func(n int, row []string) []string { return widen(n, row)[:18] }, computed: settings{"extra": "rest: true"}},
		{name: "round and shift", steps: settings{"balance": `{remove_chars: "$,"}, {shift: -2}, {round: 2}`}},
		{name: "if_empty", computed: settings{"note": `from: title, if_empty: ""`}, change: fill(sampledata.Title, "Mr", "")},
		{name: "month names in French", change: fill(sampledata.BirthDate, "3 février 1984", "15 août 1990"), steps: settings{"birth_date": "{date: {patterns: [d MMMM yyyy], locale: fr}}"}},
		{name: "unix times", change: fill(sampledata.LastSeen, "1710513000", "1699999999"), steps: settings{"last_seen": "{date: unix}"}},
		{name: "pad", steps: settings{"postcode": `{pad: {width: 9, with: "0"}}`}},
		{name: "regex", steps: settings{"phone": `{regex: {match: '0(\d+) (.*)', replace: '$2-$1'}}`}},
	}
}

// stages has the steps, rules and types that the plain job does not, each added to it.
func stages() (all []scenario) {
	for _, step := range []string{
		"{normalize: title}", "{normalize: trim}", "{normalize: collapse_spaces}", "{normalize: strip_accents}", "{normalize: nfc}",
		"{crop: {keep_right: 4}}", "{crop: {remove_left: 4}}", "{crop: {remove_right: 4}}", "{map: {values: {x: y}, ignore_case: true, default: z}}",
	} {
		all = append(all, scenario{name: strings.Join(strings.FieldsFunc(step, func(r rune) bool { return r < '_' || r > 'z' })[:2], " "), steps: settings{"address": step}})
	}
	return append(all, []scenario{
		{name: "number", steps: settings{"balance": `{remove_chars: $}, {number: {decimal: ".", group: ","}}`}},
		{name: "date and time", change: fill(sampledata.LastSeen, "3 Mar 2024 1:05 PM", "15 Nov 2023 11:45 AM"), steps: settings{"last_seen": "{date: d MMM yyyy h:mm a}"}},
		{name: "phone", steps: settings{"phone": "{phone: BE}"}, declared: settings{"phone": "format: phone"}},
		{name: "phone by country", steps: settings{"phone": "{phone: {country: BE, country_from: country}}"}},
		{name: "pattern", declared: settings{"postcode": "pattern: '[0-9]{4}'", "phone": "pattern: '0[0-9 ]+'"}},
		{name: "one of", declared: settings{"title": "one_of: [M, F, Dr]"}},
		{name: "min and max", declared: settings{"balance": "type: decimal, min: 0, max: 100000", "birth_date": "type: date, min: 1900-01-01"}},
		{name: "float", declared: settings{"balance": "type: float"}},
		{name: "boolean", change: fill(sampledata.Title, "Y", "no", "TRUE", "0"), declared: settings{"title": "type: boolean"}},
		{name: "datetime in a zone", zone: "Europe/Brussels"},
	}...)
}

func databases() (all []scenario) {
	for _, destination := range []string{"sqlite:data.db", postgres} {
		for _, s := range []scenario{
			{name: "first load", key: "id"},
			{name: "delta", key: "id", onto: true},
			{name: "text key", key: "email"},
			{name: "text key, delta", key: "email", onto: true},
			{name: "composite key", key: "country, id"},
			{name: "one key throughout", key: "id", change: fill(sampledata.ID, "7")},
			{name: "CREATE_ONLY", key: "id", mode: "CREATE_ONLY"},
			{name: "UPDATE_ONLY", key: "id", mode: "UPDATE_ONLY", onto: true, rejects: true},
			{name: "DELETE", key: "id", mode: "DELETE", onto: true, rejects: true},
			{name: "APPEND", mode: "APPEND"},
			{name: "REPLACE", key: "id", mode: "REPLACE", onto: true},
			{name: "REPLACE_FILE", mode: "REPLACE_FILE", onto: true},
			{name: "SYNC", key: "id", mode: "SYNC", onto: true},
			{name: "SYNC, marking", key: "id", mode: "SYNC", onto: true, computed: settings{"gone": ""}, load: "mark: {column: gone, absent: y}"},
			{name: "SYNC, in a scope", key: "tenant, id", mode: "SYNC", onto: true, computed: settings{"tenant": ""}, load: "scope: {tenant: north}"},
			{name: "newer", key: "id", onto: true, load: "newer: last_seen"},
			{name: "repeats", key: "id", onto: true, load: "repeats: first"},
			{name: "BY_ROW", key: "id", mode: "BY_ROW", onto: true, rejects: true, load: "operation: {from: title, values: {M: CREATE_OR_UPDATE, F: CREATE_OR_UPDATE, Dr: DELETE}}"},
			{name: "dry run", key: "id", dryRun: true},
			{name: "atomic SYNC", key: "id", mode: "SYNC", onto: true, job: "atomic: true"},
			{name: "on_change", key: "id", onto: true, computed: settings{"changed": `value: "{{ctx:now}}", write: on_change`}},
			{name: "only_listed", key: "id", onto: true, load: "only_listed: true"},
			{name: "unique column", key: "id", onto: true, declared: settings{"email": "unique: true"}},
			{name: "look-up in its own table", key: "id", onto: true, computed: settings{"manager": "from: manager, lookup: {table: customers, by: id, take: email}"}, change: addManager, rejects: true},
		} {
			kind, _, _ := strings.Cut(destination, ":")
			s.name, s.destination, s.mode = kind+" "+s.name, destination, cmp.Or(s.mode, "CREATE_OR_UPDATE")
			all = append(all, s)
		}
	}
	return all
}
