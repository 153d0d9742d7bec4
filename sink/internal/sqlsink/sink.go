package sqlsink

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// A sink is one table, by the name that a user gave it.
type sink struct {
	name    string
	syntax  *Syntax
	connect func(context.Context) (Session, error)
	release func(Session) error
	// job is the connection of the job whose table it is, or nil.
	job *conn
	// recalled is the schema that [sink.DescribeFromMemory] gave. Such a sink is for one load.
	recalled *Schema
}

// A Recaller is a [Session] for which describing a table costs a round trip.
type Recaller interface {
	// Recall returns a table as it was lately described, or nil. While it is unchanged, BeginLoad gives the same [Schema].
	Recall(name string) Table
}

func (*sink) Capabilities() etl.Capabilities { return capabilities }

func (s *sink) store(session Session) jobstore.Store {
	return jobstore.Store{DB: session, Dialect: &s.syntax.Store}
}

func (s *sink) isOpenedFor(access etl.Access) bool { return s.job != nil && s.job.access == access }

// Describe implements [etl.Describer].
func (s *sink) Describe(ctx context.Context) (*etl.Table, error) { return s.describe(ctx, false) }

// DescribeFromMemory is Describe for a job's push. If the answer is out of date, Begin returns [etl.ErrConflict].
func (s *sink) DescribeFromMemory(ctx context.Context) (*etl.Table, error) {
	return s.describe(ctx, true)
}

func (s *sink) describe(ctx context.Context, fromMemory bool) (_ *etl.Table, err error) {
	session, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.release(session)) }()
	var found Table
	if recaller, ok := session.(Recaller); ok && fromMemory {
		found = recaller.Recall(s.name)
	}
	if found != nil {
		s.recalled = found.Schema()
	} else if found, err = session.Describe(ctx, s.name); found == nil {
		return nil, err
	}
	table := cloneTable(found.Schema().Table)
	if !table.FromHeader {
		return &table, nil
	}
	origins, err := s.origins(ctx, session, found.Schema())
	for i := range table.Columns {
		table.Columns[i].Origin = origins[table.Columns[i].Name]
	}
	return &table, err
}

// origins returns the header that made each column of a table. The map must not be changed.
// Once every column has one, they can change only with the schema, so a job's connection keeps them for its next load.
func (s *sink) origins(ctx context.Context, session Session, schema *Schema) (map[string]string, error) {
	if s.job != nil && s.job.originsOf == schema {
		return s.job.origins, nil
	}
	origins, err := s.store(session).Origins(ctx, schema.ID)
	lacksOne := slices.ContainsFunc(schema.Table.Columns, func(c etl.TableColumn) bool {
		return origins[c.Name] == "" && !slices.Contains(etl.Provenances(), etl.Provenance(c.Name))
	})
	if s.job != nil && err == nil && !lacksOne {
		s.job.originsOf = schema
		s.job.origins = origins
	}
	return origins, err
}

func (s *sink) Begin(ctx context.Context, spec etl.Load) (etl.Tx, error) {
	session, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	x := &tx{session: session, sink: s}
	renameSystemColumns(&spec, s.syntax.SystemColumns)
	start, err := s.takeTurn(ctx, session, &spec)
	if err != nil {
		return nil, errors.Join(err, s.release(session))
	}
	x.transaction = start.Transaction
	if err := x.prepare(ctx, &spec, start); err != nil {
		return nil, errors.Join(err, x.Rollback(context.WithoutCancel(ctx)))
	}
	return x, nil
}

// errNeedsTable sends a load that runs beside others back to wait until it has the table to itself.
var errNeedsTable = errors.New("the load needs the table to itself")

// takeTurn begins a load's transaction, and makes or grows its table.
func (s *sink) takeTurn(ctx context.Context, session Session, spec *etl.Load) (Start, error) {
	adds := spec.Operations == etl.OpCreate && spec.Clear == etl.ClearNothing && spec.MaxRows == 0 && (len(spec.Key) == 0 || spec.Optimistic)
	turn := Turn{
		Scope:   scopeName(spec),
		Shared:  adds && s.isOpenedFor(etl.Shared),
		Deletes: spec.Operations.Deletes() || spec.Clear != etl.ClearNothing || (spec.Sync && spec.Mark == nil),
		Dry:     spec.DryRun,
	}
	turn.Optimistic = turn.Shared && spec.Optimistic
	for {
		start, err := session.BeginLoad(ctx, s.name, turn)
		if err != nil {
			return start, err
		}
		definer := definer{sink: s, session: session, syntax: s.syntax, store: s.store(session), id: start.ID, spec: spec}
		definer.alone = turn.Scope == "" && !turn.Shared
		switch {
		case s.recalled != nil && (start.Table == nil || start.Table.Schema() != s.recalled):
			err = etl.ErrConflict
		case turn.Shared && !canShare(start.Table, turn):
			err = errNeedsTable
		default:
			start.Table, err = definer.define(ctx, start.Table, s.job != nil)
			start.marked = definer.marked
		}
		if err == nil {
			return start, nil
		}
		if undone := start.Rollback(context.WithoutCancel(ctx)); undone != nil || !errors.Is(err, errNeedsTable) {
			return start, errors.Join(err, undone)
		}
		if !turn.Shared {
			turn.Scope = ""
		}
		turn.Shared = false
		turn.Optimistic = false
	}
}

// canShare reports whether a table lets loads that only add rows run side by side.
func canShare(table Table, turn Turn) bool {
	return table != nil && (table.Schema().Independent || (turn.Optimistic && table.Schema().Ordinary))
}

// scopeName is the same for one scope in every table, and "" for none.
func scopeName(spec *etl.Load) string {
	var parts []string
	for _, value := range spec.Scope {
		parts = append(parts, Quote(spec.Columns[value.Column].Name)+strconv.Quote(string(value.Value)))
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
}

// renameSystemColumns adds a _ to the name of a header's column that the database keeps for one of its own.
func renameSystemColumns(spec *etl.Load, system []string) {
	if !spec.Table.FromHeader {
		return
	}
	rename := func(name *string) {
		if slices.Contains(system, *name) {
			*name += "_"
		}
	}
	spec.Table = cloneTable(spec.Table)
	spec.Columns = slices.Clone(spec.Columns)
	for _, columns := range [...][]etl.TableColumn{spec.Table.Columns, spec.Columns} {
		for i := range columns {
			rename(&columns[i].Name)
		}
	}
	for i := range spec.Table.Key {
		rename(&spec.Table.Key[i])
	}
}
