package definition

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/yamltree"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A Remote is a location on a server, as a definition gives it to a driver.
type Remote struct {
	// URL has each ${NAME} filled in.
	URL string
	// Settings are the keys beside url.
	*Settings
}

// scheme returns what stands before the colon of an address, in lower case. One letter is a Windows drive.
func scheme(address string) (name, rest string) {
	name, rest, found := strings.Cut(address, ":")
	name = strings.ToLower(name)
	if !found || len(name) < 2 || len(name) > 20 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+-") != "" {
		return "", address
	}
	return name, rest
}

func (o *Options) path(local string) string {
	if filepath.IsAbs(local) {
		return local
	}
	return filepath.Join(o.Dir, local)
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

// location reads a registered name, a folder or a URL, alone or in a map with its settings.
func (r *reader) location(v value, registered map[string]source.Location) (source.Location, address) {
	keys := &object{value: v}
	url := v
	if v.is(yamltree.Map) {
		url = keys.need("url")
	}
	if location, settled := lookUp(r, url, registered); settled {
		keys.reportOthers("a registered location")
		return location, address{written: url.text(), id: "registered:" + url.text()}
	}
	text := r.expanded(url)
	name, rest := scheme(text)
	isURL := name != "" && strings.HasPrefix(rest, "//")
	open := r.options.Locations[name]
	switch {
	case !url.given():
		keys.reportOthers("a location")
	case text == "": // the mistake has been reported
	case isURL && open != nil:
		before := r.mistakes.count
		settings := &Settings{reader: r, object: keys}
		location, err := open(Remote{URL: text, Settings: settings})
		keys.reportOthers("a location at " + name + "://")
		if r.mistakes.count == before {
			v.check(err)
		}
		return location, address{written: url.text(), id: fmt.Sprintf("%q %q", text, settings.given)}
	case isURL:
		url.fail("%s is a folder or a URL, and no driver reads %s://: %s", v.key, name, r.mistakes.advice(name, sortedKeys(r.options.Locations)))
	// Taken for a folder, a URL with a slip in it would show its password in every record.
	case open != nil || strings.Contains(text, "://") || strings.Contains(text, "AccountKey="):
		url.fail("%s is neither a folder nor a URL, which starts as in sftp://host/folder", v.key)
	default:
		keys.reportOthers("a local folder")
		folder := r.options.path(text)
		return source.Dir(folder), address{written: url.text(), id: folder, folder: folder}
	}
	return nil, address{}
}

func (r *reader) rejects(v value) (rejects job.Rejects) {
	v.object("rejects", func(o *object) {
		location := o.get("location")
		if !location.given() {
			location.key = "the location of rejects"
			location.node = &yamltree.Node{Kind: yamltree.Scalar, Text: "rejects"}
		}
		rejects.Location, r.definition.addresses.rejects = r.location(location, r.options.Registry.Rejects)
		if choice(o.get("layout"), "single", "per_stage") == "per_stage" {
			rejects.Layout = reject.PerStage
		}
		formats := append([]string{"csv"}, sortedKeys(r.options.RejectFormats)...)
		rejects.Format = r.options.RejectFormats[choice(o.get("format"), formats...)]
		rejects.Keep = o.get("keep").duration(time.Nanosecond)
	})
	return rejects
}

// RejectFolder returns the local folder that the record's reject files are in, or "" if their location is no such folder.
func (d *Definition) RejectFolder() string { return d.addresses.rejects.folder }

func (r *reader) destination(v value) etl.Destination {
	if destination, settled := lookUp(r, v, r.options.Registry.Destinations); settled {
		r.definition.addresses.destination = address{written: v.text(), id: "registered:" + v.text()}
		return destination
	}
	drivers := map[string]func(string) (etl.Destination, error){
		"csv":   folderDriver(sink.CSVFolder),
		"jsonl": folderDriver(sink.JSONLFolder),
	}
	maps.Copy(drivers, r.options.Destinations)
	text := r.expanded(v)
	name, rest := scheme(text)
	switch {
	case text == "": // the mistake has been reported
	case name == "":
		v.fail("%s must start with its kind, as in sqlite:data.db, postgres://host/database or csv:folder: %s", v.key, r.mistakes.advice("", sortedKeys(drivers)))
	case drivers[name] == nil:
		v.fail("%s starts with %q, which no driver writes to: %s", v.key, name+":", r.mistakes.advice(name, sortedKeys(drivers)))
	case rest == "":
		v.fail("%s has nothing after its colon: write a path, as in sqlite:data.db, or a URL, as in postgres://host/database", v.key)
	default:
		target := name + ":" + rest
		if !strings.HasPrefix(rest, "//") {
			target = r.options.path(rest)
		}
		destination, err := drivers[name](target)
		v.check(err)
		r.definition.addresses.destination = address{written: v.text(), id: name + ":" + target}
		return destination
	}
	return nil
}

func folderDriver(open func(folder string) etl.Destination) func(string) (etl.Destination, error) {
	return func(folder string) (etl.Destination, error) {
		if strings.Contains(folder, "://") {
			return nil, errors.New("the folder goes right after the colon, as in csv:out or csv:/var/out")
		}
		return open(folder), nil
	}
}
