package definition

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

func (r *reader) file(v value) (f job.File) {
	at := &part{value: v}
	before := r.count
	v.object("a file", func(o *object) {
		if name := o.oneOf("a file", "name", "regex"); name.key == "regex" {
			f.Regex = name.word()
		} else {
			f.Name = name.word()
		}
		f.Folder = o.get("folder").text()
		f.Entry = o.get("entry").word()
		f.ForEach = each(o.get("foreach").some(), value.word)
		f.DateOffset = int(o.get("date_offset").between(-36500, 36500))
		f.Optional = o.get("optional").flag()
		f.CatchUp = o.get("catch_up").flag()
		f.NullValues = each(o.get("null_values").items(), value.text)
		f.Options = r.reading(o)
		for _, item := range o.need("loads").some() {
			load := &part{value: item, columns: make(map[string]value)}
			before := r.count
			f.Loads = append(f.Loads, r.load(load))
			at.loads = append(at.loads, load)
			load.reported = load.reported || r.count > before
		}
	})
	at.reported = r.count > before
	r.files = append(r.files, at)
	return f
}

// reading returns the options that say how a file is written.
func (r *reader) reading(o *object) []source.Option {
	formats := source.Formats(r.Formats...)
	options := []source.Option{formats}
	add := func(key string, read func(value) source.Option) {
		v := o.get(key)
		before := r.count
		if !v.given() {
			return
		}
		if option := read(v); option != nil && r.count == before {
			v.check(source.Check(formats, option))
			if r.count == before {
				options = append(options, option)
			}
		}
	}
	add("format", func(v value) source.Option {
		if name := source.As(v.text()); source.Check(formats, name) == nil {
			return name
		}
		choices := []string{"csv", "tsv", "json", "jsonl", "ndjson"}
		for _, format := range r.Formats {
			choices = append(choices, format.Name)
		}
		return source.As(choice(v, choices...))
	})
	add("encoding", func(v value) source.Option { return source.Encoding(v.word()) })
	add("header", func(v value) source.Option {
		if v.flag() {
			return nil
		}
		return source.NoHeader()
	})
	add("skip_rows", func(v value) source.Option { return source.SkipRows(v.atLeast(0)) })
	add("trailer", func(v value) source.Option { return source.Trailer(v.word()) })
	add("csv", dialect)
	add("xlsx", func(v value) (sheet source.Option) {
		v.object("xlsx", func(o *object) { sheet = source.Sheet(o.get("sheet").word()) })
		return sheet
	})
	add("json", func(v value) (path source.Option) {
		v.object("json", func(o *object) { path = source.JSONPath(o.get("path").word()) })
		return path
	})
	return append(options, source.Limit(r.limits(o.get("max_size"), o.get("limits"))))
}

func dialect(v value) source.Option {
	var d source.Dialect
	v.object("csv", func(o *object) {
		d.Separator = separator(o.get("separator").word())
		quote := o.get("quote")
		trim := o.get("trim")
		d.Quote = character(quote)
		d.Escape = character(o.get("escape"))
		d.NoQuote = quote.given() && d.Quote == 0
		d.KeepSpaces = trim.given() && !trim.flag()
		d.Strict = o.get("strict").flag()
	})
	return source.CSV(d)
}

// separator lets a tab be spelled where it cannot be typed.
func separator(text string) string {
	if text == `\t` || text == "tab" {
		return "\t"
	}
	return text
}

func character(v value) byte {
	return parsed(v, "one ASCII character, or none", func(text string) (byte, bool) {
		if text == "" || text == "none" {
			return 0, true
		}
		return text[0], len(text) == 1
	})
}

func (r *reader) limits(size, others value) (l source.Limits) {
	// What a restricted job may use of the process is for the host to say.
	held := func(v value, n, usual int64) int64 {
		if r.Restricted && n > usual {
			v.fail("%s cannot be raised above its default here, which is %d", v.key, usual)
		}
		return n
	}
	others.object("limits", func(o *object) {
		if inner := o.get("max_size"); inner.given() && size.given() {
			inner.fail("max_size is given twice, also on line %d: keep one", size.line)
		} else if inner.given() {
			size = inner
		}
		count := func(key string, most, usual int64) int {
			v := o.get(key)
			return int(held(v, v.between(1, most), usual))
		}
		line := o.get("max_line")
		l.Line = int(held(line, line.size(1<<29), limits.DefaultLine))
		l.Columns = count("max_columns", math.MaxInt32, limits.DefaultColumns)
		l.Depth = count("max_depth", 10_000, limits.DefaultDepth)
		l.Entries = count("max_entries", math.MaxInt32, limits.DefaultEntries)
		l.Expansion = count("max_expansion", math.MaxInt32, limits.DefaultExpansion)
	})
	l.Size = held(size, size.size(math.MaxInt64), limits.DefaultSize)
	return l
}

func (r *reader) load(at *part) (l job.Load) {
	at.object("a load", func(o *object) {
		l.Table = o.need("table").word()
		l.Mode = choice(o.need("mode", words(etl.Modes())...), etl.Modes()...)
		l.MaxRejects = parsed(o.get("max_rejects"), "a number of rows such as 100, or a share such as 5%", limit)
		l.AllowEmpty = o.get("allow_empty").flag()
		l.Provenance = each(o.get("provenance").items(), func(v value) etl.Provenance { return choice(v, etl.Provenances()...) })
		table := r.tables[l.Table]
		for _, entry := range o.get("columns").entries() {
			if table != nil {
				table.checkColumn(entry, entry.key)
			}
			l.Columns = append(l.Columns, r.loadColumn(entry, r.Job.Tables[l.Table]))
			at.columns[entry.key] = entry
		}
		at.reported = table != nil && table.reported
	})
	return l
}

func limit(text string) (etl.Limit, bool) {
	if share, ok := strings.CutSuffix(text, "%"); ok {
		percent, err := strconv.ParseFloat(strings.TrimSpace(share), 64)
		return etl.Percent(percent), err == nil && percent >= 0 && percent <= 100
	}
	rows, err := strconv.ParseInt(text, 10, 64)
	return etl.AtMost(rows), err == nil && rows >= 0
}

func (r *reader) loadColumn(v value, table job.Table) (c etl.Column) {
	c.Name = v.key
	declared := c
	if i := slices.IndexFunc(table.Columns, func(other etl.Column) bool { return other.Name == c.Name }); i >= 0 {
		declared = table.Columns[i]
	}
	v.object("a load's column", func(o *object) {
		c.From = o.get("from").word()
		c.Value = o.get("value").word()
		c.KeepIfEmpty = o.get("keep_if_empty").flag()
		c.Transform = r.steps(o.get("transform"), declared)
		c.Validate = allOf(r.hostRules(o.get("validate")))
	})
	return c
}
