// Package drivers hands a definition every location, destination, format and step
// that flatfeed has, as the command does. It links all their drivers and SDKs: a
// program that needs only some fills in [definition.Options] by itself.
package drivers

import (
	"errors"
	"io"
	"sync"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/sink/mysql"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/parquet"
	"github.com/flatfeed/flatfeed/source/xlsx"
	"github.com/flatfeed/flatfeed/transform/phone"
)

// A Set owns the connections of the definitions that are read with its options. Those
// of one destination share its pool. It may be used from several goroutines.
type Set struct {
	mu           sync.Mutex
	destinations map[string]etl.Destination
	opened       []io.Closer
}

// New returns a set with nothing open.
func New() *Set { return &Set{destinations: make(map[string]etl.Destination)} }

// Options returns the options with every driver, for the caller to add to. Nothing connects until a job uses it.
func (s *Set) Options() definition.Options {
	return definition.Options{
		Locations: map[string]func(definition.Remote) (source.Location, error){
			"sftp":   s.location(openSFTP),
			"ftp":    s.location(openFTP),
			"ftps":   s.location(openFTP),
			"s3":     s.location(openS3),
			"azblob": s.location(openAzure),
			"azfile": s.location(openAzure),
			"gs":     s.location(openGCS),
			"http":   s.location(openWeb),
			"https":  s.location(openWeb),
		},
		Destinations: map[string]func(string) (etl.Destination, error){
			"sqlite":     s.destination(openSQLite),
			"postgres":   s.destination(openPostgres),
			"postgresql": s.destination(openPostgres),
			"mysql":      s.destination(mysql.URL),
		},
		Formats: []source.Format{xlsx.Format, parquet.Format},
		FileSettings: map[string]func(*definition.Settings) (source.Option, error){
			"xlsx": readXLSX,
			"pgp":  readPGP,
		},
		RejectFormats: map[string]reject.Format{"xlsx": xlsx.Rejects()},
		Phone:         phoneStep,
	}
}

func phoneStep(column, country string) etl.Transformer {
	if column == "" {
		return phone.E164(country)
	}
	return phone.E164From(column, country)
}

// location notes what a driver opens, for Close. Jobs share no location, so that one's download never waits for another's.
func (s *Set) location(open func(definition.Remote) (source.Remote, error)) func(definition.Remote) (source.Location, error) {
	return func(r definition.Remote) (source.Location, error) {
		location, err := open(r)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.opened = append(s.opened, location)
		return location, nil
	}
}

// destination opens each address once, and notes it for Close.
func (s *Set) destination(open func(string) (etl.Destination, error)) func(string) (etl.Destination, error) {
	return func(address string) (etl.Destination, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if destination, ok := s.destinations[address]; ok {
			return destination, nil
		}
		destination, err := open(address)
		if err != nil {
			return nil, err
		}
		if closer, ok := destination.(io.Closer); ok {
			s.opened = append(s.opened, closer)
		}
		s.destinations[address] = destination
		return destination, nil
	}
}

// Close ends all connections. The jobs that use them must have ended.
func (s *Set) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, closer := range s.opened {
		err = errors.Join(err, closer.Close())
	}
	s.opened = nil
	clear(s.destinations)
	return err
}
