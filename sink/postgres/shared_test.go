package postgres_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

func TestOnlyAppendsToOrdinaryTablesArePushedSideBySide(t *testing.T) {
	for columns, together := range map[string]bool{
		"id bigint": true, "id bigint unique": true, "id bigint primary key": true, "id bigserial": true,
		"id bigint primary key, parent bigint references t": false,
	} {
		t.Run(columns, func(t *testing.T) {
			pool := pgtest.Connect(t, pgtest.SchemaURL(t))
			_, err := pool.Exec(t.Context(), "create table t ("+columns+")")
			require.NoError(t, err)
			j := job.Job{
				Name: "j", Destination: postgres.Database(pool), Rejects: job.Rejects{Location: &source.MemoryDir{}},
				Files: []job.File{{Name: "t.json", Loads: []job.Load{{Table: "t", Mode: etl.Append}}}},
			}
			_, err = j.Push(t.Context(), "t", []byte(`[{"id": 1}]`), "first")
			require.NoError(t, err)

			// This stands for a push that is under way.
			other, err := pool.Begin(t.Context())
			require.NoError(t, err)
			defer func() { _ = other.Rollback(t.Context()) }()
			_, err = other.Exec(t.Context(), "select pg_advisory_xact_lock_shared(hashtextextended('flatfeed table ' || current_schema() || '.t', 0))")
			require.NoError(t, err)

			patience := 200 * time.Millisecond
			if together {
				patience = time.Minute
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			_, err = j.Push(ctx, "t", []byte(`[{"id": 2}]`), "second")
			assert.Equal(t, together, err == nil, err)
		})
	}
}
