package definition

import (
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

// A Remote is a location on a server, as a definition gives it, with ${NAME} filled
// in and local paths resolved. Of a standard scheme, it has only that scheme's settings.
type Remote struct {
	URL string
	// KeyFile, Passphrase, HostKey and KnownHosts are for sftp.
	KeyFile, Passphrase, HostKey, KnownHosts string
	// CAFile is for ftps.
	CAFile string
	// Region, Endpoint, RoleARN and ExternalID are for s3.
	Region, Endpoint, RoleARN, ExternalID string
	// ConnectionString and Account are for azblob and azfile.
	ConnectionString, Account string
}

type remoteSetting struct {
	key     string
	field   *string
	isPath  bool
	schemes []string
}

func (r *Remote) settings() []remoteSetting {
	sftp := []string{"sftp"}
	ftp := []string{"ftp", "ftps"}
	s3 := []string{"s3"}
	azure := []string{"azblob", "azfile"}
	return []remoteSetting{
		{"key_file", &r.KeyFile, true, sftp}, {"passphrase", &r.Passphrase, false, sftp},
		{"host_key", &r.HostKey, false, sftp}, {"known_hosts", &r.KnownHosts, true, sftp},
		{"ca_file", &r.CAFile, true, ftp},
		{"region", &r.Region, false, s3}, {"endpoint", &r.Endpoint, false, s3},
		{"role_arn", &r.RoleARN, false, s3}, {"external_id", &r.ExternalID, false, s3},
		{"connection_string", &r.ConnectionString, false, azure}, {"account", &r.Account, false, azure},
	}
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

func (r *reader) path(local string) string {
	if filepath.IsAbs(local) {
		return local
	}
	return filepath.Join(r.Dir, local)
}

// location reads a name, a folder, a URL, or a map with one of them and its settings.
func (r *reader) location(v value, registered map[string]source.Location) (source.Location, spelling) {
	var remote Remote
	url := v
	settings := remote.settings()
	before := r.count
	given := make(map[string]value)
	if v.is(yamltree.Map) {
		v.object("a location", func(o *object) {
			url = o.need("url")
			for _, setting := range settings {
				if v := o.get(setting.key); v.given() {
					given[setting.key] = v
				}
			}
		})
	}
	if location, settled := lookUp(r, url, registered); settled {
		for _, setting := range given {
			setting.fail("%s cannot be set for a registered location: give its name alone", setting.key)
		}
		return location, spelling{url.text(), registeredName(url.text())}
	}
	remote.URL = r.expanded(url)
	name, rest := scheme(remote.URL)
	isURL := name != "" && strings.HasPrefix(rest, "//")
	standard := slices.ContainsFunc(settings, func(s remoteSetting) bool { return slices.Contains(s.schemes, name) })
	for _, setting := range settings {
		if v, ok := given[setting.key]; ok {
			*setting.field = r.expanded(v)
			if setting.isPath {
				*setting.field = r.path(*setting.field)
			}
			if remote.URL != "" && (standard || !isURL) && !slices.Contains(setting.schemes, name) {
				v.fail("%s is only for a location at %s://", setting.key, strings.Join(setting.schemes, ":// or "))
			}
		}
	}
	switch {
	case r.count > before || remote.URL == "":
	case isURL && r.Locations[name] != nil:
		location, err := r.Locations[name](remote)
		v.check(err)
		return location, spelling{url.text(), remote}
	case isURL:
		url.fail("%s is a folder or a URL, and no driver reads %s://: %s", v.key, name, r.advice(name, slices.Sorted(maps.Keys(r.Locations))))
	// Taken for a folder, a URL with a slip in it would show its password in every record.
	case standard || strings.Contains(remote.URL, "://") || strings.Contains(remote.URL, "AccountKey="):
		url.fail("%s is neither a folder nor a URL, which starts as in sftp://host/folder", v.key)
	default:
		folder := r.path(remote.URL)
		return source.Dir(folder), spelling{url.text(), folder}
	}
	return nil, spelling{}
}

func (r *reader) rejects(v value) (rejects job.Rejects) {
	v.object("rejects", func(o *object) {
		location := o.get("location")
		if !location.given() {
			location.key = "the location of rejects"
			location.node = &yamltree.Node{Kind: yamltree.Scalar, Text: "rejects"}
		}
		rejects.Location, r.spelled.rejects = r.location(location, r.Registry.Rejects)
		if choice(o.get("layout"), "single", "per_stage") == "per_stage" {
			rejects.Layout = reject.PerStage
		}
		rejects.Keep = o.get("keep").duration(time.Nanosecond)
	})
	return rejects
}

// RejectFolder returns the local folder that the record's reject files are in, or "" if their location is no such folder.
func (d *Definition) RejectFolder() string {
	folder, _ := d.spelled.rejects.place.(string)
	return folder
}

func (r *reader) destination(v value) etl.Destination {
	if destination, settled := lookUp(r, v, r.Registry.Destinations); settled {
		r.spelled.destination = spelling{v.text(), registeredName(v.text())}
		return destination
	}
	drivers := map[string]func(string) (etl.Destination, error){
		"csv":   func(folder string) (etl.Destination, error) { return sink.CSVFolder(folder), nil },
		"jsonl": func(folder string) (etl.Destination, error) { return sink.JSONLFolder(folder), nil },
	}
	maps.Copy(drivers, r.Destinations)
	address := r.expanded(v)
	name, rest := scheme(address)
	isURL := strings.HasPrefix(rest, "//")
	switch choices := slices.Sorted(maps.Keys(drivers)); {
	case address == "":
	case name == "":
		v.fail("%s must start with its kind, as in sqlite:data.db, postgres://host/database or csv:folder: %s", v.key, r.advice("", choices))
	case drivers[name] == nil:
		v.fail("%s starts with %q, which no driver writes to: %s", v.key, name+":", r.advice(name, choices))
	case rest == "" || (isURL && (name == "csv" || name == "jsonl" || name == "sqlite")):
		v.fail("%s needs a path right after the colon, as in sqlite:data.db or csv:/var/out, or else a whole URL, as in postgres://host/database", v.key)
	case !isURL && strings.HasPrefix(name, "postgres"):
		v.fail("%s must be a whole URL, as in postgres://user@host/database", v.key)
	default:
		address = name + ":" + rest
		if !isURL {
			address = r.path(rest)
		}
		destination, err := drivers[name](address)
		v.check(err)
		r.spelled.destination = spelling{v.text(), name + ":" + address}
		return destination
	}
	return nil
}
