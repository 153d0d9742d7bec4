package definition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A part is a table, a file or a load, as it was written.
type part struct {
	value
	// reported says that it has a mistake, from which others would follow.
	reported bool
	columns  map[string]value
	loads    []*part
}

// lineOf returns the line of the setting at fault, such as rejects.keep, or of as much of it as is there.
func (p *part) lineOf(wrong *job.CheckError) int {
	v := p.value
	if own, ok := p.columns[wrong.Column]; ok {
		v = own
	}
	for key := range strings.SplitSeq(wrong.Field, ".") {
		if inner := v.find(key); inner.given() {
			v = inner
		}
	}
	if setting, ok := errors.AsType[*etl.SettingError](wrong.Err); ok && v.key == "checks" && setting.Index < len(v.items()) {
		return v.items()[setting.Index].find("rule").line
	}
	return v.line
}

const maxLoads = 10_000

// checkJob reports what the job itself finds wrong. It finds one mistake at a
// time, so each part at fault is taken out of a copy, and the rest checked again.
func (r *reader) checkJob() {
	j := r.definition.Job
	files := r.files
	j.Tables = maps.Clone(j.Tables)
	j.Files = slices.Clone(j.Files)
	j.Name = cmp.Or(j.Name, "job")
	j.Location = cmp.Or(j.Location, source.Dir("."))
	j.Destination = cmp.Or[etl.Destination](j.Destination, &sink.MemoryDestination{})
	loads := 0
	for i, file := range j.Files {
		loads += len(file.Loads) * max(len(file.ForEach), 1)
		if loads > maxLoads {
			files[i].fail("the job is past the limit of %d loads, with foreach counted: use regex, or several jobs", maxLoads)
			return
		}
	}
	for round := 0; round < 2*maxMistakes && len(j.Files) > 0 && !r.mistakes.full(); round++ {
		err := j.Check()
		wrong, ok := errors.AsType[*job.CheckError](err)
		switch {
		case !ok:
			r.root.check(err)
			return
		case wrong.File >= 0:
			file := &j.Files[wrong.File]
			at := files[wrong.File]
			if wrong.Load >= 0 && len(file.Loads) > 1 {
				r.report(wrong, at.loads[wrong.Load])
				file.Loads = without(file.Loads, wrong.Load)
				at.loads = without(at.loads, wrong.Load)
				continue
			}
			if wrong.Load >= 0 {
				at = at.loads[wrong.Load]
			}
			r.report(wrong, at)
			j.Files = without(j.Files, wrong.File)
			files = without(files, wrong.File)
		default:
			if _, declared := j.Tables[wrong.Table]; declared {
				r.report(wrong, r.tables[wrong.Table])
				delete(j.Tables, wrong.Table)
				continue
			}
			r.report(wrong, &r.root)
			if !mend(&j, wrong.Field) {
				return
			}
		}
	}
}

func without[T any](all []T, i int) []T { return slices.Concat(all[:i], all[i+1:]) }

// mend resets a setting of the job, and reports whether that changed it.
func mend(j *job.Job, field string) bool {
	name := j.Name
	after := j.After
	switch key, _, _ := strings.Cut(field, "."); key {
	case "name":
		j.Name = "job"
	case "after":
		j.After = job.After{}
	}
	return j.Name != name || j.After != after
}

func (r *reader) report(wrong *job.CheckError, at *part) {
	if at.reported {
		return
	}
	message := plainly(wrong.Err)
	if wrong.Field != "" && !strings.HasPrefix(message, wrong.Field) {
		message = wrong.Field + ": " + message
	}
	if wrong.Column != "" && !strings.Contains(message, strconv.Quote(wrong.Column)) {
		message = fmt.Sprintf("column %q: %s", wrong.Column, message)
	}
	r.mistakes.add(at.lineOf(wrong), message)
}

// plainly leaves out that a mistake is an [etl.ErrInvalid], as all of them are.
func plainly(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		if parts := joined.Unwrap(); len(parts) == 2 && parts[0] == etl.ErrInvalid { //nolint:errorlint // a part that only wraps it has words of its own
			return parts[1].Error()
		}
	}
	return err.Error()
}

// findUnused warns of a table or a given variable that nothing uses, since a slip
// in either name loads the wrong file, or into the wrong table, with no error.
func (r *reader) findUnused() {
	var used []string
	for _, file := range r.definition.Job.Files {
		for _, load := range file.Loads {
			used = append(used, load.Table)
			for _, column := range load.Columns {
				used = append(used, column.Lookup.Table)
			}
		}
	}
	for _, table := range r.definition.Job.Tables {
		for _, column := range table.Columns {
			if parent, _ := column.Parent(); parent != "" {
				used = append(used, parent)
			}
		}
	}
	if !slices.ContainsFunc(used, func(name string) bool { return strings.Contains(name, "{") }) {
		for name, table := range r.tables {
			if !slices.Contains(used, name) {
				r.definition.Warnings = append(r.definition.Warnings, Mistake{table.line, fmt.Sprintf("no load names the table %q, so its declaration has no effect", name)})
			}
		}
	}
	unused := maps.Clone(r.options.Vars)
	eachScalar(r.root.node, func(n *yamltree.Node) {
		maps.DeleteFunc(unused, func(name, _ string) bool {
			return strings.Contains(n.Text, "{"+name+"}") || strings.Contains(n.Text, "var:"+name)
		})
	})
	for name := range unused {
		r.definition.Warnings = append(r.definition.Warnings, Mistake{0, fmt.Sprintf("the variable %q is given, and the definition does not use it", name)})
	}
	slices.SortFunc(r.definition.Warnings, func(a, b Mistake) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message)) })
}

func eachScalar(n *yamltree.Node, visit func(*yamltree.Node)) {
	if n.Kind == yamltree.Scalar {
		visit(n)
	}
	for _, item := range n.Items {
		eachScalar(item, visit)
	}
	for _, entry := range n.Entries {
		eachScalar(entry.Value, visit)
	}
}
