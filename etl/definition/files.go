package definition

import (
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

func (r *reader) file(v value) (f job.File) {
	at := &part{value: v}
	before := r.mistakes.count
	v.object("a file", func(o *object) {
		switch name := o.oneOf("a file", "name", "regex", "glob"); name.key {
		case "regex":
			f.Regex = name.word()
		case "glob":
			f.Glob = name.word()
		default:
			f.Name = name.word()
		}
		for _, item := range o.need("loads").some() {
			load := &part{value: item, columns: make(map[string]value)}
			f.Loads = append(f.Loads, r.load(load))
			at.loads = append(at.loads, load)
		}
		f.Folder = o.get("folder").text()
		f.Entry = o.get("entry").word()
		f.ForEach = each(o.get("foreach").some(), value.word)
		f.DateOffset = int(o.get("date_offset").between(-36500, 36500))
		f.Optional = o.get("optional").flag()
		f.CatchUp = o.get("catch_up").flag()
		f.Marker = o.get("marker").word()
		f.Checksum = o.get("checksum").word()
		f.NullValues = each(o.get("null_values").items(), value.text)
		r.readOptions(o, &f)
	})
	at.reported = r.mistakes.count > before
	r.files = append(r.files, at)
	return f
}

// readOptions reads the keys that say how a file is written.
func (r *reader) readOptions(o *object, f *job.File) {
	f.Options = []source.Option{source.Formats(r.options.Formats...)}
	// Each option is checked with those before it, so that a clash is reported at the later key.
	add := func(key string, read func(value) source.Option) {
		v := o.get(key)
		if !v.given() {
			return
		}
		before := r.mistakes.count
		option := read(v)
		if option == nil || r.mistakes.count > before {
			return
		}
		options := append(f.Options, option)
		v.check(source.Check(options...))
		if r.mistakes.count == before {
			f.Options = options
		}
	}
	// The job fills in the placeholders of sheet, so it is read here, with or without a driver for the other keys.
	drivers := map[string]func(*Settings) (source.Option, error){"xlsx": nil}
	maps.Copy(drivers, r.options.FileSettings)
	for _, key := range sortedKeys(drivers) {
		add(key, func(v value) (option source.Option) {
			var err error
			before := r.mistakes.count
			v.object(key, func(o *object) {
				if key == "xlsx" {
					f.Options = append(f.Options, source.Sheet(o.get("sheet").word()))
				}
				if read := drivers[key]; read != nil {
					option, err = read(&Settings{reader: r, object: o})
				}
			})
			if r.mistakes.count == before {
				v.check(err)
			}
			return option
		})
	}
	add("fixed", fixedWidth)
	add("format", func(v value) source.Option { return r.fileFormat(v, f.Options) })
	add("encoding", func(v value) source.Option { return source.Encoding(v.word()) })
	add("header", func(v value) source.Option {
		if v.flag() {
			return source.HasHeader()
		}
		return source.NoHeader()
	})
	add("header_rows", func(v value) source.Option { return source.HeaderRows(v.atLeast(1)) })
	add("skip_rows", func(v value) source.Option { return source.SkipRows(v.atLeast(0)) })
	add("skip_footer", func(v value) source.Option { return source.SkipFooter(v.atLeast(0)) })
	add("stop_at", func(v value) source.Option { return source.StopAt(v.word()) })
	add("skip_lines", func(v value) source.Option { return source.SkipLines(v.word()) })
	add("only_lines", func(v value) source.Option { return source.OnlyLines(v.word()) })
	add("trailer", func(v value) source.Option { return source.Trailer(v.word()) })
	add("csv", dialect)
	add("json", func(v value) (path source.Option) {
		v.object("json", func(o *object) { path = source.JSONPath(o.get("path").word()) })
		return path
	})
	f.Options = append(f.Options, source.Limit(r.limits(o.get("max_size"), o.get("limits"))))
}

// fileFormat reads any name that the options know, and for another lists the plain ones.
func (r *reader) fileFormat(v value, options []source.Option) source.Option {
	if named := source.As(v.text()); source.Check(append(options, named)...) == nil {
		return named
	}
	choices := []string{"csv", "tsv", "json", "jsonl", "ndjson"}
	for _, format := range r.options.Formats {
		choices = append(choices, format.Name)
	}
	return source.As(choice(v, choices...))
}

func fixedWidth(v value) source.Option {
	var layout source.Layout
	v.object("fixed", func(o *object) {
		layout.Fields = each(o.need("fields").entries(), fixedField)
		layout.InBytes = choice(o.get("unit"), "characters", "bytes") == "bytes"
		layout.RecordLength = o.get("record_length").atLeast(1)
	})
	return source.Fixed(layout)
}

func fixedField(v value) source.Field {
	return parsed(v, "a position from 1, or a first and a last as in 7-30", func(text string) (source.Field, bool) {
		first, last, isRange := strings.Cut(text, "-")
		if !isRange {
			last = first
		}
		// What is no number gives 0.
		from, _ := strconv.Atoi(strings.TrimSpace(first))
		to, _ := strconv.Atoi(strings.TrimSpace(last))
		return source.Field{Name: v.key, From: from, To: to}, 1 <= from && from <= to
	})
}

func dialect(v value) source.Option {
	var d source.Dialect
	v.object("csv", func(o *object) {
		d.Separator = separator(o.get("separator").word())
		quote := o.get("quote")
		d.Quote = character(quote)
		d.Escape = character(o.get("escape"))
		d.NoQuote = quote.given() && d.Quote == 0
		d.KeepSpaces = o.get("trim").isFalse()
		d.Strict = o.get("strict").flag()
		d.ShortRows = o.get("short_rows").flag()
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
		if r.options.Restricted && n > usual {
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
