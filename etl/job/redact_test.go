package job_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

// A refusing destination takes every row, and fails at the commit.
type refusing struct{ err error }

func (r refusing) Open(context.Context, string, etl.Access) (etl.Conn, error) { return r, nil }
func (r refusing) Table(string) etl.Sink                                      { return r }
func (r refusing) Begin(context.Context, etl.Load) (etl.Tx, error)            { return r, nil }
func (r refusing) Commit(context.Context) error                               { return r.err }
func (refusing) Write(context.Context, *etl.Batch) error                      { return nil }
func (refusing) Rollback(context.Context) error                               { return nil }
func (refusing) Close() error                                                 { return nil }

func TestTheErrorOfACommitQuotesNoValue(t *testing.T) {
	for message, want := range map[string]string{
		`Duplicate entry 'O'Hara' for key 'name'`:  "Duplicate entry …",
		`Key (name)=(O'Hara) already exists`:       "Key …",
		`invalid input: "O'Hara"`:                  "invalid input: …",
		`can't write: no space left on the device`: "can't write: no space left on the device",
	} {
		r, cause := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)}), errors.New(message)
		r.Destination = refusing{cause}
		record := r.feed("t.csv", "id,name\n1,O'Hara\n", job.Failed)
		assert.Equal(t, want, record.Error)
		assert.ErrorIs(t, record.Err, cause)
	}
}
