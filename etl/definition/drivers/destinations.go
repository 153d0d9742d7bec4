package drivers

import (
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

// isURL tells the two kinds of address that a destination's driver is given: a URL, or else a local path.
func isURL(address string) bool { return strings.Contains(address, "://") }

func openSQLite(address string) (etl.Destination, error) {
	if isURL(address) {
		return nil, errors.New("the file goes right after the colon, as in sqlite:data.db or sqlite:/var/data.db")
	}
	return sqlite.File(address), nil
}

func openPostgres(address string) (etl.Destination, error) {
	if !isURL(address) {
		return nil, errors.New("it must be a whole URL, as in postgres://user@host/database")
	}
	return postgres.URL(address)
}
