package sqlite

import (
	"context"
	"errors"
	"strings"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

// aborting returns a trigger's text with ABORT for each ROLLBACK that is not a name.
func aborting(trigger string) string {
	var b strings.Builder
	done := 0
	tokens := sqliteconn.Tokens(trigger)
	for i := 2; i < len(tokens); i++ {
		raises := tokens[i-2].Is("RAISE") && tokens[i-1].Is("(")
		resolves := (tokens[i-2].Is("INSERT") || tokens[i-2].Is("UPDATE")) && tokens[i-1].Is("OR")
		if tokens[i].Is("ROLLBACK") && (raises || resolves) {
			b.WriteString(trigger[done:tokens[i].Start] + "ABORT")
			done = tokens[i].End
		}
	}
	return b.String() + trigger[done:]
}

// replaceTriggers keeps a trigger that refuses one row from undoing the whole load. If any
// would, this connection runs temporary copies of the file's triggers in their place,
// which undo only the statement. The file is not touched.
func (w *writer) replaceTriggers(ctx context.Context) error {
	s := w.session
	if !w.table.triggersRollBack || s.native == nil {
		return nil
	}
	// SQLite fires the newest of a table's own triggers first, and the oldest of the temporary ones.
	triggers, err := s.Query(ctx, "SELECT name, sql FROM main.sqlite_schema WHERE type = 'trigger' ORDER BY rowid DESC")
	if err != nil {
		return err
	}
	for _, trigger := range triggers {
		// SQLite writes the first two words itself.
		if err := s.execAll(ctx, "CREATE TEMP"+aborting(trigger[1])[len("CREATE"):]); err != nil {
			return err
		}
	}
	w.copiedTriggers = column(triggers, 0)
	s.native.UseTriggers(false)
	return nil
}

// restoreTriggers gives the connection the file's own triggers again. A rollback drops the copies by itself.
func (w *writer) restoreTriggers(ctx context.Context, committing bool) (err error) {
	if w.copiedTriggers == nil {
		return nil
	}
	w.session.native.UseTriggers(true)
	for _, name := range w.copiedTriggers {
		if committing {
			err = errors.Join(err, w.session.execAll(ctx, "DROP TRIGGER IF EXISTS temp."+sqlsink.Quote(name)))
		}
	}
	return err
}
