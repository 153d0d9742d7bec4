package job

import (
	"context"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

func (e *fileEntry) versions() []*version {
	if e.Delivered != nil {
		return []*version{&e.version, e.Delivered}
	}
	return []*version{&e.version}
}

// skippable returns the contents for which a load would be skipped.
func (x *execution) skippable(ctx context.Context, t *task, target *target) ([]*version, error) {
	if x.forced(t) {
		return nil, nil
	}
	if x.notesAdditions(t) {
		return x.added(ctx, t, target.tableOn(t.day))
	}
	entry, err := x.ledger.file(ctx, target, t.Name, t.day)
	if entry == nil {
		return nil, err
	}
	if target.Mode == etl.Replace && !entry.Added && t.role == due && !t.superseded {
		var last string
		if _, err := x.ledger.read(ctx, target.tableOn(t.day), clearedKey, &last); err != nil || last != x.ledger.fileKey(target, t.Name, t.day) {
			return nil, err
		}
	}
	if t.input || (target.Mode.Clears() && !entry.Added) {
		return []*version{&entry.version}, nil
	}
	// An Input that took the name of the location's file must not make that file load again.
	return entry.versions(), nil
}

func (x *execution) forced(t *task) bool { return x.Force && t.role == due }

// spared reports whether a file's size and time are enough to skip it. They are
// not for the newest files, which may have been written again within the same tick of the clock.
func (x *execution) spared(ctx context.Context, t *task, target *target) bool {
	versions, _ := x.skippable(ctx, t, target) // an error spares nothing, and comes again in the load
	return x.spares(ctx, t, target, versions)
}

func (x *execution) spares(ctx context.Context, t *task, target *target, versions []*version) bool {
	newest, err := x.newestBefore(ctx, t, target)
	return err == nil && x.job.After.action == keep && !t.input && !t.ModTime.IsZero() && t.ModTime.Before(newest) && t.looksLikeOneOf(versions)
}

func (s *sighting) looksLikeOneOf(versions []*version) bool {
	return slices.ContainsFunc(versions, func(v *version) bool { return v.looksLike(s.FileInfo) })
}

// skips reports whether the table already has this content.
func (x *execution) skips(ctx context.Context, t *task, target *target) (bool, error) {
	versions, err := x.skippable(ctx, t, target)
	if err != nil || x.spares(ctx, t, target, versions) {
		return err == nil, err
	}
	return x.hasContent(ctx, t, versions)
}

// hasContent reports whether a file is one of some versions. It is read only if it has the size of one.
func (x *execution) hasContent(ctx context.Context, t *task, versions []*version) (bool, error) {
	if !slices.ContainsFunc(versions, func(v *version) bool { return v.Size == t.Size }) {
		return false, nil
	}
	c := x.contents[t.Name]
	if _, err := c.hold(ctx); err != nil {
		return false, err
	}
	digest, err := c.sum(ctx)
	return err == nil && slices.ContainsFunc(versions, func(v *version) bool { return v.Digest == digest }), err
}
