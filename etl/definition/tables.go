package definition

import (
	"math"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

func (r *reader) readTables(v value) {
	r.definition.Job.Tables = make(map[string]job.Table)
	r.tables = make(map[string]*part)
	for _, entry := range v.entries() {
		at := &part{value: entry, columns: make(map[string]value)}
		before := r.mistakes.count
		r.definition.Job.Tables[entry.key] = r.table(at)
		r.tables[entry.key] = at
		at.reported = r.mistakes.count > before
	}
}

func (r *reader) table(at *part) (table job.Table) {
	at.object("a table", func(o *object) {
		for _, item := range o.get("columns").items() {
			column := r.tableColumn(item)
			if first, repeated := at.columns[column.Name]; repeated && column.Name != "" {
				item.fail("the column %q is declared twice, first on line %d", column.Name, first.line)
			}
			table.Columns = append(table.Columns, column)
			at.columns[column.Name] = item
		}
		table.Key = each(o.get("key").items(), func(item value) string {
			name := item.word()
			if !slices.Contains(etl.Provenances(), etl.Provenance(name)) {
				at.checkColumn(item, name)
			}
			return name
		})
		table.MaxRows = o.get("max_rows").between(1, math.MaxInt64)
	})
	return table
}

// checkColumn reports a name that is not among a table's columns, if it declares any. The part is nil for a table that is not declared.
func (p *part) checkColumn(v value, name string) {
	if p == nil {
		return
	}
	_, unnamed := p.columns[""]
	if _, has := p.columns[name]; !has && !unnamed && name != "" && len(p.columns) > 0 && !v.mistakes.full() {
		v.fail("the table %q declares no column %q: %s", p.key, name, v.mistakes.advice(name, sortedKeys(p.columns)))
	}
}

func (r *reader) tableColumn(v value) (c etl.Column) {
	v.object("a column", func(o *object) {
		c.Name = o.need("name").word()
		before := r.mistakes.count
		c.Type = choice(o.get("type"), etl.Types()...)
		typeIsSound := r.mistakes.count == before
		c.Required = o.get("required").flag()
		c.Unique = o.get("unique").flag()
		c.References = o.get("references").word()
		c.MaxLength = o.get("max_length").atLeast(1)
		precision := o.get("precision")
		scale := o.get("scale")
		c.Precision, c.Scale = digits(precision, scale)
		if (precision.given() || scale.given()) && c.Type != etl.Decimal && typeIsSound {
			v.fail("precision and scale are for decimals: add type: decimal")
		}

		if choice(o.get("leading_zeros"), "drop", "reject") == "reject" {
			c.Transform = transform.NoLeadingZeros()
		}

		if !typeIsSound {
			c.Type = etl.String // so that no other mistake follows from it
		}
		var rules []etl.Validator
		add := func(v value, read func(value) etl.Validator) {
			if !v.given() {
				return
			}
			before := r.mistakes.count
			rule := read(v)
			// With the rules before it, so that max is reported if it is below min.
			if r.mistakes.count == before && prepares(v, validate.All(append(rules, rule)...), c) {
				rules = append(rules, rule)
			}
		}
		add(o.get("format"), format)
		add(o.get("pattern"), func(v value) etl.Validator { return validate.Pattern(v.word()) })
		add(o.get("one_of"), func(v value) etl.Validator { return validate.OneOf(each(v.some(), value.word)...) })
		add(o.get("min"), func(v value) etl.Validator { return validate.Min(bound(v, c.Type)) })
		add(o.get("max"), func(v value) etl.Validator { return validate.Max(bound(v, c.Type)) })
		c.Validate = allOf(append(rules, r.hostRules(o.get("validate"))...))
	})
	return c
}

// bound refuses a number on a column with no type, where 9 would be more than 10.
func bound(v value, kind etl.Type) string {
	text := v.word()
	if _, err := etl.Decimal.Parse(text, nil); err == nil && text != "" && kind == "" {
		v.fail("%s is a number, and the column is text: add type: integer or decimal, or type: string to compare as text", v.key)
	}
	return text
}

// digits settles a decimal's precision and scale, which are both 0 only if neither is given.
func digits(precision, scale value) (p, s int) {
	const defaultPrecision, defaultScale, most = 38, 9, 1000
	p = int(precision.between(1, most))
	s = int(scale.between(0, most))
	switch {
	case scale.given() && !precision.given():
		p = defaultPrecision
	case !scale.given() && p > defaultScale:
		s = defaultScale
	}
	if s > p && p > 0 {
		scale.fail("scale is %d, and cannot be more than the precision, which is %d", s, p)
	}
	return p, s
}

func format(v value) etl.Validator {
	switch choice(v, "email", "phone", "country", "language") {
	case "email":
		return validate.Email()
	case "phone":
		return validate.Phone()
	case "country":
		return validate.Country()
	case "language":
		return validate.Language()
	}
	return nil
}

func (r *reader) hostRules(v value) (rules []etl.Validator) {
	for _, item := range v.items() {
		name := item.word()
		if rule := r.options.Rules[name]; rule != nil {
			rules = append(rules, rule)
		} else if name != "" {
			item.fail("validate names rules of the program that runs the job, which has no %.40q: %s", name, r.mistakes.advice(name, sortedKeys(r.options.Rules)))
		}
	}
	return rules
}

func allOf(rules []etl.Validator) etl.Validator {
	switch len(rules) {
	case 0:
		return nil
	case 1:
		return rules[0]
	}
	return validate.All(rules...)
}

// prepares reports a bad argument of a step or a rule, on the line that gives it.
func prepares[S any](v value, stage S, column etl.Column) bool {
	_, err := etl.Prepare(stage, etl.Env{Column: column, RunDate: time.Now(), Zone: time.UTC})
	v.check(err)
	return err == nil
}
