package definition

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/notify"
	"github.com/flatfeed/flatfeed/source"
)

// A Registry has the places that a definition can use by name. A name goes before
// a path or a URL that is spelled the same.
type Registry struct {
	// Locations are named by location.
	Locations map[string]source.Location
	// Rejects are named by rejects.location, whose default is "rejects".
	Rejects map[string]source.Location
	// Destinations are named by destination.
	Destinations map[string]etl.Destination
	// Mail is named by notify.email.smtp. From and To are then the defaults of from
	// and to, and under [Options.Restricted] the only addresses that they may have.
	Mail map[string]notify.Email
	// Webhooks are named by a webhook's url. Secret is then the default of secret.
	Webhooks map[string]notify.Webhook
}

// A spelling is a place as a definition wrote it, and as a value that is equal for the same place.
type spelling struct {
	written string
	place   any
}

// A registeredName is the place of what came from a [Registry].
type registeredName string

type spellings struct {
	location, rejects, destination, mail spelling
	webhooks                             []spelling
}

// RegistryOf returns the places that some definitions use. Each goes by its job's
// name, and also by the path or URL that its definition has for it, unless that has
// ${NAME} in it or means another place in another definition. A job's name stands for its first webhook.
func RegistryOf(definitions ...*Definition) Registry {
	var locations, rejects roll[source.Location]
	var destinations roll[etl.Destination]
	var mail roll[notify.Email]
	var webhooks roll[notify.Webhook]
	for _, d := range definitions {
		locations.add(d.Job.Name, d.spelled.location, d.Job.Location)
		rejects.add(d.Job.Name, d.spelled.rejects, d.Job.Rejects.Location)
		destinations.add(d.Job.Name, d.spelled.destination, d.Job.Destination)
		if email := d.Notify.Email; email != nil {
			mail.add(d.Job.Name, d.spelled.mail, *email)
		}
		for i, spelled := range d.spelled.webhooks[:min(len(d.spelled.webhooks), len(d.Notify.Webhooks))] {
			webhooks.add(d.Job.Name, spelled, d.Notify.Webhooks[i])
		}
	}
	return Registry{locations.names(), rejects.names(), destinations.names(), mail.names(), webhooks.names()}
}

type enrolled[T any] struct {
	job     string
	spelled spelling
	value   T
}

type roll[T any] []enrolled[T]

func (r *roll[T]) add(job string, spelled spelling, value T) {
	*r = append(*r, enrolled[T]{job, spelled, value})
}

func (r roll[T]) names() map[string]T {
	named := make(map[string]T)
	places := make(map[string]any)
	for _, e := range r {
		written := e.spelled.written
		if place, seen := places[written]; !seen && written != "" && !strings.Contains(written, "${") {
			named[written] = e.value
			places[written] = e.spelled.place
		} else if place != e.spelled.place {
			delete(named, written)
		}
	}
	for _, e := range slices.Backward(r) {
		if _, taken := places[e.job]; !taken {
			named[e.job] = e.value
		}
	}
	return named
}

// lookUp finds a registered place. If that settles the matter, as it always does
// under Restricted, the value is not to be read as a path or a URL.
func lookUp[T any](r *reader, v value, registered map[string]T) (place T, settled bool) {
	name := v.text()
	if place, settled = registered[name]; !r.Restricted || settled || !v.given() {
		return place, settled || r.Restricted
	}
	// A URL is no name to show, since any part of it may be a secret.
	choices := slices.DeleteFunc(slices.Sorted(maps.Keys(registered)), func(name string) bool {
		u, err := url.Parse(name)
		return err != nil || u.Host != ""
	})
	v.fail("%s must be one that the service has registered: %s", v.key, r.advice("", choices))
	return place, true
}
