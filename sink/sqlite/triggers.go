package sqlite

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// rollingBack also finds all that is quoted or a comment, so that it can be passed over.
var rollingBack = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)'[^']*'|"[^"]*"|\[[^]]*]|` + "`[^`]*`" + `|--[^\n]*|/\*.*?\*/|\bROLLBACK\b`)
})

// aborting returns a trigger's text with ABORT for each ROLLBACK that is not a name.
func aborting(trigger string) string {
	var b strings.Builder
	done := 0
	for _, at := range rollingBack().FindAllStringIndex(trigger, -1) {
		if !strings.EqualFold(trigger[at[0]:at[1]], "ROLLBACK") {
			continue
		}
		before := strings.ToUpper(strings.Join(strings.Fields(trigger[:at[0]]), ""))
		if slices.ContainsFunc([]string{"RAISE(", "INSERTOR", "UPDATEOR"}, func(s string) bool { return strings.HasSuffix(before, s) }) {
			b.WriteString(trigger[done:at[0]] + "ABORT")
			done = at[1]
		}
	}
	return b.String() + trigger[done:]
}

// standIn keeps a trigger that refuses one row from undoing the whole load. If any
// would, this connection runs temporary copies of the file's triggers in their
// place, which undo only the statement. The file is not touched.
func (x *tx) standIn(ctx context.Context) error {
	if !x.schema.rollsBack {
		return nil
	}
	// SQLite fires the newest of a table's own triggers first, and the oldest of the temporary ones.
	triggers, err := x.session.rows(ctx, 2, "SELECT name, sql FROM main.sqlite_schema WHERE type = 'trigger' ORDER BY rowid DESC")
	if err != nil {
		return err
	}
	x.standIns = column(triggers, 0)
	x.session.UseTriggers(false)
	for _, trigger := range triggers {
		// SQLite writes the first two words itself.
		if err := x.session.run(ctx, "CREATE TEMP"+aborting(trigger[1])[len("CREATE"):]); err != nil {
			return err
		}
	}
	return nil
}

// standDown gives the connection the file's own triggers again.
func (x *tx) standDown(ctx context.Context) (err error) {
	if x.standIns == nil {
		return nil
	}
	for _, name := range x.standIns {
		err = errors.Join(err, x.session.run(ctx, "DROP TRIGGER IF EXISTS temp."+sqltable.Quote(name)))
	}
	x.session.UseTriggers(true)
	return err
}
