package jobstore

import (
	"context"
	"encoding/json"
)

// HeaderTables lists the tables that were made from a header, and so may gain
// columns. Beside its name each has a mark that a namesake made later would lack.
const HeaderTables = "flatfeed_header_tables"

// RememberHeaderTable enters a table that was just made from a header.
func (s Store) RememberHeaderTable(ctx context.Context, name, mark string) error {
	listed, err := s.has(ctx, HeaderTables)
	if err != nil {
		return err
	}
	if !listed {
		// Create also keeps other processes from making the list at the same time.
		if err := s.Create(ctx); err != nil {
			return err
		}
		definitions := "name " + s.Dialect.KeyType + " not null primary key, mark " + s.Dialect.HeaderMarkType + " not null"
		if err := s.DB.CreateOwn(ctx, HeaderTables, definitions); err != nil {
			return err
		}
	}
	if _, err := s.Ready(ctx); err != nil {
		return err
	}
	insert := `insert into ` + HeaderTables + ` (name, mark) values ($1, ` + s.Dialect.WriteHeaderMark + `)`
	_, err = s.DB.Exec(ctx, insert+s.Dialect.Upsert("name", "mark"), name, mark)
	return err
}

// HeaderMark returns the mark of the table of this name, or "". [HeaderTables] must be there.
func (s Store) HeaderMark(ctx context.Context, name string) (string, error) {
	if _, err := s.Ready(ctx); err != nil {
		return "", err
	}
	return Text(ctx, s.DB, `select `+s.Dialect.ReadHeaderMark+` from `+HeaderTables+` where name = $1`, name)
}

// Origins returns, for a table that was made from a header, the header that made each column.
// They are kept as state that belongs to no job.
func (s Store) Origins(ctx context.Context, t Table) (map[string]string, error) {
	s.Job = ""
	origins := make(map[string]string)
	stored, err := s.State(ctx, s.originsKey(t))
	if stored == "" {
		return origins, err
	}
	return origins, json.Unmarshal([]byte(stored), &origins)
}

// SetOrigins replaces what [Store.Origins] returns.
func (s Store) SetOrigins(ctx context.Context, t Table, origins map[string]string) error {
	s.Job = ""
	text, err := json.Marshal(origins)
	if err != nil {
		return err
	}
	return s.SetState(ctx, s.originsKey(t), string(text))
}

func (s Store) originsKey(t Table) string { return "origins|" + s.Dialect.LedgerName(t) }
