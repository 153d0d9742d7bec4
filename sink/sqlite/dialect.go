package sqlite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/filelock"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

type dialect struct{ connector }

var syntax = sqlsink.Syntax{
	ColumnType:       typeName,
	PrimaryKey:       ownKey,
	ReferencesByName: true,
	DropTemporary:    "DROP TABLE",
	FreeTemporary:    true,
	Store: jobstore.Dialect{
		KeyType:         "text",
		ValueType:       "text",
		FindTable:       `select 1 from sqlite_schema where name = $1`,
		Upsert:          jobstore.OnConflict,
		ReadLedger:      `select key, value from flatfeed_ledger where table_name = $1 and key in (select value from json_each($2))`,
		LedgerName:      ledgerName,
		Identify:        identify,
		Mark:            mark,
		HeaderMarkType:  "text",
		WriteHeaderMark: "$2",
		ReadHeaderMark:  "mark",
	},
}

func (dialect) Syntax() *sqlsink.Syntax { return &syntax }

func (d dialect) Connect(ctx context.Context) (sqlsink.Session, error) {
	s, err := d.connect(ctx, false)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d dialect) ConnectJob(ctx context.Context, job, scope string, access etl.Access) (sqlsink.Session, error) {
	path, err := d.locate(ctx)
	if err != nil {
		return nil, err
	}
	if scope != "" {
		job += "\n" + scope
	}
	unlock, err := filelock.ForJob(ctx, lockPath(path, job), access)
	if err != nil {
		return nil, fmt.Errorf("waiting for the job's lock: %w", err)
	}
	s, err := d.connect(ctx, access == etl.DryRun)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	s.unlock = unlock
	return s, nil
}

// lockPath is the same for every link to a file, and safe for any name of a job.
func lockPath(path, job string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return fmt.Sprintf("%s-%.8x.lock", path, sha256.Sum256([]byte(job)))
}

// ledgerName ignores the case of ASCII letters and of no others, as SQLite does.
func ledgerName(t jobstore.Table) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		}
		return r
	}, t.Name)
}

func markName(t jobstore.Table) string {
	return fmt.Sprintf("flatfeed_mark_%.8x", sha256.Sum256([]byte(ledgerName(t))))
}

// mark makes an empty index after the table. sqlite_schema keeps that order
// through VACUUM and a dump, but not if the table is made anew.
func mark(ctx context.Context, db jobstore.DB, t jobstore.Table) error {
	if _, err := db.Exec(ctx, `drop index if exists `+markName(t)); err != nil {
		return err
	}
	_, err := db.Exec(ctx, `create index `+markName(t)+` on flatfeed_format (version) where version < 0`)
	return err
}

func identify(ctx context.Context, db jobstore.DB, t jobstore.Table) (jobstore.Identity, error) {
	s := db.(*session)
	if err := s.refresh(ctx); err != nil {
		return "", err
	}
	if identity, known := s.identities[t.Name]; known {
		return identity, nil
	}
	found, err := jobstore.Text(ctx, db, `select case when m.rowid is null then 'unmarked' when m.rowid > t.rowid then 'same' else 'remade' end
		from sqlite_schema t left join sqlite_schema m on m.name = $2
		where t.name = $1 collate nocase and t.type in ('table', 'view')`, t.Name, markName(t))
	if err == nil {
		s.identities[t.Name] = jobstore.Identity(found)
	}
	return jobstore.Identity(found), err
}
