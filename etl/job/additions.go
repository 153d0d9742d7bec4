package job

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/flatfeed/flatfeed/etl"
)

// Without a ledger a file loads on every run, which does no harm if it clears. A catch-up
// or reject file never does, and would pile up its rows, so the job's state remembers it.
// That is written after the commit: a crash between the two adds the rows once more.

func addedKey(table string, t *task) string { return key("added", table, t.Name, t.feed.part(t.day)) }

func (x *execution) notesAdditions(t *task) bool {
	return !x.ledger.kept() && x.state != nil && !t.input
}

// added returns the content of this name whose rows must not be added to the table again, if there is one.
func (x *execution) added(ctx context.Context, t *task, table string) ([]*version, error) {
	// A date's plain file has just cleared away what its catch-up files added.
	if x.cleared[table].Equal(t.round) {
		return nil, nil
	}
	var added version
	note, err := x.state.State(ctx, addedKey(table, t))
	if err == nil && note == "" {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal([]byte(note), &added)
	}
	if err != nil {
		return nil, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the job's state: %w", err)}
	}
	return []*version{&added}, nil
}

// noteAddition follows a commit, which stands even if the note cannot be stored.
func (l *loading) noteAddition(ctx context.Context) {
	if l.load.Mode == etl.Replace {
		l.cleared[l.table] = l.task.round
	}
	if l.DryRun {
		return
	}
	var note []byte
	if l.onlyAdds() {
		note, _ = json.Marshal(l.version()) // see storable
	}
	key := addedKey(l.table, l.task)
	lasting := context.WithoutCancel(ctx)
	before, err := l.state.State(lasting, key)
	if err == nil && before != string(note) {
		err = l.state.SetState(lasting, key, string(note))
	}
	if err != nil {
		l.warn(ctx, "noting an added file failed", err)
	}
}
