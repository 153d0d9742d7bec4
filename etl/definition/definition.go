// Package definition reads a job from YAML or JSON ([Load], [Parse]), and writes
// one for a file ([Infer]) or for a Una activity ([FromUna]).
//
// The whole definition is checked, and all its mistakes come back at once as an
// [*Error]. Nothing is connected to, created or changed until the job runs.
//
// The package links no database driver, cloud SDK or phone metadata: [Options]
// hands in those that a program wants, and package drivers has all of them.
package definition

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// A Definition is a job, with when it runs by itself and who is told of it.
type Definition struct {
	Job    job.Job
	Plan   schedule.Plan
	Notify notify.Settings
	// Warnings are what is valid but probably not meant, such as a table that nothing loads.
	Warnings []Mistake

	addresses addresses
}

// Options are what the host gives a definition. With the zero value, a definition
// can use local folders, csv: and jsonl:, every format but xlsx and Parquet, and every step but phone.
type Options struct {
	// Dir is what local paths are relative to. The default is the current folder,
	// and for [Load] the definition's own.
	Dir string
	// Vars are laid over the definition's.
	Vars map[string]string
	// LookupEnv gives the values of ${NAME}. The default is [os.LookupEnv].
	LookupEnv func(name string) (string, bool)

	// Locations make the location of a URL, by its scheme, and read their own settings. They should not
	// connect until it is used, and their errors must show no secret. The host closes what they return.
	Locations map[string]func(Remote) (source.Location, error)
	// Destinations do the same for destinations. One that is spelled SCHEME://…
	// is given whole, and one that is spelled SCHEME:PATH as that local path.
	Destinations map[string]func(address string) (etl.Destination, error)
	// Formats are those with dependencies of their own, such as xlsx.Format.
	Formats []source.Format
	// FileSettings read the keys of a file that belong to a format or a wrapper, such as xlsx or pgp. Each of those keys holds a map.
	FileSettings map[string]func(*Settings) (source.Option, error)
	// RejectFormats are those that rejects.format may name beside csv, such as xlsx.
	RejectFormats map[string]reject.Format
	// Phone makes the phone step. The column is that of country_from, and either argument may be empty.
	Phone func(column, country string) etl.Transformer
	// Steps are the host's own, which a definition names under transform. They go before the standard ones.
	Steps map[string]etl.Transformer
	// Rules are the host's own, which a definition names under validate.
	Rules map[string]etl.Validator

	// Registry has the host's own places, which a definition names in place of a path or a URL.
	Registry Registry
	// Restricted is for a definition from someone who must not reach all that the
	// process can: it may name only what is in Registry, has no ${NAME}, and raises no limit.
	Restricted bool
	// HistoryOnly reads the name, the destination, the zone and the plan, and passes over the rest, with
	// the variables and secrets that it would need. The job can then not run.
	HistoryOnly bool
}

const maxSize = 8 << 20

// Load reads the definition in a file.
func Load(path string, options Options) (*Definition, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	options.Dir = cmp.Or(options.Dir, filepath.Dir(path))
	d, err := Parse(text, options)
	if wrong, ok := errors.AsType[*Error](err); ok {
		wrong.File = path
	}
	return d, err
}

// Parse reads a definition of up to 8 MiB. Its error is an [*Error].
func Parse(text []byte, options Options) (*Definition, error) {
	r := &reader{options: options}
	if len(text) > maxSize {
		r.mistakes.add(0, fmt.Sprintf("this is past the limit of %s for a definition: is it the file to load?", limits.Size(maxSize)))
	} else if root := yamltree.Parse(text, r.mistakes.add); root != nil {
		r.read(value{&r.mistakes, root, "the definition", root.Line})
	}
	if err := r.mistakes.err(); err != nil {
		return nil, err
	}
	return &r.definition, nil
}

// A reader fills in a definition.
type reader struct {
	options    Options
	definition Definition
	mistakes   mistakes
	// root, tables and files lead from a mistake that the job finds back to its line.
	root   part
	tables map[string]*part
	files  []*part
	// formulaBytes is the length of the expressions so far.
	formulaBytes int
}

func (r *reader) read(root value) {
	r.root.value = root
	if !root.is(yamltree.Map) {
		root.fail("this is no definition, which has the keys name, location, destination and files; flatfeed init FILE writes one")
		return
	}
	if r.options.Restricted {
		refuseEnvironment(root)
	}
	if r.options.HistoryOnly {
		kept := []string{"name", "destination", "timezone", "schedule", "trigger", "deadline"}
		root.node.Entries = slices.DeleteFunc(root.node.Entries, func(e yamltree.Entry) bool { return !slices.Contains(kept, e.Key) })
	}
	root.object("a definition", func(o *object) {
		j := &r.definition.Job
		j.Name = o.need("name").word()
		j.Destination = r.destination(o.need("destination"))
		j.Zone = zone(o.get("timezone"))
		r.definition.Plan = plan(o)
		if r.options.HistoryOnly {
			return
		}
		j.Location, r.definition.addresses.location = r.location(o.need("location"), r.options.Registry.Locations)
		j.After = after(o.get("after"))
		j.Rejects = r.rejects(o.get("rejects"))
		j.Vars = r.vars(o.get("vars"))
		r.readTables(o.get("tables"))
		j.Files = each(o.need("files").some(), r.file)
		j.Atomic = o.get("atomic").flag()
		o.get("history").object("history", func(o *object) { j.KeepHistory = o.get("keep").duration(time.Nanosecond) })
		r.definition.Notify = r.notify(o.get("notify"))
		o.get("$schema") // by which editors find the schema of a JSON file
	})
	if !r.options.HistoryOnly {
		r.checkJob()
		r.findUnused()
	}
}

func zone(v value) *time.Location {
	return parsed(v, "the name of a time zone, such as UTC or Europe/Brussels", func(name string) (*time.Location, bool) {
		zone, err := time.LoadLocation(name)
		// Those two are the machine's, and would make a job differ from one machine to the next.
		return zone, err == nil && name != "Local" && name != "localtime"
	})
}

func after(v value) (action job.After) {
	if v.is(yamltree.Map) {
		v.object("after", func(o *object) {
			if folder := o.need("move").word(); folder != "" {
				action = job.Move(folder)
			}
		})
		return action
	}
	switch choice(v, "keep", "rename", "delete", "move") {
	case "rename":
		return job.Rename()
	case "delete":
		return job.Delete()
	case "move":
		v.fail("move needs a folder inside the location, as in after: {move: done}")
	}
	return action
}

func (r *reader) vars(v value) map[string]string {
	vars := make(map[string]string)
	for _, entry := range v.entries() {
		vars[entry.key] = entry.text()
	}
	maps.Copy(vars, r.options.Vars)
	return vars
}
