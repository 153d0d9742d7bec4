package job

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A parentMaker makes the declared tables that a load refers to, so that
// a child can be loaded although its parent's first file has failed.
type parentMaker struct {
	job   *Job
	feeds []*spec.Feed
	today time.Time
	conn  etl.Conn
	// present has the tables that are known to be there, or are being made.
	present map[string]bool
}

func (m *parentMaker) make(ctx context.Context, child *etl.Pipeline) error {
	for _, column := range child.Columns {
		name, _ := column.Parent()
		name = cmp.Or(column.Lookup.Table, name)
		if name == "" || name == child.Table || m.present[name] {
			continue
		}
		m.present[name] = true
		if err := m.makeTable(ctx, name); err != nil {
			delete(m.present, name)
			return &etl.Error{Phase: etl.Write, Err: fmt.Errorf("making the parent table %s: %w", name, err)}
		}
	}
	return nil
}

func (m *parentMaker) makeTable(ctx context.Context, name string) error {
	p := m.emptyLoad(name)
	describer, ok := etl.As[etl.Describer](p.Sink)
	if len(p.Columns) == 0 || !ok {
		return nil
	}
	if table, err := describer.Describe(ctx); err != nil || table != nil {
		return err
	}
	if err := m.make(ctx, &p); err != nil {
		return err
	}
	_, err := p.Run(ctx)
	return err
}

// emptyLoad returns a pipeline of no rows that makes a table as the job declares it. It has no columns if the job does not.
func (m *parentMaker) emptyLoad(name string) etl.Pipeline {
	declared := m.job.Tables[name]
	p := etl.Pipeline{Table: name, Key: declared.Key, Mode: etl.Append, Sink: m.conn.Table(name)}
	for _, load := range spec.Loads(m.feeds) {
		// A mistake in a load is for that load to report.
		if own, _ := m.job.pipeline(load, placeholders{m.job.Vars, m.today, now()}); own.Table == name {
			p.MustExist = p.MustExist || own.MustExist
			p.Provenance = append(p.Provenance, own.Provenance...)
			if own.Mode == etl.ReplaceFile {
				p.Provenance = etl.Provenances()
			}
			if !own.KeepUnlisted {
				declared.Columns = own.Columns
				p.Key = own.Key
			}
		}
	}
	var header []string
	for _, c := range declared.Columns {
		if c.NotStored {
			continue
		}
		header = append(header, c.Name)
		p.Columns = append(p.Columns, etl.Column{
			Name: c.Name, Type: c.Type, Key: c.Key, Required: c.Required, Unique: c.Unique,
			References: c.References, MaxLength: c.MaxLength, Precision: c.Precision, Scale: c.Scale,
		})
	}
	p.Source = source.Rows(header)
	return p
}
