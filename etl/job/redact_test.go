package job_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/validate"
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

func TestADetailLosesItsCellsAndKeepsTheLibrarysWords(t *testing.T) {
	quoting := validate.Func(func(v etl.Value) error {
		return &reject.Violation{Rule: "date", Message: "a date such as " + v.Text() + " is too late"}
	})
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
	r.Tables["t"] = job.Table{Columns: []etl.Column{
		{Name: "note"}, {Name: "n", Type: etl.Integer, Required: true}, {Name: "day", Type: etl.Date}, {Name: "late", Validate: quoting},
	}}
	const rows = "note,n,day,late\nok,1,,\nnumber,N/A,,\ndate,2,soon,\nvalue,,,\n\" a \",3,,2999-01-01\n"
	load := loads(r.feed("t.csv", rows, job.Warning))[0]
	require.Len(t, load.RejectSamples, 4)
	for i, sample := range load.RejectSamples[:3] {
		assert.Equal(t, load.RejectExamples[i].Detail, sample.Detail)
	}
	assert.Equal(t, "late: a date such as … is too late", load.RejectSamples[3].Detail)
}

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
