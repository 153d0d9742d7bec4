package definition

import (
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

// An address is how a definition names a place.
type address struct {
	// written is the text in the definition, before ${NAME} is filled in.
	written string
	// id is the same for two addresses only if they lead to the same place. It may hold a secret.
	id string
	// folder is the place's path, if it is a local folder.
	folder string
}

// addresses are those of all the places of one definition.
type addresses struct {
	location, rejects, destination, mail address
	webhooks                             []address
}

// RegistryOf returns the places that some definitions use. Each goes by its job's
// name, and also by the path or URL that its definition has for it, unless that has
// ${NAME} in it or means another place in another definition. A job's name stands for its first webhook.
func RegistryOf(definitions ...*Definition) Registry {
	var locations, rejects uses[source.Location]
	var destinations uses[etl.Destination]
	var mail uses[notify.Email]
	var webhooks uses[notify.Webhook]
	for _, d := range definitions {
		locations.add(d.Job.Name, d.addresses.location, d.Job.Location)
		rejects.add(d.Job.Name, d.addresses.rejects, d.Job.Rejects.Location)
		destinations.add(d.Job.Name, d.addresses.destination, d.Job.Destination)
		if email := d.Notify.Email; email != nil {
			mail.add(d.Job.Name, d.addresses.mail, *email)
		}
		for i := range min(len(d.addresses.webhooks), len(d.Notify.Webhooks)) {
			webhooks.add(d.Job.Name, d.addresses.webhooks[i], d.Notify.Webhooks[i])
		}
	}
	return Registry{
		Locations:    locations.byName(),
		Rejects:      rejects.byName(),
		Destinations: destinations.byName(),
		Mail:         mail.byName(),
		Webhooks:     webhooks.byName(),
	}
}

// A use is one job's use of a place.
type use[T any] struct {
	job string
	address
	place T
}

type uses[T any] []use[T]

func (all *uses[T]) add(job string, at address, place T) {
	*all = append(*all, use[T]{job, at, place})
}

func (all uses[T]) byName() map[string]T {
	named := make(map[string]T)
	ids := make(map[string]string)
	for _, u := range all {
		id, seen := ids[u.written]
		if !seen && u.written != "" && !strings.Contains(u.written, "${") {
			named[u.written] = u.place
			ids[u.written] = u.id
		} else if id != u.id {
			delete(named, u.written)
		}
	}
	for _, u := range slices.Backward(all) {
		if _, taken := ids[u.job]; !taken {
			named[u.job] = u.place
		}
	}
	return named
}

// lookUp finds a registered place. If that settles the matter, as it always does
// under Restricted, the value is not to be read as a path or a URL.
func lookUp[T any](r *reader, v value, registered map[string]T) (place T, settled bool) {
	place, found := registered[v.text()]
	if r.options.Restricted && !found && v.given() {
		// A URL is no name to show, since any part of it may be a secret.
		choices := slices.DeleteFunc(sortedKeys(registered), func(name string) bool {
			u, err := url.Parse(name)
			return err != nil || u.Host != ""
		})
		v.fail("%s must be one that the service has registered: %s", v.key, r.mistakes.advice("", choices))
	}
	return place, found || r.options.Restricted
}
