package definition

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/transform/expr"
)

func (r *reader) load(at *part) (l job.Load) {
	before := r.mistakes.count
	at.object("a load", func(o *object) { l = r.loadFrom(o, at.columns) })
	table := r.tables[l.Table]
	at.reported = r.mistakes.count > before || (table != nil && table.reported)
	return l
}

// loadKeys returns the keys that a load may have.
func loadKeys() []string {
	r := &reader{}
	o := &object{value: value{mistakes: &r.mistakes}}
	r.loadFrom(o, nil)
	return o.known
}

// loadFrom reads a load's keys, and notes where each of its columns stands.
func (r *reader) loadFrom(o *object, columns map[string]value) (l job.Load) {
	l.Table = o.need("table").word()
	l.Mode = choice(o.need("mode", words(etl.Modes())...), etl.Modes()...)
	for _, entry := range o.get("columns").entries() {
		l.Columns = append(l.Columns, r.loadColumn(entry, l.Table))
		columns[entry.key] = entry
	}
	l.MaxRejects = limit(o.get("max_rejects"))
	l.MaxRemoved = limit(o.get("max_removed"))
	l.AllowEmpty = o.get("allow_empty").flag()
	l.Provenance = each(o.get("provenance").items(), func(v value) etl.Provenance { return choice(v, etl.Provenances()...) })
	l.SkipIf = r.formula(o.get("skip_if"))
	l.Checks = each(o.get("checks").items(), r.rowCheck)
	l.Scope = r.scope(o.get("scope"), l.Table)
	l.Mark = r.marking(o.get("mark"), l.Table)
	l.Operation = operations(o.get("operation"))
	l.Newer = r.columnName(o.get("newer"), l.Table)
	l.Repeats = choice(o.get("repeats"), etl.RepeatsLast, etl.RepeatsFirst, etl.RepeatsReject)
	l.OnlyListed = o.get("only_listed").flag()
	l.MustExist = o.get("must_exist").flag()
	return l
}

func limit(v value) etl.Limit {
	return parsed(v, "a number of rows such as 100, or a share such as 5%", func(text string) (etl.Limit, bool) {
		if share, ok := strings.CutSuffix(text, "%"); ok {
			percent, err := strconv.ParseFloat(strings.TrimSpace(share), 64)
			return etl.Percent(percent), err == nil && percent >= 0 && percent <= 100
		}
		rows, err := strconv.ParseInt(text, 10, 64)
		return etl.AtMost(rows), err == nil && rows >= 0
	})
}

// columnName reads the name of a column, which the table must have if it declares any.
func (r *reader) columnName(v value, table string) string {
	name := v.word()
	r.tables[table].checkColumn(v, name)
	return name
}

func (r *reader) loadColumn(v value, table string) (c etl.Column) {
	c.Name = v.key
	v.object("a load's column", func(o *object) {
		c.From = o.get("from").word()
		c.Value = o.get("value").word()
		c.Formula = r.formula(o.get("expr"))
		c.Rest = o.get("rest").flag()
		c.Lookup = lookup(o.get("lookup"))
		c.KeepIfEmpty = o.get("keep_if_empty").flag()
		if ifEmpty := o.get("if_empty"); ifEmpty.given() {
			c.IfEmpty = cmp.Or(etl.Value(ifEmpty.text()), etl.EmptyText)
		}
		c.Write = choice(o.get("write"), etl.OnCreate, etl.OnChange)
		c.RejectOnFailure = choice(o.get("on_failure"), "keep", "reject") == "reject"
		c.NotStored = o.get("store").isFalse()
		kind := o.get("type")
		if c.NotStored {
			c.Type = choice(kind, etl.Types()...)
		} else {
			r.tables[table].checkColumn(v, c.Name)
		}
		if kind.given() && !c.NotStored {
			kind.fail("type is for a column with store: false; a stored column's type goes under tables")
		}
		c.Transform = r.steps(o.get("transform"), r.declared(table, c))
		c.Validate = allOf(r.hostRules(o.get("validate")))
	})
	return c
}

// declared returns a load's column as its table declares it, or else as it is.
func (r *reader) declared(table string, c etl.Column) etl.Column {
	columns := r.definition.Job.Tables[table].Columns
	if i := slices.IndexFunc(columns, func(other etl.Column) bool { return other.Name == c.Name }); i >= 0 {
		return columns[i]
	}
	return c
}

func lookup(v value) (l etl.Lookup) {
	v.object("lookup", func(o *object) {
		l.Table = o.need("table").word()
		l.By = o.need("by").word()
		l.Take = o.need("take").word()
	})
	return l
}

// maxRestrictedFormulas is the most bytes that the expressions of a restricted definition may have in all.
// Nothing in an expression loops, so this bounds what a row can cost.
const maxRestrictedFormulas = 16 << 10

// formula reads an expression. Its names and types are checked with the job.
func (r *reader) formula(v value) etl.Formula {
	text := v.word()
	if text == "" {
		return nil
	}
	wasWithin := r.formulaBytes <= maxRestrictedFormulas
	r.formulaBytes += len(text)
	if r.options.Restricted && wasWithin && r.formulaBytes > maxRestrictedFormulas {
		v.fail("%s takes the expressions past the limit of %d bytes in all", v.key, maxRestrictedFormulas)
	}
	return expr.New(text)
}

func (r *reader) rowCheck(v value) (c etl.Check) {
	v.object("a check", func(o *object) {
		c.Rule = r.formula(o.need("rule"))
		c.Column = o.get("column").word()
		c.Message = o.get("message").word()
		c.Warn = o.get("warn").flag()
	})
	return c
}

func (r *reader) scope(v value, table string) map[string]string {
	if v.none() {
		return nil
	}
	scope := make(map[string]string)
	for _, entry := range v.entries() {
		r.tables[table].checkColumn(entry, entry.key)
		scope[entry.key] = entry.text()
	}
	if v.is(yamltree.Map) && len(scope) == 0 {
		v.fail("scope needs a column and its value, as in {tenant: north}")
	}
	return scope
}

func (r *reader) marking(v value, table string) *etl.Marking {
	if v.none() {
		return nil
	}
	var m etl.Marking
	v.object("mark", func(o *object) {
		m.Column = r.columnName(o.need("column"), table)
		m.Absent = etl.Value(o.need("absent").word())
		if present := o.get("present"); !present.none() {
			m.Present = etl.Value(present.text())
		}
	})
	return &m
}

func operations(v value) (ops etl.Operations) {
	if v.none() {
		return ops
	}
	ops.Values = make(map[string]etl.Mode)
	v.object("operation", func(o *object) {
		ops.From = o.need("from").word()
		for _, entry := range o.need("values").entries() {
			ops.Values[entry.key] = choice(entry, etl.CreateOnly, etl.UpdateOnly, etl.CreateOrUpdate, etl.Delete)
		}
	})
	return ops
}
