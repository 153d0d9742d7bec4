package etl

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
)

const (
	// fewRows is how many rows may all be invalid by chance, and not because the file is the wrong one.
	fewRows = 9
	// By default a sync fails if it would remove more than both of these.
	defaultRemovedRows    = 10
	defaultRemovedPercent = 20
)

// unwrapHint ends the error of a sink that lacks an optional interface.
const unwrapHint = " (a wrapper needs an Unwrap method: see etl.As)"

// check refuses a load that needs more than the sink says that it can do.
func (c Capabilities) check(load *Load) error {
	byRow := load.Mode == ByRow
	writesSometimes := slices.ContainsFunc(load.Columns, func(c TableColumn) bool { return c.Write != Always })
	hasEmptyText := slices.ContainsFunc(load.Columns, func(c TableColumn) bool { return c.IfEmpty == EmptyText })
	switch {
	case load.DryRun && !c.Undo:
		return badSetting("dry_run", "the sink does not say that it can undo, which a dry run needs%s", unwrapHint)
	case len(load.Scope) > 0 && !c.Scope:
		return badSetting("scope", "the sink does not say that it can keep to a scope%s", unwrapHint)
	case (byRow || load.MustResolve || (writesSometimes && load.Operations.Updates())) && !c.Resolve:
		return badSetting("mode", "the sink does not say that it can do BY_ROW, newer, repeats, write or a scope outside the key%s", unwrapHint)
	case hasEmptyText && !c.EmptyText:
		return badSetting("if_empty", "the sink does not say that it can store the empty text%s", unwrapHint)
	}
	return nil
}

// checkTx refuses a load that needs an optional interface which the Tx lacks.
func checkTx(tx Tx, load *Load) error {
	if _, clears := As[Clearer](tx); load.Clear != ClearNothing && !clears {
		return badSetting("mode", "the sink cannot clear, which %s needs: use APPEND%s", load.Mode, unwrapHint)
	}
	if _, syncs := As[Syncer](tx); load.Sync && !syncs {
		return badSetting("mode", "the sink cannot remove rows, which SYNC needs: use CREATE_OR_UPDATE%s", unwrapHint)
	}
	return nil
}

// checkRejects fails a load whose file is too bad to trust. Dropped counts the rows that Skip dropped.
func (p *Pipeline) checkRejects(result *Result, dropped int64) error {
	rows := result.Read - dropped
	nonePassed := rows > fewRows && result.Invalid == rows
	var problem string
	switch {
	case p.removes() && rows == 0 && !p.AllowEmpty:
		return emptyError(p.Mode, dropped)
	case nonePassed:
		problem = "none passed validation, so the file or the definition is likely the wrong one"
	case p.MaxRejects.passedBy(result.Rejected, result.Read):
		problem = "max_rejects is " + p.MaxRejects.String()
	case p.removes() && !p.MaxRejects.set && result.Rejected*2 > rows:
		problem = string(p.Mode) + " stops past half, unless max_rejects allows more"
	default:
		return nil
	}
	phase := Validation
	if result.Invalid*2 < result.Rejected {
		phase = Write
	}
	top := result.RejectCounts[0]
	reason := string(top.Code)
	if top.Column != "" {
		reason += fmt.Sprintf(" in %q", top.Column)
	}
	err := fmt.Errorf("%w: %d of %d rows, and %s; the most common reason is %s, and the first reject is on line %d",
		ErrTooManyRejects, result.Rejected, result.Read, problem, reason, result.Samples[0].Line)
	if !nonePassed {
		err = &SettingError{Setting: "max_rejects", Err: err}
	}
	return &Error{phase, err}
}

func emptyError(mode Mode, dropped int64) error {
	but := ""
	if dropped > 0 {
		but = " but those that skip_if drops"
	}
	cause := fmt.Errorf("%w%s, and %s would clear those stored; allow_empty lets it", ErrEmpty, but, mode)
	return &SettingError{Setting: "allow_empty", Err: cause}
}

// remove does what a sync has to after its last batch, and holds it or a clearing load to MaxRemoved.
func (r *run) remove(ctx context.Context, writer *batchWriter) error {
	p := r.pipeline
	result := &r.result
	if flusher, ok := As[Flusher](writer.tx); ok {
		if err := flusher.Flush(ctx); err != nil {
			return during(Write, &cellerr.Error{Err: err, Unknown: true})
		}
	}
	if clearer, ok := As[Clearer](writer.tx); ok {
		result.Cleared = clearer.Cleared()
	}
	load := &writer.plan.load
	if load.Clear != ClearNothing {
		return inFile(r.file, p.checkRemoved(result.Cleared-result.Created, result.Cleared))
	}
	if !load.Sync {
		return nil
	}
	result.NotRemoved = writer.whyNotRemove()
	if result.NotRemoved != "" {
		return nil
	}
	syncer, _ := As[Syncer](writer.tx)
	removal, err := syncer.FindAbsent(ctx)
	if err != nil || removal.Rows == 0 {
		return during(Write, err)
	}
	if removal.Unsure {
		result.NotRemoved = "nothing was removed, since the table cannot read the key of a rejected row, which may be that of a stored one"
		return nil
	}
	if err := p.checkRemoved(removal.Rows, removal.InScope); err != nil {
		return inFile(r.file, err)
	}
	result.Removed = removal.Rows
	if p.DeferRemoval != nil && !p.DryRun {
		p.DeferRemoval(removal)
		return nil
	}
	return during(Write, removal.Apply(ctx))
}

func (p *Pipeline) checkRemoved(rows, stored int64) error {
	var limit string
	switch {
	case p.Force:
		return nil
	case p.MaxRemoved.passedBy(rows, stored):
		limit = "max_removed is " + p.MaxRemoved.String()
	case p.Mode == Sync && !p.MaxRemoved.set && rows > defaultRemovedRows && Percent(defaultRemovedPercent).passedBy(rows, stored):
		limit = fmt.Sprintf("SYNC stops past %d%%, unless max_removed allows more", defaultRemovedPercent)
	default:
		return nil
	}
	cause := fmt.Errorf("%w: the table would lose %d of its %d rows, and %s", ErrTooManyRemoved, rows, stored, limit)
	return &Error{Write, &SettingError{Setting: "max_removed", Err: cause}}
}
